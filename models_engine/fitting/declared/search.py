"""The best setting for any answers, found on an interpolation of the model that no answer has shaped."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import minimize
from scipy.stats import qmc

from models_engine.fitting.declared.answers import Answers, Totals
from models_engine.fitting.declared.likelihood import log_likelihood
from models_engine.fitting.likelihood import LAPSE

MOST_SETTINGS = 256
OVERSHOOT = 1.15
"""Settings are spread this far past each range and then pulled in, so that its very ends are tried too."""
_FIRST_LAPSE = LAPSE.position(0.05)
_NUDGE = 1e-5


class Peak(NamedTuple):
    position: np.ndarray
    """The model's parameters and then the lapse, each from -1 to 1."""
    log_likelihood: float


def settings_to_try(parameters: int, rng: np.random.Generator) -> np.ndarray:
    """[setting, parameter]"""
    spread = qmc.Sobol(parameters, rng=rng).random(min(16 * 2**parameters, MOST_SETTINGS))
    return np.unique(np.clip(OVERSHOOT * (2 * spread - 1), -1, 1), axis=0)


class Search:
    def __init__(self, answers: Answers, settings: np.ndarray, predicted: np.ndarray) -> None:
        """`predicted` is [setting, cell]."""
        self.answers, self._predicted = answers, predicted
        self._starts = np.c_[settings, np.full(len(settings), _FIRST_LAPSE)]
        self._between = RBFInterpolator(settings, predicted, kernel="cubic", degree=2)

    def peak(self, totals: Totals, fixed: Mapping[int, float] | None = None) -> Peak:
        """`fixed` holds coordinates of the position."""
        size = self._starts.shape[1]
        limits = np.array(
            [(fixed[axis],) * 2 if fixed and axis in fixed else (-1, 1) for axis in range(size)]
        )
        starts = self._starts.clip(*limits.T)
        heights = self._heights(totals, starts, None if fixed else self._predicted)
        # The optimiser's first step is as long as the gradient, which grows with the number of answers.
        scale = max(float(totals.counts.sum()), 1.0)

        def descent(position: np.ndarray) -> tuple[float, np.ndarray]:
            here, *nudged = -self._heights(totals, position + _NUDGE * np.eye(size + 1, size, -1)) / scale
            return here, (np.array(nudged) - here) / _NUDGE

        tolerances = {"ftol": 1e-4 / scale, "gtol": 1e-2 / scale}
        found = minimize(
            descent, starts[heights.argmax()], (), "L-BFGS-B", True, bounds=limits, options=tolerances
        )
        return Peak(found.x, float(-found.fun * scale))

    def _heights(
        self, totals: Totals, positions: np.ndarray, predicted: np.ndarray | None = None
    ) -> np.ndarray:
        lapses = np.array([LAPSE.value(at) for at in positions[:, -1]])
        predicted = self._between(positions[:, :-1]) if predicted is None else predicted
        return log_likelihood(self.answers, totals, predicted, lapses)
