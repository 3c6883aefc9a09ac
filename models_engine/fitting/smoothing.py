"""Taking the noise out of plays at a grid of parameters.

A series is one share, such as how often the first move is up, in one grid at every node. Each is first
regressed on a polynomial. But the parameters act on all grids in much the same few ways, so the series are
then reduced to their mean and those few patterns. A pattern is real if two halves of the plays agree on it.
"""

import numpy as np
from scipy.linalg import eigh

from models_engine.fitting.cells import OPTIONS

LEAST_SIGNAL = 1.0
"""A pattern is kept if its variance between series is this many times that of its noise."""
SERIES_PER_TERM = 4


def shared_patterns(coefficients: np.ndarray, plays: np.ndarray) -> np.ndarray:
    """`coefficients` is [term, half, world, place sought, 4 actions then 4 places], and `plays` [world, place]."""
    is_action = np.broadcast_to(np.arange(2 * OPTIONS) < OPTIONS, (OPTIONS, 2 * OPTIONS))
    is_sought = np.eye(OPTIONS, 2 * OPTIONS, OPTIONS, dtype=bool)
    weights = np.broadcast_to(plays[..., None], coefficients.shape[2:])
    means = np.empty_like(coefficients)
    for kind in (is_action, is_sought, ~is_action & ~is_sought):
        means[..., kind] = np.average(coefficients[..., kind], (2, 3), weights[:, kind], keepdims=True)
    rest = coefficients - means
    for kind in (is_action, ~is_action):
        remainder = rest[..., kind]
        rest[..., kind] = np.tensordot(
            _projection(remainder.reshape(*remainder.shape[:2], -1), weights[:, kind].ravel()), remainder, 1
        )
    return means + rest


def _projection(series: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[term, term], from [term, half, series]. With too few series to find patterns in, it keeps everything."""
    terms = len(series)
    if weights.sum() ** 2 / (weights**2).sum() < SERIES_PER_TERM * terms:
        return np.eye(terms)
    first, second = (series * weights).swapaxes(0, 1)
    signal, noise = (first @ second.T + second @ first.T) / 2, (first - second) @ (first - second).T / 4
    noise += 1e-9 * np.eye(terms)
    ratios, patterns = eigh(signal, noise)
    kept = patterns[:, ratios > LEAST_SIGNAL]
    return noise @ kept @ kept.T
