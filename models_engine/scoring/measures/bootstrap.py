"""The two-way bootstrap. A resample is a weight on each participant and on each item.

A response counts w[person] · v[item] times. A statistic is a function of b such resamples at once,
made of matrix products; given weights of 1 it is the estimate itself.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from models_engine.scoring.measures.estimate import SHARE, Estimate
from models_engine.scoring.results import Counts

# Resamples handled at once. It bounds memory, and the seeded draws depend on it.
BATCH = 250
MIN_ITEMS_TO_RESAMPLE = 5
# The weights of more units than this are kept as bytes, which saves much memory and costs a little time.
MOST_AS_FLOATS = 1000
FOLDS = 5
SPLITS = 200
Matrix: TypeAlias = np.ndarray | csr_array


class Bootstrap:
    """Draws seeded resampling weights. The same numbers of participants and items always get the same ones."""

    def __init__(self, seed: int, resamples: int, splits: int = SPLITS) -> None:
        """`splits` is how often the participants are halved, for a correlation's ceiling."""
        self.seed, self.splits = seed, splits
        self.sizes = [min(BATCH, resamples - start) for start in range(0, resamples, BATCH)]
        self.weights = lru_cache(maxsize=4)(self._weights)

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose.encode()])

    def _weights(self, axis: str, units: int) -> list[np.ndarray]:
        """Return how often each unit was drawn in each resample, in batches of [units, b]."""
        rng = self.rng(axis)
        batches = []
        for size in self.sizes:
            cells = rng.integers(units, size=(units, size)) * size + np.arange(size)
            counts = np.bincount(cells.ravel(), minlength=units * size).reshape(units, size)
            batches.append(counts.astype(float if units <= MOST_AS_FLOATS else np.uint8))
        return batches


class Weights:
    """A batch of resamples: weights on `people` [P, b] and `items` [I, b], with sums that many statistics share."""

    def __init__(self, people: np.ndarray, items: np.ndarray, seen: Matrix) -> None:
        self._people, self.items, self._seen = people, items.astype(float, copy=False), seen

    @property
    def people(self) -> np.ndarray:
        return self._people.astype(float, copy=False)

    @cached_property
    def raters(self) -> np.ndarray:
        """[I, b] the number of responses to one copy of each item."""
        return self._seen @ self.people

    @cached_property
    def per_rater(self) -> np.ndarray:
        """[I, b] each item's weight, shared out among its responses."""
        return self.items / np.maximum(self.raters, 1)

    @cached_property
    def total_items(self) -> np.ndarray:
        return self.items.sum(axis=0)

    @cached_property
    def responses(self) -> np.ndarray:
        return column_dot(self.raters, self.items)


Statistic = Callable[[Weights], np.ndarray]


