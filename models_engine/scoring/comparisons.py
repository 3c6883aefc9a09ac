"""Which conditions are compared: each pair of a factor's levels, and the interactions of two-level factors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.measures.bootstrap import renumbered
from models_engine.scoring.measures.contrast import Contrast, Design, crossing

EMPTY_LEVEL = "(empty)"
# Other factors are held constant while that leaves this many people and clusters in every cell.
FEWEST_IN_CELL = 3
MAX_STRATA = 6


@dataclass(frozen=True)
class Comparison:
    factors: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    """Each cell's level of each factor."""
    signs: tuple[int, ...]
    """Whether each cell's mean is added or taken off."""
    cell: np.ndarray
    """[n] index into `cells`, or -1."""

    @property
    def name(self) -> str:
        return " × ".join(self.factors)

    @property
    def levels(self) -> list[str]:
        """The names of a and b, where the effect is a less b."""
        if len(self.factors) == 1:
            return [level for (level,) in self.cells]
        (first, at_one), (second, _), (_, at_other), _ = self.cells
        return [f"{first} less {second}, at {level}" for level in (at_one, at_other)]

    def contrast(self, design: Design, factors: Mapping[str, Factor], answers: np.ndarray) -> Contrast | None:
        """Return the contrast on the responses whose answer is not NaN, or None if a cell has none.

        It is averaged over the levels of the other factors that cross it. Otherwise their effects would count
        as noise or, where the numbers are uneven, pass for this one's.
        """
        rows = np.flatnonzero(np.isfinite(answers) & (self.cell >= 0))
        cell, size = self.cell[rows], len(self.cells)
        if not np.bincount(cell, minlength=size).all():
            return None
        units = design.person[rows], design.cluster[rows]
        # One person, or one item, may stand in every cell.
        needed = [FEWEST_IN_CELL if np.ptp(unit) else 1 for unit in units]
        stratum = np.zeros(len(rows), int)
        for name, factor in factors.items():
            if name in self.factors or not factor.was_set:
                continue
            finer = crossing(stratum, factor.level[rows] + 1)
            if stratum.max() < finer.max() < MAX_STRATA and all(
                _fewest(unit, finer * size + cell, (finer.max() + 1) * size) >= least
                for unit, least in zip(units, needed, strict=True)
            ):
                stratum = finer
        fine = np.full(len(self.cell), -1)
        fine[rows] = stratum * size + cell
        coefficients = np.outer(np.bincount(stratum) / len(rows), self.signs).ravel()
        return Contrast(design, fine, coefficients, answers)


def comparisons(factors: Mapping[str, Factor]) -> Iterator[Comparison]:
    """Yield each later level less each earlier one, and then the interactions."""
    for name, factor in factors.items():
        for earlier, later in combinations(range(len(factor.levels)), 2):
            cell = np.select([factor.level == later, factor.level == earlier], [0, 1], -1)
            yield Comparison((name,), ((factor.levels[later],), (factor.levels[earlier],)), (1, -1), cell)
    two_level = [name for name, factor in factors.items() if len(factor.levels) == 2]
    for names in combinations(two_level, 2):
        one, other = (factors[name] for name in names)
        cells = tuple((first, second) for second in other.levels[::-1] for first in one.levels[::-1])
        cell = np.where((one.level >= 0) & (other.level >= 0), 3 - one.level - 2 * other.level, -1)
        yield Comparison(names, cells, (1, -1, -1, 1), cell)


def with_empty_level(factor: Factor) -> Factor:
    """Return the factor with its empty cells as the first level, if it is a condition, as in "no cue"."""
    if not (factor.varies_within_items and (factor.level < 0).any()):
        return factor
    return replace(factor, levels=(EMPTY_LEVEL, *factor.levels), level=factor.level + 1)


def holm(p: Sequence[float]) -> list[float]:
    """Return each p as corrected for their number by Holm's (1979) method."""
    order = np.argsort(p, kind="stable")
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1))
    return corrected.clip(max=1).tolist()


def _fewest(unit: np.ndarray, cell: np.ndarray, cells: int) -> int:
    """Return the number of units in the cell that has fewest."""
    return int(np.bincount(renumbered(unit * cells + cell)[0] % cells, minlength=cells).min())
