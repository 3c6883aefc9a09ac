"""Statistics of each participant's own mean: their average, their best decile, and what luck gives."""

from collections.abc import Callable

import numpy as np

from models_engine.scoring.measures.bootstrap import Sample, Statistic, Weights, column_dot
from models_engine.scoring.measures.estimate import TAIL, Outcome
from models_engine.scoring.results import Measure

LUCK_SIMULATIONS = 200
ONE_PERSON = "it takes more than one participant"
NOBODY = "the answers do not say who gave which"
Transform = Callable[[np.ndarray], np.ndarray]


def own_means(sample: Sample, values: np.ndarray, transform: Transform) -> Statistic:
    """Return a statistic with each participant's mean, [P, b]. It is NaN if none of their items was drawn."""
    table, seen = sample.table(values).T, sample.seen.T
    return lambda weights: transform((table @ weights.items) / (seen @ weights.items))


def mean_over_people(scores: Statistic) -> Statistic:
    def statistic(weights: Weights) -> np.ndarray:
        by_person = scores(weights)
        people = weights.people * np.isfinite(by_person)
        return column_dot(np.nan_to_num(by_person), people) / people.sum(axis=0)

    return statistic


def decile(
    sample: Sample,
    values: np.ndarray,
    share: float,
    bounds: tuple[float, float],
    transform: Transform = np.asarray,
) -> tuple[Outcome, Measure | str]:
    """Return a quantile of participants' means, and the same for people who differ by luck alone."""
    if sample.unattributed:
        return NOBODY, NOBODY
    if sample.people < 2:
        return ONE_PERSON, ONE_PERSON
    scores = own_means(sample, values, transform)

    def statistic(weights: Weights) -> np.ndarray:
        drawn = np.repeat(scores(weights).T.ravel(), weights.people.T.ravel().astype(int))
        return _quantile(drawn.reshape(-1, sample.people), share)

    return sample.estimate(statistic, bounds).centred(), _by_luck(sample, values, share, transform)


def _by_luck(sample: Sample, values: np.ndarray, share: float, transform: Transform) -> Measure | str:
    """Simulate the quantile for equally able people, by swapping each response for a random one to its item."""
    if sample.raters.max() < 2:
        return "no item has answers from two participants"
    rng = sample.bootstrap.rng("luck")
    pool = values[sample.mask][np.argsort(sample.item, kind="stable")]
    start, raters = (np.cumsum(sample.raters) - sample.raters)[sample.item], sample.raters[sample.item]
    totals = [
        np.bincount(sample.person, pool[start + (rng.random(sample.size) * raters).astype(int)])
        for _ in range(LUCK_SIMULATIONS)
    ]
    reached = _quantile(transform(np.array(totals) / np.bincount(sample.person)), share)
    low, value, high = np.quantile(reached, [TAIL, 0.5, 1 - TAIL])
    note = "the median and middle 95% of simulations in which all are equally able"
    return Measure(value=value, low=low, high=high, method="luck", note=note, **sample.counts.model_dump())


def _quantile(rows: np.ndarray, share: float) -> np.ndarray:
    """Return each row's quantile, ignoring NaN. numpy's `nanquantile` would loop over the rows."""
    ordered = np.sort(rows, axis=1)
    place = np.maximum(np.isfinite(rows).sum(axis=1) - 1, 0) * share
    below, above = (ordered[np.arange(len(rows)), side(place).astype(int)] for side in (np.floor, np.ceil))
    return below + (above - below) * (place % 1)
