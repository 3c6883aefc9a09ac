"""The grid (an outer wall, obstacles, four objects and a start), and drawing grids and rewards at random.

Cells are (row, column) from the top left.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, ValidationError, model_validator

from models_engine.errors import InputError
from models_engine.questions import Value

Cell = tuple[int, int]
Action = Literal["up", "right", "down", "left"]
Colour = Literal["blue", "green", "orange", "purple"]
Objects = tuple[Cell, Cell, Cell, Cell]
"""Where the objects are, in the order of COLOURS. A position in it is called a place."""

ACTIONS: tuple[Action, ...] = get_args(Action)
COLOURS: tuple[Colour, ...] = get_args(Colour)
MOVES: dict[Action, Cell] = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
SHAPES = {"blue": "square", "green": "triangle", "orange": "hexagon", "purple": "diamond"}

SIZE = 11
MIN_SIZE, MAX_SIZE = 5, 25


class World(Value):
    size: int = Field(SIZE, ge=MIN_SIZE, le=MAX_SIZE)
    """Cells along a side, the outer wall included."""
    obstacles: tuple[Cell, ...] = ()
    objects: Objects
    start: Cell

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        cells = (self.start, *self.objects, *self.obstacles)
        if not all(0 < index < self.size - 1 for cell in cells for index in cell):
            raise ValueError(f"rows and columns inside the wall run from 1 to {self.size - 2}")
        if len(set(cells)) < len(cells):
            raise ValueError("the start, the objects and the obstacles need a cell each")
        if not set(self.objects) <= self.steps_from(self.start).keys():
            raise ValueError("each object must be reachable without crossing another")
        return self

    def step(self, cell: Cell, action: Action) -> Cell:
        """Return the cell that the action leads to, which is the same cell after a bump."""
        row, column = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
        inside = 0 < row < self.size - 1 and 0 < column < self.size - 1
        return (row, column) if inside and (row, column) not in self.obstacles else cell

    def path(self, actions: Iterable[Action]) -> list[Cell]:
        """Return the cells that the actions pass through, beginning with the start."""
        cells = [self.start]
        for action in actions:
            cells.append(self.step(cells[-1], action))
        return cells

    def steps_from(self, source: Cell) -> Mapping[Cell, int]:
        """Return the fewest steps to each reachable cell. A way may end on an object, but not cross it."""
        return _steps_from(source, self.size, self.obstacles, self.objects)

    def steps_to_objects(self, source: Cell) -> list[int]:
        steps = self.steps_from(source)
        return [steps[cell] for cell in self.objects]

    def actions_towards(self, cell: Cell, target: Cell) -> list[Action]:
        """Return every action that begins a shortest way from the cell to the target."""
        steps = self.steps_from(target)
        actions = []
        for action in ACTIONS:
            after = self.step(cell, action)
            is_blocked = after in self.objects and after != target
            if steps.get(after) == steps[cell] - 1 and not is_blocked:
                actions.append(action)
        return actions

    def starting_at(self, cell: Cell) -> "World":
        return World.read({**dict(self), "start": cell})


@lru_cache(maxsize=1024)
def _steps_from(source: Cell, size: int, obstacles: tuple[Cell, ...], objects: Objects) -> dict[Cell, int]:
    steps = {source: 0}
    queue = [source]
    for cell in queue:
        row, column = cell
        for near in ((row - 1, column), (row, column + 1), (row + 1, column), (row, column - 1)):
            if (
                near not in steps
                and 0 < near[0] < size - 1
                and 0 < near[1] < size - 1
                and near not in obstacles
            ):
                steps[near] = steps[cell] + 1
                if near not in objects:
                    queue.append(near)
    return steps


def chebyshev(first: Cell, second: Cell) -> int:
    """Return the distance in king's moves. A field of view in this distance is a square."""
    return max(abs(first[0] - second[0]), abs(first[1] - second[1]))


Level = Literal["simple", "random", "complex"]
LEVELS: tuple[Level, ...] = get_args(Level)

MAX_OBSTACLES = 6
SIMPLE_DELTA, COMPLEX_DELTA = 1, 4
MAX_DRAWS = 5000
"""Rejection sampling gives up after this many draws. A default world takes a handful."""

MaxObstacles = Annotated[
    int, Field(ge=0, le=20, title="Most obstacles", description="Each grid has from none to this many.")
]


def delta(world: World, preferred: Colour) -> int:
    """Return the steps to the preferred object, minus the steps to the nearest other object."""
    steps = world.steps_to_objects(world.start)
    to_preferred = steps.pop(COLOURS.index(preferred))
    return to_preferred - min(steps)


def generate_world(
    rng: np.random.Generator,
    level: Level = "random",
    preferred: Colour = "blue",
    *,
    size: int = SIZE,
    max_obstacles: int = MAX_OBSTACLES,
) -> World:
    """Return a random world whose `delta` is at most 1 (simple), at least 4 (complex) or anything (random)."""
    if level not in LEVELS:
        raise InputError(f"The level must be one of {', '.join(LEVELS)}, not {level!r}.")
    if preferred not in COLOURS:
        raise InputError(f"The preferred object must be one of {', '.join(COLOURS)}, not {preferred!r}.")
    for world in candidate_worlds(rng, size=size, max_obstacles=max_obstacles):
        gap = delta(world, preferred)
        if {"simple": gap <= SIMPLE_DELTA, "random": True, "complex": gap >= COMPLEX_DELTA}[level]:
            return world
    raise InputError(
        f"No {level} world of size {size} with up to {max_obstacles} obstacles came up in "
        f"{MAX_DRAWS:,} draws. Use a larger grid."
    )


def candidate_worlds(rng: np.random.Generator, *, size: int, max_obstacles: int) -> Iterator[World]:
    """Draw MAX_DRAWS random layouts, and yield those that are playable worlds."""
    check_grid(size, max_obstacles)
    side = size - 2
    for _ in range(MAX_DRAWS):
        drawn = rng.permutation(side * side)[: 5 + rng.integers(max_obstacles, endpoint=True)]
        start, *cells = [(1 + index // side, 1 + index % side) for index in drawn.tolist()]
        try:
            world = World.model_validate(
                {"size": size, "start": start, "objects": cells[:4], "obstacles": sorted(cells[4:])}
            )
        except ValidationError:
            continue
        yield world


def check_grid(size: int, max_obstacles: int) -> None:
    if size not in range(MIN_SIZE, MAX_SIZE + 1):
        raise InputError(f"The size must be a whole number from {MIN_SIZE} to {MAX_SIZE}, not {size}.")
    room = (size - 2) ** 2 - 1 - len(COLOURS)
    if max_obstacles not in range(room + 1):
        raise InputError(f"A grid of size {size} holds 0 to {room} obstacles, not {max_obstacles}.")


def draw_rewards(rng: np.random.Generator, concentration: float = 0.01) -> np.ndarray:
    """Return a random reward for each colour, summing to 1. By default one object has nearly all of it."""
    if not 0 < concentration <= 1000:
        raise InputError(f"The concentration must be above 0 and at most 1,000, not {concentration}.")
    return rng.dirichlet(np.full(len(COLOURS), concentration))


def reward_only(place: int) -> np.ndarray:
    """Return rewards of 1 for the object at `place`, and 0 for the rest."""
    return np.eye(len(COLOURS))[place]
