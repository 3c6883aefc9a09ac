"""An IBL agent with delayed equal credit. Its options are (cell, action) pairs."""

from collections.abc import Iterable

import numpy as np

from models_engine.errors import InputError
from models_engine.gridworld.agents.agent import Agent, Play
from models_engine.gridworld.agents.task import Record, Task
from models_engine.gridworld.world import ACTIONS, COLOURS, World
from models_engine.ibl import Decision
from models_engine.ibl.settings import Decay, DefaultUtility, Noise, Settings
from models_engine.ibl.store import Store, new_store

EXACT_EPISODES = 500
"""A play with more episodes than this approximates its old time stamps, as `ibl.store` describes."""
_NEVER = -1


class IBLAgent(Agent):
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
