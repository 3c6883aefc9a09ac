"""The two free parameters that every model gets before it is ranked.

    q = p^t / Σ p^t        loss = -ln((1 - lapse) q + lapse / K)

Without them a vague model beats the true one as soon as people slip now and then.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from models_engine.scoring.measures.bootstrap import FOLDS

MIN_LAPSE = 0.01
# Losses are computed at these nodes of log2(t) and of the lapse's root, along which they bend gently.
LOG_TEMPERATURES = np.linspace(-5, 6, 17)
ROOT_LAPSES = np.linspace(MIN_LAPSE**0.5, 1, 11)
# Splines fill in this many steps between nodes. On a coarse grid, a large study could tell apart two
# models that differ only in how near a node their best temperature lies.
STEPS = 11
# Up to this many cells, their losses at the nodes are kept. A plan calibrates thousands of times.
MAX_CELLS_KEPT = 2000


def log_loss(
    probability: np.ndarray, options: np.ndarray | int, lapse: np.ndarray | float = MIN_LAPSE
) -> np.ndarray:
    """Return -ln((1 - lapse) p + lapse / options). The lapse keeps it finite."""
    return -np.log((1 - lapse) * probability + lapse / options)


@dataclass(frozen=True)
class Calibrated:
    held_out: np.ndarray
    """[n] each answer's loss, under the parameters that were fitted to the other folds."""
    fitted: np.ndarray
    """[n] each answer's loss under the parameters that were fitted to all the answers, which flatters."""
    temperatures: np.ndarray
    lapses: np.ndarray
    """[folds + 1] the lapse as fitted without each fold, and then to all answers. `temperatures` is alike."""


class Calibrator:
    """Fits a temperature and a lapse to one model's predictions for one question.

    A cell is a pair of a prediction and an answer that it may meet.
    """

    def __init__(self, shares: csr_array, answer: np.ndarray, options: np.ndarray) -> None:
        """`shares` is [cells, values]. `answer` and the number of `options` are [cells]."""
        self._options, self.shares = options, shares
        with np.errstate(divide="ignore"):
            logs = np.log(shares.data)
        starts, sizes = shares.indptr[:-1], np.diff(shares.indptr)
        self._cell = np.repeat(np.arange(len(answer)), sizes)
        # Relative to the largest share, so that no power underflows them all.
        self._logs = logs - np.maximum.reduceat(logs, starts)[self._cell]
        is_answer = shares.indices == answer[self._cell]
        self._log_of_answer = np.full(len(answer), -np.inf)
        self._log_of_answer[self._cell[is_answer]] = self._logs[is_answer]

    @classmethod
    def of_every_answer(cls, shares: np.ndarray, options: np.ndarray) -> Self:
        """Return a calibrator for every cell of `shares` [predictions, values], numbered as if it were
        flattened.
        """
        predictions, values = shares.shape
        answer = np.tile(np.arange(values), predictions)
        return cls(csr_array(np.repeat(shares, values, axis=0)), answer, np.repeat(options, values))

    def calibrate(self, cell: np.ndarray, fold: np.ndarray, weights: np.ndarray | None = None) -> Calibrated:
        """Fit the parameters by cross-validation. Each of n answers has a cell, a fold and perhaps a weight."""
        cells = len(self._options)
        counts = np.bincount(fold * cells + cell, weights, FOLDS * cells).reshape(FOLDS, cells)
        tables = self._kept_node_losses if cells <= MAX_CELLS_KEPT else self._node_losses()
        by_fold = np.hstack([counts @ table for table in tables])
        total = np.sum(by_fold, axis=0)
        temperatures, lapses = _best(np.vstack([total - by_fold, total]))
        losses = self.losses(temperatures, lapses)
        return Calibrated(losses[fold, cell], losses[-1, cell], temperatures, lapses)

    def losses(self, temperatures: np.ndarray, lapses: np.ndarray) -> np.ndarray:
        """Return each cell's loss under each pair of temperature and lapse, as [fits, cells]."""
        fits = zip(temperatures, lapses, strict=True)
        return np.array([log_loss(self._tempered(power), self._options, lapse) for power, lapse in fits])

    def best_losses(self, shares: np.ndarray) -> np.ndarray:
        """Return each cell's loss under the best parameters for endless answers that fall in these shares."""
        return self.calibrate(np.arange(len(shares)), np.zeros(len(shares), int), shares).fitted

    def _tempered(self, temperature: float) -> np.ndarray:
        """Return each cell's probability of its answer at this temperature: q = p^t / Σ p^t."""
        totals = np.bincount(self._cell, np.exp(self._logs * temperature))
        return np.exp(self._log_of_answer * temperature) / totals

    def _node_losses(self) -> Iterator[np.ndarray]:
        """Yield the losses [cells, lapses] at each temperature. Single precision is enough, and much faster."""
        options, lapses = self._options.astype(np.float32), (ROOT_LAPSES[:, None] ** 2).astype(np.float32)
        for log in LOG_TEMPERATURES:
            yield log_loss(self._tempered(2**log).astype(np.float32), options, lapses).T.astype(float)

    @cached_property
    def _kept_node_losses(self) -> list[np.ndarray]:
        return [np.hstack(list(self._node_losses()))]


def _best(node_losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the temperature and the lapse with the least loss, for each row of [fits, temperatures x lapses]."""
    log_temperatures, down = _spline(tuple(LOG_TEMPERATURES))
    root_lapses, across = _spline(tuple(ROOT_LAPSES))
    surfaces = down @ node_losses.reshape(-1, len(LOG_TEMPERATURES), len(ROOT_LAPSES)) @ across.T
    # Where the answers say nothing of the temperature, as with a model of single answers, it stays at 1.
    surfaces += 1e-8 * abs(log_temperatures)[:, None]
    row, column = np.unravel_index(surfaces.reshape(len(surfaces), -1).argmin(axis=1), surfaces.shape[1:])
    return 2 ** log_temperatures[row], root_lapses[column] ** 2


@cache
def _spline(nodes: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return a finer grid than the nodes, and the matrix that interpolates values at the nodes onto it."""
    from scipy.interpolate import CubicSpline

    grid = np.linspace(nodes[0], nodes[-1], (len(nodes) - 1) * STEPS + 1)
    return grid, CubicSpline(nodes, np.eye(len(nodes)))(grid)
