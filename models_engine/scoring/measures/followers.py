"""Which model each person is closest to, and whether people really differ in that.

Noise alone sorts people among models that are about equally good. So they are said to differ only if the model
that is chosen from some of a person's answers predicts their other answers better than the one best model.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from models_engine.scoring.measures.bootstrap import FOLDS, Sample, folds
from models_engine.scoring.ranking import FALSE_CLAIMS
from models_engine.scoring.results import TIED, PeopleByModel

FEWEST_ANSWERS = 3
FEWEST_PEOPLE = 2
GUESSING = "guessing"


def people_by_model(sample: Sample, models: Sequence[str], losses: np.ndarray) -> PeopleByModel | None:
    """Return the count of people who are closest to each model, or None if too few gave several answers.

    `losses` is [models + 1, n], for the models from the closest down, and then for guessing.
    """
    is_counted = np.bincount(sample.person) >= FEWEST_ANSWERS
    if is_counted.sum() < FEWEST_PEOPLE or not sample.counts.participants:
        return None
    guessing = GUESSING
    while guessing in models:
        guessing = f"({guessing})"
    totals = np.array([np.bincount(sample.person, own)[is_counted] for own in losses])
    counts = np.bincount(_least(totals), minlength=len(losses))
    p = _p_of_differing(sample, losses, is_counted)
    return PeopleByModel(
        counts=dict(zip([*models, guessing], counts.tolist(), strict=True)),
        differ=bool(p < FALSE_CLAIMS and np.count_nonzero(counts) > 1),
        p=p,
        guessing=guessing,
    )


def _p_of_differing(sample: Sample, losses: np.ndarray, is_counted: np.ndarray) -> float:
    """Return the one-sided p that people's own models lose less, on answers held out, than the one best model."""
    # A model may suit some items, and so whoever met those. That is no difference between people.
    alike = [own - sample.item_means(own)[sample.item] + own.mean() for own in losses]
    place = sample.person * FOLDS + folds(_rank_in_person(sample), sample.item)
    # [models, people, folds]
    by_fold = np.array([np.bincount(place, own, sample.people * FOLDS) for own in alike])
    by_fold = by_fold.reshape(len(losses), -1, FOLDS)[:, is_counted]
    totals = by_fold.sum(axis=2)
    chosen = _least(totals[..., None] - by_fold)
    held_out = np.take_along_axis(by_fold, chosen[None], axis=0)[0]
    gains = by_fold[_least(totals.sum(axis=1))] - held_out
    if gains.sum() <= TIED:
        return 1.0
    # Each fold helps to choose for the others, which can double the variance of their sum.
    return float(ndtr(-gains.sum() / np.sqrt(2 * (gains**2).sum())))


def _rank_in_person(sample: Sample) -> np.ndarray:
    """Return each response's cluster as numbered among its participant's, so that everyone's folds are even."""
    first = np.full(sample.people, sample.size)
    np.minimum.at(first, sample.person, sample.cell)
    return sample.cell - first[sample.person]


def _least(losses: np.ndarray) -> np.ndarray:
    """Return the index of the least along the first axis. A tie goes to the earlier."""
    return (losses <= losses.min(axis=0) + TIED).argmax(axis=0)


def correlation_losses(sample: Sample, people: np.ndarray, models: Sequence[np.ndarray]) -> np.ndarray:
    """Return losses [models + 1, n] whose sums order the models by their correlation with each person.

    Answers and predictions are [n, columns], and become standard scores y and x within each person. The loss
    is (y - 2τ x)². Guessing predicts 0, and so wins where no r reaches τ. That is two standard errors or, if
    it is less, half the best model's mean r.
    """
    person, sizes = sample.person, np.bincount(sample.person)

    def standard(values: np.ndarray) -> np.ndarray:
        centred = values - (np.bincount(person, values.mean(axis=1)) / sizes)[person, None]
        spread = np.sqrt(np.bincount(person, (centred**2).sum(axis=1)) / sizes)
        return centred / np.where(spread > 1e-12 * abs(values).max(), spread, np.inf)[person, None]

    answers, predicted = standard(people), [standard(model) for model in models]
    best = max(0.01, *((answers * own).sum(axis=1).mean() for own in predicted))
    least_r = np.minimum(2 / np.sqrt(sizes), best / 2)[person, None]
    losses = [((answers - 2 * least_r * own) ** 2).sum(axis=1) for own in predicted]
    # Someone who always gave the same answer has no correlation, and so follows no model.
    return np.array([*losses, (answers**2).sum(axis=1) - 2 * TIED])
