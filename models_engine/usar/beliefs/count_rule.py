"""The interface of belief models, and the count rule: a baseline that needs no training."""

import numpy as np

from models_engine.usar.actions import DIMENSIONS, WINDOW_S
from models_engine.usar.intervals import GAP_S
from models_engine.usar.mission import LEGENDS


class BeliefModel:
    name: str
    window_s, gap_s = WINDOW_S, GAP_S
    keeps_apart = False
    """Whether it takes 24 counts (12 of placing markers, then 12 of reading them) instead of 12."""
    simulated = False
    """Whether it was trained with simulated data."""
    trained_on: frozenset[str] = frozenset()
    """The fingerprints of the missions that it was trained on."""

    def probabilities(self, counts: np.ndarray) -> np.ndarray:
        """Return the probabilities of legends A, B and other, as [rescuer, interval, 3].

        `counts` is [rescuer, interval, 12]. An interval's result never depends on a later interval.
        """
        raise NotImplementedError


VOTES = {
    5: "A",  # Marker 2 with a regular victim.
    4: "B",
    **dict.fromkeys((6, 7, 8), "other"),  # Both legends keep marker 3, and only 3, for critical victims.
}


class CountRule(BeliefModel):
    """Each action that tells the legends apart is a vote. With all votes so far, p ∝ votes + 1."""

    name = "count-rule"

    def probabilities(self, counts: np.ndarray) -> np.ndarray:
        ballots = np.zeros((DIMENSIONS, len(LEGENDS)))
        for dimension, legend in VOTES.items():
            ballots[dimension - 1, LEGENDS.index(legend)] = 1
        votes = (counts @ ballots).cumsum(axis=1)
        return (votes + 1) / (votes + 1).sum(axis=-1, keepdims=True)
