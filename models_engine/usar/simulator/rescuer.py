"""A simulated rescuer's body and memory. An act is a generator that yields once a frame."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from random import Random

import numpy as np

from models_engine.usar.building import Cell, bearing
from models_engine.usar.mission import MARKERS
from models_engine.usar.simulator.options import Code, Meaning
from models_engine.usar.simulator.world import IMPASSABLE, Block, Place, Routes, World

BLOCKS_A_SECOND = {"searcher": 5.2, "medic": 4.0, "engineer": 3.0}
TURN_DEGREES_A_SECOND = 300
DIG_S, DIG_COST_BLOCKS = 1.5, 6.0
Act = Iterator[None]


class Rescuer:
    def __init__(
        self, callsign: str, role: str, code: Code, regions: str, slips: float, world: World, rng: Random
    ):
        self.callsign, self.role, self.regions, self.slips = callsign, role, regions, slips
        self.assigned = self.code = code
        self.world, self.site, self.rng = world, world.site, rng
        self.x, self.z, self.yaw = world.site.entrance[0] + 0.5, world.site.entrance[1] + 0.5, 180.0
        self.in_view: list[Block] = []
        self.searched: set[Place] = set()
        self.leads: set[Place] = set()
        """Rooms worth going to first."""
        self.victims: dict[Cell, str] = {}
        """The kind of each victim that it has seen and believes to be still waiting."""
        self.markers: dict[Cell, tuple[Block, Meaning]] = {}
        """Each marker that it has seen, and what it took that marker to mean."""
        self._rubble = np.zeros(len(self.site.cells), dtype=bool)

    @property
    def cell(self) -> Cell:
        return math.floor(self.x), math.floor(self.z)

    def study_map(self) -> list[Place]:
        """Learn the rubble in the map's two regions, and return the rooms in which the map shows victims."""
        shown = [block for block in self.world.at_start if str(self.site.region(block.cell)) in self.regions]
        for block in shown:
            if block.thing == "rubble" and block.cell in self.site.nodes:
                self._rubble[self.site.nodes[block.cell]] = True
        rooms = (self.site.place_of.get(block.cell) for block in shown if block.thing != "rubble")
        return list(dict.fromkeys(filter(None, rooms)))

    def look(self) -> None:
        self.in_view = self.world.view(self.x, self.z, self.yaw)
        for block in self.in_view:
            if block.thing == "rubble":
                if block.cell in self.site.nodes:
                    self._rubble[self.site.nodes[block.cell]] = True
            elif block.thing == "rescued":
                self.victims.pop(block.cell, None)
            elif block.thing != "marker":
                self.victims[block.cell] = block.thing
            elif block.cell not in self.markers or self.markers[block.cell][0] != block:
                self.markers[block.cell] = block, self.code.meaning(self.slipped(block.marker))

    def slipped(self, marker: str) -> str:
        if self.rng.random() < self.slips:
            return self.rng.choice([other for other in MARKERS if other != marker])
        return marker

    def rubble_gone(self, cell: Cell) -> None:
        self._rubble[self.site.nodes[cell]] = False

    def routes(self, *, through_rubble: bool = False, limit: float = np.inf) -> Routes:
        cost = DIG_COST_BLOCKS if through_rubble or self.role == "engineer" else IMPASSABLE
        return self.site.routes(self.cell, self._rubble, cost, limit)

    def wait(self, seconds: float) -> Act:
        until_s = self.world.now_s + seconds
        while self.world.now_s < until_s:
            yield

    def face(self, cell: Cell) -> Act:
        while cell != self.cell and not self._turn_to(cell):
            yield
        yield

    def look_around(self) -> Act:
        way = self.rng.choice((-1, 1))
        for _ in self.wait(self.rng.uniform(1.6, 2.6)):
            self.yaw = (self.yaw + way * 170 * self.world.tick_s) % 360
            yield

    def walk(
        self, goals: Sequence[Cell], give_up: Callable[[], bool] = bool, *, follow_digger: bool = False
    ) -> Generator[None, None, bool]:
        """Walk to the nearest goal, round any rubble that is found on the way. Return whether it arrived."""
        while self.cell not in goals:
            # Most walks are short, and a search that stops early is much the cheaper.
            routes = self.routes(through_rubble=follow_digger, limit=20 + 2 * math.dist(self.cell, goals[0]))
            if math.isinf(min(map(routes.cost, goals))):
                routes = self.routes(through_rubble=follow_digger)
            goal = min(goals, key=routes.cost)
            if routes.cost(goal) >= IMPASSABLE:
                return False
            obstacle = yield from self._follow(routes.to(goal), give_up)
            if give_up():
                return False
            if obstacle is not None:
                node = self.site.nodes[obstacle]
                known = self._rubble[node]
                self._rubble[node] = True
                if self.role == "engineer":
                    yield from self._dig(obstacle)
                else:
                    yield from self.wait(1.0 if known else 0.2)
        return True

    def _follow(self, path: list[Cell], give_up: Callable[[], bool]) -> Generator[None, None, Cell | None]:
        """Walk along the path, and return the cell of any rubble that blocks it."""
        stride = reach = BLOCKS_A_SECOND[self.role] * self.world.tick_s
        for step, (x, z) in enumerate(path):
            for cell in ((x, z), (x, self.cell[1]), (self.cell[0], z)):
                if self.world.thing_at(cell) == "rubble":
                    yield
                    return cell
            while (distance := math.dist((self.x, self.z), (x + 0.5, z + 0.5))) > reach:
                self.x += (x + 0.5 - self.x) * reach / distance
                self.z += (z + 0.5 - self.z) * reach / distance
                self._turn_to(path[min(step + 3, len(path) - 1)])
                reach = stride
                yield
                if give_up():
                    return None
            self.x, self.z, reach = x + 0.5, z + 0.5, reach - distance
        yield
        return None

    def _dig(self, cell: Cell) -> Act:
        yield from self.face(cell)
        yield from self.wait(DIG_S)
        self.world.remove(cell)
        self.world.record(self.callsign, "clear_rubble", cell=cell)
        yield

    def _turn_to(self, cell: Cell) -> bool:
        """Turn towards the cell for one frame, and return whether it now faces the cell."""
        wanted = (bearing(cell[0] + 0.5 - self.x, cell[1] + 0.5 - self.z) - self.yaw + 180) % 360 - 180
        most = TURN_DEGREES_A_SECOND * self.world.tick_s
        self.yaw = (self.yaw + max(-most, min(most, wanted))) % 360
        return abs(wanted) <= most
