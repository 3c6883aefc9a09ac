"""Decision points: the moments at which a mission is stopped (Table 3 of Li et al.)."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from models_engine.questions import Value
from models_engine.usar.actions import markers_met
from models_engine.usar.building import Cell
from models_engine.usar.mission import MAX_MISSION_S, Mission
from models_engine.usar.utterances.keywords import TalkClassifier

Kind = Literal["score", "map_talk", "marker_talk", "marker_placed", "marker_seen"]
TEAM_KINDS: tuple[Kind, ...] = ("score", "map_talk", "marker_talk", "marker_placed")
RESCUER_KINDS: tuple[Kind, ...] = ("marker_seen", "marker_placed")
KIND_NAMES: dict[Kind, str] = {
    "score": "Final score",
    "map_talk": "Map talk",
    "marker_talk": "Marker talk",
    "marker_placed": "Marker placed",
    "marker_seen": "Marker seen",
}
SCORE_TIMES_S, PAPER_MISSION_S = (240, 540, 840), 900
# Marker 3 means the same in both legends.
TELLING_MARKERS = ("1", "2")
# Long enough to be on the screen, and too short for a reaction.
GLIMPSE_S = 0.3


class Point(Value):
    time_s: float = Field(gt=0, le=MAX_MISSION_S)
    kind: Kind


class Candidate(Point):
    cause: str = ""
    """What happens at this moment, in words for the researcher."""

    @property
    def point(self) -> Point:
        return Point(time_s=self.time_s, kind=self.kind)


class Encounter(NamedTuple):
    time_s: float
    kind: Kind
    callsign: str
    marker: str
    cell: Cell | None


def encounters(mission: Mission, callsign: str, window_s: float) -> list[Encounter]:
    """Return each time that the rescuer placed or came upon marker 1 or 2, which tell the legends apart."""
    found = [
        Encounter(event.time_s, "marker_placed", callsign, event.value, event.cell)
        for event in mission.events
        if (event.callsign, event.kind) == (callsign, "place_marker")
    ]
    found += [
        Encounter(seen.start_s, "marker_seen", callsign, seen.marker, seen.cell)
        for seen in markers_met(mission, callsign, window_s)
    ]
    return sorted((each for each in found if each.marker in TELLING_MARKERS), key=lambda each: each.time_s)


def team_candidates(
    mission: Mission, marker_talk: TalkClassifier, map_talk: TalkClassifier, window_s: float
) -> list[Candidate]:
    """Return the moments at which a video of the whole team could stop.

    The score is asked at 4, 9 and 14 minutes. A shorter mission is asked at the same shares of its length.
    """
    share = 1.0 if mission.duration_s > SCORE_TIMES_S[-1] else mission.duration_s / PAPER_MISSION_S
    found = [
        Candidate(time_s=math.ceil(share * at_s) or 1, kind="score")
        for at_s in SCORE_TIMES_S
        if mission.scores
    ]
    texts = [said.text for said in mission.utterances]
    listeners: dict[Kind, TalkClassifier] = {"marker_talk": marker_talk, "map_talk": map_talk}
    for kind, classifier in listeners.items():
        found += [
            _just_after(said.end_s, kind, f"{said.callsign or 'Someone'}: “{said.text[:200]}”")
            for said, heard in zip(mission.utterances, classifier.detect(texts), strict=True)
            if heard
        ]
    for callsign in mission.callsigns:
        found += [each for each in rescuer_candidates(mission, callsign, window_s) if each.kind in TEAM_KINDS]
    return _within(mission, found)


def rescuer_candidates(mission: Mission, callsign: str, window_s: float) -> list[Candidate]:
    verbs = {"marker_placed": "places", "marker_seen": "sees"}
    return _within(
        mission,
        (
            _just_after(each.time_s, each.kind, f"{callsign} {verbs[each.kind]} marker {each.marker}")
            for each in encounters(mission, callsign, window_s)
            if not _has_already_reacted(mission, each)
        ),
    )


def _has_already_reacted(mission: Mission, met: Encounter) -> bool:
    """Return whether the rescuer is already in the marked room or its doorway, with nothing left to predict."""
    track = mission.tracks.get(met.callsign)
    if met.kind != "marker_seen" or not (track and track.time_s and met.cell and mission.building):
        return False
    now = max(bisect_right(track.time_s, met.time_s + GLIMPSE_S) - 1, 0)
    return any(
        room.distance(track.x[now], track.z[now]) <= 1 for room in mission.building.rooms_marked_by(met.cell)
    )


def sample(
    candidates: Sequence[Candidate], count: int, apart_s: float, rng: np.random.Generator
) -> list[Point]:
    """Choose up to `count` decision points: the score points first, then one of each other kind in turn.

    Those others are at least `apart_s` from any point already chosen, and from the start.
    """
    chosen = [each for each in candidates if each.kind == "score"][:count]
    kinds = [kind for kind in KIND_NAMES if kind != "score"]
    while len(chosen) < count and kinds:
        kind = kinds.pop(0)
        taken_s = [0.0, *(each.time_s for each in chosen)]
        free = [
            each
            for each in candidates
            if each.kind == kind and min(abs(each.time_s - other_s) for other_s in taken_s) >= apart_s
        ]
        if free:
            chosen.append(free[rng.integers(len(free))])
            kinds.append(kind)
    return [each.point for each in sorted(chosen, key=lambda each: each.time_s)]


def _just_after(time_s: float, kind: Kind, cause: str) -> Candidate:
    return Candidate(
        time_s=math.ceil(round(10 * (max(time_s, 0) + GLIMPSE_S), 6)) / 10, kind=kind, cause=cause
    )


def _within(mission: Mission, found: Iterable[Candidate]) -> list[Candidate]:
    distinct = {(each.time_s, each.kind): each for each in found if each.time_s < mission.duration_s}
    return [distinct[key] for key in sorted(distinct)]
