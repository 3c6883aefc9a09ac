"""Models ranked by calibrated log loss, summed over each trial's questions. Power is computed with it too."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.estimate import Estimate, Outcome
from models_engine.scoring.measures.jackknife import jackknife_mean
from models_engine.scoring.measures.luck import is_beyond_luck, relation
from models_engine.scoring.ranking import Contest
from models_engine.scoring.scales.nominal.base_rates import BaseRates, Menus
from models_engine.scoring.scales.nominal.calibration import Calibrated, Calibrator, log_loss


class Choices:
    """n answers to one question, beside what each model predicted."""

    def __init__(
        self,
        whole: Sample,
        menus: Menus,
        menu: np.ndarray,
        answer: np.ndarray,
        models: dict[str, tuple[Calibrator, np.ndarray]],
        guessing: Collection[str],
    ) -> None:
        """`models` has each model's calibrator, and the cell of each answer in it, or -1 where it abstained."""
        self.whole, self.menus, self.menu, self.answer = whole, menus, menu, answer
        self.options, self.models, self.guessing = menus.sizes[menu], models, guessing
        self._calibrated: dict[str, Calibrated] = {}
        self._base_rates: dict[bytes, BaseRates] = {}

    def answered(self, model: str) -> np.ndarray:
        return self.models[model][1] >= 0 if model in self.models else np.zeros(len(self.options), dtype=bool)

    def calibrated(self, model: str) -> Calibrated:
        """Return the model's calibrated losses on all n answers. An abstention has the loss of an even guess."""
        if model not in self._calibrated:
            mask, guesses = self.answered(model), np.log(self.options)
            calibrator, cell = self.models[model]
            fit = calibrator.calibrate(cell[mask], self.whole.where(mask).fold)
            held_out, fitted = guesses.copy(), guesses.copy()
            held_out[mask], fitted[mask] = fit.held_out, fit.fitted
            self._calibrated[model] = replace(fit, held_out=held_out, fitted=fitted)
        return self._calibrated[model]

    def losses(self, model: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the model's held-out and fitted losses. A model that answered nothing gets an even guess's."""
        if model not in self.models:
            return np.log(self.options), np.log(self.options)
        return self.calibrated(model).held_out, self.calibrated(model).fitted

    def base_rates(self, sample: Sample) -> BaseRates:
        if sample.key not in self._base_rates:
            self._base_rates[sample.key] = BaseRates(sample, self.menus, self.menu, self.answer)
        return self._base_rates[sample.key]

    def relation(self, model: str) -> np.ndarray:
        """Return the sums for the test of luck, between the model's probabilities and people's votes."""
        calibrator, cell = self.models[model]
        votes = self.menus.votes_less_guess(self.menu, self.answer)
        return relation(self.whole, votes, self.menus.shares_less_guess(self.menu, calibrator.shares, cell))


def calibrated_loss(
    sample: Sample, held_out: np.ndarray, fitted: np.ndarray, largest: float, *, exact: bool = False
) -> Estimate:
    """Return the mean held-out loss, with an interval that allows for the error of the calibration.

    The best parameters for endless data would lose less than the held-out ones, and more than the fitted.
    Their error costs about half that gap, and varies from one sample to the next by about as much. On these
    items alone the best parameters are the fitted ones, whichever items happen to share a fold.
    """
    bounds = 0.0, float(largest)
    if sample.is_on_these_items:
        return jackknife_mean(sample, fitted, bounds, exact=exact)
    gap = float((held_out - fitted)[sample.mask].mean())
    return jackknife_mean(sample, held_out, bounds, bias=gap, fit_variance=(gap / 2) ** 2, exact=exact)


class BlockContest(Contest):
    """Ranks models on a whole block, by calibrated log loss summed over each trial's questions.

    Its masks cover the answers to all the questions, end to end. Its sample has a response for each trial.
    """

    ranked_by = "calibrated_log_loss"
    item_noun = "trial"

    def __init__(
        self,
        questions: Sequence[Choices],
        trials: Sample,
        trial: np.ndarray,
        cluster_unit: str = "",
        families: Mapping[str, str] | None = None,
    ) -> None:
        """`trial` has, for each answer, its place among the responses of `trials`."""
        models = dict.fromkeys(model for question in questions for model in question.models)
        answered = {
            model: np.concatenate([question.answered(model) for question in questions]) for model in models
        }
        super().__init__(trials, answered, cluster_unit, families)
        self._questions, self._trial = questions, trial
        self._options = np.concatenate([question.options for question in questions])
        self.largest_loss = float(self.summed(log_loss(np.zeros(1), self._options)).max())

    def compute_score(self, model: str, sample: Sample) -> Outcome:
        by_question = [question.losses(model) for question in self._questions]
        held_out, fitted = (self.summed(np.concatenate(losses)) for losses in zip(*by_question, strict=True))
        return calibrated_loss(sample, held_out, fitted, self.largest_loss)

    def line(self, sample: Sample) -> Outcome:
        losses = np.concatenate([question.base_rates(question.whole).losses for question in self._questions])
        return jackknife_mean(sample, self.summed(losses), (0.0, self.largest_loss))

    def is_beyond_luck(self, model: str) -> bool:
        return is_beyond_luck(question.relation(model) for question in self._answered_by(model))

    def is_guessing(self, model: str) -> bool:
        return all(model in question.guessing for question in self._answered_by(model))

    def summed(self, values: np.ndarray) -> np.ndarray:
        """Return the sum for each trial of a value for each answer."""
        return np.bincount(self._trial, values, self.whole.size)

    def _answered_by(self, model: str) -> list[Choices]:
        return [question for question in self._questions if model in question.models]
