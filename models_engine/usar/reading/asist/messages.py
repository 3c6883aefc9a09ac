"""Takes from each ASIST message what a mission needs. Players' names and times are settled later."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from models_engine.usar.building import Building, Cell
from models_engine.usar.mission import MAX_MISSION_S, EventKind, Thing, Victim, VictimKind
from models_engine.usar.reading.maps import MAX_COORDINATE, VICTIM_BLOCKS, cell_at, logged_building

# The countdown starts a little above 15:00, and shows whole seconds.
TIMER_START_S = 903.5
MAX_ANCHORS = 1000
_TIMER = re.compile(r"\s*(\d{1,3})\s*:\s*(\d{1,2})\s*")


def mission_time_s(data: dict[str, Any]) -> float | None:
    """Return a message's mission time, or None if it has no mission clock or the timer has not started."""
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
    """Converts wall-clock timestamps to mission time.

    It interpolates between the nearest messages that have both clocks, so a pause in the game shifts nothing.
    """

    def __init__(self, anchors: Sequence[tuple[Any, float]]) -> None:
        sample = anchors[:: len(anchors) // MAX_ANCHORS + 1]
        pairs = []
        for timestamp, time_s in sample:
            wall = wall_s(timestamp)
            if wall is not None:
                pairs.append((wall, wall - time_s))
        pairs.sort()
        self._walls_s, self._offsets_s = np.array(pairs).reshape(-1, 2).T

    def time_s(self, timestamp: Any) -> float | None:
        wall = wall_s(timestamp)
        if wall is None or not len(self._walls_s):
            return None
        return round(wall - float(np.interp(wall, self._walls_s, self._offsets_s)), 3)


Data = dict[str, Any]
PlayerNames = tuple[str, str]
"""A participant id and a player name. Either may be empty, or hold the other."""
SeenThing = tuple[Thing, Cell, str, str]
"""A thing in view, its cell, and for a marker its number and owner, which may be empty."""

THINGS: dict[str, Thing] = {
    **VICTIM_BLOCKS,
    "block_victim_saved": "rescued",
    "gravel": "rubble",
    "marker_block": "marker",
}
VICTIM_KINDS: dict[str, VictimKind] = {
    "regular": "regular",
    "green": "regular",
    "critical": "critical",
    "yellow": "critical",
}
ROLES = {
    **dict.fromkeys(("medical_specialist", "medical"), "medic"),
    **dict.fromkeys(("search_specialist", "search"), "searcher"),
    **dict.fromkeys(("hazardous_material_specialist", "hammer"), "engineer"),
}
_NUMBERED_MARKER = re.compile(r"marker[ _]?block[ _]?([123])", re.IGNORECASE)
_ICON_MARKER = re.compile(r"(red|green|blue)_[a-z]+")


class Stamp(NamedTuple):
    file: str
    line: int
    time_s: float | None
    timestamp: Any


@dataclass
class Messages:
    """What was taken from the messages of one trial, sorted by kind."""

    starts: list[Data] = field(default_factory=list)
    trial_stops: list[Stamp] = field(default_factory=list)
    mission_marks: list[tuple[Stamp, str]] = field(default_factory=list)
    states: list[tuple[Stamp, PlayerNames, int | None, float, float, float]] = field(default_factory=list)
    views: list[tuple[Stamp, PlayerNames, int, frozenset[SeenThing]]] = field(default_factory=list)
    events: list[tuple[Stamp, PlayerNames, EventKind, str, Cell | None]] = field(default_factory=list)
    scores: list[tuple[Stamp, int]] = field(default_factory=list)
    speech: list[tuple[Stamp, PlayerNames, Any, str]] = field(default_factory=list)
    """Each utterance's stamp (at its end), its speaker, the timestamp of its start, and its text."""
    victims: list[list[Victim]] = field(default_factory=list)
    rubble: list[list[Cell]] = field(default_factory=list)
    buildings: list[Building] = field(default_factory=list)
    measures: list[Data] = field(default_factory=list)
    icon_markers: list[Stamp] = field(default_factory=list)
    used: list[Stamp] = field(default_factory=list)

    def extend(self, other: "Messages") -> None:
        for name, records in vars(self).items():
            records.extend(getattr(other, name))

    def take(self, kind: str, data: Data, file: str, line: int, timestamp: Any) -> str | None:
        """Keep the message and return None, or return why it was left out.

        A malformed message raises KeyError, TypeError, ValueError or the like.
        """
        stamp = Stamp(file, line, mission_time_s(data), timestamp)
        self.used.append(stamp)
        if reason := _HANDLERS[kind](self, kind, data, stamp):
            self.used.pop()
        return reason


def who(data: Data) -> PlayerNames:
    return str(data.get("participant_id") or ""), str(data.get("playername") or data.get("name") or "")


def _state(into: Messages, kind: str, data: Data, stamp: Stamp) -> None:
    x, z, yaw = float(data["x"]), float(data["z"]), float(data.get("yaw") or 0)
    if not abs(x) + abs(z) + abs(yaw) < MAX_COORDINATE:
        raise ValueError
    observation = data.get("observation_number")
    into.states.append((stamp, who(data), None if observation is None else int(observation), x, z, yaw))


def _view(into: Messages, kind: str, data: Data, stamp: Stamp) -> None:
    blocks = [
        (block["type"], *block["location"], block.get("marker_type"), block.get("owner"))
        for block in data["blocks"] or ()
        if block.get("type") in THINGS
    ]
    into.views.append((stamp, who(data), int(data["observation"]), _seen(tuple(blocks))))


@lru_cache(maxsize=256)
def _seen(blocks: tuple[tuple[Any, ...], ...]) -> frozenset[SeenThing]:
    """Return the things in a frame's blocks. It is cached, as most frames show what the last one did."""
    seen: set[SeenThing] = set()
    for name, x, _, z, marker_type, owner in blocks:
        if THINGS[name] != "marker":
            seen.add((THINGS[name], cell_at(x, z), "", ""))
        else:
            number = _NUMBERED_MARKER.fullmatch(str(marker_type))
            seen.add(("marker", cell_at(x, z), number[1] if number else "", str(owner or "")))
    return frozenset(seen)


def _marker(into: Messages, kind: Any, data: Data, stamp: Stamp) -> str | None:
    number = _NUMBERED_MARKER.fullmatch(data["type"].strip())
    if not number:
        if _ICON_MARKER.fullmatch(data["type"]):
            into.icon_markers.append(stamp)
        return "a marker that is not 1, 2 or 3"
    into.events.append((stamp, who(data), kind, number[1], cell_at(data["marker_x"], data["marker_z"])))
    return None


def _victim_event(into: Messages, kind: Any, data: Data, stamp: Stamp) -> str | None:
    if kind == "rescue" and data["triage_state"].upper() != "SUCCESSFUL":
        return "a triage that is under way or failed"
    victim = VICTIM_KINDS.get(str(data.get("type") or data.get("color")).lower())
    if not victim:
        return "a victim that is neither regular nor critical"
    into.events.append((stamp, who(data), kind, victim, cell_at(data["victim_x"], data["victim_z"])))
    return None


def _rubble_cleared(into: Messages, kind: Any, data: Data, stamp: Stamp) -> None:
    # A pile has a block at each height, and the height tells their messages from a repeat.
    cell = cell_at(data["rubble_x"], data["rubble_z"])
    into.events.append((stamp, who(data), kind, str(data.get("rubble_y", "")), cell))


def _role(into: Messages, kind: Any, data: Data, stamp: Stamp) -> None:
    role = str(data["new_role"]).lower()
    into.events.append((stamp, who(data), kind, ROLES.get(role, role), None))


def _score(into: Messages, kind: str, data: Data, stamp: Stamp) -> None:
    board = data["scoreboard"]
    into.scores.append((stamp, int(board["TeamScore"] if "TeamScore" in board else sum(board.values()))))


def _speech(into: Messages, kind: str, data: Data, stamp: Stamp) -> str | None:
    if str(data.get("is_final", True)).lower() != "true":
        return "speech that is not final"
    text = " ".join(data["text"].split())
    if not text:
        return "speech with no words"
    ended = stamp._replace(time_s=None, timestamp=data.get("end_timestamp") or stamp.timestamp)
    into.speech.append((ended, who(data), data.get("start_timestamp"), text))
    return None


def _victims(into: Messages, kind: str, data: Data, stamp: Stamp) -> None:
    blocks = [block for block in data["mission_victim_list"] if block["block_type"] in VICTIM_BLOCKS]
    into.victims.append([Victim(VICTIM_BLOCKS[b["block_type"]], cell_at(b["x"], b["z"])) for b in blocks])


def _rubble(into: Messages, kind: str, data: Data, stamp: Stamp) -> None:
    blocks = data["mission_blockage_list"]
    into.rubble.append(
        [cell_at(block["x"], block["z"]) for block in blocks if block["block_type"] == "gravel"]
    )


_HANDLERS: dict[str, Callable[[Messages, Any, Data, Stamp], str | None]] = {
    "state": _state,
    "view": _view,
    "place_marker": _marker,
    "remove_marker": _marker,
    "rescue": _victim_event,
    "pick_up": _victim_event,
    "put_down": _victim_event,
    "clear_rubble": _rubble_cleared,
    "role": _role,
    "score": _score,
    "speech": _speech,
    "victims": _victims,
    "rubble": _rubble,
    "trial_start": lambda into, kind, data, stamp: into.starts.append(data),
    "trial_stop": lambda into, kind, data, stamp: into.trial_stops.append(stamp),
    "mission": lambda into, kind, data, stamp: into.mission_marks.append(
        (stamp, data["mission_state"].lower())
    ),
    "map": lambda into, kind, data, stamp: into.buildings.append(logged_building(data["semantic_map"])),
    "measures": lambda into, kind, data, stamp: into.measures.append(data),
}
KINDS = frozenset(_HANDLERS)
