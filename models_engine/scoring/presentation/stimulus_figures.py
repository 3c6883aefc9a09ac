"""Draws the figures that show stimuli: a strip of items, and the answers over one walk."""

import base64
import io
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from PIL import Image

from models_engine.plotting import INK, MUTED, figure_label
from models_engine.questions.trial import Sketch
from models_engine.scoring.inputs.factors import natural_order
from models_engine.scoring.presentation.figure_list import MOST_IN_STRIP
from models_engine.scoring.presentation.items import SeenItem, closest_models, mark_colour, seen_items
from models_engine.scoring.presentation.journal import (
    SMALL_PT,
    TEXT_PT,
    Style,
    add_legend,
    journal_figure,
    key,
    nth_style,
)
from models_engine.scoring.results import GroupReport, Inference, Results
from models_engine.scoring.scales import SCALES

WALK_COLUMNS = 3
STRIP_COLUMNS = 8
TINY_PT = 6
BAR = "#d3d8e1"


def draw_strip(results: Results, group: GroupReport, styles: dict[str, Style], *, is_wide: bool) -> Figure:
    """Draw each item's picture and name above people's answers and the models'."""
    items = seen_items(results, group)[:MOST_IN_STRIP]
    if len(items) == len(group.item_answers):
        items.sort(key=lambda item: natural_order(item.name))
    rows = math.ceil(len(items) / STRIP_COLUMNS)
    columns = math.ceil(len(items) / rows)
    has_pictures = any(item.card.sketch or item.card.picture for item in items)
    titles = _titles(items, group.question, (136 if is_wide else 60) // columns)
    row_in = (2.05 if has_pictures else 1.2) + 0.1 * max(title.count("\n") for title in titles)
    row_in += 0.35 if items[0].options else 0
    figure, panels = journal_figure(rows * (1 + has_pictures), columns, 0.45 + rows * row_in, is_wide=is_wide)
    grid = np.array(panels).reshape(rows, -1, columns)
    models = _on_peoples_scale(group)
    cells = [grid[place // columns, :, place % columns] for place in range(rows * columns)]
    for place, (item, title, cell) in enumerate(zip(items, titles, cells, strict=False)):
        if has_pictures:
            _stimulus(cell[0], item)
        cell[0].set_title(title, fontsize=TINY_PT, pad=2)
        _answers(cell[-1], item, models, styles)
        if place:
            cell[-1].sharey(cells[0][-1])
        cell[-1].tick_params(labelleft=place % columns == 0, labelsize=TINY_PT)
        if place % columns == 0:
            cell[-1].set_ylabel("Share" if item.options else "Mean answer", fontsize=SMALL_PT)
    cells[0][-1].autoscale(axis="y")
    for spare in (panel for cell in cells[len(items) :] for panel in cell):
        spare.remove()
    keys = [
        key(model if line == (0, 1) else f"{model}, rescaled", styles[model])
        for model, line in models.items()
    ]
    add_legend(figure, [(Patch(color=BAR), "People"), *keys])
    return figure


def _titles(items: list[SeenItem], question: str, width: int) -> list[str]:
    """Return each item's name, without the question that all share, and its wording where the items differ in that."""
    differ = len({item.card.prompt for item in items}) > 1
    titles = []
    for item in items:
        name = (
            item.name.replace(f"/{question}:", ": ")
            .replace(f"/{question},", ",")
            .removesuffix(f"/{question}")
        )
        texts = [name, item.card.prompt] if differ else [name]
        titles.append("\n".join(figure_label(text, width) for text in texts))
    return titles


def _on_peoples_scale(group: GroupReport) -> dict[str, tuple[float, float]]:
    """Return the intercept and slope that give each model, if it has a scale of its own, people's mean and SD."""
    lines = {}
    for model in closest_models(group):
        pairs = [
            (own.human_mean, own.model_means[model]) for own in group.item_answers if model in own.model_means
        ]
        lines[model] = (0.0, 1.0)
        if pairs and not SCALES[group.format].is_in_peoples_units(group, model):
            people, predicted = np.array(pairs, float).T
            slope = people.std() / predicted.std() if predicted.std() else 0.0
            lines[model] = (people.mean() - slope * predicted.mean(), slope)
    return lines


def _stimulus(panel: Axes, item: SeenItem) -> None:
    panel.set_axis_off()
    if item.card.sketch:
        _sketch(panel, item.card.sketch, {}, side_pt=55)
    elif item.card.picture:
        panel.imshow(Image.open(io.BytesIO(base64.b64decode(item.card.picture))), interpolation="none")


def _answers(
    panel: Axes, item: SeenItem, models: dict[str, tuple[float, float]], styles: dict[str, Style]
) -> None:
    answers, shown = item.answers, [item.answers.options.index(option) for option in item.options]
    places = np.arange(max(len(shown), 1))
    people = [answers.humans[own] for own in shown] or [answers.human_mean or 0.0]
    panel.bar(places, people, width=0.8, color=BAR)
    if answers.human_intervals:
        ends = np.array(answers.human_intervals)[shown or [0]]
        panel.vlines(places - 0.3, *ends.T, color=INK, linewidth=0.8)
    offsets = (
        np.linspace(-0.15, 0.3, len(models) + 2)[1:-1]
        if len(models) < 4
        else np.linspace(-0.15, 0.32, len(models))
    )
    for offset, (model, (intercept, slope)) in zip(offsets, models.items(), strict=True):
        if shown and model in answers.models:
            values = [answers.models[model][own] for own in shown]
        elif not shown and model in answers.model_means:
            values = [intercept + slope * answers.model_means[model]]
        else:
            continue
        panel.plot(
            places + offset,
            values,
            linestyle="",
            markersize=2.2 if shown else 3.6,
            markeredgewidth=0.5,
            **styles[model],
        )
    labels = [figure_label(option, 14) + (" ✓" if option == answers.truth else "") for option in item.options]
    panel.set_xticks(places[: len(labels)], labels, rotation=90)
    panel.set_xlim(-0.55, len(places) - 0.45)


def draw_inference(inference: Inference, group: GroupReport) -> Figure:
    """Draw a walk, beside people's and each model's shares of the options at its pauses."""
    models = [model for model in closest_models(group) if model in inference.models]
    series = [("People", inference.humans), *((model, inference.models[model]) for model in models)]
    rows = math.ceil(len(series) / WALK_COLUMNS)
    figure, panels = journal_figure(rows, WALK_COLUMNS + 2, 0.8 + 1.05 * max(rows, 1.5), is_wide=True)
    grid = np.array(panels).reshape(rows, -1)
    whole = panels[0].get_gridspec()
    assert whole
    for spare in (*grid[:, :2].flat, *grid[:, 2:].flat[len(series) :]):
        spare.remove()
    looks = {option: nth_style(place) for place, option in enumerate(inference.options)}
    _walk(
        figure.add_subplot(whole[:, :2]), inference, {option: look["color"] for option, look in looks.items()}
    )
    for place, (panel, (name, shares)) in enumerate(zip(grid[:, 2:].flat, series, strict=False)):
        for look, line in zip(looks.values(), np.transpose(shares), strict=True):
            panel.plot(inference.cuts, line, markersize=3, linewidth=1, **look)
        panel.set(
            ylim=(-0.05, 1.05), yticks=(0, 0.5, 1), xticks=inference.cuts[:: 1 + len(inference.cuts) // 7]
        )
        panel.tick_params(labelleft=place % WALK_COLUMNS == 0)
        panel.set_title(
            figure_label(name, 22), fontsize=TEXT_PT, fontweight="bold" if place == 0 else "normal"
        )
        is_lowest = place + WALK_COLUMNS >= len(series)
        panel.set_xlabel("Step" if is_lowest else "")
    add_legend(figure, [key(option, look) for option, look in looks.items()])
    return figure


def _walk(panel: Axes, inference: Inference, colours: dict[str, str]) -> None:
    path = _sketch(panel, inference.sketch, colours, side_pt=150)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": MUTED, "linewidth": 0.5}
    for cut in inference.cuts:
        panel.annotate(
            f"{cut:g}", path[int(cut)], fontsize=TINY_PT, ha="center", va="center", bbox=box, zorder=5
        )
    has_keys = any(mark.shape != "goal" for mark in inference.sketch.marks)
    panel.set_title(
        "Crosses are keys, and barred squares doors" if has_keys else "", fontsize=SMALL_PT, color=MUTED
    )


def _sketch(panel: Axes, sketch: Sketch, colours: dict[str, str], side_pt: float) -> np.ndarray:
    """Draw a walk about this many points wide, and return the points of its line. A dot marks where it stops."""
    walls = np.pad([[mark == "#" for mark in row] for row in sketch.floor], 1, constant_values=True)
    height, width = walls.shape
    extent = (-1.5, width - 1.5, height - 1.5, -1.5)
    panel.imshow(walls, ListedColormap(["#f6f7f9", "#39425a"]), vmin=0, extent=extent, interpolation="none")
    panel.set(xlim=(-0.65, width - 2.35), ylim=(height - 2.35, -0.65))
    panel.set_axis_off()
    size = min(14, 1.25 * side_pt / max(walls.shape))
    # The line drifts across its cells, so that a way back does not hide the way there.
    path = np.array(sketch.path)[:, ::-1] + np.linspace(-0.18, 0.18, len(sketch.path))[:, None]
    panel.plot(
        *path.T, color=INK, linewidth=0.8, marker="o", markersize=0.45 * size, markevery=[-1], zorder=4
    )
    by_name = {name.casefold(): colour for name, colour in colours.items()}
    for mark in sketch.marks:
        (row, column), colour = mark.at, mark_colour(mark)
        if mark.shape == "door":
            panel.add_patch(
                Rectangle((column - 0.42, row - 0.42), 0.84, 0.84, fc=colour, ec=INK, hatch="||", lw=0.6)
            )
        elif mark.shape == "goal":
            panel.plot(
                column,
                row,
                "o",
                markersize=size,
                markeredgewidth=0,
                color=by_name.get(mark.name.casefold(), colour),
            )
            label = figure_label(mark.label)
            panel.text(
                column, row, label, color="white", fontsize=0.7 * size, ha="center", va="center_baseline"
            )
        else:
            shape = "P" if mark.shape == "key" else "*"
            panel.plot(
                column,
                row,
                shape,
                markersize=0.65 * size,
                color=colour,
                markeredgecolor=INK,
                markeredgewidth=0.5,
            )
    return path
