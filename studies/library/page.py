"""The leaderboard as a figure, and as a page that needs no server."""

import json
import math
from base64 import b64encode
from pathlib import Path

from django.template.loader import render_to_string
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from models_engine.plotting import MUTED, PALETTE, figure_bytes, figure_files, figure_label, new_figure
from studies.library import entry_named
from studies.library.leaderboard import Leaderboard, Scores

COLUMNS = 3


def draw(board: Leaderboard) -> Figure:
    """Return a panel for each question that some model has answered, or for each question if none has."""
    shown = [scores for scores in board.experiments if scores.models] or board.experiments
    columns, rows = min(COLUMNS, len(shown)), math.ceil(len(shown) / COLUMNS)
    most = max(len(scores.models) for scores in shown) or 1
    figure, panels = new_figure(
        rows, columns, width_in=3.8 * columns, height_in=rows * (1 + 0.2 * most) + 0.4
    )
    for panel, scores in zip(panels, shown, strict=False):
        _draw_scores(panel, scores, most)
    for panel in panels[len(shown) :]:
        panel.set_visible(False)
    figure.supxlabel("Correlation with people's means", fontsize=10)
    return figure


def _draw_scores(panel: Axes, scores: Scores, rows: int) -> None:
    if scores.ceiling.value is not None:
        panel.axvline(scores.ceiling.value, color=MUTED, linestyle="--", linewidth=1)
    for row, (model, measure) in enumerate(scores.models.items()):
        colour = MUTED if model in scores.published else PALETTE[0]
        if measure.low is not None and measure.high is not None:
            panel.hlines(row, measure.low, measure.high, color=colour)
        if measure.value is not None:
            face = "white" if model in scores.tuned_here else colour
            panel.plot(measure.value, row, "o", color=colour, markerfacecolor=face)
    lowest = min((measure.low or measure.value or 0 for measure in scores.models.values()), default=0)
    panel.set_yticks(
        range(len(scores.models)), [figure_label(scores.marked(model)) for model in scores.models]
    )
    panel.set(xlim=(min(0, lowest - 0.05), 1.02), ylim=(rows - 0.5, -0.5))
    panel.set_title(figure_label(scores.title, 40), loc="left", fontsize=10)


def page_context(board: Leaderboard, svg: bytes) -> dict[str, object]:
    """Return the context of the template `library/leaderboard.html`."""
    return {"board": board, "table": board.table(), "figure": b64encode(svg).decode()}


def as_svg(board: Leaderboard) -> bytes:
    return figure_bytes(draw(board), "svg")


def write_page(board: Leaderboard, folder: Path) -> Path:
    """Write the page, the figure and the JSON, and return the page's path."""
    files = dict(figure_files("bench", draw(board)))
    entries = {scores.name: entry_named(scores.name) for scores in board.experiments}
    page = render_to_string(
        "library/page.html", page_context(board, files["bench.svg"]) | {"entries": entries}
    )
    files |= {"bench.html": page.encode(), "bench.json": json.dumps(board.to_json(), indent=2).encode()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder / "bench.html"
