"""Means with intervals."""

import math
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike


class Measure(TypedDict):
    value: float
    low: float
    high: float


def mean_of(scores: ArrayLike) -> Measure:
    """Return the mean and its 95% t interval, for two or more independent scores from 0 to 1."""
    from scipy.special import stdtrit

    values = np.asarray(scores, float)
    mean = float(values.mean())
    margin = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
    return {"value": mean, "low": max(0.0, mean - margin), "high": min(1.0, mean + margin)}


def format_score(measure: Measure) -> str:
    return f"{measure['value']:.2f} [{measure['low']:.2f}, {measure['high']:.2f}]"
