"""The likelihood of counted answers, and its maximum.

log L = sum over cells and options of count * ln((1 - lapse) * p + lapse / 4)
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from models_engine.gridworld.observers.forecast import normalised
from models_engine.planning.fitting.cells import OPTIONS
from models_engine.planning.fitting.surface import Axis, Surface, grid, values_at

# A simulated probability of 0 may be a small one in truth, so the lapse stays just above 0.
LAPSE = Axis("lapse", 0.001, 1.0, is_log=False)
_FIRST_LAPSE = 0.05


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
        return probabilities(self.surface, self.position, self.lapse)


def probabilities(surface: Surface, position: np.ndarray, lapse: float) -> np.ndarray:
    """[cell, option]"""
    return (1 - lapse) * normalised(np.maximum(surface.weights(position), 0)) + lapse / OPTIONS


def log_likelihood(surface: Surface, position: np.ndarray, lapse: float, counts: np.ndarray) -> float:
    return float(np.vdot(counts, np.log(probabilities(surface, position, lapse))))


class Search:
    """For each surface, the best node of a coarse grid, and L-BFGS-B from there."""

    def __init__(self, surfaces: Sequence[Surface]) -> None:
        self.surfaces = surfaces
        self._nodes = [grid([4 if axis.high > axis.low else 1 for axis in own.axes]) for own in surfaces]
        self._logs = [
            np.array([np.log(probabilities(own, node, _FIRST_LAPSE)).ravel() for node in nodes], np.float32)
            for own, nodes in zip(surfaces, self._nodes, strict=True)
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
                start = nodes[np.argmax(logs @ counts.ravel().astype(np.float32))]
                peaks.append(
                    _climb(surface if shocks is None else surface.reseeded(shocks), counts, start, fixed)
                )
        return max(peaks, key=lambda peak: peak.log_likelihood)


def _climb(surface: Surface, counts: np.ndarray, start: np.ndarray, fixed: Mapping[str, float]) -> Peak:
    """The last coordinate is the root of the lapse, along which the likelihood bends as along the others."""
    flat = surface.coefficients.reshape(len(surface.coefficients), -1)
    scale, ones = max(float(counts.sum()), 1.0) ** 0.5, np.ones((OPTIONS, 1))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        position, lapse = point[:-1], point[-1] ** 2
        weights = np.maximum(surface.weights(position), 0)
        totals = weights @ ones
        shares = weights / totals
        chances = (1 - lapse) * shares + lapse / OPTIONS
        pulls = counts / chances
        by_weight = (1 - lapse) * (pulls - (pulls * shares) @ ones) / totals * (weights > 0)
        by_position = surface.polynomial.slopes(position) @ (flat @ by_weight.ravel())
        by_lapse = 2 * point[-1] * np.vdot(pulls, 1 / OPTIONS - shares)
        return -np.vdot(counts, np.log(chances)) / scale, -np.append(by_position, by_lapse) / scale

    bounds = [
        (axis.position(fixed[axis.name]),) * 2 if axis.name in fixed else (-1.0, 1.0) for axis in surface.axes
    ]
    lapses = (fixed[LAPSE.name],) * 2 if LAPSE.name in fixed else (LAPSE.low, LAPSE.high)
    limits = np.array([*bounds, np.sqrt(lapses)])
    first = np.clip([*start, _FIRST_LAPSE**0.5], *limits.T)
    found = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=limits, options={"ftol": 1e-8})
    return Peak(surface, found.x[:-1], float(found.x[-1] ** 2), float(-found.fun * scale))
