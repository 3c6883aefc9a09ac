"""Whether the site is full, which is told by how long steps wait for their turn."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from django.conf import settings

FULL_AT_S = 0.025
"""From this mean wait on, newcomers wait at the door. It is far below what a participant would notice."""
CROWDED_AT_S = FULL_AT_S / 2
"""From this on, jobs pause, so that they are never the reason why someone waits at the door."""
MEMORY_S = 1.0
MARK_LASTS_S = 3.0


class Load:
    """One web process's mean wait, in which a step counts for less the longer ago it was."""

    def __init__(self) -> None:
        self._total_s = self._steps = 0.0
        self._updated_s = self._marked_s = -math.inf

    def record(self, waits_s: Sequence[float]) -> None:
        self._fade()
        self._total_s += sum(waits_s)
        self._steps += len(waits_s)
        if self._wait_s > CROWDED_AT_S and self._updated_s - self._marked_s > MARK_LASTS_S / 3:
            self._marked_s = self._updated_s
            with suppress(OSError):
                _mark().touch()

    @property
    def is_full(self) -> bool:
        self._fade()
        return self._wait_s > FULL_AT_S

    @property
    def _wait_s(self) -> float:
        # The extra step did not wait, so the mean falls to 0 once no more come.
        return self._total_s / (self._steps + 1)

    def _fade(self) -> None:
        now_s = time.monotonic()
        kept = math.exp((self._updated_s - now_s) / MEMORY_S)
        self._total_s, self._steps, self._updated_s = kept * self._total_s, kept * self._steps, now_s


def is_crowded() -> bool:
    """Return whether any web process that shares the data folder has just found its steps waiting."""
    try:
        return abs(time.time() - _mark().stat().st_mtime) < MARK_LASTS_S
    except FileNotFoundError:
        return False


def _mark() -> Path:
    return settings.ONLOOKER_HOME / "crowded"
