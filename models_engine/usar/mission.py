"""A mission, whatever it was read from. Times are seconds from its start; places are Minecraft blocks.

A mission as one small file, so that its log need be read only once.
"""

import gzip
import hashlib
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field, ValidationError

from models_engine.errors import InputError, describe
from models_engine.questions import Value
from models_engine.usar.building import Building, Cell

MAX_MISSION_S = 6 * 3600
MARKERS = ("1", "2", "3")

Legend = Literal["A", "B", "other"]
LEGENDS: tuple[Legend, ...] = ("A", "B", "other")
VictimKind = Literal["regular", "critical"]
Thing = Literal["regular", "critical", "rescued", "marker", "rubble"]
EventKind = Literal["place_marker", "remove_marker", "rescue", "clear_rubble", "role", "pick_up", "put_down"]
Span = tuple[float, float]


class Player(NamedTuple):
    callsign: str
    legend: Literal["A", "B"] | None = None
    """As assigned. The one in use is a Belief."""
    map: str | None = None


class Track(Value):
    """A rescuer's positions, in time order."""

    time_s: tuple[float, ...] = ()
    x: tuple[float, ...] = ()
    z: tuple[float, ...] = ()
    yaw: tuple[float, ...] = ()


class Sighting(NamedTuple):
    """One thing, in view without a break. It ends at the first frame that lacks the thing."""

    start_s: float
    end_s: float
    callsign: str
    thing: Thing
    cell: Cell | None = None
    marker: str = ""
    owner: str = ""


class Event(NamedTuple):
    time_s: float
    callsign: str
    kind: EventKind
    value: str = ""
    """A marker's number, a victim's kind, or a role: medic, searcher, engineer or none."""
    cell: Cell | None = None


class Utterance(NamedTuple):
    start_s: float
    end_s: float
    callsign: str
    """Empty if the speaker is not known."""
    text: str


class Victim(NamedTuple):
    kind: VictimKind
    cell: Cell


class Score(NamedTuple):
    time_s: float
    points: int


class Belief(NamedTuple):
    """The legend that a rescuer was using. It is a label, and never part of a mission."""

    callsign: str
    start_s: float
    end_s: float
    legend: Legend


class Mission(Value):
    """Events, sightings and scores are in time order, and utterances in the order in which they ended."""

    format_version: Literal[1] = 1
    trial: str = ""
    team: str = ""
    simulated: bool = False
    duration_s: float = Field(0.0, ge=0, le=MAX_MISSION_S)
    players: tuple[Player, ...] = ()
    tracks: dict[str, Track] = {}
    sightings: tuple[Sighting, ...] = ()
    events: tuple[Event, ...] = ()
    scores: tuple[Score, ...] = ()
    utterances: tuple[Utterance, ...] = ()
    building: Building | None = None
    victims: tuple[Victim, ...] = ()
    """Where they lay at the start, as does the rubble."""
    rubble: tuple[Cell, ...] = ()
    shown: tuple[Span, ...] | None = None
    """The stretches that it covers, if not all from 0 to its duration."""

    @property
    def callsigns(self) -> list[str]:
        return [player.callsign for player in self.players]

    @property
    def final_score(self) -> int | None:
        return self.scores[-1].points if self.scores else None

    @property
    def spans(self) -> tuple[Span, ...]:
        return ((0.0, self.duration_s),) if self.shown is None else self.shown

    @property
    def fingerprint(self) -> str:
        """Of what the rescuers did, so that a new name, map or transcript does not make it another mission."""
        parts = {"events"} if self.events else {"tracks", "sightings", "utterances"}
        return hashlib.sha256(self.model_dump_json(include=parts).encode()).hexdigest()


def clock(time_s: float) -> str:
    return f"{int(time_s // 60)}:{int(time_s % 60):02}"


def mission_bytes(mission: Mission) -> bytes:
    return gzip.compress(mission.model_dump_json().encode(), compresslevel=6, mtime=0)


def load_mission(data: bytes) -> Mission:
    """For what `mission_bytes` wrote. Users' files go through `read_mission`."""
    try:
        return Mission.model_validate_json(gzip.decompress(data))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("The stored mission is damaged. Upload its files again.") from error
    except ValidationError as error:
        raise InputError(f"The stored mission cannot be read: {describe(error)[:200]}") from error


@lru_cache(maxsize=4)
def read_mission_copy(path: Path) -> Mission:
    """One that a design names by the hash of its JSON, and that therefore never changes."""
    return Mission.model_validate_json(path.read_bytes())
