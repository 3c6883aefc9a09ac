"""A model's mean predictions against people's mean answers, over cells.

A cell is an item, or for an answer that is spread over options, one option of an item.
"""

import math
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array
from scipy.special import stdtrit

from models_engine.scoring.measures.agreement import NO_PAIRS
from models_engine.scoring.measures.bootstrap import Sample, folds, matrix
from models_engine.scoring.measures.estimate import SHARE, SIGNED, TAIL, Outcome
from models_engine.scoring.measures.jackknife import Jackknife, jackknife, pulls_on_mean
from models_engine.scoring.results import Measure

MIN_CELLS = 3
CONSTANT = "it predicts the same for every item, so it has no correlation"
NO_LINE = "too few of its predictions differ for a straight line to be fitted to some and tried on the rest"
# A straight line is fitted only to predictions that span this share of the model's whole range.
LEAST_SPREAD = 0.1
ONLY_MEANS = "the table holds only means"


class Means:
    """The mean of one observer's answers in each of a sample's cells."""

    def __init__(self, sample: Sample, answers: csr_array, cell_item: np.ndarray) -> None:
        """`answers` is [n, cells] for the whole group, and `cell_item` has each cell's item code."""
        self.sample, self.cells = sample, np.flatnonzero(np.isin(cell_item, sample.item_codes))
        self.item = np.searchsorted(sample.item_codes, cell_item[self.cells])
        self.cluster, self.raters = sample.unit[self.item], sample.raters[self.item]
        is_whole = (sample.size, len(self.cells)) == answers.shape
        self.answers = answers if is_whole else answers[np.flatnonzero(sample.mask)][:, self.cells]
        self.values: np.ndarray = self.answers.sum(axis=0) / self.raters

    @property
    def is_constant(self) -> bool:
        return bool(np.ptp(self.values) <= 1e-12 * abs(self.values).max())

    def pulls(self, slopes: np.ndarray) -> np.ndarray:
        """Return each response's first-order effect on a statistic whose slopes by the cells' means are given."""
        item = self.sample.item
        expected = np.bincount(self.item, slopes * self.values)
        return (self.answers @ slopes - expected[item]) / self.sample.raters[item]

    def lone_pulls(self, slopes: np.ndarray) -> np.ndarray:
        """Return the effects of answers that are the only ones to their item, which may be pure noise."""
        whole = np.bincount(self.item, slopes * (self.values - self.values.mean()))
        return np.where(self.sample.raters == 1, whole, 0)[self.sample.item]

    def intervals(self) -> np.ndarray:
        """Return each cell's 95% t interval over participants, as [cells, 2]. It is NaN with one participant."""
        squares = np.maximum(self.answers.power(2).sum(axis=0) - self.raters * self.values**2, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            reach = stdtrit(self.raters - 1, 1 - TAIL) * np.sqrt(squares / (self.raters - 1) / self.raters)
        return np.column_stack([self.values - reach, self.values + reach])

    @cached_property
    def obstacle(self) -> str:
        """The reason why nothing can be correlated with these means, or "" if there is none."""
        if len(self.values) < MIN_CELLS:
            return "a correlation takes at least three items"
        return "people's mean is the same for every item" if self.is_constant else ""

    @cached_property
    def ceiling(self) -> Outcome | Measure:
        """The correlation that a model would reach if it knew the means of endless people.

        It is √(2h / (1 + h)), with h the mean r between the means of two random halves of the people. That is
        the root of the whole sample's reliability, by Spearman and Brown's formula.
        """
        sample = self.sample
        if sample.means_only or self.obstacle or sample.raters.max() < 2:
            return ONLY_MEANS if sample.means_only else self.obstacle or NO_PAIRS
        stored = self.answers.tocoo()
        totals = matrix(stored.data, stored.col, sample.person[stored.row], (len(self.cells), sample.people))
        # [people, splits] 1 for those in the first half of each split.
        shuffled = (
            sample.bootstrap.rng("halves").random((sample.people, sample.bootstrap.splits)).argsort(axis=0)
        )
        first = (shuffled % 2).astype(float)
        sizes = [(sample.seen @ half)[self.item] for half in (first, 1 - first)]
        one, other = (
            (totals @ half / np.maximum(size, 1) - self.values.mean()) / self.values.std()
            for half, size in zip((first, 1 - first), sizes, strict=True)
        )
        is_shared = (sizes[0] > 0) & (sizes[1] > 0)
        usable = is_shared.sum(axis=0) >= MIN_CELLS
        if not usable.any():
            return "too few items have answers from two participants"
        splits = _pearson(one[:, usable], other[:, usable], is_shared[:, usable] * 1.0, self.cluster)
        halves = np.maximum(splits.mean(axis=1), 0)
        ceiling, *without = np.sqrt(2 * halves / (1 + halves))
        if ceiling < 1e-6:
            return "two halves of the people do not agree on which items are high"
        if sample.items_fixed:
            reason = "no interval: too few items to resample"
            return Measure(value=ceiling, reason=reason, **sample.counts.model_dump())
        pulls = ceiling - np.array(without)
        return jackknife(sample, ceiling, pulls, np.zeros(sample.size), SHARE, is_correlation=True)


class CellAnswers:
    """What people and each model gave to each cell, beside each of a group's responses: [n, cells]."""

    def __init__(self, cell_item: np.ndarray, people: csr_array, models: dict[str, csr_array]) -> None:
        self.cell_item, self.people, self.models = cell_item, people, models
        self._means: dict[bytes, Means] = {}

    def of_people(self, sample: Sample) -> Means:
        # They are kept, as their ceiling is slow to find.
        if sample.key not in self._means:
            self._means[sample.key] = Means(sample, self.people, self.cell_item)
        return self._means[sample.key]

    def pair(self, sample: Sample, model: str) -> tuple[Means, Means]:
        return self.of_people(sample), Means(sample, self.models[model], self.cell_item)


def correlation(people: Means, model: Means, *, of_ranks: bool = False, these_items: bool = False) -> Outcome:
    """Return Pearson's r between people's means and a model's, or Spearman's rho with `of_ranks`."""
    if people.obstacle or model.is_constant:
        return people.obstacle or CONSTANT
    sample = people.sample.on_these_items if these_items else people.sample
    x, y = (
        _standard(
            pd.Series(_standard(means.values).round(10)).rank().to_numpy() if of_ranks else means.values
        )
        for means in (model, people)
    )
    r, *without = _pearson(x[:, None], y[:, None], np.ones((len(x), 1)), people.cluster)[:, 0]
    by_people = (x - r * y) / (len(x) * people.values.std())
    by_model = (y - r * x) / (len(x) * model.values.std())
    by_response = people.pulls(by_people) + model.pulls(by_model)
    if sample.items_fixed:
        by_response += people.lone_pulls(by_people)
    # Noise in people's means shrinks every correlation, by the factor that is the ceiling.
    ceiling = people.ceiling
    endless = min(max(r / ceiling.value, -1), 1) if not isinstance(ceiling, str) and ceiling.value else r
    traits = {"bias": r - endless, "is_correlation": True}
    return jackknife(sample, r, r - np.array(without), by_response, SIGNED, **traits)


def rescaled(people: Means, model: Means) -> np.ndarray | None:
    """Return the model's means on people's scale, each by a straight line fitted to the other folds.

    Return None if some fold's line would rest on predictions that hardly differ, and so could point anywhere.
    """
    x = np.zeros(len(model.values)) if model.is_constant else _standard(model.values)
    fold = folds(people.cluster, people.item, np.arange(len(x)))
    predicted = np.empty(len(x))
    for held_out in (fold == number for number in np.unique(fold)):
        known_x, known_y = x[~held_out], people.values[~held_out]
        if np.ptp(known_x) < LEAST_SPREAD * np.ptp(x):
            return None
        centred = known_x - known_x.mean()
        slope = 0.0 if model.is_constant else centred @ known_y / (centred @ centred)
        predicted[held_out] = known_y.mean() + slope * (x[held_out] - known_x.mean())
    return predicted


def rescaled_rmse(people: Means, model: Means, span: float) -> Outcome:
    """Return the RMSE of the rescaled model. `span` is the width of the answers' range, which bounds it."""
    if people.obstacle:
        return people.obstacle
    predicted = rescaled(people, model)
    if predicted is None:
        return NO_LINE
    rmse = rmse_to_means(people, predicted, span)
    return NO_LINE if isinstance(rmse, Jackknife) and rmse.value > span else rmse


def rmse_to_means(people: Means, predicted: np.ndarray, span: float, *, these_items: bool = False) -> Outcome:
    """Return the RMSE of a prediction for each cell from people's means. `span` bounds it."""
    if not span:
        return "every answer is the same, and the scale's range is not stated"
    errors = people.values - predicted
    mean_square = float(errors @ errors) / len(errors)
    value = math.sqrt(mean_square)
    by_cluster = value - np.sqrt(np.maximum(mean_square - pulls_on_mean(errors**2, people.cluster), 0))
    slopes = errors / (len(errors) * value) if value else errors
    sample = people.sample.on_these_items if these_items else people.sample
    return jackknife(sample, value, by_cluster, people.pulls(slopes), (0.0, span))


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _pearson(x: np.ndarray, y: np.ndarray, used: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Return r for each column of [cells, columns]: in row 0 with all the cells, then without each cluster.

    Values are standard scores, or near them. Where what remains is constant, r counts as 0.
    """
    members = csc_array((np.ones(len(cluster)), cluster, np.arange(len(cluster) + 1)))

    def total(values: np.ndarray) -> np.ndarray:
        by_cluster = members @ (values * used)
        return by_cluster.sum(axis=0) - np.vstack([np.zeros(by_cluster.shape[1]), by_cluster])

    size, sum_x, sum_y = np.maximum(total(np.ones_like(x)), 1), total(x), total(y)
    xx, yy = total(x * x) - sum_x**2 / size, total(y * y) - sum_y**2 / size
    varies = (xx > 1e-9) & (yy > 1e-9)
    covariance = total(x * y) - sum_x * sum_y / size
    return np.clip(np.where(varies, covariance / np.sqrt(np.where(varies, xx * yy, 1)), 0), -1, 1)
