"""A building's floor plan, lines of sight and regions. A cell is one Minecraft block; x runs east, z south."""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator
from scipy import ndimage

from models_engine.questions import Value

FLOOR, DOOR, WALL, LOW, OUTSIDE = ".", "+", "#", "o", " "
"""LOW is furniture or glass: it stops feet, and not sight."""
MAX_SIDE = 1000
MARKER_REACH_BLOCKS = 3.0

Cell = tuple[int, int]
"""A block's (x, z)."""
Box = tuple[int, int, int, int]
"""The cells with x0 <= x < x1 and z0 <= z < z1, as (x0, z0, x1, z1)."""


class Room(NamedTuple):
    name: str
    hallway: bool
    boxes: tuple[Box, ...]

    def cells(self) -> list[Cell]:
        return [(x, z) for x0, z0, x1, z1 in self.boxes for x in range(x0, x1) for z in range(z0, z1)]

    def distance(self, x: float, z: float) -> float:
        """Return the distance in blocks from the point to the room, which is 0 inside it."""
        return min(
            math.hypot(max(x0 - x, 0, x - x1), max(z0 - z, 0, z - z1)) for x0, z0, x1, z1 in self.boxes
        )


class Building(Value):
    origin: Cell
    """The cell at the plan's north-west corner."""
    rows: tuple[str, ...]
    """The plan from north to south, with one character for each cell."""
    rooms: tuple[Room, ...] = ()

    @model_validator(mode="after")
    def _is_a_plan(self) -> Self:
        if len({len(row) for row in self.rows}) != 1 or max(len(self.rows), len(self.rows[0])) > MAX_SIDE:
            raise ValueError(f"a floor plan is a rectangle of at most {MAX_SIDE} cells a side")
        if not set("".join(self.rows)) <= {FLOOR, DOOR, WALL, LOW, OUTSIDE}:
            raise ValueError("the floor plan has an unknown kind of cell")
        return self

    def grid(self) -> np.ndarray:
        """Return the plan as an array of characters, indexed [z, x] from the origin."""
        return np.array([list(row) for row in self.rows])

    def at(self, x: int, z: int) -> str:
        column, row = x - self.origin[0], z - self.origin[1]
        is_inside = 0 <= row < len(self.rows) and 0 <= column < len(self.rows[0])
        return self.rows[row][column] if is_inside else OUTSIDE

    def clear_between(self, start: Cell, end: Cell) -> bool:
        """Return whether the straight line between two cells is free of walls, the two cells aside."""
        x, z = start
        return all(self.at(x + dx, z + dz) != WALL for dx, dz in _between(end[0] - x, end[1] - z))

    def room_at(self, x: float, z: float) -> Room | None:
        return next(
            (room for room in self.rooms for x0, z0, x1, z1 in room.boxes if x0 <= x < x1 and z0 <= z < z1),
            None,
        )

    def rooms_marked_by(self, cell: Cell) -> list[Room]:
        """Return the room that a marker in this cell refers to: the nearest within reach, hallways aside.

        A marker that lies midway between two rooms gives both.
        """
        rooms = [room for room in self.rooms if room.boxes and not room.hallway]
        distances = [room.distance(cell[0] + 0.5, cell[1] + 0.5) for room in rooms]
        reach = min([MARKER_REACH_BLOCKS, *distances])
        return [room for room, distance in zip(rooms, distances, strict=True) if distance <= reach]


@cache
def _between(dx: int, dz: int) -> tuple[Cell, ...]:
    """Return the cells that a line from (0, 0) to (dx, dz) passes, sampled twice in each cell."""
    steps = 2 * max(abs(dx), abs(dz)) + 1
    passed = {(round(dx * step / steps), round(dz * step / steps)) for step in range(steps)}
    return tuple(sorted(passed - {(0, 0), (dx, dz)}))


SIGHT_BLOCKS = 16
HALF_VIEW_DEGREES = 55


def bearing(dx: float, dz: float) -> float:
    """Return the direction of (dx, dz) as Minecraft's yaw in degrees: 0 is south (+z), and 90 west (-x)."""
    return math.degrees(math.atan2(-dx, dz))


def faces(yaw: float, direction: float) -> bool:
    return abs((direction - yaw + 180) % 360 - 180) <= HALF_VIEW_DEGREES


def in_sight(building: Building, x: float, z: float, yaw: float, other_x: float, other_z: float) -> bool:
    dx, dz = other_x - x, other_z - z
    return (
        math.hypot(dx, dz) <= SIGHT_BLOCKS
        and faces(yaw, bearing(dx, dz))
        and building.clear_between((math.floor(x), math.floor(z)), (math.floor(other_x), math.floor(other_z)))
    )


REGION_NAMES = ("north-west", "south-west", "top middle", "bottom middle", "north-east", "south-east")
MAP_REGIONS = ("24", "34", "64")
"""The regions in which each of the three maps shows the victims."""


class Regions(NamedTuple):
    """The six regions of the rescuers' maps: 1 and 2 are west, 3 and 4 the middle, 5 and 6 east. Odd is north."""

    corner: np.ndarray
    extent: np.ndarray
    """The size in x and z of the box round the rooms, which starts at `corner`."""

    def at(self, cell: Cell) -> int:
        column, row = np.clip((cell - self.corner) * (3, 2) // self.extent, 0, (2, 1))
        return int(2 * column + row + 1)


def connected_floor(building: Building) -> np.ndarray:
    """Return the (x, z) of every cell in the largest connected area of floor, as [cell, 2]."""
    parts, count = ndimage.label(np.isin(building.grid(), (FLOOR, DOOR)))
    largest = 1 + np.bincount(parts.ravel())[1:].argmax() if count else -1
    return np.argwhere(parts == largest)[:, ::-1] + building.origin


def without_outliers(indoors: np.ndarray) -> np.ndarray:
    """Return the cells without those far from the rest, such as the staging room of ASIST's Saturn map."""
    low, high = np.percentile(indoors, (25, 75), axis=0)
    return indoors[(np.abs(indoors - (low + high) / 2) <= 2 * (high - low) + 1).all(axis=1)]


def regions_round(cells: np.ndarray) -> Regions:
    return Regions(cells.min(axis=0), np.ptp(cells, axis=0) + 1)


def regions_of(building: Building | None) -> Regions | None:
    if building is None:
        return None
    floor = set(map(tuple, connected_floor(building).tolist()))
    indoors = [cell for room in building.rooms if not room.hallway for cell in room.cells() if cell in floor]
    return regions_round(without_outliers(np.array(indoors))) if indoors else None
