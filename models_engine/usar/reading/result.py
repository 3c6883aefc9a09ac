"""The result of reading a mission's files, with an account of what was left out, and a summary of it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, get_args

from models_engine.questions import Value
from models_engine.text_table import TextTable
from models_engine.usar.actions import DIMENSIONS, actions, count
from models_engine.usar.mission import MARKERS, Belief, EventKind, Mission, Player

MAX_REASONS, LINES_NAMED = 200, 20


class Skipped(Value):
    file: str
    reason: str
    count: int
    lines: tuple[int, ...]
    """The numbers of the first few lines that were skipped for this reason."""


class SkipLog:
    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], int] = {}
        self._lines: dict[tuple[str, str], list[int]] = {}

    def add(self, file: str, line: int, reason: str) -> None:
        key = file, reason
        if key not in self._counts and len(self._counts) >= MAX_REASONS and reason.startswith("unused"):
            key = file, "unused type: others"
        count = self._counts[key] = self._counts.get(key, 0) + 1
        if count <= LINES_NAMED:
            self._lines.setdefault(key, []).append(line)

    def entries(self) -> tuple[Skipped, ...]:
        return tuple(
            Skipped(file=file, reason=reason, count=count, lines=tuple(sorted(self._lines[file, reason])))
            for (file, reason), count in sorted(self._counts.items())
        )


@dataclass(frozen=True)
class Reading:
    mission: Mission
    beliefs: tuple[Belief, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    aliases: dict[str, str] = field(default_factory=dict)
    """Maps each other name or id that the log gives a player, in lower case, to their callsign."""


def trial_name(text: str) -> str:
    """Return T000440 for ASIST's TM000120_T000440 or t000440. Other names stay as they are."""
    found = re.fullmatch(r"(?:TM\d+_)?(T\d+)", text.strip(), re.IGNORECASE)
    return found[1].upper() if found else text.strip()


class PlayerSummary(Value):
    callsign: str
    legend: str | None
    map: str | None
    roles: tuple[str, ...]
    markers_placed: tuple[int, ...]
    action_counts: tuple[int, ...]
    rescues: int
    positions: int
    sightings: int


class PlacedMarker(Value):
    time_s: float
    callsign: str
    marker: int


class MissionSummary(Value):
    format_version: Literal[1] = 1
    trial: str | None
    team: str | None
    simulated: bool
    duration_s: float
    final_score: int | None
    utterances: int
    rooms: int
    victims: int
    belief_rows: int
    events: dict[str, int]
    players: tuple[PlayerSummary, ...]
    markers: tuple[PlacedMarker, ...]
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]

    def tables(self) -> list[TextTable]:
        facts = {
            "Team": self.team,
            "Duration": f"{self.duration_s:g} s",
            "Final score": self.final_score,
            "Utterances": self.utterances,
            "Rooms": self.rooms,
            "Victims at the start": self.victims,
            "Belief rows": self.belief_rows,
            "Events": ", ".join(f"{kind} {number}" for kind, number in self.events.items() if number) or 0,
        }
        title = f"{'Simulated mission' if self.simulated else 'Mission'} {self.trial or '(not named)'}"
        people, skipped = [], []
        for p in self.players:
            roles, markers = ", ".join(p.roles), " / ".join(map(str, p.markers_placed))
            people.append((p.callsign, p.legend, p.map, roles, markers, p.rescues, p.sightings))
        counts = [(player.callsign, *player.action_counts) for player in self.players]
        for each in self.skipped:
            lines = ", ".join(map(str, each.lines[:5])) + (", …" if each.count > 5 else "")
            skipped.append((each.reason, each.count, lines, each.file))
        tables = [
            TextTable(title, ("What", "Value"), _texts(list(facts.items())), " ".join(self.notes)),
            TextTable(
                "Rescuers",
                ("Callsign", "Legend", "Map", "Roles", "Markers 1 / 2 / 3", "Rescues", "Sightings"),
                _texts(people),
            ),
            TextTable(
                "Action counts",
                ("Callsign", *map(str, range(1, DIMENSIONS + 1))),
                _texts(counts),
                "Markers 1, 2 and 3 with nothing (1-3), a regular victim (4-6), a critical one (7-9), rubble (10-12).",
            ),
            TextTable("Skipped", ("Why", "Messages", "Lines", "File"), _texts(skipped)),
        ]
        return [table for table in tables if table.rows]


def _texts(rows: list[tuple]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple("not given" if cell is None else str(cell) for cell in row) for row in rows)


def summarize(reading: Reading) -> MissionSummary:
    mission = reading.mission
    kinds = Counter(event.kind for event in mission.events)
    return MissionSummary(
        trial=mission.trial or None,
        team=mission.team or None,
        simulated=mission.simulated,
        duration_s=mission.duration_s,
        final_score=mission.final_score,
        utterances=len(mission.utterances),
        rooms=sum(not room.hallway for room in mission.building.rooms) if mission.building else 0,
        victims=len(mission.victims),
        belief_rows=len(reading.beliefs),
        events={kind: kinds[kind] for kind in get_args(EventKind)},
        players=tuple(_player(mission, player) for player in mission.players),
        markers=tuple(
            PlacedMarker(time_s=event.time_s, callsign=event.callsign, marker=int(event.value))
            for event in mission.events
            if event.kind == "place_marker"
        ),
        skipped=reading.skipped,
        notes=reading.notes,
    )


def _player(mission: Mission, player: Player) -> PlayerSummary:
    of_rescuer = [event for event in mission.events if event.callsign == player.callsign]
    placed = Counter(event.value for event in of_rescuer if event.kind == "place_marker")
    track = mission.tracks.get(player.callsign)
    return PlayerSummary(
        **player._asdict(),
        roles=tuple(dict.fromkeys(event.value for event in of_rescuer if event.kind == "role")),
        markers_placed=tuple(placed[marker] for marker in MARKERS),
        action_counts=count(actions(mission, player.callsign))[0].tolist(),
        rescues=sum(event.kind == "rescue" for event in of_rescuer),
        positions=len(track.time_s) if track else 0,
        sightings=sum(sighting.callsign == player.callsign for sighting in mission.sightings),
    )
