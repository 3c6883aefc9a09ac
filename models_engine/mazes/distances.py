"""The fewest actions from every state to a cell."""

from collections.abc import Sequence

import numpy as np

from models_engine.gridworld.world import Cell
from models_engine.ibl.jit import compiled
from models_engine.mazes.layout import HEADINGS, WAIT
from models_engine.mazes.states import ILLEGAL, StateGraph

MOVES = len(HEADINGS)
"""The number of moves, which come first in ACTIONS."""


def distances(graph: StateGraph, goals: Sequence[Cell]) -> np.ndarray:
    """Return the fewest actions to each goal, as [goal, state]. It is infinite if the goal is out of reach."""
    numbers = np.array([graph.layout.number(cell) for cell in goals])
    found = np.where(graph.cells == numbers[:, None], np.float32(0), np.float32(np.inf))
    uses = graph.successors[MOVES:WAIT]
    sources, actions = np.divmod(np.flatnonzero(uses.T != ILLEGAL), len(uses))
    # The queue is a ring whose length is a power of two, above the number of states in any stage.
    queue = np.empty(1 << int(np.diff(graph.stage_starts).max()).bit_length(), np.int64)
    is_queued = np.zeros(len(graph.cells), bool)
    for row in found:
        _spread(row, graph.successors, graph.stage_starts, sources, uses[actions, sources], queue, is_queued)
    return found


@compiled
def _spread(
    steps: np.ndarray,
    successors: np.ndarray,
    stage_starts: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    queue: np.ndarray,
    is_queued: np.ndarray,
) -> None:
    """Fill in `steps`, each state's distance to one goal, working from the last stage to the first.

    Taking a key or opening a door leads from one of `sources` to its target in a later stage, which is done
    by then. Within a stage, distances spread along the moves.
    """
    use, ring = len(sources) - 1, len(queue) - 1
    for stage in range(len(stage_starts) - 2, -1, -1):
        while use >= 0 and sources[use] >= stage_starts[stage]:
            steps[sources[use]] = min(steps[sources[use]], steps[targets[use]] + 1)
            use -= 1
        head = tail = 0
        for state in range(stage_starts[stage], stage_starts[stage + 1]):
            if steps[state] < np.inf:
                queue[tail], is_queued[state] = state, True
                tail += 1
        while head < tail:
            state = queue[head & ring]
            head += 1
            is_queued[state] = False
            for move in range(MOVES):
                near = successors[move, state]
                if near != ILLEGAL and steps[state] + 1 < steps[near]:
                    steps[near] = steps[state] + 1
                    if not is_queued[near]:
                        queue[tail & ring], is_queued[near] = near, True
                        tail += 1
