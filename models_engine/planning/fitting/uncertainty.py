"""How sure a fit is: refits on resampled data and simulations, and the likelihood around the peak."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from models_engine.gridworld.progress import Progress
from models_engine.planning.fitting.cells import Answers
from models_engine.planning.fitting.likelihood import LAPSE, Peak, Search, log_chances
from models_engine.planning.fitting.result import Parameter, Profile, Slice
from models_engine.planning.fitting.surface import Axis

PLAUSIBLE_DROP = 1.92
"""Half the 95th percentile of chi-squared with one degree of freedom."""
WIDEST_IDENTIFIED = 0.4
"""As a share of the range searched, on that range's own scale."""
PROFILE_POINTS = 17
RESEEDS = 40


class Refit(NamedTuple):
    values: dict[str, float]
    log_likelihood: float


def refit(
    search: Search, answers: Answers, resamples: int, rng: np.random.Generator, progress: Progress
) -> tuple[list[Refit], list[Refit]]:
    """Peaks with people, stimuli and simulation noise all drawn again, and with the noise alone."""
    cells = answers.cells

    def drawn(unit: np.ndarray) -> np.ndarray:
        units, own = np.unique(unit, return_inverse=True)
        return rng.multinomial(len(units), np.full(len(units), 1 / len(units)))[own]

    peaks = []
    for number in range(resamples + RESEEDS):
        progress(number, resamples + RESEEDS)
        weights = drawn(answers.person) * drawn(answers.stimulus) if number < resamples else None
        peak = search.peak(answers.counts(weights), shocks=rng.standard_normal(cells.stimuli)[cells.stimulus])
        peaks.append(Refit(peak.values, peak.log_likelihood))
    return peaks[:resamples], peaks[resamples:]


def profile(search: Search, counts: np.ndarray, best: Peak, axis: Axis) -> Profile:
    """At even steps, at the estimate, and on both sides of each jump."""
    ends = [
        end
        for own in search.surfaces
        for part in own.axes
        if part.name == axis.name
        for end in (part.low, part.high)
    ]
    steps = map(axis.value, np.linspace(-1, 1, PROFILE_POINTS))
    values = sorted({round(value, 9) for value in (*steps, *ends, best.values[axis.name])})
    heights = (search.peak(counts, fixed={axis.name: value}).log_likelihood for value in values)
    drops = [min(height - best.log_likelihood, 0.0) for height in heights]
    return Profile(values=values, drops=drops, is_log=axis.is_log)


def slices(search: Search, counts: np.ndarray, best: Peak, profiles: dict[str, Profile]) -> list[Slice]:
    """For each pair of parameters, the highest log-likelihood over the grid of the others' values."""
    names = [name for name in profiles if name != LAPSE.name]
    if len(names) < 2:
        return []
    heights = np.full([len(profiles[name].values) for name in names], -np.inf)
    for surface in search.surfaces:
        lines = [
            [
                (index, axis.position(value))
                for index, value in enumerate(profiles[axis.name].values)
                if axis.holds(value)
            ]
            for axis in surface.axes
        ]
        for node in product(*lines):
            indices, position = zip(*node, strict=True)
            heights[indices] = np.vdot(counts, log_chances(surface, np.array(position), best.lapse))
    drops = (heights - heights.max()).round(2)
    return [
        Slice(
            across=names[across],
            up=names[up],
            drops=drops.max(tuple(set(range(len(names))) - {across, up})).T.tolist(),
        )
        for across, up in combinations(range(len(names)), 2)
    ]


def describe(
    axis: Axis, value: float, resampled: Sequence[float], reseeded: Sequence[float], own: Profile, units: int
) -> Parameter:
    """The interval holds the middle of the refits, and every value that is nearly as likely as the best.

    Where the likelihood is flat, refits alone can look sure: the optimiser never leaves its start.
    `units` is the smaller of the numbers of people and stimuli. Few make a bootstrap too sure of itself,
    so its tails are cut further out (Hesterberg's expanded percentile interval).
    """
    tail = ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, 0.025))
    plausible = [at for at, drop in zip(own.values, own.drops, strict=True) if drop >= -PLAUSIBLE_DROP]
    held = [value, *np.quantile(resampled, [tail, 1 - tail]), *plausible]
    low, high = min(held), max(held)
    identified = (axis.position(high) - axis.position(low)) / 2 <= WIDEST_IDENTIFIED
    note = ""
    if not identified:
        note = f"These data cannot identify it: any value from {low:.2g} to {high:.2g} may be right."
    elif axis is not LAPSE and max(abs(axis.position(low)), abs(axis.position(high))) > 1 - 1e-6:
        note = f"The interval ends where the search does ({axis.low:g} to {axis.high:g}), and may truly go further."
    return Parameter(
        value=value,
        low=low,
        high=high,
        simulation_sd=float(np.std(reseeded, ddof=1)),
        searched=(axis.low, axis.high),
        identified=identified,
        note=note,
    )
