"""The gridworld trials of a plan, with what each model predicts on them."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle

from models_engine.gridworld.episode import Episode
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.world import COLOURS, MOVES
from models_engine.planning.result import Power, TrialLead
from models_engine.plotting import INK, MUTED, new_figure

MAX_GRIDS = 24
_OBJECTS = {
    "blue": ("s", "#0072b2"),
    "green": ("^", "#009e73"),
    "orange": ("h", "#e69f00"),
    "purple": ("D", "#8e5bb5"),
}


def grids(power: Power, names: list[str], colours: tuple[str, str]) -> Figure:
    drawable = [trial for trial in power.by_trial if trial.episode]
    shown = sorted(drawable, key=lambda trial: -min(trial.leads))[:MAX_GRIDS]
    columns = 3 if len(shown) <= 6 else 4
    rows = math.ceil(len(shown) / columns)
    figure, panels = new_figure(rows, columns, width_in=8, height_in=rows * (8 / columns + 0.15) + 0.8)
    for panel in panels:
        panel.set_axis_off()
    for panel, trial in zip(panels, shown, strict=False):
        _draw_grid(panel, trial, colours)
    keys = [Line2D([], [], color=colour, linewidth=3) for colour in colours]
    meaning = "Longer arrows are likelier moves, and thicker rings likelier goals"
    figure.legend(keys, names, title=meaning, frameon=False, loc="outside lower center", ncols=2)
    part = f" ({len(shown)} of {len(drawable)})" if len(shown) < len(drawable) else ""
    figure.suptitle(f"What each model predicts, the most telling grids first{part}", fontsize=11)
    return figure


def _draw_grid(panel: Axes, trial: TrialLead, colours: tuple[str, str]) -> None:
    assert isinstance(trial.episode, Episode)
    world, (row, column) = trial.episode.world, trial.episode.position
    side = world.size - 2
    panel.add_patch(Rectangle((0.5, 0.5), side, side, facecolor="#f3f5f8", edgecolor="#c3c9d6"))
    for down, across in world.obstacles:
        panel.add_patch(Rectangle((across - 0.5, down - 0.5), 1, 1, facecolor="#aab1c0"))
    for colour, (down, across) in zip(COLOURS, world.objects, strict=True):
        panel.plot(across, down, _OBJECTS[colour][0], color=_OBJECTS[colour][1], markersize=6)
    panel.plot(*np.array(trial.episode.path).T[::-1], color=MUTED, linewidth=1)
    for model, ink in enumerate(colours):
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
