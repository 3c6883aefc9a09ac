"""Intervals from leaving out each cluster, each participant, and each pair of the two.

The variances are combined as clusters + participants - pairs (Cameron, Gelbach and Miller 2011), since
the first two both hold the noise of single answers. Resampling both at once counts that noise three times.
A difference between two close models is mostly such noise, so its bootstrap interval is far too wide.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.estimate import Estimate
from models_engine.scoring.results import IntervalMethod

UNBOUNDED = (-math.inf, math.inf)
FEW_PEOPLE = 8
# A kind that makes up this many in k clusters is missing from about 1% of samples of k.
UNSEEN_CLUSTERS = 4.5
LARGEST_R = 1 - 1e-9
ANGLES = np.linspace(0, 2 * math.pi, 120, endpoint=False)


@dataclass(frozen=True, kw_only=True)
class Jackknife(Estimate):
    """An estimate with a jackknife interval.

    A unit's "pull" is the value minus the value without that unit. `resampled` holds the clusters' pulls.
    """

    by_person: np.ndarray
    by_cell: np.ndarray
    bias: float = 0.0
    """How far the value is thought to lie above that of endless data. The interval reaches to cover it."""
    fit_variance: float = 0.0
    """The variance that fitting parameters adds, which no pull shows."""
    is_correlation: bool = False
    parts: "tuple[Jackknife, Jackknife] | None" = None
    """The two scores that were subtracted, if this is a difference."""

    def __sub__(self, other: Estimate) -> "Jackknife":
        assert isinstance(other, Jackknife)
        return replace(
            super().__sub__(other),
            by_person=self.by_person - other.by_person,
            by_cell=self.by_cell - other.by_cell,
            bias=self.bias - other.bias,
            fit_variance=self.fit_variance + other.fit_variance,
            is_correlation=False,
            parts=(self, other),
        )

    def _interval(self, units: int, tail: float) -> tuple[float, float, IntervalMethod] | None:
        reach = self._reach(tail)
        if reach <= 1e-12 * max(1.0, abs(self.value)):
            return None
        if self.is_correlation and abs(self.value) < 1:
            return *self._ends_of_correlation(reach, tail), "jackknife"
        of_correlations = self.parts is not None and all(part.is_correlation for part in self.parts)
        # One item can sway a correlation so far that the allowance for skew would fill its whole range.
        allowances = [-self.bias, self._skew_allowance(tail, most=reach if of_correlations else math.inf)]
        below, above = (sum(side(allowance, 0) for allowance in allowances) for side in (min, max))
        low, high = self.value - reach, self.value + reach
        if self.parts is None:
            return low + below, high + above, "jackknife"
        # The end of a difference that faces 0 decides the verdict, so no allowance takes it across.
        if of_correlations:
            low, high = _difference_of_correlations(*self.parts, tail)
            if self.value < 0:
                return low + below, high + min(above, max(-high / 2, 0)), "jackknife"
            return low + max(below, min(-low / 2, 0)), high + above, "jackknife"
        low, high = (low + below, high) if self.value < 0 else (low, high + above)
        if low < 0 < high:
            unseen = max(part._unseen_clusters() for part in self.parts)
            low, high = min(low, self.value - unseen), max(high, self.value + unseen)
        return low, high, "jackknife"

    def _ends_of_correlation(self, reach: float, tail: float) -> tuple[float, float]:
        """Return a correlation's interval, made on Fisher's z, where its error is about normal."""
        centre, slope = math.atanh(self.value), 1 / (1 - self.value**2)
        skew = slope * self._skew_allowance(tail, most=reach)
        reach *= slope * _share_of_reach_needed(abs(self.bias) / reach, tail)
        low, high = math.tanh(centre - reach), math.tanh(centre + reach)
        lowest = min(low, low - self.bias, math.tanh(centre - reach + skew))
        highest = max(high, high - self.bias, math.tanh(centre + reach + skew))
        # The end that faces 0 says whether the line is beaten, so no allowance takes it across.
        if low > 0:
            lowest = max(lowest, low / 2)
        if high < 0:
            highest = min(highest, high / 2)
        return lowest, highest

    def _unseen_clusters(self) -> float:
        """Return how far the score could be moved by a kind of cluster that the sample happens to lack.

        Two models can agree on nearly every item and differ much on the rest. A sample with none of those
        shows no difference and hardly any spread, though a few in k clusters could still be of that kind.
        """
        if self.items_fixed:
            return 0.0
        clusters = len(self.resampled)
        between = max(self._variance_of_clusters() - self.by_cell @ self.by_cell, 0) * clusters
        return UNSEEN_CLUSTERS / clusters * math.sqrt(between)

    def _reach(self, tail: float, fitted: int = 1) -> float:
        """Return the interval's half-width, before any allowance.

        Each variance has the t of its own degrees of freedom. The clusters lose `fitted` of theirs.
        """
        clusters, people = len(self.resampled), len(self.by_person)
        of_cells, squares, floor = self.by_cell @ self.by_cell, [], 0.0
        if not self.items_fixed:
            squares.append(stdtrit(clusters - fitted, tail) ** 2 * self._variance_of_clusters())
        if people > 1:
            t_squared = stdtrit(people - 1, tail) ** 2
            # With fixed items, the pulls already allow for the means that they were measured from.
            correction = 1 if self.items_fixed else people / (people - 1)
            squares.append(t_squared * (self.by_person @ self.by_person) * correction)
            # Two or three people can be alike by luck, which shows nothing of how much people differ.
            floor = t_squared * of_cells if people < FEW_PEOPLE else 0.0
        z_squared = ndtri(tail) ** 2
        of_sample = max(sum(squares) - z_squared * of_cells, *squares, floor)
        return math.sqrt(of_sample + z_squared * self.fit_variance)

    def _variance_of_clusters(self) -> float:
        return float(self.resampled.var()) * (len(self.resampled) - 1)

    def _skew_allowance(self, tail: float, most: float = math.inf) -> float:
        """Return how much further Hall's (1992) transformation puts the end on the side of the long tail.

        Two models often differ much on a few items only. A sample with none of those looks too sure.
        """
        pulls = self.resampled - self.resampled.mean()
        if self.items_fixed or not pulls.any():
            return 0.0
        pulls = pulls / abs(pulls).max()
        skew = float((pulls**3).sum() / (pulls @ pulls) ** 1.5)
        size, t = abs(skew), -stdtrit(len(pulls) - 1, tail)
        if size < 1e-6:
            return 0.0
        further = 3 / size * (1 - np.cbrt(1 - size * (t + size / 6))) - t
        return math.copysign(min(max(further, 0) * math.sqrt(self._variance_of_clusters()), most), skew)


def _difference_of_correlations(first: Jackknife, second: Jackknife, tail: float) -> tuple[float, float]:
    """Return the least and the greatest r1 - r2 on the ellipse that the two errors span on Fisher's z.

    So the interval excludes 0 just where a t test of z1 - z2 does, and never leaves the range of a
    difference.
    """
    one, other = _on_fishers_z(first), _on_fishers_z(second)
    gap = one - other
    # As in the t test of r, a correlation takes two degrees of freedom.
    reach, of_other, of_gap = (each._reach(tail, fitted=2) for each in (one, other, gap))
    # The error of z2 has a part that goes with that of z1 - z2, and a part that does not.
    along = np.clip((reach**2 - of_other**2 - of_gap**2) / (2 * max(of_gap, 1e-12)), -of_other, of_other)
    across = math.sqrt(of_other**2 - along**2)
    second_z = other.value + along * np.cos(ANGLES) + across * np.sin(ANGLES)
    gaps = np.tanh(second_z + gap.value + of_gap * np.cos(ANGLES)) - np.tanh(second_z)
    return float(gaps.min()), float(gaps.max())


def _on_fishers_z(r: Jackknife) -> Jackknife:
    value = float(np.clip(r.value, -LARGEST_R, LARGEST_R))
    slope = 1 / (1 - value**2)
    pulls = math.atanh(value) - np.arctanh(np.clip(r.value - r.resampled, -LARGEST_R, LARGEST_R))
    return replace(
        r,
        value=math.atanh(value),
        resampled=pulls,
        by_person=r.by_person * slope,
        by_cell=r.by_cell * slope,
        is_correlation=False,
    )


def _share_of_reach_needed(gap: float, tail: float) -> float:
    """Return the share of the half-width needed round two values that are `gap` half-widths apart.

    If they are far apart, each can be missed at one end only, and so that end may take both tails (Imbens and
    Manski 2004).
    """
    from scipy.optimize import brentq

    z = -ndtri(tail)
    return brentq(lambda share: ndtr(z * (share + gap)) - ndtr(-z * share) - (1 - 2 * tail), 0, 1.001)


def jackknife(
    sample: Sample,
    value: float,
    by_cluster: np.ndarray,
    by_response: np.ndarray,
    bounds: tuple[float, float],
    **traits: Any,
) -> Jackknife:
    """Return a jackknife estimate from the pulls of the sample's clusters and, to first order, its responses."""
    if sample.items_fixed:
        by_response = _within_items(sample, by_response)
    return Jackknife(
        value,
        by_cluster,
        sample.counts,
        bounds,
        by_person=np.bincount(sample.person, by_response),
        by_cell=np.bincount(sample.cell, by_response),
        items_fixed=sample.items_fixed,
        item_units=sample.item_units,
        **traits,
    )


