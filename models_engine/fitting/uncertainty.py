"""How sure a fit is: refits on resampled data and simulations, and the likelihood around the peak."""

from dataclasses import dataclass
from itertools import combinations, count, product

import numpy as np
from scipy.special import ndtr, stdtrit

from models_engine.fitting.cells import Answers
from models_engine.fitting.likelihood import LAPSE, Peak, Search, log_chances
from models_engine.fitting.result import Parameter, Profile, Slice
from models_engine.fitting.surface import Axis
from models_engine.progress import Progress

PLAUSIBLE_DROP = 1.92
"""Half the 95th percentile of chi-squared with one degree of freedom."""
WIDEST_IDENTIFIED = 0.4
"""As a share of the range searched, on that range's own scale."""
PROFILE_POINTS = 17
RESEEDS = 40


@dataclass(frozen=True)
class Refits:
    """Each has, by name, every parameter and the log-likelihood in a series of refits."""

    stimuli: dict[str, np.ndarray]
    """With the stimuli resampled, which takes in whatever noise differs from one to the next."""
    people: dict[str, np.ndarray]
    """With the people resampled, and fresh simulation noise."""
    answers: dict[str, np.ndarray]
    """With single answers resampled, and fresh simulation noise: the part that the two above share."""
    seeds: dict[str, np.ndarray]
    """With fresh simulation noise alone."""


def refit(
    search: Search, answers: Answers, resamples: int, rng: np.random.Generator, progress: Progress
) -> Refits:
    cells, steps = answers.cells, count()

    def series(unit: np.ndarray, size: int, *, reseed: bool) -> dict[str, np.ndarray]:
        units, unit_of = np.unique(unit, return_inverse=True)
        rows = []
        for _ in range(size):
            progress(next(steps), 3 * resamples + RESEEDS)
            weights = np.bincount(rng.integers(len(units), size=len(units)), minlength=len(units))[unit_of]
            # Part of the noise is each stimulus's own, and part is shared through the smoothing.
            shocks = rng.standard_normal(cells.stimuli)[cells.stimulus] + rng.standard_normal()
            peak = search.peak(answers.counts(weights), shocks=shocks if reseed else None)
            rows.append(peak.values | {"log_likelihood": peak.log_likelihood})
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    return Refits(
        stimuli=series(answers.stimulus, resamples, reseed=False),
        people=series(answers.person, resamples, reseed=True),
        answers=series(np.arange(len(answers.cell)), resamples, reseed=True),
        seeds=series(np.zeros(len(answers.cell)), RESEEDS, reseed=True),
    )


def profile(search: Search, counts: np.ndarray, best: Peak, axis: Axis) -> Profile:
    """At even steps, at the estimate, and on both sides of each jump."""
    ends = [
        end
        for surface in search.surfaces
        for part in surface.axes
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


def describe(axis: Axis, value: float, refits: Refits, curve: Profile, units: int) -> Parameter:
    """The interval holds the middle of the refits, and every value that is nearly as likely as the best.

    The refits on stimuli are stretched to the two-way variance, stimuli + people - answers. Resampling
    both at once would count the answers' own noise three times. Where the likelihood is flat, refits alone
    can look sure, as the optimiser never leaves its start.

    `units` is the smaller of the numbers of people and stimuli.
    """
    tail = tail_for(units)
    stimuli, people, answers = (
        np.array([axis.position(found) for found in series[axis.name]])
        for series in (refits.stimuli, refits.people, refits.answers)
    )
    stretch = np.sqrt(1 + max(people.var() - answers.var(), 0) / max(stimuli.var(), 1e-12))
    stretched = stimuli.mean() + stretch * (stimuli - stimuli.mean())
    ends = np.quantile([stretched, people], [tail, 1 - tail], axis=1).clip(-1, 1).ravel()
    return estimate(axis, value, ends, curve, float(np.std(refits.seeds[axis.name], ddof=1)))


def tail_for(units: int) -> float:
    """For a 95% interval. Few units make a bootstrap too sure of itself, so its tails are cut further out."""
    return float(ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, 0.025)))


def estimate(
    axis: Axis, value: float, ends: np.ndarray, curve: Profile, simulation_sd: float = 0
) -> Parameter:
    """`ends` are positions that the interval must hold."""
    plausible = [at for at, drop in zip(curve.values, curve.drops, strict=True) if drop >= -PLAUSIBLE_DROP]
    held = [value, *map(axis.value, ends), *plausible]
    low, high = min(held), max(held)
    identified = (axis.position(high) - axis.position(low)) / 2 <= WIDEST_IDENTIFIED
    note = ""
    if not identified:
        note = f"These data cannot identify it: any value from {low:.2g} to {high:.2g} may be right."
    elif axis != LAPSE and max(abs(axis.position(low)), abs(axis.position(high))) > 1 - 1e-6:
        note = f"The interval ends where the search does ({axis.low:g} to {axis.high:g}), and may truly go further."
    return Parameter(
        value=value,
        low=low,
        high=high,
        simulation_sd=simulation_sd,
        searched=(axis.low, axis.high),
        identified=identified,
        note=note,
    )
