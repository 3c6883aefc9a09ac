"""Krippendorff's alpha = 1 - observed disagreement / expected disagreement.

An item with m responses contributes m · (the mean distance over its pairs of different people). In a
resample m = Σw, and there are m² - Σw² such ordered pairs: nobody is paired with their own copy.
"""

import math
from collections.abc import Callable

import numpy as np

from models_engine.scoring.measures.bootstrap import Sample, Weights, column_dot, matrix
from models_engine.scoring.measures.estimate import SIGNED, Outcome
from models_engine.scoring.measures.votes import ballots

MIN_ITEMS = 10
TOO_FEW_ITEMS = "too few items to tell"
NO_PAIRS = "no item has answers from two participants"

Distances = Callable[[Weights, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Given weights and the items' own [I, b]: distances summed over pairs within each item, and over all pairs."""


def alpha(sample: Sample, answer: np.ndarray, *, interval: bool, min_items: int = MIN_ITEMS) -> Outcome:
    sample = sample.with_two_raters()
    if not sample.size:
        return NO_PAIRS
    if np.ptp(answer[sample.mask]) == 0:
        return "every answer is the same, so agreement beyond chance is undefined"
    if sample.counts.items < min_items:
        return TOO_FEW_ITEMS
    distances = _interval(sample, answer) if interval else _nominal(sample, answer)

    def statistic(weights: Weights) -> np.ndarray:
        pairs = weights.raters**2 - sample.seen @ weights.people**2
        items = weights.items * (pairs > 0)
        within, overall = distances(weights, items)
        total = column_dot(weights.raters, items)
        observed = column_dot(weights.raters * within / np.maximum(pairs, 1), items) / total
        return np.where(overall > 1e-6, 1 - observed * total * (total - 1) / overall, math.nan)

    return sample.estimate(statistic, SIGNED)


def _nominal(sample: Sample, answer: np.ndarray) -> Distances:
    """Pairs that differ: m² - Σ (votes for a value)²."""
    voters, item, value = ballots(sample, answer)
    starts = np.searchsorted(item, np.arange(sample.items))
    by_value = matrix(np.ones(len(value)), value, np.arange(len(value)), (value.max() + 1, len(value)))

    def distances(weights: Weights, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        votes = voters @ weights.people
        totals = by_value @ (votes * items[item])
        within = weights.raters**2 - np.add.reduceat(votes**2, starts)
        return within, totals.sum(axis=0) ** 2 - (totals**2).sum(axis=0)

    return distances


def _interval(sample: Sample, answer: np.ndarray) -> Distances:
    """Squared differences: 2 (m Σx² - (Σx)²), on standard scores to keep precision."""
    given = answer[sample.mask]
    standard = (answer - given.mean()) / given.std()
    first, second = sample.table(standard), sample.table(standard**2)

    def distances(weights: Weights, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = weights.raters, first @ weights.people, second @ weights.people
        count, total, squares = (column_dot(each, items) for each in sums)
        return 2 * (sums[0] * sums[2] - sums[1] ** 2), 2 * (count * squares - total**2)

    return distances
