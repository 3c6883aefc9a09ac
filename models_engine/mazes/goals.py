"""Which goal the agent is after. With d the fewest actions to a goal after an action, and d' the same without doors:

policy   P(a | s, g) = (1 - slip) [(1 - short_sight) softmax(-beta d) + short_sight softmax(-beta d')] + slip / actions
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
    """What each action would do for each goal, at the start and after each of a walk's actions."""

    is_legal: np.ndarray
    """[step, action]"""
    far: np.ndarray
    """[step, goal, action]: d, counting `finish`. Infinite for an illegal action."""
    near: np.ndarray
    """The same for d'."""
    is_lost: np.ndarray
    """[step, goal]: whether it can no longer be reached."""


def outlook(maze: Maze) -> Outlook:
    return _outlook(maze.layout, tuple(maze.places.values()), maze.states)


def infer_goal(maze: Maze, *, beta: float, short_sight: float, switch: float, slip: float) -> Forecast:
    """Over ACTIONS and `maze.places`, for a walk that has not finished."""
    is_legal, far, near, _ = outlook(maze)
    planned = (1 - short_sight) * _softmax(far, beta) + short_sight * _softmax(near, beta)
    policy = (1 - slip) * planned + slip * normalised(is_legal)[:, None]
    even = posterior = np.full(len(maze.places), 1 / len(maze.places))
    for likelihood in policy[range(len(maze.actions)), :, list(map(ACTIONS.index, maze.actions))]:
        joint = ((1 - switch) * posterior + switch * even) * likelihood
        # With no slips, an action can be impossible for every goal. It then says nothing.
        posterior = joint / total if (total := joint.sum()) else posterior
    return Forecast(((1 - switch) * posterior + switch * even) @ policy[-1], posterior)


def best_actions(steps: np.ndarray) -> np.ndarray:
    """Even shares of the actions with the fewest steps, along the last axis."""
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
    # Here, so that a process that only reads parameters does not load numba.
    from models_engine.mazes.distances import distances

    graph = state_graph(layout)
    return graph, distances(graph, goals)
