"""Finds and counts the actions that show which legend a rescuer is using: Table 2 of Li et al. (2021).

An action pairs a marker with what it was placed beside, or with what the rescuer did on seeing it. For marker
n, dimension n is "anything else", 3+n a regular victim, 6+n a critical one, and 9+n rubble.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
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
    """Its row of the paper's Table 2, from 1 to 12."""
    is_reading: bool = False
    """True if the rescuer came upon the marker, and False if they placed it."""


def actions(mission: Mission, callsign: str, window_s: float = WINDOW_S) -> list[Action]:
    """Return the rescuer's actions in time order: markers placed, and reactions to markers seen."""
    events = [event for event in mission.events if event.callsign == callsign]
    sightings = [sighting for sighting in mission.sightings if sighting.callsign == callsign]
    placed = [event for event in events if event.kind == "place_marker"]
    victims = [sighting for sighting in sightings if sighting.thing in ("regular", "critical")]
    rescues = [event for event in mission.events if event.kind == "rescue"]
    starts_s, ends_s = np.array([victim[:2] for victim in victims]).reshape(-1, 2).T
    found = []
    for event in placed:
        recent = np.flatnonzero((starts_s <= event.time_s) & (event.time_s <= ends_s + window_s))
        found.append(_placing(event, [victims[place] for place in recent], rescues))

    work = [event for event in events if event.kind in ("rescue", "clear_rubble")]
    for sighting in markers_met(mission, callsign, window_s):
        start, number = sighting.start_s, int(sighting.marker)
        shown_until = max((end for begin, end in mission.spans if begin <= start <= end), default=start)
        if answers := _between(work, start, min(start + window_s, shown_until)):
            kind = answers[0].value if answers[0].kind == "rescue" else "rubble"
            found.append(Action(start, answers[0].time_s, OFFSETS[kind] + number, is_reading=True))
        elif start + window_s <= shown_until:
            found.append(Action(start, start + window_s, number, is_reading=True))
    return sorted(found)


def markers_met(mission: Mission, callsign: str, window_s: float = WINDOW_S) -> Iterator[Sighting]:
    """Yield each time that the rescuer comes upon a marker, other than one that they have just placed."""
    placed = [event for event in mission.events if (event.callsign, event.kind) == (callsign, "place_marker")]
    for sighting in _first_looks((each for each in mission.sightings if each.callsign == callsign), window_s):
        recent = _between(placed, sighting.start_s - window_s, sighting.start_s + FRAME_SLACK_S)
        if not any(_is_of(sighting, event) for event in recent):
            yield sighting


def count(found: Iterable[Action], boundaries_s: Sequence[float] = (), apart: bool = False) -> np.ndarray:
    """Return the number of actions in each interval and dimension, as [len(boundaries_s) + 1, 12].

    An action on a boundary belongs to the interval that ends there. With `apart` there are 24 columns: 12 for
    the markers placed, and then 12 for those read.
    """
    counts = np.zeros((len(boundaries_s) + 1, 2 * DIMENSIONS if apart else DIMENSIONS), dtype=int)
    for action in found:
        column = action.dimension - 1
        if apart and action.is_reading:
            column += DIMENSIONS
        counts[np.searchsorted(boundaries_s, action.time_s), column] += 1
    return counts


def _between(events: Sequence[Event], start_s: float, end_s: float) -> Sequence[Event]:
    time = attrgetter("time_s")
    return events[bisect_left(events, start_s, key=time) : bisect_right(events, end_s, key=time)]


def _placing(placed: Event, victims: Sequence[Sighting], rescues: Sequence[Event]) -> Action:
    """Return the action of placing a marker, paired with the last victim seen who is not yet rescued."""
    now = placed.time_s
    waiting = [
        victim
        for victim in victims
        if not any(_rescues(rescue, victim) for rescue in _between(rescues, victim.start_s, now))
    ]
    # Of two victims who were in view at once, a critical one counts.
    last = max(waiting, key=lambda victim: (min(victim.end_s, now), victim.thing == "critical"), default=None)
    kind = last.thing if last else "other"
    return Action(now, now, OFFSETS[kind] + int(placed.value))


def _rescues(rescue: Event, victim: Sighting) -> bool:
    if rescue.cell and victim.cell:
        return rescue.cell == victim.cell
    return (rescue.callsign, rescue.value) == (victim.callsign, victim.thing)


def _first_looks(sightings: Iterable[Sighting], window_s: float) -> Iterator[Sighting]:
    """Yield the sightings of markers that had been out of view for a whole window."""
    last_seen_s: dict[tuple[Cell | None, str], float] = {}
    for sighting in sightings:
        if sighting.thing == "marker":
            marker = sighting.cell, sighting.marker
            before = last_seen_s.get(marker, -math.inf)
            if sighting.start_s - before >= window_s:
                yield sighting
            last_seen_s[marker] = max(before, sighting.end_s)


def _is_of(sighting: Sighting, placed: Event) -> bool:
    if placed.value != sighting.marker:
        return False
    if placed.cell and sighting.cell:
        return placed.cell == sighting.cell
    return sighting.owner in ("", placed.callsign)
