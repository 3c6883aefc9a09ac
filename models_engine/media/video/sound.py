"""A recording's sound, exact to the sample."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from models_engine.media.video.decoding import decoding, opened, origin_s, sound_streams

RATE_HZ = 48_000
# A codec needs some sound before a point to decode it cleanly.
RUN_UP_S = 0.5
# Timestamps are rounded. Only a larger jump is a real gap.
JITTER_SAMPLES = RATE_HZ // 200


def silence(samples: int) -> np.ndarray:
    return np.zeros((2, samples), dtype=np.float32)


@contextmanager
def sound_tracks(path: Path, name: str) -> Iterator[list[InputContainer]]:
    """Yield the file, opened once for each of its sound tracks, since each is read from a place of its own."""
    with ExitStack() as stack:
        first = stack.enter_context(opened(path, name))
        yield [first, *(stack.enter_context(opened(path, name)) for _ in sound_streams(first)[1:])]


class Sound:
    """A recording's sound tracks, mixed. Recorders often keep the game and the microphone apart."""

    def __init__(
        self, tracks: list[InputContainer], name: str, *times_s: float, keeps_mono_level: bool = True
    ) -> None:
        self._tracks = [_Track(container, number, name, *times_s) for number, container in enumerate(tracks)]
        # The resampler shares one channel's power between two, but a browser plays all of it on both.
        self._gains = [
            math.sqrt(2) if keeps_mono_level and sound_streams(container)[number].channels == 1 else 1
            for number, container in enumerate(tracks)
        ]

    def read(self, samples: int) -> np.ndarray:
        """Return the next samples, as [2, samples]."""
        heard = (gain * track.read(samples) for gain, track in zip(self._gains, self._tracks, strict=True))
        return np.clip(sum(heard), -1, 1)


class _Track:
    """One track, read on from `start_s`. All outside `from_s` to `until_s` is silent, as is a gap in the recording."""

    def __init__(
        self, container: InputContainer, number: int, name: str, start_s: float, from_s: float, until_s: float
    ) -> None:
        zero_s = origin_s(container)
        self._next, self._from, self._until = (
            round((zero_s + each) * RATE_HZ) for each in (start_s, from_s, until_s)
        )
        self._pieces = _pieces(container, number, name, zero_s + start_s - RUN_UP_S)
        self._piece = next(self._pieces, None)

    def read(self, samples: int) -> np.ndarray:
        """Return the next samples, as [2, samples]."""
        start, end, heard = self._next, self._next + samples, silence(samples)
        while self._piece is not None:
            place, data = self._piece
            low, high = max(start, place, self._from), min(end, place + data.shape[1], self._until)
            if low < high:
                heard[:, low - start : high - start] = data[:, low - place : high - place]
            if place + data.shape[1] > end:
                break
            self._piece = next(self._pieces, None)
        self._next = end
        return heard


def _pieces(
    container: InputContainer, number: int, name: str, from_s: float
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each decoded piece of a track as the number of its first sample, and its sound [2, samples]."""
    stream = sound_streams(container)[number]
    resampler, place = av.AudioResampler("fltp", "stereo", RATE_HZ), None
    with decoding(name):
        container.seek(int(max(from_s, 0) * av.time_base))
        for decoded in container.decode(stream):
            for frame in resampler.resample(decoded):
                stamped = (place or 0) if frame.time is None else round(frame.time * RATE_HZ)
                if place is None or abs(stamped - place) > JITTER_SAMPLES:
                    place = stamped
                yield place, frame.to_ndarray()
                place += frame.samples
