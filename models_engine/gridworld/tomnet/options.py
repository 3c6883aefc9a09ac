from pathlib import Path
from typing import Literal

from pydantic import Field

from models_engine.questions import Value

SHIPPED_FOLDER = Path(__file__).with_name("shipped")
"""The weights that come with Onlooker, made by `onlooker train tomnet` with no options."""


class TomnetOptions(Value):
    population: Literal["gridworld", "random"] = Field(
        "gridworld",
        title="Population",
        description="gridworld has Q-learners, and agents with a limited view before which objects swap. "
        "random has agents with a fixed random policy, which are seen for one move at a time.",
    )
    alpha: float = Field(
        0.01,
        ge=0.001,
        le=1000,
        title="Alpha",
        description="Of the Dirichlet distribution of the random agents' policies. Rabinowitz et al. use 0.01 and 3.",
    )
    walks: int = Field(
        6000,
        ge=100,
        le=200_000,
        title="Walks",
        description="Simulated for each kind of agent. A tenth are held out.",
    )
    steps: int = Field(3000, ge=1, le=1_000_000, title="Steps", description="Batches to train on.")
    width: int = Field(48, ge=4, le=512, title="Width", description="Units in each net.")
    learning_rate: float = Field(
        0.003, gt=0, le=0.1, title="Learning rate", description="Adam's, at its peak."
    )
    seed: int = Field(
        0, ge=0, lt=2**32, title="Seed", description="For the agents, the weights and the batches."
    )
