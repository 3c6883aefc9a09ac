"""Writing an MP4 that every browser plays, and can start before it has all arrived."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from models_engine.media.video.sound import RATE_HZ

# The conversion from RGB uses BT.601. Left unsaid, browsers would take large frames for BT.709.
BT601 = 6
# With AVX-512, x264's look-ahead depends on what lay in memory, so a clip that is cut twice would differ.
FOR_RECORDINGS = {"preset": "veryfast", "crf": "24", "x264-params": "cpu-independent=1"}
# Flat colours leave the slower searches little to find.
FOR_DRAWINGS = {"preset": "ultrafast", "crf": "26", "x264-params": "cabac=1:me=hex:deblock=1"}
FOR_EXACT_COPIES = FOR_DRAWINGS | {"crf": "18"}
KEY_FRAME_EVERY_S = 10
# A decoder is told this rate for frames that come at any time. Some refuse a video that claims a much higher one.
USUAL_FPS = 60


def write_mp4(
    out: Path,
    moments: Iterable[tuple[Image.Image | None, np.ndarray | None]],
    size: tuple[int, int],
    fps: Fraction,
    *,
    has_sound: bool,
    is_drawn: bool,
    is_exact: bool = False,
) -> None:
    """Write a video from moments, each a frame and its sound [2, samples]. With no frame, the last one stays.

    With `is_exact`, it is compressed less, and `fps` is only how finely its frames are timed.
    """
    options, rate = FOR_DRAWINGS if is_drawn else FOR_RECORDINGS, fps
    if is_exact:
        options, rate = FOR_EXACT_COPIES, Fraction(USUAL_FPS)
    with av.open(str(out), "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
        video = container.add_stream("libx264", rate, dict(options))
        assert isinstance(video, av.VideoStream)
        video.width, video.height = size
        video.pix_fmt, video.thread_type = "yuv420p", "FRAME"
        video.codec_context.colorspace, video.codec_context.gop_size = BT601, round(KEY_FRAME_EVERY_S * rate)
        video.codec_context.time_base = 1 / fps
        audio = container.add_stream("aac", RATE_HZ, layout="stereo") if has_sound else None
        converter, samples = VideoReformatter(), 0

        def write(frame: av.VideoFrame | None) -> None:
            for packet in video.encode(frame):
                if is_exact:
                    # The last frame would otherwise stay for as long as one does at the usual rate.
                    packet.duration = 1
                container.mux(packet)

        for number, (picture, sound) in enumerate(moments):
            if picture:
                frame = converter.reformat(_as_frame(picture, is_exact), format="yuv420p", threads=1)
                frame.pts, frame.time_base = number, 1 / fps
                write(frame)
            if audio and sound is not None:
                heard = av.AudioFrame.from_ndarray(sound, "fltp", "stereo")
                heard.pts, heard.time_base, heard.sample_rate = samples, Fraction(1, RATE_HZ), RATE_HZ
                samples += heard.samples
                container.mux(audio.encode(heard))
        write(None)
        if audio:
            container.mux(audio.encode(None))


def _as_frame(picture: Image.Image, is_exact: bool) -> av.VideoFrame:
    if is_exact:
        return av.VideoFrame.from_image(picture)
    # The converter's quick path starts from BGR. It rounds down, which tints a grey slightly.
    pixels = np.frombuffer(picture.tobytes("raw", "BGR"), np.uint8).reshape(picture.height, picture.width, 3)
    return av.VideoFrame.from_numpy_buffer(pixels, "bgr24")
