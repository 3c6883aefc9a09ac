"""Tabular Q-learning, epsilon-greedy, from a table of zeros."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from models_engine.gridworld.agents.agent import Agent
from models_engine.gridworld.agents.task import Record, Task
from models_engine.gridworld.episode import Episode
from models_engine.gridworld.world import World

Epsilon = Annotated[
    float,
    Field(ge=0, le=1, title="Exploration", description="The share of the Q-learner's moves made at random."),
]
LearningRate = Annotated[
    float, Field(gt=0, le=1, title="Learning rate", description="How far a step moves the Q-learner's value.")
]
Discount = Annotated[
    float,
    Field(
        ge=0, le=1, title="Discount", description="What a reward one step later is worth to the Q-learner."
    ),
]


class QLearningAgent(Agent):
    learning_rate: LearningRate = 0.1
    discount: Discount = 0.95
    epsilon: Epsilon = 0.1
    explores_when_frozen: bool = True

    def demonstrate(
        self, world: World, rewards: Iterable[float], *, episodes: int = 500, seed: int = 0
    ) -> Episode:
        """Learn for `episodes`, then walk once without exploring."""
        greedy = self.model_copy(update={"explores_when_frozen": False})
        return greedy.play(world, rewards, episodes=episodes, frozen_episodes=1, seed=seed).episode(-1)

    def fill(self, task: Task, record: Record) -> None:
        from models_engine.gridworld.agents.loops import play_by_q_learning

        table = np.zeros(task.successors.shape)
        frozen_epsilon = self.epsilon if self.explores_when_frozen else 0.0
        play_by_q_learning(
            task, record, table, self.learning_rate, self.discount, self.epsilon, frozen_epsilon
        )
