"""An agent that learns nothing: it draws one distribution over actions, and uses it in every cell."""

import numpy as np
from pydantic import Field

from models_engine.gridworld.agents.agent import Agent
from models_engine.gridworld.agents.task import Record, Task
from models_engine.gridworld.world import ACTIONS


class RandomAgent(Agent):
    concentration: float = Field(1.0, ge=0.001, le=1000)
    """The concentration of the Dirichlet distribution that the policy is drawn from, by the seed."""

    def fill(self, task: Task, record: Record) -> None:
        from models_engine.gridworld.agents.loops import play_randomly

        policy = np.random.default_rng(task.seed).dirichlet(np.full(len(ACTIONS), self.concentration))
        play_randomly(task, record, np.cumsum(policy))
