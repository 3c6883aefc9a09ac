"""Infers which goal the agent is after, by inverse planning.

With d the fewest actions to a goal after an action, and d' the same as if there were no doors:

    policy   P(a | s, g) = (1 - slip) [(1 - short_sight) softmax(-beta d) + short_sight softmax(-beta d')]
                           + slip / actions
    goal     uniform at first, and drawn again before each action with probability `switch`

Where a goal can no longer be reached, d' stands for d.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from models_engine.gridworld.walk import Forecast, normalised
from models_engine.gridworld.world import Cell
from models_engine.mazes.layout import ACTIONS, FINISH, Layout, State
from models_engine.mazes.maze import Maze
from models_engine.mazes.states import ILLEGAL, StateGraph, anchored, state_graph


class Outlook(NamedTuple):
    """How far each action would leave the agent from each goal, at every step of a walk."""

    is_legal: np.ndarray
    """[step, action]"""
    far: np.ndarray
    """[step, goal, action]: the fewest actions to the goal, counting `finish`. Infinite if illegal."""
    near: np.ndarray
    """[step, goal, action]: the same as `far`, but as if there were no doors."""
    is_lost: np.ndarray
    """[step, goal]: whether the goal can no longer be reached."""


def outlook(maze: Maze) -> Outlook:
    return _outlook(maze.layout, tuple(maze.places.values()), maze.states)


def infer_goal(maze: Maze, *, beta: float, short_sight: float, switch: float, slip: float) -> Forecast:
    """Return the probabilities of the next action and of each of `maze.places`, for an unfinished walk."""
    is_legal, far, near, _ = outlook(maze)
    planned = (1 - short_sight) * _softmax(far, beta) + short_sight * _softmax(near, beta)
    policy = (1 - slip) * planned + slip * normalised(is_legal)[:, None]
    even = posterior = np.full(len(maze.places), 1 / len(maze.places))
    taken = [ACTIONS.index(action) for action in maze.actions]
    for likelihood in policy[range(len(taken)), :, taken]:
        joint = ((1 - switch) * posterior + switch * even) * likelihood
        # With no slips, an action can be impossible for every goal. It then says nothing.
        if joint.any():
            posterior = joint / joint.sum()
    return Forecast(((1 - switch) * posterior + switch * even) @ policy[-1], posterior)


def best_actions(steps: np.ndarray) -> np.ndarray:
    """Return probabilities that are shared evenly by the actions with the fewest steps, on the last axis."""
    return normalised(steps == steps.min(-1, keepdims=True))


def _softmax(steps: np.ndarray, beta: float) -> np.ndarray:
    is_possible = np.isfinite(steps)
    behind = np.where(is_possible, steps - steps.min(-1, keepdims=True), 0)
    return normalised(np.exp(-beta * behind) * is_possible)


@lru_cache(maxsize=4096)
def _outlook(layout: Layout, goals: tuple[Cell, ...], states: tuple[State, ...]) -> Outlook:
    graph, steps = _searched(anchored(layout), goals)
    open_graph, open_steps = _searched(anchored(layout.without_doors()), goals)
    after = graph.successors[:, [graph.number(state) for state in states]].T
    open_after = open_graph.cells.searchsorted(graph.cells[after])
    is_here = np.array([[state.cell == goal for goal in goals] for state in states])
    far, near = (np.empty((len(states), len(goals), len(ACTIONS))) for _ in range(2))
    for table, found in ((far, steps[:, after]), (near, open_steps[:, open_after])):
        table[..., :FINISH] = np.where(after != ILLEGAL, found + 1, np.inf).swapaxes(0, 1)
        table[..., FINISH] = np.where(is_here, 0, np.inf)
    is_lost = np.isinf(far.min(-1, keepdims=True))
    return Outlook(
        np.c_[after != ILLEGAL, is_here.any(1)], np.where(is_lost, near, far), near, is_lost[..., 0]
    )


@lru_cache(maxsize=8)
def _searched(layout: Layout, goals: tuple[Cell, ...]) -> tuple[StateGraph, np.ndarray]:
    # Imported here, so that a process that only reads parameters does not load numba.
    from models_engine.mazes.distances import distances

    graph = state_graph(layout)
    return graph, distances(graph, goals)
