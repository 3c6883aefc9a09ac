"""Drawing a report's figures."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from models_engine.plotting import INK, MUTED, PALETTE, new_figure
from models_engine.scoring.presentation.figure_list import MAX_PANELS, FigureEntry
from models_engine.scoring.presentation.glossary import LABELS
from models_engine.scoring.presentation.wording import count, spaced
from models_engine.scoring.results import GroupReport, Measure, Results

Style = dict[str, Any]
Styles = dict[str, Style]
PEOPLE: Style = {"color": INK, "marker": "o"}
MARKERS = "sD^vPX<"
SHARE_LIMITS = (-0.03, 1.03)


def draw(results: Results, entry: FigureEntry) -> Figure:
    styles = {
        model: {"color": PALETTE[index % len(PALETTE)], "marker": MARKERS[index % len(MARKERS)]}
        for index, model in enumerate(results.models)
    }
    drawers = {"leaderboard": _leaderboard, "factor": _factor, "learning": _learning, "shares": _shares}
    figure = drawers[entry.kind](entry, styles)
    title = f"{_plain(entry.group.title, 45)} · {_plain(entry.title, 45)}"
    figure.suptitle(title + " (simulated)" * results.simulated, x=0.01, ha="left", fontsize=10, color=INK)
    return figure


def _leaderboard(entry: FigureEntry, styles: Styles) -> Figure:
    group, standings = entry.group, entry.group.answering
    # Each panel: the model's measure, its label, and people's measures at the two ends of the band.
    columns = [
        ("agreement", "Agreement with people", "ceiling_lower", "ceiling_upper"),
        ("log_loss", "Log loss (lower is closer)", "", ""),
        ("accuracy", "Accuracy", "accuracy", "accuracy"),
        ("rmse_to_people", "RMSE to people (lower is closer)", "rmse_to_people", "rmse_to_people"),
        ("rmse", "RMSE against the truth", "rmse", "rmse"),
    ]
    columns = [
        column
        for column in columns
        if any(group.models[each.model].get(column[0], Measure()).value is not None for each in standings)
    ]
    figure, panels = new_figure(1, len(columns), height_in=1.25 + 0.36 * len(standings), share_y=True)
    for panel, (key, label, lower, upper) in zip(panels, columns, strict=True):
        for row, standing in enumerate(standings):
            people = standing.humans or group.humans
            if lower:
                _band(panel, row, people[lower], people[upper])
            _point(panel, row, group.models[standing.model][key], styles[standing.model], across=True)
        if guessing := group.chance.get(key, Measure()).value:
            panel.axvline(guessing, color=MUTED, linestyle="--", linewidth=0.9)
        panel.set_xlim(*(SHARE_LIMITS if key in ("agreement", "accuracy") else (0, None)))
        panel.set_xlabel(label, fontsize=9)
        panel.grid(visible=False)
    panels[0].set_yticks(range(len(standings)), [_plain(standing.model) for standing in standings])
    panels[0].set_ylim(len(standings) - 0.5, -0.5)
    return figure


def _factor(entry: FigureEntry, styles: Styles) -> Figure:
    assert entry.breakdown is not None
    group, levels = entry.group, entry.breakdown.levels
    models = list(levels[0].models)[:MAX_PANELS]
    keys = ["accuracy", "expected_accuracy"][: 1 + bool(models)] if group.is_choice else ["rmse"]
    stacked = len(levels) * (len(models) + 1) > 24
    shape = (len(keys), 1) if stacked else (1, len(keys))
    figure, panels = new_figure(*shape, height_in=0.8 + 2.5 * shape[0], share_y=True)
    offsets = (np.arange(len(models) + 1) - len(models) / 2) * min(0.14, 0.7 / (len(models) + 1))
    for panel, key in zip(panels, keys, strict=True):
        for place, level in enumerate(levels):
            _point(panel, place + offsets[0], level.humans[keys[0]], PEOPLE)
            for offset, model in zip(offsets[1:], models, strict=True):
                _point(panel, place + offset, level.models[model][key], styles[model])
        labels = [f"{_plain(level.level, 14)}\n{count(level.items, 'item')}" for level in levels]
        panel.set_xticks(range(len(levels)), labels, rotation=45 if len(levels) > 7 else 0)
        panel.set_xlim(-0.5, len(levels) - 0.5)
        panel.set_title(LABELS[key], fontsize=9)
        _score_axis(panel, group)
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
    models = [each.model for each in entry.group.answering if each.model in curve.models][:MAX_PANELS]
    for points, style in [
        *((curve.models[model], styles[model]) for model in models),
        (curve.humans, PEOPLE),
    ]:
        values = np.array([point.value for point in points], dtype=float)
        panel.plot(curve.trials, values, markersize=3.5, linewidth=2 if style is PEOPLE else 1.2, **style)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set_xlabel("Trial", fontsize=9)
    panel.set_ylabel("Accuracy", fontsize=9)
    _score_axis(panel, entry.group)
    _legend(figure, models, styles)
    return figure


def _shares(entry: FigureEntry, styles: Styles) -> Figure:
    group = entry.group
    models = [standing.model for standing in group.answering[:MAX_PANELS]]
    rows = 1 + (len(models) > 4)
    figure, panels = new_figure(rows, -(-len(models) // rows), height_in=0.5 + 2.2 * rows, share_y=True)
    for panel, model in zip(panels, models, strict=False):
        items = [item for item in group.item_answers if model in item.models]
        if group.is_choice:
            people = [share for item in items for share in item.humans]
            own = [share for item in items for share in item.models[model]]
            panel.set(xlim=SHARE_LIMITS, ylim=SHARE_LIMITS, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        else:
            people = [item.human_mean or 0.0 for item in items]
            own = [item.model_means[model] for item in items]
        panel.scatter(
            people,
            own,
            s=14,
            alpha=0.7 if len(own) < 60 else 0.35,
            linewidths=0,
            color=styles[model]["color"],
        )
        anchor = people[0] if people else 0
        panel.axline((anchor, anchor), slope=1, color=MUTED, linewidth=0.8)
        panel.set_box_aspect(1)
        panel.grid(visible=False)
        panel.set_title(_plain(model), fontsize=9)
        panel.set_xlabel("Share of people" if group.is_choice else "People's mean", fontsize=9)
    panels[0].set_ylabel("Model's probability" if group.is_choice else "Model's answer", fontsize=9)
    for spare in panels[len(models) :]:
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
    """One row's stretch of it: a model that skipped items has a band of its own."""
    for start, end, colour, edge in (
        (lower.low, upper.high, "#eceef2", 0),
        (lower.value, upper.value, "#aab1bf", 1.5),
    ):
        if start is not None and end is not None:
            panel.fill_betweenx(
                [row - 0.5, row + 0.5], start, end, color=colour, linewidth=edge, zorder=edge / 2
            )


def _score_axis(panel: Axes, group: GroupReport) -> None:
    panel.set_ylim(*(SHARE_LIMITS if group.is_choice else (0, None)))
    if guessing := group.chance.get("accuracy", Measure()).value:
        panel.axhline(guessing, color=MUTED, linestyle="--", linewidth=0.9, zorder=1)


def _legend(figure: Figure, models: list[str], styles: Styles) -> None:
    handles = [
        Line2D([], [], linestyle="", **style) for style in (PEOPLE, *(styles[model] for model in models))
    ]
    labels = ["People", *(_plain(spaced(model) if model.startswith("_") else model) for model in models)]
    figure.legend(
        handles, labels, loc="outside lower center", ncols=min(5, len(labels)), frameon=False, fontsize=9
    )


def _plain(text: str, length: int = 24) -> str:
    """Users' words on one short line, with no dollar sign left to start a formula."""
    line = "".join(character if character.isprintable() else " " for character in text)
    return (line if len(line) <= length else line[: length - 1] + "…").replace("$", r"\$")
