"""The measures of a question answered with a number or an angle."""

import numpy as np

from models_engine.scoring.inputs.group import NumberGroup
from models_engine.scoring.measures.alpha import NO_PAIRS, alpha
from models_engine.scoring.measures.bootstrap import Sample, Statistic
from models_engine.scoring.measures.choices import NO_TRUTH
from models_engine.scoring.measures.estimate import POSITIVE, Outcome
from models_engine.scoring.measures.individuals import decile, mean_over_people, own_means
from models_engine.scoring.results import Measure


class NumberMeasures:
    brief_model_keys = compared_keys = model_keys = ("rmse_to_people", "rmse")

    def __init__(self, group: NumberGroup) -> None:
        self.group = group

    def losses(self, model: str) -> np.ndarray:
        """[n] whose mean orders the models."""
        return self.group.error(self.group.models[model], self.group.answer) ** 2

    def chance(self, sample: Sample) -> dict[str, Outcome]:
        return {}

    def people(self, sample: Sample, *, brief: bool = False) -> dict[str, Outcome | Measure]:
        group = self.group
        judged, paired = sample.where(group.has_truth), sample.with_two_raters()
        squares = group.error(group.answer, group.truth) ** 2
        found: dict[str, Outcome | Measure] = {"rmse": NO_TRUTH, "rmse_to_people": NO_PAIRS}
        if judged.size:
            found["rmse"] = judged.estimate(mean_over_people(own_means(judged, squares, np.sqrt)), POSITIVE)
        if paired.size:
            # Like the lower ceiling: each answer against the others' mean, found once and then resampled.
            apart = (
                group.error(group.answer, mean_answers(group, paired, group.answer, without_own=True)) ** 2
            )
            found["rmse_to_people"] = paired.estimate(_root(paired.mean_over_responses(apart)), POSITIVE)
        if brief:
            return found
        on_a_line = group.format == "number"
        found["alpha"] = alpha(sample, group.answer, interval=True) if on_a_line else "not defined for angles"
        best = decile(judged, squares, 0.1, POSITIVE, np.sqrt) if judged.size else (NO_TRUTH, NO_TRUTH)
        found["top_decile_rmse"], found["top_decile_rmse_by_luck"] = best
        return found

    def model(self, sample: Sample, model: str, *, brief: bool = False) -> dict[str, Outcome]:
        """On responses that the model has all predicted."""
        group, predicted = self.group, self.group.models[model]
        apart = sample.mean_over_responses(self.losses(model))
        found: dict[str, Outcome] = {
            "rmse_to_people": sample.estimate(_root(apart), POSITIVE),
            "rmse": NO_TRUTH,
        }
        if (judged := sample.where(group.has_truth)).size:
            squares = judged.mean_over_items(group.error(predicted, group.truth) ** 2)
            found["rmse"] = judged.estimate(_root(squares), POSITIVE, of_items=True)
        return found


def mean_answers(
    group: NumberGroup, sample: Sample, values: np.ndarray, *, without_own: bool = False
) -> np.ndarray:
    """[n] the mean for each response's item. The mean of angles is the direction of their unit vectors' sum."""

    def mean(own: np.ndarray) -> np.ndarray:
        total = np.bincount(sample.item, own)[sample.item] - without_own * own
        return total / (sample.raters[sample.item] - without_own)

    own = values[sample.mask]
    if group.format != "angle":
        return sample.spread(mean(own))
    return sample.spread(
        np.degrees(np.arctan2(mean(np.sin(np.radians(own))), mean(np.cos(np.radians(own))))) % 360
    )


def _root(mean_square: Statistic) -> Statistic:
    return lambda weights: np.sqrt(np.maximum(mean_square(weights), 0))
