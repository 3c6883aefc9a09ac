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


def grid(sizes: Sequence[int], *, even: bool = False) -> np.ndarray:
    """[node, k]. Unless `even`, in Chebyshev's spacing, which keeps a polynomial from swinging near the ends."""
    nodes = np.array(list(product(*(np.linspace(-1, 1, size) if size > 1 else [0.0] for size in sizes))))
    return nodes if even else np.sin(nodes * np.pi / 2)


class Polynomial:
    """The products of powers up to each coordinate's degree, and up to `total` in all."""

    def __init__(self, degrees: Sequence[int], total: int) -> None:
        powers = product(*(range(degree + 1) for degree in degrees))
        self._powers = np.array([term for term in powers if sum(term) <= total])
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
    """[term, 2, cell, option]: of the probabilities, and of their simulation errors. An error is half the
    difference between two halves of the simulations, which varies just as the mean of the halves does."""

    def at(self, position: np.ndarray) -> np.ndarray:
        """[2, cell, option]. As polynomials, the probabilities can dip just below 0."""
        return (self.polynomial.terms(position) @ self._flat).reshape(self.coefficients.shape[1:])

    def gradient(self, position: np.ndarray, by_value: np.ndarray) -> np.ndarray:
        """[k]: the chain rule, from a function's derivatives by the values of `at`."""
        return self.polynomial.slopes(position) @ (self._flat @ by_value.ravel())

    def reseeded(self, shocks: np.ndarray) -> "Surface":
        """With simulation noise added, as another seed might have. `shocks` is [cell], in units of its error."""
        weights, errors = self.coefficients.swapaxes(0, 1)
        shaken = weights + errors * shocks[:, None], errors * np.hypot(1, shocks[:, None])
        return replace(self, coefficients=np.stack(shaken, axis=1))

    @property
    def _flat(self) -> np.ndarray:
        return self.coefficients.reshape(len(self.coefficients), -1)
