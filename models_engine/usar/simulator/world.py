"""What is where in a simulated mission, and what has happened."""

from functools import cache
from typing import NamedTuple

import numpy as np

from models_engine.usar.building import HALF_VIEW_DEGREES, SIGHT_BLOCKS, Cell
from models_engine.usar.mission import Event, EventKind, Score, Thing, Victim
from models_engine.usar.simulator.site import Site

POINTS = {"regular": 10, "critical": 50}


class Block(NamedTuple):
    thing: Thing
    cell: Cell
    marker: str = ""
    owner: str = ""


class World:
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
        return block.thing if (block := self.blocks.get(cell)) else None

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
        """`in_sight`, for all blocks at once. Walls hide things; rubble has gaps, and does not."""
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
