"""Tabular Q-learning, epsilon-greedy, from a table of zeros."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from models_engine.gridworld.agents.agent import Agent
from models_engine.gridworld.agents.play import Play
from models_engine.gridworld.agents.task import Record, Task
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.world import World

Epsilon = Annotated[
    float,
    Field(ge=0, le=1, title="Exploration", description="The share of the Q-learner's moves made at random."),
]


class QLearningAgent(Agent):
    learning_rate: float = Field(0.1, gt=0, le=1)
    discount: float = Field(0.95, ge=0, le=1)
    epsilon: Epsilon = 0.1

    def demonstrate(
        self, world: World, rewards: Iterable[float], *, episodes: int = 500, seed: int = 0
    ) -> Episode:
        """Learn for `episodes`, then walk once without exploring."""
        task, record = self._prepare(world, rewards, episodes, 1, seed)
        self._learn(task, record, frozen_epsilon=0.0)
        return Play(world, *record).episode(-1)

    def _fill(self, task: Task, record: Record) -> None:
        self._learn(task, record, frozen_epsilon=self.epsilon)

    def _learn(self, task: Task, record: Record, frozen_epsilon: float) -> None:
        from models_engine.gridworld.agents.loops import play_by_q_learning

        table = np.zeros(task.successors.shape)
        play_by_q_learning(
            task, record, table, self.learning_rate, self.discount, self.epsilon, frozen_epsilon
        )
