"""Mission time, from a message's own clock or from the wall clock."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from models_engine.usar.mission import MAX_MISSION_S

# The countdown starts a little above 15:00, and shows whole seconds.
TIMER_START_S = 903.5
MAX_ANCHORS = 1000
_TIMER = re.compile(r"\s*(\d{1,3})\s*:\s*(\d{1,2})\s*")


def mission_time_s(data: dict[str, Any]) -> float | None:
    """None before the timer starts, and for messages that have no mission clock."""
    elapsed_ms = data.get("elapsed_milliseconds")
    if elapsed_ms is None:
        timer = _TIMER.fullmatch(str(data.get("mission_timer")))
        return timer and TIMER_START_S - 60 * int(timer[1]) - int(timer[2])
    elapsed_s = float(elapsed_ms) / 1000
    if not elapsed_s <= MAX_MISSION_S:
        raise ValueError("elapsed_milliseconds")
    return elapsed_s if elapsed_s >= 0 else None


def wall_s(timestamp: Any) -> float | None:
    try:
        moment = datetime.fromisoformat(timestamp)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (TypeError, ValueError):
        return None


class Clock:
    """Follows the nearest messages that have both clocks, so that a pause in the game shifts nothing."""

    def __init__(self, anchors: Sequence[tuple[Any, float]]) -> None:
        sample = anchors[:: len(anchors) // MAX_ANCHORS + 1]
        pairs = sorted(
            (wall, wall - time_s) for stamp, time_s in sample if (wall := wall_s(stamp)) is not None
        )
        self._walls_s, self._offsets_s = np.array(pairs).reshape(-1, 2).T

    def time_s(self, timestamp: Any) -> float | None:
        wall = wall_s(timestamp)
        if wall is None or not len(self._walls_s):
            return None
        return round(wall - float(np.interp(wall, self._walls_s, self._offsets_s)), 3)
