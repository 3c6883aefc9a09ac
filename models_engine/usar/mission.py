"""A mission, and its compact stored form. Times are seconds from its start; places are Minecraft blocks."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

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
    """The legend that the player was given. The one that they really use is a `Belief`."""
    map: str | None = None


class Track(Value):
    """A rescuer's positions, in time order."""

    time_s: tuple[float, ...] = ()
    x: tuple[float, ...] = ()
    z: tuple[float, ...] = ()
    yaw: tuple[float, ...] = ()

    @classmethod
    def of(cls, samples: Iterable[tuple[float, ...]]) -> Self:
        """Return the track of one or more samples (time_s, x, z, yaw)."""
        time_s, x, z, yaw = zip(*samples, strict=True)
        return cls(time_s=time_s, x=x, z=z, yaw=yaw)


class Sighting(NamedTuple):
    """A stretch of time in which one thing stays in a rescuer's view. It ends at the first frame without it."""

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
    """The speaker, or "" if that is not known."""
    text: str


class Victim(NamedTuple):
    kind: VictimKind
    cell: Cell


class Score(NamedTuple):
    time_s: float
    points: int


class Belief(NamedTuple):
    """The legend that a rescuer was using for a time. It is a label for training, and never part of a Mission."""

    callsign: str
    start_s: float
    end_s: float
    legend: Legend


class Mission(Value):
    """All that happened in one game of search and rescue, whatever files it was read from.

    Events, sightings and scores are in time order, and utterances in the order in which they ended.
    """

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
    """Where the victims lay at the start. `rubble` is also as at the start."""
    rubble: tuple[Cell, ...] = ()
    shown: tuple[Span, ...] | None = None
    """The stretches of time that this copy covers, or None if it is the whole mission."""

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
        """A hash of what the rescuers did, which stays the same under a new name, map or transcript."""
        parts = {"events"} if self.events else {"tracks", "sightings", "utterances"}
        return hashlib.sha256(self.model_dump_json(include=parts).encode()).hexdigest()


def clock(time_s: float) -> str:
    return f"{int(time_s // 60)}:{int(time_s % 60):02}"


def mission_bytes(mission: Mission) -> bytes:
    return gzip.compress(mission.model_dump_json().encode(), compresslevel=6, mtime=0)


def load_mission(data: bytes) -> Mission:
    """Return the mission that `mission_bytes` wrote. Users' own files go through `read_mission`."""
    try:
        return Mission.model_validate_json(gzip.decompress(data))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("The stored mission is damaged. Upload its files again.") from error
    except ValidationError as error:
        raise InputError(f"The stored mission cannot be read: {describe(error)[:200]}") from error


@lru_cache(maxsize=4)
def read_mission_copy(path: Path) -> Mission:
    """Return the mission in a JSON file that is named by its hash. It never changes, so it can be cached."""
    return Mission.model_validate_json(path.read_bytes())
