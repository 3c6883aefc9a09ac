"""Finding the best parameters for any answers, on a surface through a model's predictions at many settings.

The surface is made without the answers, so one set of runs serves every refit. A position has one coordinate
from -1 to 1 for each parameter, and a last one for the lapse.
"""

import math
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import minimize
from scipy.stats import qmc

from models_engine.fitting.answers import Answers, Totals

FEWEST_SETTINGS, MOST_SETTINGS = 32, 256
LOGARITHMIC_FROM = 10
"""The ratio of a range's ends from which it is searched on a log scale."""
OVERSHOOT = 1.15
"""Settings are spread this far past each range and then pulled in, so that its very ends are tried too."""
HIGHEST_DEGREE = 6
_NUDGE = 1e-5

Surface = Callable[[np.ndarray], np.ndarray]
"""Gives predictions [setting, cell] for settings [setting, parameter with a range]."""


@dataclass(frozen=True)
class Axis:
    """The range of one parameter, or the few values among which it is chosen."""

    name: str
    low: float
    high: float
    is_log: bool = False
    choices: tuple[float, ...] = ()

    @classmethod
    def declared(cls, name: str, allowed: Sequence[float] | Set[float]) -> Self:
        """Return the axis for an entry of `fitted_parameters`."""
        low, high = min(allowed), max(allowed)
        if isinstance(allowed, Set):
            return cls(name, low, high, is_log=low > 0, choices=tuple(sorted(allowed)))
        return cls(name, low, high, is_log=low > 0 and high >= LOGARITHMIC_FROM * low)

    def value(self, position: float) -> float:
        share = (position + 1) / 2
        if self.choices:
            return self.choices[round(share * (len(self.choices) - 1))]
        if self.is_log:
            return float(self.low * (self.high / self.low) ** share)
        return float(self.low + (self.high - self.low) * share)

    def steps(self, points: int = 2) -> np.ndarray:
        """Return evenly spaced positions: this many for a range, and otherwise one for each choice."""
        return np.linspace(-1, 1, len(self.choices) or points)


# A simulated probability of 0 may be a small one in truth, so the lapse stays just above 0.
LAPSE = Axis("lapse", 0.001, 1.0)
_FIRST_LAPSE = -0.9
"""The position of a lapse of about 0.05."""


class Peak(NamedTuple):
    position: np.ndarray
    log_likelihood: float


