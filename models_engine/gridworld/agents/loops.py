"""The agents' episode loops, compiled. Each fills a Record; an episode ends on an object or out of steps."""

import numpy as np

from models_engine.gridworld.agents.task import NOTHING, Record, Task
from models_engine.ibl.draws import subkey, uniform
from models_engine.ibl.jit import compiled
from models_engine.ibl.kernels import add, choose, revise
from models_engine.ibl.store import Store


@compiled
def _take(task: Task, record: Record, episode: int, step: int, cell: int, action: int) -> tuple[int, float]:
    """Record an action, and return the next cell and the outcome."""
    after = task.successors[cell, action]
    place = task.places[after]
    record.actions[episode, step] = action
    record.lengths[episode] = step + 1
    record.places[episode] = place
    if place != NOTHING:
        return after, task.values[episode, place]
    return after, task.bump_outcome if after == cell else task.move_outcome


@compiled
def play_randomly(task: Task, record: Record, cumulative_policy: np.ndarray) -> None:
    for episode in range(len(record.lengths)):
        cell, key = task.start, subkey(task.seed, episode)
        for step in range(record.actions.shape[1]):
            action, draw = 0, uniform(key, step)
            while action < len(cumulative_policy) - 1 and draw > cumulative_policy[action]:
                action += 1
            cell, _ = _take(task, record, episode, step, cell, action)
            if task.places[cell] != NOTHING:
                break


@compiled
def _best_action(values: np.ndarray, key: int) -> int:
    best = 0
    for action in range(1, len(values)):
        tied = values[action] == values[best]
        if values[action] > values[best] or (tied and subkey(key, action) > subkey(key, best)):
            best = action
    return best


@compiled
def play_by_q_learning(
    task: Task,
    record: Record,
    table: np.ndarray,
    rate: float,
    discount: float,
    epsilon: float,
    frozen_epsilon: float,
) -> None:
    """Play by Q-learning, where `table` is Q[cell, action].

        Q[s, a] += rate * (outcome + discount * max Q[s'] - Q[s, a])

    No action is taken from an object's cell, so its values stay 0: the agent bootstraps when it runs out of
    steps, but not on consuming.
    """
    actions = table.shape[1]
    for episode in range(len(record.lengths)):
        learning = episode < task.learning_episodes
        cell, episode_key = task.start, subkey(task.seed, episode)
        for step in range(record.actions.shape[1]):
            key = subkey(episode_key, step)
            if uniform(key, actions) < (epsilon if learning else frozen_epsilon):
                action = int(uniform(key, actions + 1) * actions)
            else:
                action = _best_action(table[cell], key)
            after, outcome = _take(task, record, episode, step, cell, action)
            if learning:
                onward = max(table[after, 0], table[after, 1], table[after, 2], table[after, 3])
                table[cell, action] += rate * (outcome + discount * onward - table[cell, action])
            cell = after
            if task.places[cell] != NOTHING:
                break


@compiled
def play_by_ibl(
    task: Task,
    record: Record,
    store: Store,
    options: np.ndarray,
    trail: np.ndarray,
    default_utility: float,
    stop_before: int,
) -> None:
    """Play by IBL. Time ticks once per decision, across episodes, and stops when learning does.

    A step's cost is stored at once. `trail` keeps (option, time) for the episode's moves, bumps aside, and on
    reaching an object each of them takes that object's value instead.
    """
    decision = time = 0
    for option in range(options.size):
        add(store, option, default_utility, time)
    for episode in range(len(record.lengths)):
        learning = episode < task.learning_episodes
        cell, moves = task.start, 0
        for step in range(record.actions.shape[1]):
            if decision == stop_before:
                return
            action = choose(store, options[cell], time + 1, subkey(task.seed, decision))
            decision += 1
            after, outcome = _take(task, record, episode, step, cell, action)
            if learning:
                time += 1
                add(store, options[cell, action], outcome, time)
            if task.places[after] != NOTHING:
                # Latest first, so that each stamp is found at the end of its block.
                for move in range(moves - 1, -1, -1):
                    revise(store, trail[move, 0], trail[move, 1], task.move_outcome, outcome)
                break
            if learning and after != cell:
                trail[moves, 0], trail[moves, 1] = options[cell, action], time
                moves += 1
            cell = after
