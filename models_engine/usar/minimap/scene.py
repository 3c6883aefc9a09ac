"""What is where at one moment, according to the evidence."""

from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

from models_engine.usar.building import Cell
from models_engine.usar.mission import Event, Mission, Sighting, Thing, Track

# Two frames of the slowest log. After it, a teammate has gone out of sight.
FRESH_S = 0.6
TRAIL_S = 8.0


class Item(NamedTuple):
    thing: Thing
    marker: str = ""
    owner: str = ""


class Pose(NamedTuple):
    x: float
    z: float
    yaw: float


class Scene:
    """The team's view has everything. A rescuer's has each thing from when it was first seen, as last seen."""

    def __init__(self, evidence: Mission, view: str) -> None:
        self._evidence, self._view = evidence, view
        changes: list[tuple[float, Event | Sighting]] = [(event.time_s, event) for event in evidence.events]
        self._at_start: dict[Cell, Item] = {}
        if not view:
            self._at_start |= {cell: Item("rubble") for cell in evidence.rubble}
            self._at_start |= {cell: Item(kind) for kind, cell in evidence.victims}
        # A log with no list of victims still shows those that were found.
        if view or not evidence.victims:
            changes += [(seen.start_s, seen) for seen in evidence.sightings]
        self._changes = sorted(changes, key=lambda change: change[0])
        self.revision = 0
        """Counts the changes to `items`, so that they need not be drawn for every frame."""
        self._rewind()

    def _rewind(self) -> None:
        self.items, self.roles = dict(self._at_start), dict[str, str]()
        self._applied, self.revision = 0, self.revision + 1

    def go_to(self, time_s: float) -> None:
        if self._applied and time_s < self._changes[self._applied - 1][0]:
            self._rewind()
        while self._applied < len(self._changes) and self._changes[self._applied][0] <= time_s:
            change = self._changes[self._applied][1]
            before = change.cell and self.items.get(change.cell)
            self._apply(change)
            self.revision += before != (change.cell and self.items.get(change.cell))
            self._applied += 1

    def _apply(self, change: Event | Sighting) -> None:
        if isinstance(change, Event) and change.kind == "role":
            self.roles[change.callsign] = "" if change.value == "none" else change.value
        elif change.cell is None:
            return
        elif isinstance(change, Sighting):
            self.items[change.cell] = Item(change.thing, change.marker, change.owner)
        elif change.kind == "place_marker":
            self.items[change.cell] = Item("marker", change.value, change.callsign)
        elif change.kind == "rescue":
            self.items[change.cell] = Item("rescued")
        elif change.kind == "put_down":
            self.items[change.cell] = Item("critical" if change.value == "critical" else "regular")
        elif change.kind != "clear_rubble" or self.items.get(change.cell) == Item("rubble"):
            self.items.pop(change.cell, None)

    def score(self, time_s: float) -> int | None:
        scores = self._evidence.scores
        last = bisect_right(scores, time_s, key=attrgetter("time_s"))
        return scores[last - 1].points if last else None

    def pose(self, callsign: str, time_s: float) -> Pose | None:
        track = self._evidence.tracks.get(callsign, Track())
        last = bisect_right(track.time_s, time_s) - 1
        if last < 0 or (self._view not in ("", callsign) and time_s - track.time_s[last] > FRESH_S):
            return None
        x, z = track.x[last], track.z[last]
        if (
            last + 1 < len(track.time_s)
            and 0 < (gap_s := track.time_s[last + 1] - track.time_s[last]) <= FRESH_S
        ):
            share = (time_s - track.time_s[last]) / gap_s
            x, z = x + share * (track.x[last + 1] - x), z + share * (track.z[last + 1] - z)
        return Pose(x, z, track.yaw[last])

    def trail(self, callsign: str, time_s: float) -> list[tuple[float, float]]:
        """None for a teammate, since a line would join the glimpses and show the way between."""
        if self._view not in ("", callsign):
            return []
        track = self._evidence.tracks.get(callsign, Track())
        recent = slice(bisect_right(track.time_s, time_s - TRAIL_S), bisect_right(track.time_s, time_s))
        return list(zip(track.x[recent], track.z[recent], strict=True))
