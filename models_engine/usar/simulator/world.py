"""The simulator's building, with its routes and rooms, and the things and events in it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from models_engine.errors import InputError
from models_engine.usar.building import (
    DOOR,
    HALF_VIEW_DEGREES,
    SIGHT_BLOCKS,
    Building,
    Cell,
    connected_floor,
    regions_round,
    without_outliers,
)
from models_engine.usar.mission import Event, EventKind, Score, Thing, Victim

MAX_FLOOR_CELLS = 50_000
IMPASSABLE = 1e4
"""The cost, in blocks, of a step that cannot be taken."""
STEPS = [(dx, dz) for dx in (-1, 0, 1) for dz in (-1, 0, 1) if dx or dz]


@dataclass(frozen=True, eq=False)
class Place:
    """A room that can be reached."""

    name: str
    cells: frozenset[Cell]
    doorstep: Cell
    """The cell just outside the room, where its marker goes."""
    lookouts: tuple[Cell, ...]


@dataclass(frozen=True)
class Routes:
    """The cheapest ways from one cell to all others."""

    site: "Site"
    costs: np.ndarray
    previous: np.ndarray

    def cost(self, cell: Cell) -> float:
        return float(self.costs[self.site.nodes[cell]])

    def to(self, cell: Cell) -> list[Cell]:
        path, node = [], self.site.nodes[cell]
        while self.previous[node] >= 0:
            path.append(self.site.cells[node])
            node = self.previous[node]
        return path[::-1]


class Site:
    """A building as a walker needs it: a graph of its floor, its rooms' doorsteps, and its six regions."""

    def __init__(self, building: Building) -> None:
        self.building = building
        self._points = connected_floor(building)
        self.cells: list[Cell] = [(x, z) for x, z in self._points.tolist()]
        self.nodes = {cell: node for node, cell in enumerate(self.cells)}
        rooms = [room for room in building.rooms if not room.hallway]
        if len(self.cells) > MAX_FLOOR_CELLS:
            raise InputError(
                f"The map is too large to simulate: the limit is {MAX_FLOOR_CELLS:,} floor blocks."
            )
        floors = [(room.name, [cell for cell in room.cells() if cell in self.nodes]) for room in rooms]
        if sum(bool(cells) for _, cells in floors) < 2:
            raise InputError("The simulator needs a semantic map with at least two rooms that are connected.")
        self._link()
        near = without_outliers(np.array([cell for _, cells in floors for cell in cells]))
        self._regions = regions_round(near)
        searched = set(map(tuple, near.tolist()))
        # Rescuers come in at the middle of the south side, as they do on Saturn.
        self.entrance = self.nearest(tuple(self._regions.corner + self._regions.extent * (0.5, 1.0)))
        routes = self.routes(self.entrance, np.zeros(len(self.cells), bool), 0)
        self.places = [
            self._place(name, cells, routes) for name, cells in floors if not searched.isdisjoint(cells)
        ]
        self.place_of = {cell: place for place in self.places for cell in place.cells}

    def _link(self) -> None:
        """Build the graph of steps between cells. A diagonal step needs both cells beside it to be free."""
        nodes = self.nodes
        steps = [
            (node, nodes[x + dx, z + dz], nodes[x + dx, z], nodes[x, z + dz], bool(dx and dz))
            for (x, z), node in nodes.items()
            for dx, dz in STEPS
            if (x + dx, z + dz) in nodes and (x + dx, z) in nodes and (x, z + dz) in nodes
        ]
        sources, self._targets, self._left, self._right, diagonal = np.array(steps, dtype=np.int32).T.copy()
        self._diagonal = diagonal.astype(bool)
        self._offsets = np.searchsorted(sources, np.arange(len(nodes) + 1)).astype(np.int32)
        self._lengths = np.where(self._diagonal, math.sqrt(2), 1.0)

    def routes(self, start: Cell, rubble: np.ndarray, rubble_cost: float, limit: float = np.inf) -> Routes:
        """Return the cheapest routes from `start`. Entering a cell that `rubble` flags costs `rubble_cost` more."""
        blocked = rubble[self._targets]
        squeezed = self._diagonal & (blocked | rubble[self._left] | rubble[self._right])
        weights = self._lengths + np.where(blocked, rubble_cost, 0) + np.where(squeezed, 100 * IMPASSABLE, 0)
        graph = csr_array((weights, self._targets, self._offsets), shape=(len(self.cells),) * 2)
        return Routes(
            self, *dijkstra(graph, indices=self.nodes[start], return_predecessors=True, limit=limit)
        )

    def nearest(self, point: Iterable[float]) -> Cell:
        return self.cells[int(((self._points - tuple(point)) ** 2).sum(axis=1).argmin())]

    def beside(self, cell: Cell) -> list[Cell]:
        """Return the cells from which a rescuer can reach this one."""
        x, z = cell
        around = ((x - 1, z), (x + 1, z), (x, z - 1), (x, z + 1))
        return [other for other in around if other in self.nodes] or [self.nearest(cell)]

    def region(self, cell: Cell) -> int:
        return self._regions.at(cell)

    def _place(self, name: str, cells: list[Cell], routes: Routes) -> Place:
        middle = np.mean(cells, axis=0).tolist()
        lookouts = [min(cells, key=lambda cell: math.dist(cell, middle))]
        for _ in range(min(3, len(cells) // 90)):
            lookouts.append(max(cells, key=lambda cell: min(math.dist(cell, other) for other in lookouts)))
        inside = frozenset(cells)
        way_in = [
            cell for cell in routes.to(lookouts[0]) if cell not in inside and self.building.at(*cell) != DOOR
        ]
        return Place(name, inside, way_in[-1] if way_in else self.entrance, tuple(lookouts))


POINTS = {"regular": 10, "critical": 50}


class Block(NamedTuple):
    thing: Thing
    cell: Cell
    marker: str = ""
    owner: str = ""


class World:
    """What is where in a simulated mission, and what has happened so far."""

    def __init__(self, site: Site, victims: list[Victim], rubble: list[Cell], tick_s: float) -> None:
        self.site, self.tick_s, self.now_s = site, tick_s, 0.0
        self.blocks = {cell: Block("rubble", cell) for cell in rubble if cell != site.entrance}
        self.blocks |= {cell: Block(kind, cell) for kind, cell in victims}
        self.victim_ids = {cell: number for number, (_, cell) in enumerate(victims, start=1)}
        self.at_start = list(self.blocks.values())
        self.events: list[Event] = []
        self.scores: list[Score] = []
        self._clear_between = cache(site.building.clear_between)
        self._index()

    def thing_at(self, cell: Cell) -> Thing | None:
        return self.blocks[cell].thing if cell in self.blocks else None

    def record(self, callsign: str, kind: EventKind, value: str = "", cell: Cell | None = None) -> None:
        self.events.append(Event(self.now_s, callsign, kind, value, cell))

    def put(self, block: Block) -> None:
        self.blocks[block.cell] = block
        self._index()

    def remove(self, cell: Cell) -> None:
        del self.blocks[cell]
        self._index()

    def rescue(self, callsign: str, cell: Cell) -> None:
        kind = self.blocks[cell].thing
        self.put(Block("rescued", cell))
        self.record(callsign, "rescue", kind, cell)
        self.scores.append(Score(self.now_s, POINTS[kind] + (self.scores[-1].points if self.scores else 0)))

    def view(self, x: float, z: float, yaw: float) -> list[Block]:
        """Return the blocks that can be seen from this pose. Walls hide things; rubble has gaps, and does not."""
        offsets = self._centres - complex(z, -x)
        ahead = (offsets * np.exp(-1j * np.radians(yaw))).real
        distances = np.abs(offsets)
        facing = (distances <= SIGHT_BLOCKS) & (ahead >= distances * np.cos(np.radians(HALF_VIEW_DEGREES)))
        here = int(x // 1), int(z // 1)
        candidates = (self._listed[place] for place in facing.nonzero()[0].tolist())
        return [block for block in candidates if self._clear_between(here, block.cell)]

    def _index(self) -> None:
        self._listed = list(self.blocks.values())
        # As z - ix, the angle of an offset is its yaw.
        self._centres = np.array([complex(z + 0.5, -x - 0.5) for x, z in self.blocks], dtype=complex)
