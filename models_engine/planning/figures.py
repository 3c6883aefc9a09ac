"""Power curves, and the trials that the power comes from."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from models_engine.planning.result import TARGET, Drawable, Power
from models_engine.plotting import INK, MUTED, PALETTE, figure_label, new_figure
from models_engine.scoring.presentation.wording import count, spaced

MAX_GRIDS = 24
_MODEL_COLOURS = (INK, PALETTE[1])


def figures_of(power: Power) -> dict[str, Callable[[Power], Figure]]:
    figures: dict[str, Callable[[Power], Figure]] = {"power": curves}
    if power.by_trial:
        figures["trials"] = leads
    if any(trial.episode for trial in power.by_trial):
        figures["grids"] = grids
    return figures


def curves(power: Power) -> Figure:
    figure, (panel,) = new_figure(height_in=4)
    for curve, colour in zip(power.curves, PALETTE, strict=False):
        is_designed = curve.trials == power.trials
        sizes = [point.participants for point in curve.power]
        shares = [point.power for point in curve.power]
        label = count(curve.trials, "trial") + (", as designed" if is_designed else "")
        panel.plot(
            sizes, shares, color=colour, label=label, linewidth=2.5 if is_designed else 1.2, marker="."
        )
        if is_designed:
            lows, highs = [point.low for point in curve.power], [point.high for point in curve.power]
            panel.fill_between(sizes, lows, highs, color=colour, alpha=0.15, linewidth=0)
    panel.axhline(0.05 if power.is_null else TARGET, color=MUTED, linestyle=":")
    ticks = [
        tick for tick in (2, 5, 10, 20, 50, 100, 200, 500, 1000) if tick <= power.options.max_participants
    ]
    outcome = "name a false winner" if power.is_null else "name the right model"
    subject = " against ".join(_names(power))
    if power.effect:
        outcome, subject = "find the effect", f"The effect of {figure_label(power.effect.factor, 50)}"
    panel.set(xscale="log", xlabel="Participants", ylabel=f"Studies that {outcome}")
    panel.set_ylim(0, max(0.1, panel.get_ylim()[1]) if power.is_null else 1.02)
    panel.set_xticks(ticks, map(str, ticks))
    panel.minorticks_off()
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.set_title(f"{subject}, with simulated people", fontsize=11)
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
    """Draw the most telling trials, each with what the two models predict on it."""
    drawable = [trial for trial in power.by_trial if trial.episode]
    shown = sorted(drawable, key=lambda trial: -min(trial.leads))[:MAX_GRIDS]
    columns = 3 if len(shown) <= 6 else 4
    rows = math.ceil(len(shown) / columns)
    figure, panels = new_figure(rows, columns, width_in=8, height_in=rows * (8 / columns + 0.15) + 0.8)
    for panel in panels:
        panel.set_axis_off()
    for panel, trial in zip(panels, shown, strict=False):
        assert isinstance(trial.episode, Drawable)
        trial.episode.draw_predictions(panel, trial.predictions, _MODEL_COLOURS)
        panel.set_title(f"Trial {trial.number}", fontsize=9, pad=0)
    keys = [Line2D([], [], color=colour, linewidth=3) for colour in _MODEL_COLOURS]
    meaning = "Longer arrows are likelier moves, and thicker rings likelier goals"
    figure.legend(keys, _names(power), title=meaning, frameon=False, loc="outside lower center", ncols=2)
    part = f" ({len(shown)} of {len(drawable)})" if len(shown) < len(drawable) else ""
    figure.suptitle(f"What each model predicts, the most telling grids first{part}", fontsize=11)
    return figure


def _names(power: Power) -> list[str]:
    """Return the models' labels, escaped so that Matplotlib reads no formula into them."""
    return [figure_label(model.label, 50) for model in power.models]
