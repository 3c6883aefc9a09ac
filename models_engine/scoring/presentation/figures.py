"""Draws a report's figures of scores and means."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from models_engine.plotting import INK, MUTED, figure_label
from models_engine.scoring.inputs.factors import natural_order
from models_engine.scoring.presentation.figure_list import FigureEntry
from models_engine.scoring.presentation.items import closest_models
from models_engine.scoring.presentation.journal import (
    BAND,
    DASHES,
    LINE_TO_BEAT,
    PALE_BAND,
    PEOPLE,
    SMALL_PT,
    TEXT_PT,
    Style,
    add_legend,
    journal_figure,
    key,
    level_style,
    nth_style,
)
from models_engine.scoring.presentation.panels import Means, Scores
from models_engine.scoring.presentation.stimulus_figures import draw_inference, draw_strip
from models_engine.scoring.presentation.wording import number, spaced
from models_engine.scoring.results import GroupReport, Measure, Results
from models_engine.scoring.scales.scale import SHARE_LIMITS, Points, Scatter

Styles = dict[str, Style]
NAME_WIDTH = 24


def draw(results: Results, entry: FigureEntry) -> Figure:
    # A model looks the same in every figure, and those that are drawn most get the plainest marks.
    drawn = [model for group in results.groups for model in closest_models(group)]
    styles = {model: nth_style(place) for place, model in enumerate(dict.fromkeys([*drawn, *results.models]))}
    if entry.panels:
        figure = _of_panels(entry, styles)
    elif entry.scatter:
        figure = _scatter(entry, entry.scatter)
    else:
        assert entry.group is not None
        if entry.inference:
            figure = draw_inference(entry.inference, entry.group)
        elif entry.kind == "items":
            figure = draw_strip(results, entry.group, styles, is_wide=entry.is_wide)
        else:
            figure = _learning(entry.group, styles)
    # A figure travels without its page, so it must say itself that these are not the study's own people.
    if results.label:
        note = figure_label(f"Answers {results.label}", 130 if entry.is_wide else 60)
        figure.suptitle(note, x=0.995, ha="right", fontsize=SMALL_PT - 1, color=MUTED)
    return figure


def _of_panels(entry: FigureEntry, styles: Styles) -> Figure:
    shown = entry.panels
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    rows = math.ceil(len(shown) / columns)
    heights = [
        max(map(_height_in, shown[start : start + columns])) for start in range(0, len(shown), columns)
    ]
    figure, panels = journal_figure(rows, columns, 0.35 + sum(heights), is_wide=entry.is_wide)
    figure.set_layout_engine("constrained", wspace=0.07, hspace=0.04)
    grid = panels[0].get_gridspec()
    assert grid
    grid.set_height_ratios([height - 0.5 for height in heights])
    for place, (panel, content) in enumerate(zip(panels, shown, strict=False)):
        if isinstance(content, Means):
            _means(panel, content, styles)
        else:
            _scores(panel, content, styles)
            panel.tick_params(labelleft=entry.kind != "leaderboard" or place == 0)
        title = figure_label(content.title, 90 // columns - 4)
        panel.set_title(title, fontsize=TEXT_PT, fontweight="bold", loc="left", pad=3)
    for spare in panels[len(shown) :]:
        spare.remove()
    if entries := _keys(entry, styles):
        add_legend(figure, entries)
    return figure


def _height_in(content: Scores | Means) -> float:
    if isinstance(content, Means):
        return 1.85
    lines = max(len(figure_label(name, NAME_WIDTH).splitlines()) for name, _ in content.rows)
    return 0.7 + (0.05 + 0.11 * lines) * max(len(content.rows), 3)


def _keys(entry: FigureEntry, styles: Styles) -> list[tuple[Artist, str]]:
    of_models = [each for each in entry.panels if isinstance(each, Scores) and each.is_of_models]
    means = [each for each in entry.panels if isinstance(each, Means)]
    entries = []
    if any(each.line is not None for each in of_models):
        entries.append(key("Line to beat" if entry.kind == "overview" else "Line, or guessing", LINE_TO_BEAT))
    elif any(each.guessing for each in means):
        entries.append(key("Guessing", LINE_TO_BEAT))
    if any(low.value is not None for each in of_models for low, _ in each.bands):
        entries.append((Patch(color=BAND), "Ceiling" if entry.kind == "overview" else "People"))
    if models := dict.fromkeys(model for each in means for model in each.models):
        entries += [key("People", PEOPLE), *(key(model, styles[model]) for model in models)]
    return entries


def _scores(panel: Axes, content: Scores, styles: Styles) -> None:
    for row, (name, measure) in enumerate(content.rows):
        if content.bands:
            _band(panel, row, *content.bands[row])
        _point(panel, row, measure, styles[name] if content.is_of_models else PEOPLE, across=True)
        value = "–" if measure.value is None else number(measure.value)
        beside: Style = {"xycoords": panel.get_yaxis_transform(), "textcoords": "offset points"}
        panel.annotate(value, (1, row), (3, 0), fontsize=SMALL_PT, va="center", **beside)
    if content.line is not None:
        style = LINE_TO_BEAT if content.is_of_models else {"color": BAND, "linewidth": 0.8}
        panel.axvline(content.line, zorder=1, **style)
    if content.limits:
        panel.set_xlim(*content.limits)
    if content.is_reversed:
        panel.invert_xaxis()
    panel.locator_params(axis="x", nbins=4)
    panel.set_xlabel(figure_label(content.label, 26 if len(content.label) > 32 else 32), fontsize=SMALL_PT)
    panel.set_yticks(range(len(content.rows)), [figure_label(name, NAME_WIDTH) for name, _ in content.rows])
    panel.set_ylim(len(content.rows) - 0.5, -0.5)
    panel.tick_params(axis="y", length=0)
    panel.spines["left"].set_visible(False)


def _band(panel: Axes, row: int, lower: Measure, upper: Measure) -> None:
    for start, end, colour, edge in (
        (lower.low, upper.high, PALE_BAND, 0),
        (lower.value, upper.value, BAND, 1.5),
    ):
        if start is not None and end is not None:
            panel.fill_betweenx(
                [row - 0.5, row + 0.5], start, end, color=colour, linewidth=edge, zorder=edge / 2
            )


def _means(panel: Axes, content: Means, styles: Styles) -> None:
    models, places = content.models, np.arange(len(content.levels))
    offsets = (np.arange(len(models) + 1) - len(models) / 2) * min(0.14, 0.66 / (len(models) + 1))
    for place, measure in zip(places, content.people, strict=True):
        _point(panel, place + offsets[0], measure, PEOPLE)
    for offset, (model, values) in zip(offsets[1:], models.items(), strict=True):
        panel.plot(places + offset, np.array(values, float), linestyle="", markersize=3.5, **styles[model])
    is_crowded = len(places) > 6
    labels = [figure_label(level, 24 if is_crowded else 36 // len(places) + 2) for level in content.levels]
    panel.set_xticks(places, labels, rotation=90 if is_crowded else 0)
    panel.set_xlim(-0.5, len(places) - 0.5)
    panel.set(xlabel=figure_label(content.factor, 34), ylabel=figure_label(content.quantity, 22))
    panel.locator_params(axis="y", nbins=5)
    if content.guessing:
        panel.axhline(content.guessing, zorder=1, **LINE_TO_BEAT)


def _point(panel: Axes, place: float, measure: Measure, style: Style, *, across: bool = False) -> None:
    if measure.value is None:
        return
    step = -1 if across else 1
    if measure.low is not None and measure.high is not None:
        line = [[place, place], [measure.low, measure.high]][::step]
        panel.plot(
            *line, color=style["color"], linewidth=1.1, linestyle=":" if measure.method == "bound" else "-"
        )
    panel.plot(*[place, measure.value][::step], markersize=4.2, **style)


def _learning(group: GroupReport, styles: Styles) -> Figure:
    curve = group.learning
    assert curve is not None
    figure, (panel,) = journal_figure(1, 1, 2.2, is_wide=False)
    low, high = (np.array([getattr(point, end) for point in curve.humans], float) for end in ("low", "high"))
    panel.fill_between(curve.trials, low, high, color=PALE_BAND, linewidth=0)
    lines: list[tuple[str, list[Measure], Style]] = [
        ("People", curve.humans, PEOPLE | {"linestyle": "-", "linewidth": 1.5, "zorder": 3})
    ]
    for place, model in enumerate(filter(curve.models.__contains__, closest_models(group))):
        dashes = {"linestyle": DASHES[place % len(DASHES)], "linewidth": 0.8}
        lines.append((model, curve.models[model], styles[model] | dashes))
    for _, points, style in lines:
        values = np.array([point.value for point in points], float)
        panel.plot(curve.trials, values, markersize=2.8, markevery=1 + len(values) // 12, **style)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="Trial", ylabel="Accuracy", ylim=SHARE_LIMITS)
    if guessing := group.chance.get("accuracy", Measure()).value:
        panel.axhline(guessing, color=BAND, linewidth=0.6, zorder=1)
    add_legend(figure, [key(name, style) for name, _, style in lines])
    return figure


def _scatter(entry: FigureEntry, scatter: Scatter) -> Figure:
    columns = len(scatter.panels)
    titles = ["\n".join(filter(None, [figure_label(each.model, 26), each.remark])) for each in scatter.panels]
    levels = {level[entry.factor] for each in scatter.panels for level in each.levels if entry.factor}
    looks = {level: level_style(place) for place, level in enumerate(sorted(levels, key=natural_order))}
    side_in = {1: 1.9, 2: 1.4, 3: 1.6}.get(columns, 1.55)
    height_in = side_in + 0.75 + 0.12 * max(title.count("\n") for title in titles) + (0.2 if looks else 0)
    figure, panels = journal_figure(1, columns, height_in, is_wide=entry.is_wide)
    # The plain layout lets the labels of square panels run into the legend.
    figure.set_layout_engine("compressed")
    limits = scatter.limits or _limits(scatter.panels)
    for panel, points, title in zip(panels, scatter.panels, titles, strict=True):
        _points(panel, points, entry.factor, looks)
        panel.set_ylim(*limits)
        if points.has_same_units:
            panel.set_xlim(*limits)
            panel.axline((limits[0], limits[0]), slope=1, color=MUTED, linewidth=0.6, zorder=0)
        panel.locator_params(nbins=4)
        panel.set_box_aspect(1 if points.model else None)
        panel.set_title(title, fontsize=SMALL_PT, pad=3)
        panel.set_xlabel(scatter.x_label)
        panel.tick_params(labelleft=panel is panels[0])
    panels[0].set_ylabel(figure_label(scatter.y_label, 22))
    if looks:
        factor = key(f"{spaced(entry.factor)}:", {})
        add_legend(figure, [factor, *(key(level, style) for level, style in looks.items())])
    return figure


def _limits(panels: Sequence[Points]) -> tuple[float, float]:
    """Return limits that hold people's answers, and the predictions that are in their unit."""
    values = [value for each in panels for value in (*each.y, *np.ravel(each.y_intervals))]
    values += [value for each in panels if each.has_same_units for value in each.x]
    low, high = min(values, default=0), max(values, default=0)
    margin = 0.05 * (high - low) or max(0.5, 0.05 * abs(high))
    return low - margin, high + margin


def _points(panel: Axes, points: Points, factor: str, looks: Styles) -> None:
    x, y, is_crowded = np.array(points.x), np.array(points.y), len(points.x) >= 60
    if points.y_intervals:
        panel.vlines(x, *np.transpose(points.y_intervals), color=BAND, linewidth=0.3 if is_crowded else 0.6)
    size: Style = {"markersize": 2.2 if is_crowded else 3.6, "markeredgewidth": 0.5, "linestyle": ""}
    for level, style in looks.items():
        is_here = np.array([own[factor] == level for own in points.levels], bool)
        panel.plot(x[is_here], y[is_here], **size, **style)
    if not looks:
        panel.plot(x, y, color=INK, marker="o", alpha=0.55 if is_crowded else 0.9, **size)
