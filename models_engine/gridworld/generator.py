"""Random worlds at the paper's three levels of decision complexity, and random rewards."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field, ValidationError

from models_engine.errors import InputError
from models_engine.gridworld.world import COLOURS, MAX_SIZE, MIN_SIZE, SIZE, Colour, World

Level = Literal["simple", "random", "complex"]
LEVELS: tuple[Level, ...] = get_args(Level)

MAX_OBSTACLES = 6
SIMPLE_DELTA, COMPLEX_DELTA = 1, 4
MAX_DRAWS = 5000
"""Where rejection sampling gives up. A default world takes a handful of draws."""

MaxObstacles = Annotated[
    int, Field(ge=0, le=20, title="Most obstacles", description="Each grid has from none to this many.")
]


def delta(world: World, preferred: Colour) -> int:
    """The steps to the preferred object, less the steps to the nearest other."""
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
    """Simple has a delta of at most 1, complex of at least 4, and random any."""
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
    """The playable worlds among MAX_DRAWS draws."""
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
    """A value per colour, summing to 1. At the paper's concentration one object has nearly all of it."""
    if not 0 < concentration <= 1000:
        raise InputError(f"The concentration must be above 0 and at most 1,000, not {concentration}.")
    return rng.dirichlet(np.full(len(COLOURS), concentration))


def reward_only(place: int) -> np.ndarray:
    """1 for one object and 0 for the rest."""
    return np.eye(len(COLOURS))[place]
