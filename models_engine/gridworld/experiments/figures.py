"""Parts that the experiments' figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from models_engine.gridworld.episode import Episode
from models_engine.gridworld.experiments.summary import Measure
from models_engine.plotting import INK, MUTED, PALETTE

OBJECT_COLOURS = (PALETTE[0], PALETTE[2], PALETTE[4], "#8e5ab5")
_OBJECT_MARKERS = ("s", "^", "h", "D")


def draw_measures(panel: Axes, positions: ArrayLike, measures: Sequence[Measure], **style: Any) -> None:
    values, lows, highs = np.array([(each["value"], each["low"], each["high"]) for each in measures]).T
    style = {"markersize": 5, "lw": 1.3, **style}
    panel.errorbar(positions, values, (values - lows, highs - values), **style)


def draw_episode(panel: Axes, episode: Episode) -> None:
    world = episode.world
    blocked = np.ones((world.size, world.size))
    blocked[1:-1, 1:-1] = 0
    for cell in world.obstacles:
        blocked[cell] = 1
    edges = np.arange(world.size + 1) - 0.5
    panel.pcolormesh(
        edges, edges, blocked, cmap=ListedColormap(["#f3f4f7", MUTED]), edgecolors="white", lw=0.4
    )
    rows, columns = zip(*episode.path, strict=True)
    panel.plot(columns, rows, color=PALETTE[1], lw=2)
    panel.plot(columns[0], rows[0], "o", color=INK, markersize=7)
    for (row, column), colour, marker in zip(world.objects, OBJECT_COLOURS, _OBJECT_MARKERS, strict=True):
        panel.plot(column, row, marker, color=colour, markersize=8)
    panel.set_aspect("equal")
    panel.invert_yaxis()
    panel.set_axis_off()


def add_legend(figure: Figure, panel: Axes) -> None:
    handles, labels = panel.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False, fontsize=9)
