"""Generated recordings. Each frame has its number burnt in, as a row of black and white bars."""

from fractions import Fraction

import av
import numpy as np

BITS = 12
RATE_HZ = 48_000


def numbered(number, width, height):
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    return np.broadcast_to((255 * bits).astype(np.uint8)[None, :, None], (height, width, 3)).copy()


def number_in(picture):
    height, width, _ = picture.shape
    bars = picture[height // 2, ((np.arange(BITS) + 0.5) * width / BITS).astype(int), 1]
    return int(((bars > 127) << np.arange(BITS)).sum())


def filmed(path, seconds=4, fps=25, size=(96, 32), times_s=None, loud_s=None, rotation=0, options=None):
    """`times_s` gives each frame's own time. `loud_s` is the one stretch in which a tone sounds."""
    is_webm = path.suffix == ".webm"
    step = Fraction(1, 1000) if times_s else 1 / Fraction(fps)
    with av.open(str(path), "w", container_options=options or {}) as container:
        video = container.add_stream("libvpx" if is_webm else "libx264", fps, {"g": "12"})
        video.width, video.height = size
        video.pix_fmt = "yuv420p" if is_webm or not (size[0] % 2 or size[1] % 2) else "yuv444p"
        video.codec_context.time_base = step
        if rotation:
            video.set_display_rotation(rotation)
        audio = loud_s and container.add_stream("libopus" if is_webm else "aac", RATE_HZ, layout="mono")
        stamps = [round(1000 * time_s) for time_s in times_s] if times_s else range(round(seconds * fps))
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(numbered(number, *size), "rgb24")
            frame.pts, frame.time_base = stamp, step
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        if audio:
            time_s = np.arange(seconds * RATE_HZ) / RATE_HZ
            tone = 0.5 * np.sin(2 * np.pi * 440 * time_s) * ((loud_s[0] <= time_s) & (time_s < loud_s[1]))
            sound = av.AudioFrame.from_ndarray(tone[None].astype(np.float32), "fltp", "mono")
            sound.sample_rate, sound.pts = RATE_HZ, 0
            container.mux(audio.encode(sound))
            container.mux(audio.encode(None))
    return path


def pictures_of(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def numbers_of(path):
    return [number_in(picture) for picture in pictures_of(path)]


def sound_of(path):
    with av.open(str(path)) as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
