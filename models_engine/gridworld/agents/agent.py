"""The base class of the acting agents, and `Play`, the record of what one did."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from models_engine.errors import InputError, describe
from models_engine.gridworld.agents.task import (
    NOTHING,
    Record,
    Request,
    Rules,
    Task,
    board,
    new_record,
    new_task,
)
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.world import ACTIONS, World
from models_engine.questions import Value


@dataclass(frozen=True, eq=False)
class Play:
    """What an agent did in one world, episode by episode."""

    world: World
    actions: np.ndarray
    """[episode, step]: positions in ACTIONS, up to the episode's length."""
    lengths: np.ndarray
    places: np.ndarray
    """[episode]: the position in COLOURS of the object consumed, or 4 for none."""

    def __getitem__(self, episodes: slice | np.ndarray) -> "Play":
        return Play(self.world, self.actions[episodes], self.lengths[episodes], self.places[episodes])

    def episode(self, index: int) -> Episode:
        taken = self.actions[index, : self.lengths[index]]
        return Episode(world=self.world, actions=tuple(ACTIONS[action] for action in taken))

    def first_action_counts(self) -> np.ndarray:
        """Return how many episodes began with each action: up, right, down, left."""
        return np.bincount(self.actions[:, 0], minlength=len(ACTIONS))

    def place_counts(self) -> np.ndarray:
        """Return how many episodes ended at each object: blue, green, orange, purple, none."""
        return np.bincount(self.places, minlength=NOTHING + 1)

    def visit_counts(self) -> np.ndarray:
        """Return how many steps ended in each cell, as [row, column]."""
        size, (row, column) = self.world.size, self.world.start
        successors, _ = board(self.world)
        cells = np.full(len(self.lengths), row * size + column)
        visits = np.zeros(size * size, np.int64)
        for step in range(self.lengths.max(initial=0)):
            cells = successors[cells, self.actions[:, step]]
            visits += np.bincount(cells[step < self.lengths], minlength=size * size)
        return visits.reshape(size, size)


class Agent(Value):
    rules: Rules = Rules()

    def __init__(self, **parameters: Any) -> None:
        try:
            super().__init__(**parameters)
        except ValidationError as error:
            raise InputError(describe(error)) from error

    def play(
        self,
        world: World,
        rewards: Iterable[float],
        *,
        episodes: int = 500,
        frozen_episodes: int = 0,
        seed: int = 0,
    ) -> Play:
        """Learn for `episodes`, then play `frozen_episodes` more in which it learns nothing.

        `rewards` has a value for each of blue, green, orange and purple.
        """
        task, record = self._prepare(world, rewards, episodes, frozen_episodes, seed)
        self.fill(task, record)
        return Play(world, *record)

    def relearn(
        self,
        world: World,
        rewards: Iterable[float],
        new_rewards: Iterable[float],
        *,
        episodes: int = 500,
        seed: int = 0,
    ) -> Play:
        """Learn for `episodes`, then for as many again with new rewards, keeping what was learnt."""
        before, _ = self._prepare(world, rewards, episodes, 0, seed)
        task, record = self._prepare(world, new_rewards, 2 * episodes, 0, seed)
        task.values[:episodes] = before.values
        self.fill(task, record)
        return Play(world, *record)

    def _prepare(
        self, world: World, rewards: Iterable[float], episodes: int, frozen_episodes: int, seed: int
    ) -> tuple[Task, Record]:
        request = Request.read(
            {
                "world": world,
                "rewards": rewards,
                "episodes": episodes,
                "frozen_episodes": frozen_episodes,
                "seed": seed,
            }
        )
        return new_task(request, self.rules), new_record(request, self.rules)

    def fill(self, task: Task, record: Record) -> None:
        """Play the task's episodes, and write them into `record`. The task may be any board, such as a maze."""
        raise NotImplementedError