class Sample:
    """Some of a group's responses, with their participants and items numbered from 0.

    Methods take `values` for all the group's responses, and pick out their own. Items in one `cluster`,
    which is given for each item code, are drawn together and count as one unit. With `means_only`, the one
    "participant" stands for a table of means. With `unattributed`, each stands for one answer. Where an item
    has a code for each of its conditions, `unsplit` gives each code's item, so that it is counted once.
    """

    def __init__(
        self,
        person: np.ndarray,
        item: np.ndarray,
        mask: np.ndarray,
        bootstrap: Bootstrap,
        cluster: np.ndarray | None = None,
        *,
        means_only: bool = False,
        unattributed: bool = False,
        unsplit: np.ndarray | None = None,
    ) -> None:
        self.mask, self.bootstrap, self._whole, self._cluster = mask, bootstrap, (person, item), cluster
        self.person_codes, self.person = renumbered(person[mask])
        self.item_codes, self.item = renumbered(item[mask])
        self.people, self.items, self.size = len(self.person_codes), len(self.item_codes), len(self.item)
        self.means_only, self.unattributed, self._unsplit = means_only, unattributed, unsplit
        self.counts = Counts(
            participants=0 if means_only or unattributed else self.people,
            items=self.items if unsplit is None else len(np.unique(unsplit[self.item_codes])),
            responses=self.size,
        )
        self.raters = np.bincount(self.item)
        units, self.unit = np.unique(
            self.item_codes if cluster is None else cluster[self.item_codes], return_inverse=True
        )
        self.item_units = len(units)
        self.items_fixed = self.item_units < MIN_ITEMS_TO_RESAMPLE
        self.is_on_these_items = False
        self._last_part: Sample | None = None

    def where(self, condition: np.ndarray) -> "Sample":
        mask = self.mask & condition
        if np.array_equal(mask, self.mask):
            return self
        if self._last_part is None or not np.array_equal(mask, self._last_part.mask):
            self._last_part = Sample(
                *self._whole,
                mask,
                self.bootstrap,
                self._cluster,
                means_only=self.means_only,
                unattributed=self.unattributed,
                unsplit=self._unsplit,
            )
        return self._last_part

    @cached_property
    def on_these_items(self) -> "Sample":
        """The same responses, for intervals that allow for other people but not for other items."""
        fixed = copy(self)
        fixed.forget_resamples()
        fixed.items_fixed = fixed.is_on_these_items = True
        return fixed

    def with_two_raters(self) -> "Sample":
        if self.raters.min(initial=2) >= 2:
            return self
        return self.where(np.isin(self._whole[1], self.item_codes[self.raters >= 2]))

    @cached_property
    def key(self) -> bytes:
        """A cache key that is the same for every sample of the same responses."""
        return np.packbits(self.mask).tobytes()

    @cached_property
    def fold(self) -> np.ndarray:
        """[size] each response's fold, for cross-validation."""
        return folds(self.unit[self.item], self.item, self.person)

    @cached_property
    def cell(self) -> np.ndarray:
        """[size] a number for each pair of a participant and a cluster."""
        return np.unique(self.person * self.item_units + self.unit[self.item], return_inverse=True)[1]

    def spread(self, of_sample: np.ndarray) -> np.ndarray:
        """Return values of this sample's responses as an array over the whole group's, with NaN for the rest."""
        values = np.full(len(self.mask), np.nan)
        values[self.mask] = of_sample
        return values

    def table(self, values: np.ndarray) -> Matrix:
        """Return the values of this sample's responses as a matrix [items, people]."""
        return matrix(values[self.mask], self.item, self.person, (self.items, self.people))

    @cached_property
    def seen(self) -> Matrix:
        return self.table(np.ones(len(self.mask)))

    @cached_property
    def observed(self) -> Weights:
        return Weights(np.ones((self.people, 1)), np.ones((self.items, 1)), self.seen)

    @cached_property
    def resamples(self) -> list[Weights]:
        people = self.bootstrap.weights("people", self.people)
        if not self.items_fixed:
            items = self.bootstrap.weights("items", self.item_units)
            items = items if self.item_units == self.items else [batch[self.unit] for batch in items]
        else:
            items = [np.ones((self.items, size)) for size in self.bootstrap.sizes]
        return [Weights(*pair, self.seen) for pair in zip(people, items, strict=True)]

    def forget_resamples(self) -> None:
        """Free the cached resamples, which are most of a sample's memory. They are drawn again if needed."""
        vars(self).pop("resamples", None)
        self._last_part = None

    def estimate(self, statistic: Statistic, bounds: tuple[float, float] = SHARE, **traits: Any) -> Estimate:
        """Return the statistic's value with its resamples. The value is NaN where the statistic is undefined."""
        with np.errstate(invalid="ignore", divide="ignore"):
            value = float(statistic(self.observed)[0])
            if traits.get("exact"):
                resampled = np.full(sum(self.bootstrap.sizes), value)
            else:
                resampled = np.concatenate([statistic(weights) for weights in self.resamples])
        traits |= {"items_fixed": self.items_fixed, "item_units": self.item_units}
        return Estimate(value, resampled, self.counts, bounds, **traits)

    def mean_over_responses(self, values: np.ndarray) -> Statistic:
        """Return the statistic Σ w v x / Σ w v: the mean over responses, with weights w on people and v on
        items.
        """
        means = self.item_means(values)
        if abs(values[self.mask] - means[self.item]).max() < 1e-13:
            return lambda weights: means @ (weights.raters * weights.items) / weights.responses
        table = self.table(values)
        return lambda weights: column_dot(table @ weights.people, weights.items) / weights.responses

    def item_means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.item, values[self.mask]) / self.raters

    def person_means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.person, values[self.mask]) / np.bincount(self.person)

    def mean_of_items(self, by_item: np.ndarray) -> Statistic:
        """Return the statistic Σ v x / Σ v: the mean of values [I] that do not depend on who is drawn."""
        return lambda weights: by_item @ weights.items / weights.total_items

    def mean_over_items(self, values: np.ndarray) -> Statistic:
        """Return the statistic Σ v (Σ w x / Σ w) / Σ v: the mean over items of each item's mean.

        An item none of whose raters was drawn keeps its observed mean.
        """
        means = self.item_means(values)
        deviations = self.spread(values[self.mask] - means[self.item])
        if np.nanmax(abs(deviations)) < 1e-13:
            return self.mean_of_items(means)
        table = self.table(deviations)

        def statistic(weights: Weights) -> np.ndarray:
            shifts = column_dot(table @ weights.people, weights.per_rater)
            return (means @ weights.items + shifts) / weights.total_items

        return statistic


def renumbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct codes, and each code's index among them. For small numbers this beats sorting."""
    is_used = np.bincount(codes) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[codes]


def folds(*numberings: np.ndarray) -> np.ndarray:
    """Return each element's fold for cross-validation, by the first numbering that has several units."""
    return next((units for units in numberings if units.any()), numberings[-1]) % FOLDS


def matrix(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Matrix:
    """Return a matrix of these entries, dense if that multiplies faster. Values in the same place add up."""
    if shape[0] * shape[1] <= 10 * len(values):
        return np.bincount(rows * shape[1] + columns, values, shape[0] * shape[1]).reshape(shape)
    return csr_array((values, (rows, columns)), shape=shape)


def column_dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ib,ib->b", left, right)
