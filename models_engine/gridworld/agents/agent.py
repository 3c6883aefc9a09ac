"""The agents that act in a gridworld, and `Play`, the record of what one did."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError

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
from models_engine.gridworld.world import ACTIONS, COLOURS, World
from models_engine.ibl import Decision
from models_engine.ibl.settings import Decay, DefaultUtility, Noise, Settings
from models_engine.ibl.store import Store, new_store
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


class RandomAgent(Agent):
    """An agent that learns nothing: it draws one distribution over actions, and uses it in every cell."""

    concentration: float = Field(1.0, ge=0.001, le=1000)
    """The concentration of the Dirichlet distribution that the policy is drawn from, by the seed."""

    def fill(self, task: Task, record: Record) -> None:
        from models_engine.gridworld.agents.loops import play_randomly

        policy = np.random.default_rng(task.seed).dirichlet(np.full(len(ACTIONS), self.concentration))
        play_randomly(task, record, np.cumsum(policy))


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
    """Tabular Q-learning, epsilon-greedy, from a table of zeros."""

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


EXACT_EPISODES = 500
"""A play with more episodes than this approximates its old time stamps, as `ibl.store` describes."""
_NEVER = -1


class IBLAgent(Agent):
    """An IBL agent whose options are (cell, action) pairs. An object's value goes to every move on the way."""

    decay: Decay = 0.5
    noise: Noise = 0.25
    default_utility: DefaultUtility = 1.0

    def trace(
        self,
        world: World,
        rewards: Iterable[float],
        *,
        episode: int,
        step: int,
        episodes: int = 500,
        frozen_episodes: int = 0,
        seed: int = 0,
    ) -> Decision:
        """Return the trace of one decision in the `play` with the same arguments. Counting starts at 0."""
        from models_engine.ibl.draws import subkey
        from models_engine.ibl.memory import trace_decision

        task, record = self._prepare(world, rewards, episodes, frozen_episodes, seed)
        self.fill(task, record)
        if episode not in range(len(record.lengths)):
            raise InputError(f"The episodes run from 0 to {len(record.lengths) - 1}, not {episode}.")
        if step not in range(record.lengths[episode]):
            raise InputError(f"Episode {episode} has steps 0 to {record.lengths[episode] - 1}, not {step}.")
        decision = int(record.lengths[:episode].sum()) + step
        time = 1 + min(decision, int(record.lengths[:episodes].sum()))
        row, column = Play(world, *record).episode(episode).path[step]
        store = self._learn(task, record, stop_before=decision)
        offered = _options(task)[row * world.size + column]
        return trace_decision(store, ACTIONS, offered, time, subkey(task.seed, decision))

    def tally(
        self, world: World, rewards: Iterable[float], *, plays: int, episodes: int, seed: int = 0
    ) -> np.ndarray:
        """Play `plays` times, with seed, seed + 1 and so on, and return a row of episode counts for each.

        A row has four counts by first action, and then four by the object consumed.
        """
        task, record = self._prepare(world, rewards, episodes, 0, seed)
        play = Play(world, *record)
        counts = np.empty((plays, len(ACTIONS) + len(COLOURS)), np.int64)
        for number, row in enumerate(counts):
            self.fill(task._replace(seed=(seed + number) % 2**63), record)
            row[: len(ACTIONS)] = play.first_action_counts()
            row[len(ACTIONS) :] = play.place_counts()[:-1]
        return counts

    def fill(self, task: Task, record: Record) -> None:
        self._learn(task, record, stop_before=_NEVER)

    def _learn(self, task: Task, record: Record, stop_before: int) -> Store:
        from models_engine.gridworld.agents.loops import play_by_ibl

        most_decisions = task.learning_episodes * self.rules.max_steps
        options = task.successors.size
        # Beside its default utility, an option can hold the cost of its move or bump, and each object's value.
        outcomes_met = min(options * (1 + task.values.shape[1]), 2 * most_decisions)
        store = new_store(
            Settings(decay=self.decay, noise=self.noise),
            options=options,
            instances=options + outcomes_met,
            additions=options + 2 * most_decisions,
            lags=most_decisions + 1,
            folds=task.learning_episodes > EXACT_EPISODES,
        )
        trail = np.empty((self.rules.max_steps, 2), np.int64)
        play_by_ibl(task, record, store, _options(task), trail, self.default_utility, stop_before)
        return store


def _options(task: Task) -> np.ndarray:
    """Return the index in the store of each option, as [cell, action]."""
    return np.arange(task.successors.size, dtype=np.int64).reshape(task.successors.shape)
