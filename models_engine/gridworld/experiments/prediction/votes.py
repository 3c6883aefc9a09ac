"""Partial information: which objects lie in the direction that the agent took."""

import numpy as np

from models_engine.gridworld.agents import Play
from models_engine.gridworld.seeding import highest
from models_engine.gridworld.world import ACTIONS, MOVES


def wedge_votes(play: Play, rng: np.random.Generator) -> np.ndarray:
    """[colour]: whether it lies within 45 degrees of the commonest first action, diagonals included."""
    down, right = MOVES[ACTIONS[highest(play.first_action_counts(), rng)]]
    offsets = np.array(play.world.objects) - play.world.start
    return offsets @ (down, right) >= np.abs(offsets @ (right, down))


def quadrant_votes(play: Play, rng: np.random.Generator) -> np.ndarray:
    """[colour]: whether it lies in the most visited quadrant. The start's row and column count both ways."""
    rows, columns = np.indices((play.world.size,) * 2) - np.reshape(play.world.start, (2, 1, 1))
    quadrants = np.array(
        [(down * rows >= 0) & (right * columns >= 0) for down in (-1, 1) for right in (-1, 1)]
    )
    visited_most = quadrants[highest((quadrants * play.visit_counts()).sum(axis=(1, 2)), rng)]
    return np.array([visited_most[cell] for cell in play.world.objects])


READINGS = {"wedge": wedge_votes, "quadrant": quadrant_votes}
