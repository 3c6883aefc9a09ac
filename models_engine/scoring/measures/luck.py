"""Whether a model rises and falls with people by more than luck would give it.

On a few items an unrelated model often beats the line, and more people only make that look surer. So its
covariance with people's means is set against what it would get with its predictions shuffled: among the
clusters, and among the items of each cluster. For ratings of unclustered items this is the t test of r.
A model that is yoked to each person may also show its worth among the people who answered one item.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import stdtr

from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.estimate import TAIL


def relation(sample: Sample, people: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Return the sums that `is_beyond_luck` tests, from answers and predictions [n, columns].

    They may be added over the questions of a block. One row is for differences between items, and one for
    those between the people who answered one item. Each has the covariance, that of a model which matched
    people perfectly, and the covariance's variance over shuffles.
    """
    cluster_size = np.bincount(sample.unit, sample.raters)

    def strata(values: np.ndarray) -> list[np.ndarray]:
        """Return the clusters minus the whole mean, the items minus their cluster, and answers minus their item."""
        totals = column_sums(sample.item, values)
        of_items = totals / sample.raters[:, None]
        of_clusters = column_sums(sample.unit, totals) / cluster_size[:, None]
        return [
            (of_clusters - totals.sum(axis=0) / sample.size) * np.sqrt(cluster_size)[:, None],
            (of_items - of_clusters[sample.unit]) * np.sqrt(sample.raters)[:, None],
            values - of_items[sample.item],
        ]

    freedoms = sample.item_units - 1, sample.items - sample.item_units, sample.size - sample.items
    sums = np.zeros((2, 3))
    for row, theirs, its, freedom in zip((0, 0, 1), strata(people), strata(model), freedoms, strict=True):
        if freedom and abs(its).max() > 1e-9 * abs(model).max():
            largest = np.linalg.norm(theirs) * np.linalg.norm(its)
            sums[row] += (theirs * its).sum(), largest, ((theirs.T @ theirs) * (its.T @ its)).sum() / freedom
    return sums


def is_beyond_luck(relations: Iterable[np.ndarray]) -> bool:
    return any(_is_sure(*sums) for sums in np.sum(list(relations), axis=0))


def _is_sure(covariance: float, largest: float, variance: float) -> bool:
    if covariance <= 0 or variance <= 0:
        return False
    r, freedom = min(covariance / largest, 1 - 1e-12), largest**2 / variance - 1
    return bool(freedom > 1e-6 and stdtr(freedom, -r * math.sqrt(freedom / (1 - r**2))) < TAIL)


def column_sums(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the sums of `values` [n, columns] in each group, as [groups, columns]."""
    return np.column_stack([np.bincount(group, column) for column in values.T])
