"""The options that both experiments have."""

from typing import Self

from pydantic import Field, model_validator

from models_engine.gridworld.agents import IBLAgent, QLearningAgent, Rules
from models_engine.gridworld.agents.agent import Discount, Epsilon, LearningRate
from models_engine.gridworld.world import MAX_OBSTACLES, MAX_SIZE, MIN_SIZE, SIZE, MaxObstacles, check_grid
from models_engine.ibl.settings import Decay, DefaultUtility, Noise
from models_engine.questions import Value

MAX_CPU_MINUTES = 30


class ExperimentOptions(Value):
    seeds: int = Field(
        1, ge=1, le=100, title="Seeds", description="Times to run the whole experiment. The runs are pooled."
    )
    first_seed: int = Field(
        0, ge=0, le=2**32, title="First seed", description="Further seeds count up from it."
    )
    agents: int = Field(
        100,
        ge=2,
        le=5000,
        title="Agents",
        description="Agents per condition and seed, each in its own grids.",
    )
    agent_episodes: int = Field(
        500, ge=1, le=10_000, title="Agent's episodes", description="How long an acting agent learns a grid."
    )
    observer_episodes: int = Field(
        500,
        ge=1,
        le=10_000,
        title="Observer's episodes",
        description="How long the IBL observer plays a grid.",
    )
    size: int = Field(
        SIZE,
        ge=MIN_SIZE,
        le=MAX_SIZE,
        title="Grid size",
        description="Cells along a side, the outer wall included: 13 gives 11 x 11 cells to walk on.",
    )
    max_obstacles: MaxObstacles = MAX_OBSTACLES
    max_steps: int = Field(
        31, ge=1, le=100, title="Most steps", description="An episode ends after this many."
    )
    charge_last_move: bool = Field(
        False, title="Charge the last move", description="Take the move cost from the object's value too."
    )
    decay: Decay = 0.5
    noise: Noise = 0.25
    default_utility: DefaultUtility = 1.0
    learning_rate: LearningRate = 0.1
    discount: Discount = 0.95
    epsilon: Epsilon = 0.1
    threads: int = Field(
        0,
        ge=0,
        le=256,
        title="Threads",
        description="0 uses every core. The result is the same with any number.",
    )

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        check_grid(self.size, self.max_obstacles)
        minutes = self.pooled_agents * self._cpu_s_per_agent() / 60
        if minutes > MAX_CPU_MINUTES:
            raise ValueError(
                f"this would take about {minutes:,.0f} minutes of processor time, and the limit is "
                f"{MAX_CPU_MINUTES}: use fewer seeds, agents or episodes"
            )
        return self

    @property
    def seed_range(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)

    @property
    def pooled_agents(self) -> int:
        return self.seeds * self.agents

    def ibl_agent(self) -> IBLAgent:
        return IBLAgent(
            rules=self.rules(), decay=self.decay, noise=self.noise, default_utility=self.default_utility
        )

    def q_learning_agent(self, *, explores_when_frozen: bool = True) -> QLearningAgent:
        return QLearningAgent(
            rules=self.rules(),
            learning_rate=self.learning_rate,
            discount=self.discount,
            epsilon=self.epsilon,
            explores_when_frozen=explores_when_frozen,
        )

    def rules(self) -> Rules:
        return Rules(max_steps=self.max_steps, charge_last_move=self.charge_last_move)

    def _cpu_s_per_agent(self) -> float:
        """Estimate the processor seconds that one agent takes, over all conditions."""
        raise NotImplementedError

    def _ibl_play_cpu_s(self, episodes: int) -> float:
        # An agent that expects less than a move's cost of anything new treads the same few cells for ever.
        stuck = self.default_utility < -self.rules().move_cost
        decisions = episodes * (self.max_steps if stuck else min(self.max_steps, 5 + self.max_steps / 6))
        return 2e-4 + decisions * 1e-6

    def _q_learning_play_cpu_s(self) -> float:
        return 5e-4 + self.agent_episodes * self.max_steps * 3e-8
