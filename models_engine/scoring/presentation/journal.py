"""The look of a report's figures: a journal's widths and type sizes, and marks that stay distinct in grey."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from models_engine.plotting import INK, MUTED, PALETTE, figure_label, new_figure

COLUMN_IN, PAGE_IN = 3.5, 7.2
TEXT_PT, SMALL_PT = 8, 7
COLOURS = (*PALETTE, "#6f42a8", "#7a5230")
MARKERS = "sD^vPX<*"
LEVEL_COLOURS = ("#1b2a41", "#b3261e", "#7d8698", "#00707a", "#8a6d00")
LEVEL_MARKERS = "oo>ph8"
DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
BAND, PALE_BAND = "#aab1bf", "#e6e9ee"

Style = dict[str, Any]
PEOPLE: Style = {"color": INK, "marker": "o"}
LINE_TO_BEAT: Style = {"color": MUTED, "linestyle": "--", "linewidth": 0.8}


def nth_style(place: int) -> Style:
    """Return a colour and a marker. Every other marker is hollow, since small shapes are hard to tell apart."""
    colour = COLOURS[place % len(COLOURS)]
    face = "white" if place % 2 else colour
    return {"color": colour, "marker": MARKERS[place % len(MARKERS)], "markerfacecolor": face}


def level_style(place: int) -> Style:
    """Return the look of a factor's level, which no model has: colours and markers of their own."""
    colour = LEVEL_COLOURS[place % len(LEVEL_COLOURS)]
    face = "white" if place % 2 else colour
    return {"color": colour, "marker": LEVEL_MARKERS[place % len(LEVEL_MARKERS)], "markerfacecolor": face}


def journal_figure(rows: int, columns: int, height_in: float, *, is_wide: bool) -> tuple[Figure, list[Axes]]:
    figure, panels = new_figure(
        rows, columns, width_in=PAGE_IN if is_wide else COLUMN_IN, height_in=height_in
    )
    for panel in panels:
        panel.grid(visible=False)
        panel.tick_params(labelsize=SMALL_PT, length=2.5, pad=2)
        panel.xaxis.label.set_fontsize(TEXT_PT)
        panel.yaxis.label.set_fontsize(TEXT_PT)
    return figure, panels


def key(name: str, style: Style) -> tuple[Artist, str]:
    """Return an entry for a legend."""
    plain: Style = {"linestyle": "", "markersize": 4}
    return Line2D([], [], **(plain | style)), figure_label(name, 22)


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put the entries under the panels, in as many columns as fit."""
    longest = max(len(line) for _, label in entries for line in label.splitlines() or [""])
    in_a_row_in = sum(0.42 + 0.055 * len(label) for _, label in entries)
    columns = max(int(figure.get_figwidth() / (0.42 + 0.055 * longest)), 1)
    if in_a_row_in <= figure.get_figwidth():
        columns = len(entries)
    figure.legend(
        *zip(*entries, strict=True),
        loc="outside lower center",
        ncols=min(columns, len(entries)),
        frameon=False,
        fontsize=SMALL_PT,
        borderpad=0,
        columnspacing=1,
        handletextpad=0.4,
        labelspacing=0.3,
    )
