"""Power curves, and the trials that the power comes from."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from models_engine.gridworld import grid_figure
from models_engine.planning.result import TARGET, Power
from models_engine.plotting import INK, MUTED, PALETTE, lettered, new_figure
from models_engine.scoring.presentation.wording import count, spaced

_MODEL_COLOURS = (INK, PALETTE[1])


def figures_of(power: Power) -> dict[str, Callable[[Power], Figure]]:
    has_grids = any(trial.episode for trial in power.by_trial)
    return {"power": curves, "trials": leads} | ({"grids": grids} if has_grids else {})


def curves(power: Power) -> Figure:
    figure, (panel,) = new_figure(height_in=4)
    for curve, colour in zip(power.curves, PALETTE, strict=False):
        is_designed = curve.trials == power.trials
        sizes, shares, lows, highs = zip(
            *((at.participants, at.power, at.low, at.high) for at in curve.power), strict=True
        )
        label = count(curve.trials, "trial") + (", as designed" if is_designed else "")
        panel.plot(
            sizes, shares, color=colour, label=label, linewidth=2.5 if is_designed else 1.2, marker="."
        )
        if is_designed:
            panel.fill_between(sizes, lows, highs, color=colour, alpha=0.15, linewidth=0)
    panel.axhline(0.05 if power.is_null else TARGET, color=MUTED, linestyle=":")
    ticks = [
        tick for tick in (2, 5, 10, 20, 50, 100, 200, 500, 1000) if tick <= power.options.max_participants
    ]
    outcome = "a false winner" if power.is_null else "the right model"
    panel.set(xscale="log", xlabel="Participants", ylabel=f"Studies that name {outcome}")
    panel.set_ylim(0, max(0.1, panel.get_ylim()[1]) if power.is_null else 1.02)
    panel.set_xticks(ticks, map(str, ticks))
    panel.minorticks_off()
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.set_title(f"{' against '.join(_names(power))}, with simulated people", fontsize=11)
    figure.legend(frameon=False, loc="outside right center", fontsize=9)
    return figure


def leads(power: Power) -> Figure:
    figure, (panel,) = new_figure(height_in=3)
    numbers = np.array([trial.number for trial in power.by_trial])
    for side, (name, colour) in enumerate(zip(_names(power), _MODEL_COLOURS, strict=True)):
        heights = [trial.leads[side] for trial in power.by_trial]
        panel.bar(
            numbers + 0.36 * side - 0.18, heights, 0.36, color=colour, label=f"If people are like {name}"
        )
    panel.axhline(0, color=MUTED, linewidth=0.8)
    panel.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    panel.set(xlabel=f"Trial of block {power.block}", ylabel=f"Expected lead in {spaced(power.compared_by)}")
    panel.set_xlim(numbers.min() - 0.6, numbers.max() + 0.6)
    panel.set_title("How much each trial tells the models apart", fontsize=11)
    figure.legend(frameon=False, loc="outside lower center", ncols=2, fontsize=9)
    return figure


def grids(power: Power) -> Figure:
    return grid_figure.grids(power, _names(power), _MODEL_COLOURS)


def _names(power: Power) -> list[str]:
    """Matplotlib would read text between two dollar signs as a formula."""
    return [lettered(model.label, 50) for model in power.models]
