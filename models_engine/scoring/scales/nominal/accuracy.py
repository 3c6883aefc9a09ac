"""The analyses of being right or wrong: learning curves, and the tests of Nguyen and Gonzalez (2021)."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.measures import classical
from models_engine.scoring.measures.bootstrap import Sample, matrix
from models_engine.scoring.measures.estimate import SHARE, Estimate
from models_engine.scoring.results import Anova, Correlation, Counts, LearningCurve, Measure, PairedT, Test
from models_engine.scoring.scales.nominal.group import ChoiceGroup
from models_engine.scoring.scales.scale import AccuracyTests

MAX_POINTS = 30
# A block that is not named as training gets a curve only if it is long enough to show one.
MIN_TRIALS = 10
_TRAINING = re.compile("train|practi|learn", re.IGNORECASE)


class ChoiceAccuracyTests(AccuracyTests):
    def __init__(
        self, group: ChoiceGroup, whole: Sample, expected: dict[str, np.ndarray], guessing: Collection[str]
    ) -> None:
        """`expected` has each model's probability of the truth, beside each response."""
        self.group, self.whole, self.expected, self.guessing = group, whole, expected, guessing

    def learning_curve(self) -> LearningCurve | None:
        """People's accuracy, and each model's expected accuracy on the trials yoked to them."""
        group = self.group
        sample = self.whole.where(group.has_truth & (group.turn >= 0))
        trials = int(group.turn[sample.mask].max(initial=-1)) + 1
        if trials < (2 if _TRAINING.search(group.block) else MIN_TRIALS):
            return None
        width = -(-trials // MAX_POINTS)
        middles = [(start + 1 + min(start + width, trials)) / 2 for start in range(0, trials, width)]

        def curve(part: Sample, values: np.ndarray, exact: bool = False) -> list[Measure]:
            return _points(part, group.turn // width, len(middles), values, exact)

        models = {
            model: curve(predicted, expected, model in self.guessing)
            for model, expected in self.expected.items()
            if (predicted := sample.where(group.answered[model])).size
        }
        return LearningCurve(trials=middles, humans=curve(sample, group.correct), models=models)

    def between_levels(self, factor: Factor) -> tuple[Anova | None, list[PairedT]]:
        judged = self.whole.where(self.group.has_truth & (factor.level >= 0))
        if not judged.size:
            return None, []
        shape = judged.people, len(factor.levels)
        cell, size = judged.person * shape[1] + factor.level[judged.mask], shape[0] * shape[1]
        right, answered = (
            np.bincount(cell, self.group.correct[judged.mask], size),
            np.bincount(cell, None, size),
        )
        with np.errstate(invalid="ignore"):
            accuracy = (right / answered).reshape(shape)
        return classical.repeated_measures_anova(accuracy), classical.paired_t_tests(accuracy, factor.levels)

    def signed_ranks(self, sample: Sample) -> dict[str, Test]:
        """Each participant's accuracy against the expected accuracy of the predictions yoked to them."""
        group = self.group
        return {
            model: classical.signed_rank(judged.person_means(group.correct - expected))
            for model, expected in self.expected.items()
            if (judged := sample.where(group.has_truth & group.answered[model])).size
        }

    def with_questionnaires(self, scores: dict[str, pd.Series]) -> list[Correlation]:
        judged = self.whole.where(self.group.has_truth)
        if not judged.size:
            return []
        accuracy = judged.person_means(self.group.correct)
        found = []
        for name, by_person in scores.items():
            of_judged = by_person.reindex(judged.person_codes).to_numpy()
            known = np.isfinite(of_judged)
            found.append(classical.rank_correlation(name, of_judged[known], accuracy[known]))
        return found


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
