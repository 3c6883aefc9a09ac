"""Divides a mission into intervals at its talk about markers, and labels each with a rescuer's legend."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from models_engine.usar.mission import LEGENDS, Belief, Legend, Mission

GAP_S = 20.0


def boundaries(times_s: Iterable[float], gap_s: float = GAP_S) -> list[float]:
    """Return the time at which each discussion ends. Utterances less than `gap_s` apart are one discussion."""
    ordered = [*sorted(set(times_s)), math.inf]
    return [time_s for time_s, following in pairwise(ordered) if following - time_s >= gap_s]


def coded_times(beliefs: Sequence[Belief], duration_s: float) -> list[float]:
    """Return the times at which a belief table divides the mission, without the mission's start and end."""
    edges = sorted({edge for belief in beliefs for edge in (belief.start_s, belief.end_s)})
    # The last edge may be the mission's end, as the table's author rounded it.
    if edges and edges[-1] >= duration_s - GAP_S:
        edges.pop()
    return [edge for edge in edges if 0 < edge < duration_s]


def changes(beliefs: Sequence[Belief]) -> set[float]:
    """Return the times at which a rescuer's coded legend begins or ends. No interval may run across one."""
    starts = {(belief.callsign, belief.legend, belief.start_s) for belief in beliefs}
    ends = {(belief.callsign, belief.legend, belief.end_s) for belief in beliefs}
    return {time_s for _, _, time_s in starts ^ ends}


def coverage_notes(beliefs: Sequence[Belief], mission: Mission) -> list[str]:
    coded_s = dict.fromkeys(mission.callsigns, 0.0)
    for belief in beliefs:
        coded_s[belief.callsign] += belief.end_s - belief.start_s
    sparse = [
        f"{own_s / mission.duration_s:.0%} for {callsign}"
        for callsign, own_s in coded_s.items()
        if beliefs and own_s < 0.9 * mission.duration_s
    ]
    note = f"The beliefs cover only part of the mission: {', '.join(sparse)}. Are their times in seconds?"
    return [note] if sparse else []


def labels(beliefs: Sequence[Belief], callsign: str, edges_s: Sequence[float]) -> list[Legend | None]:
    """Return the rescuer's legend in each interval between the edges: the one that overlaps it most.

    An interval of no length takes the legend in force at that moment. One that is mostly uncoded takes None.
    """
    of_rescuer = [belief for belief in beliefs if belief.callsign == callsign]
    found: list[Legend | None] = []
    for start_s, end_s in pairwise(edges_s):
        overlap_s = dict.fromkeys(LEGENDS, 0.0)
        for belief in of_rescuer:
            overlap_s[belief.legend] += max(0.0, min(end_s, belief.end_s) - max(start_s, belief.start_s))
        if sum(overlap_s.values()) > (end_s - start_s) / 2:
            found.append(max(LEGENDS, key=overlap_s.__getitem__))
        else:
            in_force = (
                belief.legend
                for belief in reversed(of_rescuer)
                if belief.start_s <= start_s == end_s <= belief.end_s
            )
            found.append(next(in_force, None))
    return found
