"""Power curves, and the trials that the power comes from."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from models_engine.gridworld.asking import GOAL, NEXT_ACTION
from models_engine.gridworld.world import COLOURS, MOVES
from models_engine.planning.power.options import TARGET
from models_engine.planning.power.result import Power, TrialLead
from models_engine.plotting import INK, MUTED, PALETTE, new_figure
from models_engine.scoring.presentation.wording import count, spaced

MAX_GRIDS = 24
_OBJECTS = {
    "blue": ("s", "#0072b2"),
    "green": ("^", "#009e73"),
    "orange": ("h", "#e69f00"),
    "purple": ("D", "#8e5bb5"),
}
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
        label = count(curve.trials, "trial") + ", as designed" * is_designed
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
    drawable = [trial for trial in power.by_trial if trial.episode]
    shown = sorted(drawable, key=lambda trial: -min(trial.leads))[:MAX_GRIDS]
    columns = 3 if len(shown) <= 6 else 4
    rows = math.ceil(len(shown) / columns)
    figure, panels = new_figure(rows, columns, width_in=8, height_in=rows * (8 / columns + 0.15) + 0.8)
    for panel in panels:
        panel.set_axis_off()
    for panel, trial in zip(panels, shown, strict=False):
        _draw_grid(panel, trial)
    keys = [Line2D([], [], color=colour, linewidth=3) for colour in _MODEL_COLOURS]
    meaning = "Longer arrows are likelier moves, and thicker rings likelier goals"
    figure.legend(keys, _names(power), title=meaning, frameon=False, loc="outside lower center", ncols=2)
    part = f" ({len(shown)} of {len(drawable)})" * (len(shown) < len(drawable))
    figure.suptitle(f"What each model predicts, the most telling grids first{part}", fontsize=11)
    return figure


def _draw_grid(panel: Axes, trial: TrialLead) -> None:
    assert trial.episode is not None
    world, (row, column) = trial.episode.world, trial.episode.position
    side = world.size - 2
    panel.add_patch(Rectangle((0.5, 0.5), side, side, facecolor="#f3f5f8", edgecolor="#c3c9d6"))
    for down, across in world.obstacles:
        panel.add_patch(Rectangle((across - 0.5, down - 0.5), 1, 1, facecolor="#aab1c0"))
    for colour, (down, across) in zip(COLOURS, world.objects, strict=True):
        panel.plot(across, down, _OBJECTS[colour][0], color=_OBJECTS[colour][1], markersize=6)
    panel.plot(*np.array(trial.episode.path).T[::-1], color=MUTED, linewidth=1)
    for model, ink in enumerate(_MODEL_COLOURS):
        goals, moves = (
            trial.predictions.get(question.name, ({}, {}))[model] for question in (GOAL, NEXT_ACTION)
        )
        for colour, (down, across) in zip(COLOURS, world.objects, strict=True):
            if (share := goals.get(colour, 0)) > 0.05:
                panel.add_patch(
                    Circle((across, down), 0.45 + 0.2 * model, fill=False, color=ink, lw=3 * share)
                )
        for action, (down, across) in MOVES.items():
            if (share := moves.get(action, 0)) > 0.05:
                aside, length = 0.24 * model - 0.12, 0.3 + 1.5 * share
                start = column + aside * abs(down), row + aside * abs(across)
                look = {"width": 0.07, "head_width": 0.26, "head_length": 0.25, "length_includes_head": True}
                panel.arrow(*start, length * across, length * down, color=ink, lw=0, zorder=3, **look)
    panel.plot(column, row, "o", markerfacecolor="white", markeredgecolor=INK, markersize=8, zorder=4)
    panel.set(xlim=(0, side + 1), ylim=(side + 1, 0), aspect="equal")
    panel.set_title(f"Trial {trial.number}", fontsize=9, pad=0)


def _names(power: Power) -> list[str]:
    """Matplotlib would read text between two dollar signs as a formula."""
    return [model.label.replace("$", r"\$") for model in power.models]
