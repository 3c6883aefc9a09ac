"""Independent random streams, each named by what it is for, so that none depends on the order of work."""

import numpy as np

from models_engine.questions import fingerprint


def subseed(seed: int, *purpose: object) -> int:
    """Return a 60-bit seed derived from `seed` and a purpose, which may be any JSON data."""
    return int(fingerprint([int(seed), *purpose])[:15], 16)


def stream(seed: int, *purpose: object) -> np.random.Generator:
    return np.random.default_rng(subseed(seed, *purpose))


def next_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def highest(scores: np.ndarray, rng: np.random.Generator) -> int:
    """Return the position of the highest score, with ties broken at random."""
    tied = np.flatnonzero(scores == scores.max())
    return int(tied[rng.integers(len(tied))])
