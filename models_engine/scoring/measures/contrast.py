"""A difference between the means of conditions, with an error that allows for both people and items.

The estimate is a weighted sum of the answers. Where the design pairs them, by person or by item, the weights
are those of a regression with a mean for each person or item, so that how those differ cancels.

Its variance is that by people, plus that by clusters, minus that by pairs of the two (Cameron, Gelbach and
Miller 2011). In a balanced design this is the error term of Clark's (1973) quasi-F.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.special import stdtr, stdtrit

from models_engine.scoring.measures.bootstrap import renumbered
from models_engine.scoring.measures.estimate import TAIL

# Pairing drops those who met one level only. It is used unless that multiplies the noise by more than this.
MOST_NOISE_OF_PAIRING = 2.25
# How people differ is left in if they met the levels this evenly, and it adds under this share to the noise.
MOST_IMBALANCE, SLIGHT = 0.1, 0.01
# A variance can be estimated only if this share of the pairs of answers has neither person nor cluster in common.
LEAST_INDEPENDENT = 0.05
# Anything under this share of the values' size is rounding error.
NEGLIGIBLE = 1e-7


class Design(NamedTuple):
    """Who answered what. Each array has a code for each response."""

    person: np.ndarray
    item: np.ndarray
    """The item, with the same code in all its conditions."""
    cluster: np.ndarray


@dataclass(frozen=True)
class Tested:
    """A value, with its standard error and degrees of freedom."""

    value: float
    error: float
    freedom: float

    @property
    def reach(self) -> float:
        """Half the width of the 95% interval."""
        return float(stdtrit(self.freedom, 1 - TAIL)) * self.error

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error)) if self.error else 1.0


class Contrast:
    """Σ coefficient × mean over the cells of a design, for any values that stand beside its responses."""

    def __init__(
        self, design: Design, cell: np.ndarray, coefficients: np.ndarray, answers: np.ndarray | None = None
    ) -> None:
        """`cell` has each response's index into `coefficients`, or -1. No cell may be empty.

        People's `answers` show whether pairing by person is worth it.
        """
        self.mask = cell >= 0
        self.cell, self._coefficients = cell[self.mask], coefficients
        self._person, self._item, self._cluster = (renumbered(codes[self.mask])[1] for codes in design)
        self.people, self.items = int(self._person.max()) + 1, int(self._item.max()) + 1
        self.size = len(self.cell)
        most_noise = MOST_NOISE_OF_PAIRING * (coefficients**2 / np.bincount(self.cell)).sum()
        # The last pairing is none at all, which always passes.
        for by_person, by_item in self._pairings():
            self._by_person, self._by_item = by_person, by_item
            self._fit = _Fit([codes for codes in (by_person, by_item) if codes is not None], self.cell)
            self._weights = self._fit.weights(coefficients)
            is_estimable = np.allclose(np.bincount(self.cell, self._weights), coefficients, atol=1e-6)
            if is_estimable and self._weights @ self._weights <= most_noise:
                break
        if self.is_within_people and answers is not None:
            self._weights = self._simplest_weights(answers)

    @property
    def is_within_people(self) -> bool:
        return self._by_person is not None

    @property
    def is_within_items(self) -> bool:
        """Whether the same items, or the same clusters, stand at its levels."""
        return self._by_item is not None

    def value(self, values: np.ndarray) -> float:
        own = values[self.mask]
        value = float(self._weights @ (own - own[0]) + self._coefficients.sum() * own[0])
        return value if abs(value) > NEGLIGIBLE * np.ptp(own) else 0.0

    def on_new_items(self, values: np.ndarray) -> Tested | None:
        """Return the contrast for new people on new items, or None if a cell has too few of either.

        If all the answers are one person's, it is for that person.
        """
        people, clusters, pairs = self._of_people, self._of_clusters, self._of_pairs
        independent = 1 - clusters.overlap
        if self.people > 1:
            independent = independent - people.overlap + pairs.overlap
        if independent.min() < LEAST_INDEPENDENT:
            return None
        residuals = self._fit.residuals(values[self.mask])
        if self.people == 1:
            return self._tested(values, clusters.variance(residuals), clusters.freedom)

        for_people, for_clusters = self._without_person(residuals), self._without_cluster(residuals)
        products = people.products(for_people) + clusters.products(for_clusters)
        products -= pairs.products(self._without_person(for_clusters))
        variance = float((products / independent).sum())
        # No part of the variance can be negative, so it is at least that by people, and that by clusters.
        floor, freedom = max((units.variance(residuals), units.freedom) for units in (people, clusters))
        if self._is_nothing(values, max(variance, floor)):
            return self._tested(values, 0, min(people.freedom, clusters.freedom))
        if variance <= floor:
            return self._tested(values, floor, freedom)
        if pairs.count in (people.count, clusters.count):
            # One is nested in the other, whose variance is then all there is.
            return self._tested(values, variance, min(people.freedom, clusters.freedom))
        by_people, by_clusters = people.variance(for_people), clusters.variance(for_clusters)
        by_pairs = by_people + by_clusters - variance
        # Satterthwaite's degrees of freedom.
        doubt = by_people**2 / people.freedom + by_clusters**2 / clusters.freedom
        doubt += by_pairs**2 / min(people.freedom * clusters.freedom, pairs.count)
        return self._tested(values, variance, variance**2 / doubt)

    def on_these_items(self, values: np.ndarray) -> Tested | None:
        """Return the contrast for new people on the same items, or None if a cell has only one person."""
        people, own = self._of_people, values[self.mask]
        if (1 - people.overlap).min() < LEAST_INDEPENDENT:
            return None
        fit, raters = self._fit_of_items
        residuals = fit.residuals(own) * np.sqrt(raters / np.maximum(raters - 1, 1))
        if raters.min() == 1:
            # An item's only answer cannot be told from its mean, so all of it counts as noise.
            residuals = np.where(raters > 1, residuals, self._fit.residuals(own))
        return self._tested(values, float(people.products(residuals).sum()), people.freedom)

    def _tested(self, values: np.ndarray, variance: float, freedom: float) -> Tested:
        error = 0.0 if self._is_nothing(values, variance) else math.sqrt(variance)
        return Tested(self.value(values), error, max(freedom, 1.0))

    def _is_nothing(self, values: np.ndarray, variance: float) -> bool:
        return bool(variance <= (NEGLIGIBLE * np.ptp(values[self.mask])) ** 2)

    def _pairings(self) -> Iterator[tuple[np.ndarray | None, np.ndarray | None]]:
        """Yield the codes of people and of items by which answers might be paired, with the most pairing first."""
        people, items = [self._person], [self._item]
        if self._cluster.max() < self._item.max():
            items.append(self._cluster)
        for by_person in (*filter(self._spans_levels, people), None):
            for by_item in (*filter(self._spans_levels, items), None):
                yield by_person, by_item

    def _simplest_weights(self, values: np.ndarray) -> np.ndarray:
        """Return weights that ignore who met which level if, in these values, that adds next to no noise.

        The effect is then nearer to the plain difference of the means, and its items weigh more evenly.
        """
        fit = _Fit([] if self._by_item is None else [self._by_item], self.cell)
        weights = fit.weights(self._coefficients)
        imbalance = (np.bincount(self._person, weights) ** 2).sum() / (weights @ weights)
        if not NEGLIGIBLE < imbalance < MOST_IMBALANCE or self.size < 2 * self.people:
            return self._weights
        residuals, sizes = fit.residuals(values[self.mask]), np.bincount(self._person)
        between = (np.bincount(self._person, residuals) ** 2 / sizes).sum()
        noise = (residuals @ residuals - between) / (self.size - self.people)
        of_people = (between - self.people * noise) / self.size
        return weights if of_people * imbalance < SLIGHT * noise else self._weights

    def _spans_levels(self, unit: np.ndarray) -> bool:
        """Return whether many answers belong to units that stand on both sides of the contrast."""
        coefficient = self._coefficients[self.cell]
        has_both = (np.bincount(unit, coefficient > 0) > 0) & (np.bincount(unit, coefficient < 0) > 0)
        return bool(has_both[unit].mean() >= 1 / MOST_NOISE_OF_PAIRING)

    @cached_property
    def _of_people(self) -> "_Units":
        return _Units(self._person, self.cell, self._weights)

    @cached_property
    def _of_clusters(self) -> "_Units":
        return _Units(self._cluster, self.cell, self._weights)

    @cached_property
    def _of_pairs(self) -> "_Units":
        return _Units(self._pair, self.cell, self._weights)

    @cached_property
    def _pair(self) -> np.ndarray:
        return crossing(self._person, self._cluster)

    @cached_property
    def _fit_of_items(self) -> tuple["_Fit", np.ndarray]:
        """A fit with a mean for each item in each cell, and the number of answers behind each response's."""
        item = crossing(self._item, self.cell)
        return _Fit([self._person] if self.is_within_people else [], item), np.bincount(item)[item]

    @cached_property
    def _without_person(self) -> "_LeftOut":
        return _LeftOut(self._person, self._by_item)

    @cached_property
    def _without_cluster(self) -> "_LeftOut":
        return _LeftOut(self._cluster, self._by_person)


