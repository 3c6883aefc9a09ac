"""The actions that betray a rescuer's legend: Table 2 of Li et al.

For marker n, dimension n is "anything else", 3+n a regular victim, 6+n a critical one, and 9+n rubble.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from models_engine.usar.building import Cell
from models_engine.usar.mission import Event, Mission, Sighting

DIMENSIONS = 12
WINDOW_S = 10.0
OFFSETS = {"other": 0, "regular": 3, "critical": 6, "rubble": 9}
# A marker can show in a frame that is stamped just before the event of placing it.
FRAME_SLACK_S = 0.5


class Action(NamedTuple):
    time_s: float
    """When the marker was placed or came into view."""
    known_s: float
    """When its dimension was decided."""
    dimension: int
    """1 to 12."""


def actions(mission: Mission, callsign: str, window_s: float = WINDOW_S) -> list[Action]:
    events = [event for event in mission.events if event.callsign == callsign]
    sightings = [sighting for sighting in mission.sightings if sighting.callsign == callsign]
    placed = [event for event in events if event.kind == "place_marker"]
    victims = [sighting for sighting in sightings if sighting.thing in ("regular", "critical")]
    rescues = [event for event in mission.events if event.kind == "rescue" and event.cell]
    found = [_placing(event, victims, rescues, window_s) for event in placed]

    work = [event for event in events if event.kind in ("rescue", "clear_rubble")]
    for sighting in _first_looks(sightings, window_s):
        if any(_just_placed(event, sighting, window_s) for event in placed):
            continue
        start, number = sighting.start_s, int(sighting.marker)
        shown_until = max((end for begin, end in mission.spans if begin <= start <= end), default=start)
        limit = min(start + window_s, shown_until)
        if answer := next((event for event in work if start <= event.time_s <= limit), None):
            kind = answer.value if answer.kind == "rescue" else "rubble"
            found.append(Action(start, answer.time_s, OFFSETS[kind] + number))
        elif start + window_s <= shown_until:
            found.append(Action(start, start + window_s, number))
    return sorted(found)


def count(found: Iterable[Action], boundaries_s: Sequence[float] = ()) -> np.ndarray:
    """[len(boundaries) + 1, 12]. An action on a boundary belongs to the interval that it ends."""
    counts = np.zeros((len(boundaries_s) + 1, DIMENSIONS), dtype=int)
    for action in found:
        counts[np.searchsorted(boundaries_s, action.time_s), action.dimension - 1] += 1
    return counts


def _placing(placed: Event, victims: Sequence[Sighting], rescues: Sequence[Event], window_s: float) -> Action:
    now = placed.time_s
    candidates = [
        (min(victim.end_s, now), victim.thing == "critical")
        for victim in victims
        if victim.start_s <= now <= victim.end_s + window_s
        and not any(
            rescue.cell == victim.cell and victim.start_s <= rescue.time_s <= now for rescue in rescues
        )
    ]
    kind = "other" if not candidates else "critical" if max(candidates)[1] else "regular"
    return Action(now, now, OFFSETS[kind] + int(placed.value))


def _first_looks(sightings: Iterable[Sighting], window_s: float) -> Iterator[Sighting]:
    """Sightings of a marker that had been out of view for a whole window."""
    last_seen_s: dict[tuple[Cell | None, str], float] = {}
    for sighting in sightings:
        if sighting.thing == "marker":
            marker = sighting.cell, sighting.marker
            before = last_seen_s.get(marker, -math.inf)
            if sighting.start_s - before >= window_s:
                yield sighting
            last_seen_s[marker] = max(before, sighting.end_s)


def _just_placed(placed: Event, sighting: Sighting, window_s: float) -> bool:
    if placed.value != sighting.marker or not -FRAME_SLACK_S <= sighting.start_s - placed.time_s <= window_s:
        return False
    if placed.cell and sighting.cell:
        return placed.cell == sighting.cell
    return sighting.owner in ("", placed.callsign)
