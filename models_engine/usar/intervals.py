"""Cutting a mission at its marker talk, and labelling the pieces."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from models_engine.usar.mission import LEGENDS, Belief, Legend

GAP_S = 20.0


def boundaries(times_s: Iterable[float], gap_s: float = GAP_S) -> list[float]:
    """Times less than a gap apart are one discussion, and the boundary is where it ends."""
    ordered = [*sorted(set(times_s)), math.inf]
    return [time_s for time_s, following in pairwise(ordered) if following - time_s >= gap_s]


def coded_times(beliefs: Sequence[Belief], duration_s: float) -> list[float]:
    """Where a belief table cuts the mission. Its coder may have rounded the mission's end."""
    edges = {edge for belief in beliefs for edge in (belief.start_s, belief.end_s)}
    return sorted(edge for edge in edges if 0 < edge < min(duration_s, max(edges)))


def labels(beliefs: Sequence[Belief], callsign: str, edges_s: Sequence[float]) -> list[Legend | None]:
    """For each interval between edges, the legend that overlaps it most.

    An interval of no length takes the legend in force at that moment, and one that is not coded takes None.
    """
    own = [belief for belief in beliefs if belief.callsign == callsign]
    found: list[Legend | None] = []
    for start_s, end_s in pairwise(edges_s):
        overlap_s = dict.fromkeys(LEGENDS, 0.0)
        for belief in own:
            overlap_s[belief.legend] += max(0.0, min(end_s, belief.end_s) - max(start_s, belief.start_s))
        if any(overlap_s.values()):
            found.append(max(LEGENDS, key=overlap_s.__getitem__))
        else:
            in_force = (
                belief.legend
                for belief in reversed(own)
                if belief.start_s <= start_s == end_s <= belief.end_s
            )
            found.append(next(in_force, None))
    return found
