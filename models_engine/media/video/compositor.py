"""Cutting a clip: its recordings in a column, and beside them anything else that is drawn."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Stretch
from models_engine.media.video.decoding import Playhead, opened
from models_engine.media.video.encoder import write_mp4
from models_engine.media.video.probe import Probe
from models_engine.media.video.sound import RATE_HZ, Sound, silence, sound_tracks
from models_engine.tables.times import format_time

DRAWN_FPS = 8
MAX_COLUMN_PX = 1920


class Recording(NamedTuple):
    path: Path
    name: str
    probe: Probe


Recordings = Mapping[str, Recording]
"""By hash."""


class Panel(Protocol):
    size: tuple[int, int]

    def at(self, time_s: float) -> Image.Image: ...


def check_cut(clip: Clip, recordings: Recordings) -> None:
    """Raise InputError unless every recording of the clip has a picture at its cut."""
    for source in clip.sources:
        _, name, probe = recordings[source.recording]
        own_s = clip.cut_s + source.offset_s
        if not 0 < own_s <= probe.duration_s + 1 / probe.clip_fps:
            side = f"past the end of {name}" if own_s > 0 else f"before the start of {name}"
            covered = max(-source.offset_s, 0), max(probe.duration_s - source.offset_s, 0)
            raise InputError(
                f"The cut at {format_time(clip.cut_s)} is {side}, which covers "
                f"{' to '.join(map(format_time, covered))}."
            )


def write_clip(
    clip: Clip,
    recordings: Recordings,
    out: Path,
    beside: Panel | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    frame_rate: float | None = None,
) -> None:
    """Write the clip as MP4. Frames are counted back from each stretch's end, so the last is the one at the cut."""
    check_cut(clip, recordings)
    probes = [recordings[source.recording].probe for source in clip.sources]
    frame_rate = frame_rate or max((probe.clip_fps for probe in probes), default=DRAWN_FPS)
    fps = Fraction(frame_rate).limit_denominator(1001)
    # All rescuers hear one radio, so a second recording's sound would only echo.
    heard = next(
        (source for source, probe in zip(clip.sources, probes, strict=True) if probe.has_sound), None
    )
    total = sum(_frames(stretch, fps) for stretch in clip.stretches)

    with composed(clip, recordings, beside) as picture, ExitStack() as stack:
        tracks = heard and stack.enter_context(sound_tracks(*recordings[heard.recording][:2]))

        def moments() -> Iterator[tuple[Image.Image, np.ndarray | None]]:
            done = 0
            for stretch in clip.stretches:
                frames, sound = _frames(stretch, fps), None
                if heard and tracks and stretch.speed == 1:
                    from_s, until_s = stretch.start_s + heard.offset_s, stretch.end_s + heard.offset_s
                    sound = Sound(
                        tracks,
                        recordings[heard.recording].name,
                        until_s - float(frames / fps),
                        from_s,
                        until_s,
                        keeps_mono_level=clip.copy_method > 1,
                    )
                for left in reversed(range(frames)):
                    samples = round((done + 1) * RATE_HZ / fps) - round(done * RATE_HZ / fps)
                    noise = None
                    if heard:
                        noise = sound.read(samples) if sound else silence(samples)
                    yield picture.at(stretch.end_s - left * stretch.speed / fps), noise
                    done += 1
                    progress(done, total)

        write_mp4(out, moments(), picture.size, fps, has_sound=heard is not None, is_drawn=not clip.sources)


@contextmanager
def composed(clip: Clip, recordings: Recordings, beside: Panel | None = None) -> Iterator[Panel]:
    """Yield the clip's whole picture, to be drawn at any time. A lone recording is never enlarged."""
    with ExitStack() as stack:
        column = []
        for source in clip.sources:
            path, name, probe = recordings[source.recording]
            scale = min(clip.height_px // len(clip.sources) / probe.height_px, MAX_COLUMN_PX / probe.width_px)
            scale = scale if beside else min(scale, 1)
            size = max(2, round(probe.width_px * scale)), max(2, round(probe.height_px * scale))
            column.append(Playhead(stack.enter_context(opened(path, name)), name, source, size))
        yield _Sheet(column, beside)


class _Sheet:
    def __init__(self, column: list[Playhead], beside: Panel | None) -> None:
        self._placed: list[tuple[Panel, tuple[int, int]]] = []
        width = height = 0
        for panel in column:
            self._placed.append((panel, (0, height)))
            width, height = max(width, panel.size[0]), height + panel.size[1]
        if beside:
            self._placed.append((beside, (width, 0)))
            width, height = width + beside.size[0], max(height, beside.size[1])
        # H.264 halves the colour planes, and so needs even sides.
        self.size = width + width % 2, height + height % 2

    def at(self, time_s: float) -> Image.Image:
        if self._placed[0][0].size == self.size:
            return self._placed[0][0].at(time_s)
        sheet = Image.new("RGB", self.size)
        for panel, corner in self._placed:
            sheet.paste(panel.at(time_s), corner)
        return sheet


def _frames(stretch: Stretch, fps: Fraction) -> int:
    return max(1, math.ceil(stretch.plays_s * fps - 0.05))
