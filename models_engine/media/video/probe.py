"""What a recording holds. Its packets are counted, since headers can lack the length or overstate it."""

import math
from collections import Counter
from pathlib import Path

import av

from models_engine.errors import InputError
from models_engine.media.video.decoding import (
    decoding,
    opened,
    orientation_of,
    origin_s,
    picture_stream,
    sound_streams,
)
from models_engine.questions import Value
from models_engine.tables.times import MAX_TIME_S

MAX_SIDE_PX = 8192
FASTEST_FPS, SLOWEST_FPS = 30, 10
# An encoder fills its last packet with silence.
SOUND_PADDING_S = 0.1


class Probe(Value):
    format_version: int = 1
    duration_s: float
    width_px: int
    height_px: int
    """The size is that of the picture as it is shown: upright, and with square pixels."""
    fps: float
    """The frame rate, or the usual one where it varies."""
    codec: str
    has_sound: bool

    @property
    def clip_fps(self) -> float:
        return self.fps_up_to(FASTEST_FPS)

    def fps_up_to(self, fastest: float) -> float:
        """Return its own frame rate, or a whole multiple or part of that, so that motion stays even."""
        if self.fps < SLOWEST_FPS:
            return self.fps * math.ceil(SLOWEST_FPS / self.fps)
        return self.fps / math.ceil(self.fps / fastest - 0.05)


def probe(path: Path, name: str) -> Probe:
    with opened(path, name) as container, decoding(name):
        stream = picture_stream(container, name)
        if max(stream.width, stream.height) > MAX_SIDE_PX:
            raise InputError(
                f"{name} is {stream.width}×{stream.height}. The limit is {MAX_SIDE_PX} pixels a side."
            )
        first, end, previous, gaps = None, 0, None, Counter[int]()
        sound_end_s = 0.0
        for packet in container.demux([stream, *sound_streams(container)]):
            if packet.stream.type == "audio":
                if packet.pts is not None and packet.time_base:
                    sound_end_s = max(
                        sound_end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    )
                continue
            if first is None:
                first = next(iter(packet.decode()), None)
            if packet.pts is not None and not packet.is_discard:
                end = max(end, packet.pts + (packet.duration or 0))
                stamp = packet.pts if packet.dts is None else packet.dts
                if previous is not None and stamp > previous:
                    gaps[stamp - previous] += 1
                previous = stamp
        if not isinstance(first, av.VideoFrame) or not gaps or stream.time_base is None:
            raise InputError(f"{name} holds no moving picture.")
        # A screen recorder writes no frames while nothing moves, so the sound may outlast them.
        end_s = float(end * stream.time_base)
        duration_s = (sound_end_s if sound_end_s > end_s + SOUND_PADDING_S else end_s) - origin_s(container)
        if duration_s > MAX_TIME_S:
            raise InputError(f"{name} is longer than the limit of {MAX_TIME_S // 3600} hours.")
        size = max(1, round(first.width * (stream.sample_aspect_ratio or 1))), first.height
        width_px, height_px = size[::-1] if orientation_of(first).swaps_sides else size
        return Probe(
            duration_s=round(duration_s, 3),
            width_px=width_px,
            height_px=height_px,
            fps=round(1 / (_usual(gaps) * stream.time_base), 3),
            codec=stream.codec_context.name,
            has_sound=bool(sound_streams(container)),
        )


def _usual(gaps: Counter[int]) -> float:
    """Return the mean of the gaps near the commonest. In milliseconds, 30 fps has gaps of 33, 33 and 34."""
    commonest = gaps.most_common(1)[0][0]
    near = {gap: count for gap, count in gaps.items() if abs(gap - commonest) <= commonest / 10}
    return sum(gap * count for gap, count in near.items()) / sum(near.values())