class Settings(NamedTuple):
    """Where a model is run: at each point of `spread`, with each combination of its choices."""

    spread: np.ndarray
    """The positions of the parameters that have a range, as [setting, parameter]."""
    choices: np.ndarray
    """The positions of the others, as [combination, parameter]. They come after those with a range."""

    @classmethod
    def over(cls, axes: Sequence[Axis], rng: np.random.Generator, *, simulates: bool) -> Self:
        choices = np.array(list(product(*(axis.steps() for axis in axes if axis.choices))))
        ranges = sum(1 for axis in axes if not axis.choices)
        # Sobol's points are evenly spread only in powers of two.
        halvings = math.ceil(math.log2(len(choices)))
        count = max(min(16 * 2**ranges, MOST_SETTINGS) // 2**halvings, FEWEST_SETTINGS)
        points = qmc.Sobol(ranges, rng=rng).random(count)
        spread = np.clip(OVERSHOOT * (2 * points - 1), -1, 1)
        # A setting that comes twice is worth running twice only if the seed matters.
        return cls(spread if simulates else np.unique(spread, axis=0), choices)


def interpolated(spread: np.ndarray, predicted: np.ndarray) -> list[Surface]:
    """Return a surface for each combination of choices, through exact predictions [combination, setting, cell]."""
    if spread.shape[1] == 0:
        return [_polynomial(0, own) for own in predicted]
    return [RBFInterpolator(spread, own, kernel="cubic", degree=2) for own in predicted]


class Smoother:
    """Averages the noise out of predictions [combination, setting, cell] that each had a seed of their own.

    Each cell is regressed on a polynomial in the parameters. What noise is left lowers the likelihood, and does so
    most at the ends of the ranges. But the parameters act on all cells in much the same few ways, so the coefficients
    are split into their principal components, and each is shrunk by the share of it that is noise.
    """

    def __init__(self, answers: Answers, spread: np.ndarray, predicted: np.ndarray) -> None:
        self._answers = answers
        settings, ranges = spread.shape
        self._degree = max(
            degree
            for degree in range(HIGHEST_DEGREE + 1)
            if 2 * math.comb(ranges + degree, degree) <= settings
        )
        # In an orthonormal basis, each coefficient has as much noise as one run.
        self._basis, self._triangle = np.linalg.qr(_terms(spread, self._degree))
        self._coefficients = self._basis.T @ predicted
        free = settings - self._basis.shape[1]
        self._errors = (predicted - self._basis @ self._coefficients) * np.sqrt(settings / free)

    def surfaces(self) -> list[Surface]:
        return self._surfaces(self._coefficients)

    def reseeded(self, rng: np.random.Generator) -> list[Surface]:
        """Return the surfaces that other seeds might have given, by adding each run's errors with a random sign."""
        signs = rng.choice([-1.0, 1.0], (*self._errors.shape[:2], 1))
        return self._surfaces(self._coefficients + self._basis.T @ (signs * self._errors))

    def _surfaces(self, coefficients: np.ndarray) -> list[Surface]:
        shrunk = np.linalg.solve(self._triangle, self._shrunk(coefficients))
        return [_polynomial(self._degree, own, self._answers.as_shares) for own in shrunk]

    def _shrunk(self, coefficients: np.ndarray) -> np.ndarray:
        variance = (self._errors**2).mean(axis=(0, 1))
        is_noisy = variance > 1e-12
        sd = np.sqrt(variance[is_noisy])
        # The first coefficient is the cell's mean, which is left as it is.
        slopes = coefficients[:, 1:, is_noisy] / sd
        stacked = slopes.reshape(len(slopes) * slopes.shape[1], len(sd))
        variances, components = np.linalg.eigh(stacked @ stacked.T / max(len(sd), 1))
        # In these units, a component that is nothing but noise has a variance of 1.
        kept = 1 - 1 / np.maximum(variances, 1)
        shrunk = coefficients.copy()
        shrunk[:, 1:, is_noisy] = ((components * kept) @ components.T @ stacked).reshape(slopes.shape) * sd
        return shrunk


def _polynomial(degree: int, coefficients: np.ndarray, finish: Surface = np.asarray) -> Surface:
    return lambda spread: finish(_terms(spread, degree) @ coefficients)


def _terms(spread: np.ndarray, degree: int) -> np.ndarray:
    """Return each product of up to `degree` coordinates, as [setting, term]. The first term is 1."""
    with_ones = np.column_stack([np.ones(len(spread)), spread])
    return with_ones[:, _factors(spread.shape[1], degree)].prod(axis=-1)


@cache
def _factors(ranges: int, degree: int) -> np.ndarray:
    return np.array(list(combinations_with_replacement(range(ranges + 1), degree)), int)


class Search:
    """For each combination of choices, climbs by L-BFGS-B from the best of the settings that were run."""

    def __init__(self, answers: Answers, settings: Settings, surfaces: Sequence[Surface]) -> None:
        self.answers, self.settings = answers, settings
        self._surfaces = surfaces
        self._ranges = settings.spread.shape[1]
        self._starts = np.column_stack([settings.spread, np.full(len(settings.spread), _FIRST_LAPSE)])
        self._at_starts = [surface(settings.spread) for surface in surfaces]

    def predicted(self, positions: np.ndarray) -> np.ndarray:
        """Return the predictions [position, cell] at positions that all have the same choices."""
        chosen = positions[0, self._ranges : -1]
        combination = np.abs(self.settings.choices - chosen).sum(axis=1).argmin()
        return self._surfaces[combination](positions[:, : self._ranges])

    def peak(self, totals: Totals, fixed: Mapping[int, float] | None = None) -> Peak:
        """Return the most likely position. `fixed` holds some coordinates, by their number."""
        lows = np.full(self._ranges + self.settings.choices.shape[1] + 1, -1.0)
        highs = -lows
        for coordinate, at in (fixed or {}).items():
            lows[coordinate] = highs[coordinate] = at
        is_chosen = np.zeros(len(lows), bool)
        is_chosen[self._ranges : -1] = True
        peaks = []
        for combination, chosen in enumerate(self.settings.choices):
            if np.all((lows[is_chosen] <= chosen) & (chosen <= highs[is_chosen])):
                point, height = self._climb(totals, combination, lows[~is_chosen], highs[~is_chosen])
                peaks.append(Peak(np.concatenate([point[:-1], chosen, point[-1:]]), height))
        return max(peaks, key=lambda peak: peak.log_likelihood)

    def _climb(
        self, totals: Totals, combination: int, lows: np.ndarray, highs: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Return the best point and its log-likelihood. A point is a position without its choices."""
        surface = self._surfaces[combination]
        starts = self._starts.clip(lows, highs)
        has_moved = not np.array_equal(starts[:, :-1], self.settings.spread)
        at_starts = surface(starts[:, :-1]) if has_moved else self._at_starts[combination]
        start = starts[self.answers.log_likelihood(totals, at_starts, lapses_at(starts)).argmax()]
        # The optimiser's first step is as long as the gradient, which grows with the number of answers.
        scale = max(float(totals.counts.sum()), 1.0)
        nudges = _NUDGE * np.vstack([np.zeros(len(start)), np.eye(len(start))])

        def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
            points = point + nudges
            losses = -self.answers.log_likelihood(totals, surface(points[:, :-1]), lapses_at(points)) / scale
            return losses[0], (losses[1:] - losses[0]) / _NUDGE

        found = minimize(
            loss_and_gradient,
            start,
            method="L-BFGS-B",
            jac=True,
            bounds=np.column_stack([lows, highs]),
            options={"ftol": 1e-4 / scale, "gtol": 1e-2 / scale},
        )
        return found.x, float(-found.fun * scale)


def lapses_at(positions: np.ndarray) -> np.ndarray:
    return LAPSE.low + (LAPSE.high - LAPSE.low) * (positions[:, -1] + 1) / 2
