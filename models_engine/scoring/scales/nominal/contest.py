"""Models ranked by calibrated log loss, summed over each trial's questions. Power is computed with it too."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.estimate import Estimate, Outcome
from models_engine.scoring.measures.jackknife import jackknife_mean
from models_engine.scoring.ranking import Contest
from models_engine.scoring.scales.nominal.calibration import Calibrated, Calibrator, log_loss


class Choices:
    """n answers to one question, beside what each model predicted."""

    def __init__(
        self,
        whole: Sample,
        options: np.ndarray,
        models: dict[str, tuple[Calibrator, np.ndarray]],
        guessing: Collection[str],
    ) -> None:
        """Each model has its calibrator, and [n] the cell of each answer in it, or -1 where it abstained."""
        self.whole, self.options, self.models, self.guessing = whole, options, models, guessing
        self._calibrated: dict[tuple[str, bytes], Calibrated] = {}

    def answered(self, model: str) -> np.ndarray:
        return self.models[model][1] >= 0 if model in self.models else np.zeros(len(self.options), dtype=bool)

    def calibrated(self, model: str, mask: np.ndarray) -> Calibrated:
        """Fitted to these answers alone, or a model would gain by skipping those that need a high lapse.

        Its losses are laid out over all n answers.
        """
        sample = self.whole.where(mask)
        if (model, sample.key) not in self._calibrated:
            calibrator, cell = self.models[model]
            fit = calibrator.calibrate(cell[mask], sample.fold)
            held_out, fitted = sample.spread(fit.held_out), sample.spread(fit.fitted)
            self._calibrated[model, sample.key] = replace(fit, held_out=held_out, fitted=fitted)
        return self._calibrated[model, sample.key]


def calibrated_loss(
    sample: Sample, held_out: np.ndarray, fitted: np.ndarray, largest: float, *, exact: bool = False
) -> Estimate:
    """The best parameters for endless data would lose less than the held-out ones, and more than the fitted.

    Their error costs about half that gap, and varies from one sample to the next by about as much.
    """
    gap = float((held_out - fitted)[sample.mask].mean())
    bounds = 0.0, float(largest)
    return jackknife_mean(sample, held_out, bounds, bias=gap, fit_variance=(gap / 2) ** 2, exact=exact)


class BlockContest(Contest):
    """Its masks cover the answers to all the questions, end to end. Its sample has a response for each trial."""

    ranked_by = "calibrated_log_loss"

    def __init__(
        self, questions: Sequence[Choices], trials: Sample, trial: np.ndarray, cluster_unit: str = ""
    ) -> None:
        """`trial` has, for each answer, its place among the responses of `trials`."""
        models = dict.fromkeys(model for question in questions for model in question.models)
        answered = {
            model: np.concatenate([question.answered(model) for question in questions]) for model in models
        }
        super().__init__(trials, answered, cluster_unit)
        self._questions, self._trial = questions, trial
        self._options = np.concatenate([question.options for question in questions])
        self._ends = np.cumsum([len(question.options) for question in questions])[:-1]

    def compute_score(self, model: str, mask: np.ndarray) -> Outcome:
        held_out, fitted = [], []
        for question, part in zip(self._questions, np.split(mask, self._ends), strict=True):
            if part.any():
                losses = question.calibrated(model, part)
                held_out.append(losses.held_out[part])
                fitted.append(losses.fitted[part])
        one, other = (self.summed(np.concatenate(losses), mask) for losses in (held_out, fitted))
        return calibrated_loss(self.trials_of(mask), one, other, self.largest_loss(mask))

    def over_baseline(self, model: str) -> Outcome:
        mask = self.answered[model]
        score, guessing = self.score(model, mask), self.summed(np.log(self._options[mask]), mask)
        assert isinstance(score, Estimate)
        return score - jackknife_mean(self.trials_of(mask), guessing, (0.0, float(guessing.max())))

    def is_guessing(self, model: str) -> bool:
        return all(model in question.guessing for question in self._questions if model in question.models)

    def trials_of(self, mask: np.ndarray) -> Sample:
        return self.whole.where(np.bincount(self._trial[mask], minlength=self.whole.size) > 0)

    def summed(self, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """By trial, from values of the answers in the mask."""
        return np.bincount(self._trial[mask], values, self.whole.size)

    def largest_loss(self, mask: np.ndarray) -> float:
        return float(self.summed(log_loss(np.zeros(1), self._options[mask]), mask).max())
