"""A model's predictions as polynomials in its parameters, so that one set of simulations serves every fit.

A position is a point in [-1, 1]^k, with one coordinate for each parameter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np


@dataclass(frozen=True)
class Axis:
    """The range searched for one parameter. It may be a single value."""

    name: str
    low: float
    high: float
    is_log: bool = True

    def value(self, position: float) -> float:
        share = (position + 1) / 2
        if self.is_log:
            return float(self.low * (self.high / self.low) ** share)
        return float(self.low + (self.high - self.low) * share)

    def position(self, value: float) -> float:
        low, high, at = np.log([self.low, self.high, value]) if self.is_log else (self.low, self.high, value)
        return float(2 * (at - low) / (high - low) - 1) if high > low else 0.0

    def holds(self, value: float) -> bool:
        return self.low - 1e-9 <= value <= self.high + 1e-9


def values_at(axes: Sequence[Axis], position: np.ndarray) -> dict[str, float]:
    return {axis.name: axis.value(at) for axis, at in zip(axes, position, strict=True)}


def grid(sizes: Sequence[int]) -> np.ndarray:
    """[node, k]. Chebyshev's spacing, which keeps a polynomial from swinging near the ends."""
    lines = [-np.cos(np.linspace(0, np.pi, size)) if size > 1 else [0.0] for size in sizes]
    return np.array(list(product(*lines)))


class Polynomial:
    """The products of powers up to each coordinate's degree, and up to `total` in all."""

    def __init__(self, degrees: Sequence[int], total: int) -> None:
        powers = product(*(range(degree + 1) for degree in degrees))
        self._powers = np.array([own for own in powers if sum(own) <= total])
        self._lowered = np.maximum(self._powers - np.eye(len(degrees), dtype=int)[:, None], 0)

    def terms(self, position: np.ndarray) -> np.ndarray:
        """[..., term] from [..., k]"""
        return np.prod(position[..., None, :] ** self._powers, axis=-1)

    def slopes(self, position: np.ndarray) -> np.ndarray:
        """[k, term]: each term's derivative along each coordinate."""
        return self._powers.T * np.prod(position**self._lowered, axis=-1)

    def least_squares(self, nodes: np.ndarray) -> np.ndarray:
        """[term, node], which turns values at the nodes into coefficients."""
        return np.linalg.pinv(self.terms(nodes))


@dataclass(frozen=True, eq=False)
class Surface:
    """Predictions over a box of parameters in which they change smoothly."""

    axes: tuple[Axis, ...]
    polynomial: Polynomial
    coefficients: np.ndarray
    """[term, cell, option]"""
    simulation_error: np.ndarray | None = None
    """Like the coefficients: half the difference between those of two halves of the simulations, which
    has the same spread as the error of their mean. None for a model that is computed exactly."""

    def weights(self, position: np.ndarray) -> np.ndarray:
        """[cell, option]: probabilities, but that a polynomial can dip just below 0."""
        flat = self.coefficients.reshape(len(self.coefficients), -1)
        return (self.polynomial.terms(position) @ flat).reshape(self.coefficients.shape[1:])

    def reseeded(self, shocks: np.ndarray) -> "Surface":
        """What another seed might have given. `shocks` is [cell]: standard normal, one for each stimulus."""
        if self.simulation_error is None:
            return self
        return replace(self, coefficients=self.coefficients + self.simulation_error * shocks[:, None])
