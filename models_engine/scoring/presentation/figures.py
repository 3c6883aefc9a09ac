"""Draws a report's figures."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CSS4_COLORS, ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from models_engine.plotting import INK, MUTED, PALETTE, figure_label, new_figure
from models_engine.scoring.presentation.figure_list import MAX_PANELS, FigureEntry, leaderboard_panels
from models_engine.scoring.presentation.glossary import LABELS
from models_engine.scoring.presentation.wording import count, spaced
from models_engine.scoring.results import GroupReport, Inference, Measure, Results
from models_engine.scoring.scales import SCALES
from models_engine.scoring.scales.scale import SHARE_LIMITS, Limits

COLUMNS = 3
MOST_MODELS = 8
COLOURS = (*PALETTE, "#6f42a8", "#7a5230")
Style = dict[str, Any]
Styles = dict[str, Style]
PEOPLE: Style = {"color": INK, "marker": "o"}
MARKERS = "sD^vPX<"


def draw_inference(inference: Inference, group: GroupReport) -> Figure:
    """Draw a walk, beside people's and each model's shares of the options at its pauses."""
    closest_first = [standing.model for standing in group.contenders if standing.model in inference.models]
    series = {"People": inference.humans} | {
        model: inference.models[model] for model in closest_first[:MOST_MODELS]
    }
    rows = math.ceil(len(series) / COLUMNS)
    figure, panels = new_figure(rows, COLUMNS + 2, width_in=9.5, height_in=1.3 + 1.45 * max(rows, 1.5))
    grid = np.array(panels).reshape(rows, -1)
    whole = panels[0].get_gridspec()
    assert whole
    for spare in (*grid[:, :2].flat, *grid[:, 2:].flat[len(series) :]):
        spare.remove()
    colours = {option: COLOURS[place % len(COLOURS)] for place, option in enumerate(inference.options)}
    _walk(figure.add_subplot(whole[:, :2]), inference, colours)
    for place, (panel, (name, shares)) in enumerate(zip(grid[:, 2:].flat, series.items(), strict=False)):
        for number, (option, line) in enumerate(zip(inference.options, np.transpose(shares), strict=True)):
            panel.plot(
                inference.cuts, line, color=colours[option], marker="osD^vPX<"[number % 8], markersize=3.5
            )
        panel.set(
            ylim=(-0.05, 1.05), yticks=(0, 0.5, 1), xticks=inference.cuts[:: 1 + len(inference.cuts) // 7]
        )
        panel.tick_params(labelleft=place % COLUMNS == 0, labelsize=8)
        panel.set_title(figure_label(name, 22), fontsize=9, fontweight="bold" if place == 0 else "normal")
        is_lowest = place + COLUMNS >= len(series)
        panel.set_xlabel("Step" if is_lowest else "", fontsize=9)
    labels = [figure_label(option, 18) for option in inference.options]
    figure.legend(grid[0, 2].lines, labels, loc="outside lower center", ncols=6, frameon=False, fontsize=9)
    return figure


def _walk(panel: Axes, inference: Inference, colours: dict[str, str]) -> None:
    sketch = inference.sketch
    walls = np.pad([[mark == "#" for mark in row] for row in sketch.floor], 1, constant_values=True)
    height, width = walls.shape
    extent = (-1.5, width - 1.5, height - 1.5, -1.5)
    panel.imshow(walls, ListedColormap(["#f6f7f9", "#39425a"]), vmin=0, extent=extent, interpolation="none")
    panel.set(xlim=(-0.65, width - 2.35), ylim=(height - 2.35, -0.65))
    panel.set_axis_off()
    size = min(18, 190 / max(walls.shape))
    # The line drifts across its cells, so that a way back does not hide the way there.
    path = np.array(sketch.path)[:, ::-1] + np.linspace(-0.18, 0.18, len(sketch.path))[:, None]
    panel.plot(*path.T, color=MUTED, linewidth=1.2)
    by_name = {name.casefold(): colour for name, colour in colours.items()}
    for mark in sketch.marks:
        (row, column), colour = mark.at, CSS4_COLORS.get(mark.name, "#b9bfcc")
        if mark.shape == "door":
            panel.add_patch(
                Rectangle((column - 0.42, row - 0.42), 0.84, 0.84, fc=colour, ec=INK, hatch="||", lw=0.6)
            )
        elif mark.shape == "key":
            panel.plot(
                column,
                row,
                "P",
                markersize=0.65 * size,
                color=colour,
                markeredgecolor=INK,
                markeredgewidth=0.6,
            )
        else:
            panel.plot(column, row, "o", markersize=size, color=by_name.get(mark.name.casefold(), MUTED))
            panel.text(
                column,
                row,
                figure_label(mark.label),
                color="white",
                fontsize=0.55 * size,
                ha="center",
                va="center",
            )
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": MUTED, "linewidth": 0.5}
    for cut in inference.cuts:
        panel.annotate(f"{cut:g}", path[int(cut)], fontsize=7, ha="center", va="center", bbox=box)
    has_keys = any(mark.shape != "goal" for mark in sketch.marks)
    panel.set_title("Crosses are keys, and barred squares doors" if has_keys else "", fontsize=8, color=MUTED)


def draw(results: Results, entry: FigureEntry) -> Figure:
    styles = {
        model: {"color": PALETTE[index % len(PALETTE)], "marker": MARKERS[index % len(MARKERS)]}
        for index, model in enumerate(results.models)
    }
    drawers = {"leaderboard": _leaderboard, "factor": _factor, "learning": _learning, "scatter": _scatter}
    figure = (
        draw_inference(entry.inference, entry.group)
        if entry.inference
        else drawers[entry.kind](entry, styles)
    )
    title = figure_label(f"{entry.group.title} · {entry.title}", 95)
    if results.simulated:
        title += f" ({results.label})"
    elif results.label:
        title += f"\n{figure_label(results.label, 95)}"
    figure.suptitle(title, x=0.01, ha="left", fontsize=10, color=INK)
    return figure


def _leaderboard(entry: FigureEntry, styles: Styles) -> Figure:
    group, standings, columns = entry.group, entry.group.contenders, leaderboard_panels(entry.group)
    names = [figure_label(standing.model) for standing in standings]
    row_in = max(0.36, 0.06 + 0.15 * max(len(name.splitlines()) for name in names))
    figure, panels = new_figure(1, len(columns), height_in=1.25 + row_in * len(standings), share_y=True)
    for panel, (key, label, band, limits) in zip(panels, columns, strict=True):
        for row, standing in enumerate(standings):
            is_on_answered = standing.humans and key not in standing.on_answered
            people = standing.humans if standing.humans and is_on_answered else group.humans
            _band(panel, row, *(people.get(end, Measure()) for end in band))
            _point(panel, row, group.models[standing.model][key], styles[standing.model], across=True)
        if line := (group.chance | group.line).get(key, Measure()).value:
            panel.axvline(line, color=MUTED, linestyle="--", linewidth=0.9)
        if limits:
            panel.set_xlim(*limits)
        panel.set_xlabel(label, fontsize=9)
        panel.grid(visible=False)
    panels[0].set_yticks(range(len(standings)), names)
    panels[0].set_ylim(len(standings) - 0.5, -0.5)
    return figure


def _factor(entry: FigureEntry, styles: Styles) -> Figure:
    assert entry.breakdown is not None
    group, levels = entry.group, entry.breakdown.levels
    models = [standing.model for standing in group.contenders[:MAX_PANELS]]
    people_key, keys, limits = SCALES[group.format].by_level[0]
    keys = keys if models else keys[:1]
    stacked = len(levels) * (len(models) + 1) > 24
    shape = (len(keys), 1) if stacked else (1, len(keys))
    figure, panels = new_figure(*shape, height_in=0.8 + 2.5 * shape[0], share_y=True)
    offsets = (np.arange(len(models) + 1) - len(models) / 2) * min(0.14, 0.7 / (len(models) + 1))
    for panel, key in zip(panels, keys, strict=True):
        for place, level in enumerate(levels):
            _point(panel, place + offsets[0], level.humans[people_key], PEOPLE)
            for offset, model in zip(offsets[1:], models, strict=True):
                _point(panel, place + offset, level.models[model][key], styles[model])
        labels = [f"{figure_label(level.level, 14)}\n{count(level.items, 'item')}" for level in levels]
        panel.set_xticks(range(len(levels)), labels, rotation=45 if len(levels) > 7 else 0)
        panel.set_xlim(-0.5, len(levels) - 0.5)
        panel.set_title(LABELS[key], fontsize=9)
        _score_axis(panel, group.chance.get(people_key), limits)
    _legend(figure, models, styles)
    return figure


def _learning(entry: FigureEntry, styles: Styles) -> Figure:
    curve = entry.group.learning
    assert curve is not None
    figure, (panel,) = new_figure(height_in=3.2)
    low, high = (
        np.array([getattr(point, end) for point in curve.humans], dtype=float) for end in ("low", "high")
    )
    panel.fill_between(curve.trials, low, high, color=INK, alpha=0.12, linewidth=0)
    models = [each.model for each in entry.group.contenders if each.model in curve.models][:MAX_PANELS]
    for points, style in [
        *((curve.models[model], styles[model]) for model in models),
        (curve.humans, PEOPLE),
    ]:
        values = np.array([point.value for point in points], dtype=float)
        panel.plot(curve.trials, values, markersize=3.5, linewidth=2 if style is PEOPLE else 1.2, **style)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set_xlabel("Trial", fontsize=9)
    panel.set_ylabel("Accuracy", fontsize=9)
    _score_axis(panel, entry.group.chance.get("accuracy"), SHARE_LIMITS)
    _legend(figure, models, styles)
    return figure


def _scatter(entry: FigureEntry, styles: Styles) -> Figure:
    scatter = entry.scatter
    assert scatter is not None
    rows = 2 if len(scatter.panels) > 4 else 1
    columns = math.ceil(len(scatter.panels) / rows)
    titles = [
        "\n".join(filter(None, [figure_label(points.model, 22), points.remark])) for points in scatter.panels
    ]
    row_in = min(2.6, 7.2 / columns) + 0.75 + 0.17 * max(title.count("\n") for title in titles)
    figure, panels = new_figure(rows, columns, height_in=0.35 + rows * row_in, share_y=True)
    for panel, points, title in zip(panels, scatter.panels, titles, strict=False):
        colour, is_crowded = styles.get(points.model, PEOPLE)["color"], len(points.x) >= 60
        if points.y_intervals:
            ends = np.transpose(points.y_intervals)
            panel.vlines(points.x, *ends, color=colour, linewidth=0.6, alpha=0.2 if is_crowded else 0.5)
        panel.scatter(points.x, points.y, s=12, alpha=0.5 if is_crowded else 0.8, linewidths=0, color=colour)
        if scatter.has_diagonal:
            anchor = points.x[0] if points.x else 0
            panel.axline((anchor, anchor), slope=1, color=MUTED, linewidth=0.8)
        if scatter.limits:
            panel.set(xlim=scatter.limits, ylim=scatter.limits)
        panel.locator_params(nbins=3)
        panel.set_box_aspect(1 if points.model else None)
        panel.grid(visible=False)
        panel.set_title(title, fontsize=9)
        panel.set_xlabel(scatter.x_label, fontsize=9)
    for first_in_row in panels[::columns]:
        first_in_row.set_ylabel(scatter.y_label, fontsize=9)
    for spare in panels[len(scatter.panels) :]:
        spare.set_visible(False)
    return figure


def _point(panel: Axes, place: float, measure: Measure, style: Style, *, across: bool = False) -> None:
    if measure.value is None:
        return
    step = -1 if across else 1
    if measure.low is not None and measure.high is not None:
        line = [[place, place], [measure.low, measure.high]][::step]
        panel.plot(
            *line, color=style["color"], linewidth=1.4, linestyle=":" if measure.method == "bound" else "-"
        )
    panel.plot(*[place, measure.value][::step], markersize=5.5, **style)


def _band(panel: Axes, row: int, lower: Measure, upper: Measure) -> None:
    """Draw people's grey band behind one model's row. A model that skipped items has a band of its own."""
    for start, end, colour, edge in (
        (lower.low, upper.high, "#eceef2", 0),
        (lower.value, upper.value, "#aab1bf", 1.5),
    ):
        if start is not None and end is not None:
            panel.fill_betweenx(
                [row - 0.5, row + 0.5], start, end, color=colour, linewidth=edge, zorder=edge / 2
            )


def _score_axis(panel: Axes, guessing: Measure | None, limits: Limits | None) -> None:
    if limits:
        panel.set_ylim(*limits)
    if guessing and guessing.value:
        panel.axhline(guessing.value, color=MUTED, linestyle="--", linewidth=0.9, zorder=1)


def _legend(figure: Figure, models: list[str], styles: Styles) -> None:
    handles = [
        Line2D([], [], linestyle="", **style) for style in (PEOPLE, *(styles[model] for model in models))
    ]
    labels = [
        "People",
        *(figure_label(spaced(model) if model.startswith("_") else model, 18) for model in models),
    ]
    figure.legend(
        handles, labels, loc="outside lower center", ncols=min(5, len(labels)), frameon=False, fontsize=9
    )
