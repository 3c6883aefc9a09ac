"""A world with its rewards and rules, as the arrays that the compiled loops read and write."""

from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from models_engine.gridworld.world import ACTIONS, COLOURS, MOVES, World
from models_engine.ibl.settings import Seed
from models_engine.questions import Value

NOTHING = len(COLOURS)
"""Stands for an object's index where there is no object, as when an episode ran out of steps."""
MAX_EPISODES = 20_000

Reward = Annotated[float, Field(ge=-1e6, le=1e6)]


class Rules(Value):
    max_steps: int = Field(31, ge=1, le=200)
    move_cost: float = Field(0.01, ge=0, le=100)
    bump_cost: float = Field(0.05, ge=0, le=100)
    """The cost of walking into a wall, which is paid instead of the move cost."""
    charge_last_move: bool = False
    """Whether the move onto an object costs anything."""


class Request(Value):
    """The arguments of a play, checked before any compiled code sees them."""

    world: World
    rewards: tuple[Reward, Reward, Reward, Reward]
    episodes: int = Field(ge=1, le=MAX_EPISODES)
    frozen_episodes: int = Field(ge=0, le=MAX_EPISODES)
    seed: Seed


class Task(NamedTuple):
    """A board and its rewards, for the compiled loops. A cell is numbered row * size + column."""

    successors: np.ndarray
    """[cell, action]: the next cell."""
    places: np.ndarray
    """[cell]: which object is there, or NOTHING."""
    values: np.ndarray
    """[episode, object]: the outcome of the step onto the object."""
    start: int
    move_outcome: float
    bump_outcome: float
    learning_episodes: int
    seed: int


class Record(NamedTuple):
    actions: np.ndarray
    """[episode, step], filled up to the episode's length."""
    lengths: np.ndarray
    places: np.ndarray


def new_task(request: Request, rules: Rules) -> Task:
    successors, places = board(request.world)
    values = np.full((request.episodes + request.frozen_episodes, len(COLOURS)), request.rewards)
    return Task(
        successors=successors,
        places=places,
        values=values - rules.move_cost if rules.charge_last_move else values,
        start=request.world.start[0] * request.world.size + request.world.start[1],
        move_outcome=-rules.move_cost,
        bump_outcome=-rules.bump_cost,
        learning_episodes=request.episodes,
        seed=request.seed,
    )


def new_record(request: Request, rules: Rules) -> Record:
    episodes = request.episodes + request.frozen_episodes
    return Record(
        actions=np.zeros((episodes, rules.max_steps), np.int8),
        lengths=np.zeros(episodes, np.int64),
        places=np.full(episodes, NOTHING, np.int64),
    )


@lru_cache(maxsize=64)
def board(world: World) -> tuple[np.ndarray, np.ndarray]:
    """Return the world as a Task's `successors` and `places`."""
    size = world.size
    free = np.zeros((size, size), bool)
    free[1:-1, 1:-1] = True
    for cell in world.obstacles:
        free[cell] = False
    places = np.full((size, size), NOTHING, np.int64)
    for place, cell in enumerate(world.objects):
        places[cell] = place
    cells = np.arange(size * size, dtype=np.int64)[:, None]
    offsets = np.array([MOVES[action][0] * size + MOVES[action][1] for action in ACTIONS])
    targets = (cells + offsets) % free.size
    return np.where(free.ravel()[targets], targets, cells), places.ravel()
