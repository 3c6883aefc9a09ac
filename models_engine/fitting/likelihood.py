"""The simulated likelihood of counted answers, and its maximum.

    q     = (1 - lapse) * p + lapse / 4
    log L = sum over cells and options of count * ln sqrt(q^2 + e^2)

Here p is the model's probability, and e is the simulation error of q. On average, noise in q lowers ln q by
e^2 / 2 q^2, which would pull a fit to wherever the simulations are most precise. The root gives that back.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from models_engine.fitting.cells import OPTIONS
from models_engine.fitting.surface import Axis, Surface, grid, values_at
from models_engine.gridworld.walk import normalised

# A simulated probability of 0 may be a small one in truth, so the lapse stays just above 0.
LAPSE = Axis("lapse", 0.001, 1.0, is_log=False)
_FIRST_LAPSE = 0.05
_NODES_PER_AXIS, _NODES_ON_A_LINE = 4, 12


@dataclass(frozen=True, eq=False)
class Peak:
    surface: Surface
    position: np.ndarray
    lapse: float
    log_likelihood: float

    @property
    def values(self) -> dict[str, float]:
        return {**values_at(self.surface.axes, self.position), LAPSE.name: self.lapse}

    def probabilities(self) -> np.ndarray:
        """[cell, option]"""
        return _with_lapses(self.surface.at(self.position)[0], self.lapse)


def log_chances(surface: Surface, position: np.ndarray, lapse: float) -> np.ndarray:
    """[cell, option]: what one answer adds to log L."""
    weights, errors = surface.at(position)
    return np.log(np.hypot(_with_lapses(weights, lapse), (1 - lapse) * errors))


class Search:
    """For each surface, the best node of a coarse grid, and L-BFGS-B from there."""

    def __init__(self, surfaces: Sequence[Surface]) -> None:
        self.surfaces = surfaces
        self._nodes = [_coarse_grid(surface) for surface in surfaces]
        self._logs = [
            _logs_at(surface, nodes, _FIRST_LAPSE)
            for surface, nodes in zip(surfaces, self._nodes, strict=True)
        ]

    def peak(
        self,
        counts: np.ndarray,
        *,
        fixed: Mapping[str, float] | None = None,
        shocks: np.ndarray | None = None,
    ) -> Peak:
        """`fixed` holds parameters at given values. `shocks` are for `Surface.reseeded`."""
        fixed, peaks = fixed or {}, []
        for surface, nodes, logs in zip(self.surfaces, self._nodes, self._logs, strict=True):
            if all(axis.holds(fixed[axis.name]) for axis in surface.axes if axis.name in fixed):
                if LAPSE.name in fixed:
                    logs = _logs_at(surface, nodes, fixed[LAPSE.name])
                start = nodes[np.argmax(logs @ counts.ravel().astype(np.float32))]
                peaks.append(
                    _climb(surface if shocks is None else surface.reseeded(shocks), counts, start, fixed)
                )
        return max(peaks, key=lambda peak: peak.log_likelihood)


def descent(point: np.ndarray, surface: Surface, counts: np.ndarray) -> tuple[float, np.ndarray]:
    """-log L and its gradient, at a position followed by the root of the lapse.

    Along that root the likelihood bends about as it does along the other coordinates.
    """
    position, kept = point[:-1], 1 - point[-1] ** 2
    weights, errors = surface.at(position)
    ones, is_positive = np.ones((OPTIONS, 1)), weights > 0
    totals = (weights * is_positive) @ ones
    shares = weights * is_positive / totals
    chances = kept * shares + (1 - kept) / OPTIONS
    squares = chances**2 + (kept * errors) ** 2
    by_chance, by_error = counts * chances / squares, counts * kept * errors / squares
    by_weight = (by_chance - (by_chance * shares) @ ones) / totals * is_positive
    by_position = kept * surface.gradient(position, np.stack([by_weight, by_error]))
    by_kept = np.vdot(by_chance, shares - 1 / OPTIONS) + np.vdot(by_error, errors)
    return -np.vdot(counts, np.log(squares)) / 2, -np.append(by_position, -2 * point[-1] * by_kept)


def _coarse_grid(surface: Surface) -> np.ndarray:
    size = _NODES_PER_AXIS if len(surface.axes) > 1 else _NODES_ON_A_LINE
    return grid([size if axis.high > axis.low else 1 for axis in surface.axes])


def _logs_at(surface: Surface, nodes: np.ndarray, lapse: float) -> np.ndarray:
    return np.array([log_chances(surface, node, lapse).ravel() for node in nodes], np.float32)


def _climb(surface: Surface, counts: np.ndarray, start: np.ndarray, fixed: Mapping[str, float]) -> Peak:
    bounds = [
        (axis.position(fixed[axis.name]),) * 2 if axis.name in fixed else (-1.0, 1.0) for axis in surface.axes
    ]
    lapses = (fixed[LAPSE.name],) * 2 if LAPSE.name in fixed else (LAPSE.low, LAPSE.high)
    limits = np.array([*bounds, np.sqrt(lapses)])
    first = np.clip([*start, _FIRST_LAPSE**0.5], *limits.T)
    # The optimiser's first step is as long as the gradient, which grows with the number of answers.
    scale = max(float(counts.sum()), 1.0)
    tolerances = {"ftol": 1e-3 / scale, "gtol": 1e-2 / scale}
    found = minimize(
        descent, first, (surface, counts / scale), "L-BFGS-B", jac=True, bounds=limits, options=tolerances
    )
    return Peak(surface, found.x[:-1], float(found.x[-1] ** 2), float(-found.fun * scale))


def _with_lapses(weights: np.ndarray, lapse: float) -> np.ndarray:
    return (1 - lapse) * normalised(np.maximum(weights, 0)) + lapse / OPTIONS
