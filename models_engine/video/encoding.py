"""Writing an MP4 that every browser plays, and can start before it has all arrived."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from models_engine.video.sound import RATE_HZ

# The conversion from RGB uses BT.601. Left unsaid, browsers would take large frames for BT.709.
BT601 = 6
X264 = {"preset": "veryfast", "crf": "24", "profile": "high"}
KEY_FRAME_EVERY_S = 10


def write_mp4(
    out: Path,
    moments: Iterable[tuple[Image.Image, np.ndarray | None]],
    size: tuple[int, int],
    fps: Fraction,
    has_sound: bool,
) -> None:
    """A moment is a frame and the sound [2, samples] that goes with it."""
    with av.open(str(out), "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
        video = container.add_stream("libx264", fps, X264)
        assert isinstance(video, av.VideoStream)
        video.width, video.height = size
        video.pix_fmt, video.thread_type = "yuv420p", "FRAME"
        video.codec_context.colorspace, video.codec_context.gop_size = BT601, round(KEY_FRAME_EVERY_S * fps)
        audio = container.add_stream("aac", RATE_HZ, layout="stereo") if has_sound else None
        converter, samples = VideoReformatter(), 0
        for number, (picture, sound) in enumerate(moments):
            packed = av.VideoFrame.from_numpy_buffer(np.asarray(picture), "rgb24")
            frame = converter.reformat(packed, format="yuv420p")
            frame.pts, frame.time_base = number, 1 / fps
            container.mux(video.encode(frame))
            if audio and sound is not None:
                heard = av.AudioFrame.from_ndarray(sound, "fltp", "stereo")
                heard.pts, heard.time_base, heard.sample_rate = samples, Fraction(1, RATE_HZ), RATE_HZ
                samples += heard.samples
                container.mux(audio.encode(heard))
        container.mux(video.encode(None))
        if audio:
            container.mux(audio.encode(None))