def _within_items(sample: Sample, pulls: np.ndarray) -> np.ndarray:
    """Return the pulls minus their item's mean, since how items differ is no error where they are fixed.

    An item's only answer cannot be told from its mean, so all of its pull counts.
    """
    raters = sample.raters[sample.item]
    deviations = pulls - np.bincount(sample.item, pulls)[sample.item] / raters
    return np.where(raters > 1, deviations * np.sqrt(raters / np.maximum(raters - 1, 1)), pulls)


def jackknife_mean(
    sample: Sample, values: np.ndarray, bounds: tuple[float, float] = UNBOUNDED, **traits: Any
) -> Jackknife:
    """Return the mean over the sample's responses, with its jackknife."""
    of_sample = values[sample.mask]
    mean = float(of_sample.mean())
    by_cluster = pulls_on_mean(of_sample, sample.unit[sample.item])
    return jackknife(sample, mean, by_cluster, (of_sample - mean) / sample.size, bounds, **traits)


def jackknife_root(sample: Sample, squares: np.ndarray, bounds: tuple[float, float]) -> Jackknife:
    """Return the root of the mean of `squares` over the sample's responses, with its jackknife."""
    of_sample = squares[sample.mask]
    mean_square = float(of_sample.mean())
    root = math.sqrt(mean_square)
    without_cluster = mean_square - pulls_on_mean(of_sample, sample.unit[sample.item])
    by_response = (of_sample - mean_square) / (2 * root * sample.size) if root else np.zeros(sample.size)
    return jackknife(sample, root, root - np.sqrt(np.maximum(without_cluster, 0)), by_response, bounds)


def pulls_on_mean(values: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    return np.bincount(cluster, values - values.mean()) / np.maximum(len(values) - np.bincount(cluster), 1)
