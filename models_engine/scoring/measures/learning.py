"""Accuracy by how many trials a participant had answered before."""

import re

import numpy as np

from models_engine.scoring.measures.bootstrap import Sample, matrix
from models_engine.scoring.measures.choices import ChoiceMeasures
from models_engine.scoring.measures.estimate import SHARE, Estimate
from models_engine.scoring.results import Counts, LearningCurve, Measure

MAX_POINTS = 30
# A block that is not named as training gets a curve only if it is long enough to show one.
MIN_TRIALS = 10
_TRAINING = re.compile("train|practi|learn", re.IGNORECASE)


def learning_curve(measures: ChoiceMeasures, whole: Sample) -> LearningCurve | None:
    """People's accuracy, and each model's expected accuracy on the trials yoked to them."""
    group = measures.group
    sample = whole.where(group.has_truth & (group.turn >= 0))
    trials = int(group.turn[sample.mask].max(initial=-1)) + 1
    if trials < (2 if _TRAINING.search(group.block) else MIN_TRIALS):
        return None
    width = -(-trials // MAX_POINTS)
    middles = [(start + 1 + min(start + width, trials)) / 2 for start in range(0, trials, width)]

    def curve(own: Sample, values: np.ndarray, exact: bool = False) -> list[Measure]:
        return _points(own, group.turn // width, len(middles), values, exact)

    models = {
        model: curve(own, scores.truth_probability, scores.is_chance)
        for model, scores in measures.scores.items()
        if (own := sample.where(group.answered[model])).size
    }
    return LearningCurve(trials=middles, humans=curve(sample, group.correct), models=models)


def _points(sample: Sample, point: np.ndarray, points: int, values: np.ndarray, exact: bool) -> list[Measure]:
    """Participants alone are resampled: the curve describes the trials in the orders in which they came."""
    point, shape = point[sample.mask], (points, sample.people)
    totals = matrix(values[sample.mask], point, sample.person, shape)
    seen = matrix(np.ones(sample.size), point, sample.person, shape)
    with np.errstate(invalid="ignore"):
        batches = [sample.observed, *sample.resamples]
        means = np.hstack([(totals @ weights.people) / (seen @ weights.people) for weights in batches])
    found = []
    for index, row in enumerate(means):
        here = point == index
        if not here.any():
            found.append(Measure(reason="nothing was answered at this point"))
            continue
        people, items = (len(np.unique(codes[here])) for codes in (sample.person, sample.item))
        counts = Counts(participants=people, items=items, responses=int(here.sum()))
        found.append(Estimate(float(row[0]), row[1:], counts, SHARE, exact=exact, items_fixed=True).measure())
    return found