def crossing(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a number from 0 for each pair of codes that occurs."""
    key = first.astype(np.int64) * (second.max() + 1) + second
    return renumbered(key)[1] if key.max() < 16 * len(key) else np.unique(key, return_inverse=True)[1]


class _Fit:
    """Least squares with a mean for each cell, and one for each unit of the numberings that pair answers."""

    def __init__(self, pairings: Sequence[np.ndarray], cell: np.ndarray) -> None:
        self._cell, self._sizes, self._is_plain = cell, np.bincount(cell), not pairings
        if self._is_plain:
            return
        numberings = [*pairings, cell]
        starts = np.cumsum([0, *(codes.max() + 1 for codes in numberings)])
        columns = (np.column_stack(numberings) + starts[:-1]).astype(np.int32).ravel()
        rows = np.arange(0, len(columns) + 1, len(numberings), dtype=np.int32)
        self._dummies = csr_array((np.ones(len(columns)), columns, rows))
        # The means of different numberings overlap. A trace of ridge picks one of the equal solutions.
        sizes = np.bincount(columns)
        self._totals = self._dummies.T
        self._gram = self._totals.tocsr() @ self._dummies + diags_array(1e-12 * sizes)
        self._scaling = diags_array(1 / sizes)

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the least weights that sum to the coefficient in each cell, and to 0 for each unit, if any do."""
        if self._is_plain:
            return (coefficients / self._sizes)[self._cell]
        return self._fitted(np.append(np.zeros(self._gram.shape[0] - len(coefficients)), coefficients))

    def residuals(self, values: np.ndarray) -> np.ndarray:
        centred = values - (np.bincount(self._cell, values) / self._sizes)[self._cell]
        if self._is_plain or not centred.any():
            return centred
        return centred - self._fitted(self._totals @ centred)

    def _fitted(self, totals: np.ndarray) -> np.ndarray:
        from scipy.sparse.linalg import cg

        return self._dummies @ cg(self._gram, totals, rtol=1e-9, maxiter=200, M=self._scaling)[0]


class _Units:
    """People, clusters or pairs of the two, with their weight in each cell."""

    def __init__(self, unit: np.ndarray, cell: np.ndarray, weights: np.ndarray) -> None:
        self.count, self._cells = int(unit.max()) + 1, int(cell.max()) + 1
        self._place, self._weights = unit * self._cells + cell, weights
        self._totals = self._sums(weights)
        shares = self._totals / self._totals.sum(axis=0)
        self.overlap = shares.T @ shares
        """[cells, cells] the chance that an answer from each of two cells belongs to the same unit."""

    def products(self, residuals: np.ndarray) -> np.ndarray:
        """Return the products of the units' weighted sums in each pair of cells, as [cells, cells]."""
        sums = self._sums(self._weights * residuals)
        return sums.T @ sums

    def variance(self, residuals: np.ndarray) -> float:
        """Return the variance of the contrast if only these units were sampled."""
        return float((self.products(residuals) / (1 - self.overlap)).sum())

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom of `variance`, were all units equally noisy (Bell and McCaffrey 2002).

        For k units in every cell that is k - 1, and for two separate groups of k it is 2k - 2.
        """
        squares = self._totals**2 / (1 - np.diag(self.overlap))
        # The covariance of the units' sums is diag(own) - shared sharedᵀ.
        own, shared = squares.sum(axis=1), squares / np.sqrt(squares.sum(axis=0))
        trace = own.sum() - (shared**2).sum()
        of_square = own @ own - 2 * own @ (shared**2).sum(axis=1) + ((shared.T @ shared) ** 2).sum()
        return float(trace**2 / of_square)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._place, values, self.count * self._cells).reshape(self.count, -1)


class _LeftOut:
    """Restores what a unit lost of its residuals to the means that pair them.

    With four raters to an item, a quarter of each one's lean goes into the item's mean, and people would look
    more alike than they are. So each is measured from the mean of the others, as a jackknife would.
    """

    def __init__(self, unit: np.ndarray, paired_by: np.ndarray | None) -> None:
        self._gain: np.ndarray | None = None
        if paired_by is not None:
            self._part = crossing(unit, paired_by)
            size = np.bincount(self._part)[self._part]
            others = 1 - size / np.bincount(paired_by)[paired_by]
            # The unit's share of all the answers is allowed for already.
            usual = 1 - np.bincount(unit)[unit] / len(unit)
            self._gain = (np.divide(usual, others, out=np.ones(len(unit)), where=others > 0) - 1) / size

    def __call__(self, residuals: np.ndarray) -> np.ndarray:
        if self._gain is None:
            return residuals
        return residuals + self._gain * np.bincount(self._part, residuals)[self._part]
