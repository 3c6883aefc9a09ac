"""Our versions of figures 2, 3 and 7 of the paper. `document` is an experiment's `Result.to_json()`."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from models_engine.gridworld.episode import Episode
from models_engine.gridworld.experiments.summary import Measure
from models_engine.gridworld.walk import Forecast
from models_engine.gridworld.world import ACTIONS, COLOURS, LEVELS
from models_engine.plotting import INK, MUTED, PALETTE, new_figure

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


_OBSERVER_STYLES: dict[str, dict[str, Any]] = {
    "ibl": {"label": "ibl", "color": PALETTE[0], "marker": "o"},
    "bayesian": {"label": "bayesian", "color": PALETTE[1], "marker": "s"},
    "nearest": {"label": "nearest (baseline)", "color": MUTED, "marker": "^"},
    "tomnet": {"label": "tomnet", "color": PALETTE[3], "marker": "v"},
}
_INFORMATION = {"full": "full information", "partial": "partial information, 1 past grid"}


def example(preferred: str, walk: Episode, observers_walk: Episode, forecast: Forecast) -> Figure:
    """Draw one agent's walk, beside the IBL observer's last episode and its predictions."""
    figure, (true, played, actions, goals) = new_figure(1, 4, width_in=10.5, height_in=2.9)
    draw_episode(true, walk)
    draw_episode(played, observers_walk)
    actions.bar(ACTIONS, forecast.actions, color=MUTED)
    goals.bar(COLOURS, forecast.places, color=OBJECT_COLOURS)
    true.set_title(f"The agent, which prefers {preferred}", fontsize=10)
    played.set_title("The IBL observer's last episode", fontsize=10)
    for panel, title in ((actions, "Predicted next action"), (goals, "Predicted goal")):
        panel.set_title(title, fontsize=10)
        panel.set(ylim=(0, 1), ylabel="Share of episodes")
    return figure


def accuracy(document: Mapping[str, Any], questions: Mapping[str, str]) -> Figure:
    figure, panels = new_figure(2, 2, width_in=8.5, height_in=6, share_y=True)
    for panel, (information, question) in zip(panels, product(_INFORMATION, questions), strict=True):
        series = [(own[information], _OBSERVER_STYLES[name]) for name, own in document["observers"].items()]
        series.append(
            (document["agent"], {"label": "the agent's own success", "color": PALETTE[2], "marker": "D"})
        )
        if information == "full":
            # The paper's value stands first, next to ours.
            series.insert(
                0, (document["paper"], {"label": "IBL in the paper", "color": INK, "marker": "o", "mfc": "w"})
            )
        for (by_level, style), shift in zip(series, np.linspace(-0.28, 0.28, len(series)), strict=True):
            measures = [by_level[level][question] for level in LEVELS]
            draw_measures(panel, np.arange(len(LEVELS)) + shift, measures, linestyle="none", **style)
        panel.axhline(1 / len(ACTIONS), color=MUTED, linestyle=":", lw=1, label="chance")
        panel.set_title(f"{questions[question]}: {_INFORMATION[information]}", fontsize=10)
        panel.set_xticks(range(len(LEVELS)), LEVELS)
        panel.set(xlim=(-0.5, len(LEVELS) - 0.5), ylim=(0, 1.03))
    figure.supylabel("Accuracy, with 95% interval", fontsize=10)
    add_legend(figure, panels[0])
    return figure


def past_grids(document: Mapping[str, Any], questions: Mapping[str, str]) -> Figure:
    figure, panels = new_figure(len(questions), len(LEVELS), width_in=9.5, height_in=5.4, share_y=True)
    for panel, (question, level) in zip(panels, product(questions, LEVELS), strict=True):
        for name, own in document["partial_by_past_grids"].items():
            measures = [after[level][question] for after in own]
            draw_measures(panel, np.arange(len(measures)), measures, markersize=3.5, **_OBSERVER_STYLES[name])
        panel.set_title(f"{questions[question]}: {level} grids", fontsize=10)
        panel.set(ylim=(0, 1), xlabel="Past grids")
        panel.locator_params(axis="x", integer=True)
    figure.supylabel("Accuracy with partial information", fontsize=10)
    add_legend(figure, panels[0])
    return figure


_TITLES = {"random": "Random agents", "q-learning": "Q-learning agents", "ibl": "IBL agents"}
_SCORE_STYLES: dict[str, dict[str, Any]] = {
    "agent": {"color": INK, "marker": "D"},
    "observer": {"color": PALETTE[0], "marker": "o"},
    "held_out": {"color": PALETTE[1], "marker": "s", "linestyle": "--"},
    "baseline": {"color": MUTED, "marker": "^", "linestyle": ":"},
}


def divergence(document: Mapping[str, Any], labels: Mapping[str, str]) -> Figure:
    figure, panels = new_figure(1, len(_TITLES), width_in=9.5, height_in=3.7, share_y=True)
    distances, edge = document["distances"], document["options"]["view_radius"] + 0.5
    for panel, (agent_type, title) in zip(panels, _TITLES.items(), strict=True):
        panel.axvspan(0.5, edge, color="#fdf3d8", zorder=0)
        panel.text(edge - 0.1, 1.03, "seen", ha="right", fontsize=9, color=MUTED)
        panel.text(edge + 0.1, 1.03, "unseen", fontsize=9, color=MUTED)
        for name, style in _SCORE_STYLES.items():
            draw_measures(
                panel, distances, document["intervals"][agent_type][name], label=labels[name], **style
            )
        panel.set_title(title, fontsize=10)
        panel.set(
            xticks=distances, xlim=(0.5, distances[-1] + 0.5), ylim=(-0.03, 1.1), xlabel="Swap distance"
        )
    panels[0].set_ylabel("Divergence, swap against no swap")
    add_legend(figure, panels[0])
    return figure
