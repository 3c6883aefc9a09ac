"""Draws a Timeline: each rescuer's inferred legend against the true one, under the marker talk."""

import textwrap
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from models_engine.plotting import INK, MUTED, PALETTE, new_figure
from models_engine.usar.mission import LEGENDS, Legend, clock

if TYPE_CHECKING:
    from models_engine.usar.timeline import RescuerTimeline, Timeline

COLOURS = dict(zip(LEGENDS, PALETTE, strict=False))
NAMES = {"A": "A: 2 is a regular victim", "B": "B: 1 is a regular victim", "other": "Another legend"}
QUOTE_ROWS, QUOTE_CHARACTERS, MAX_RESCUERS = 6, 44, 8
# The width of one character of a quote, as a share of the time axis.
CHARACTER_SHARE = 0.0068
TRUTH_ROW, INFERRED_ROW, ROW_HEIGHT = 1.42, 1.08, 0.28


def timeline_figure(timeline: "Timeline") -> Figure:
    rescuers = timeline.rescuers[:MAX_RESCUERS]
    figure, (speech, *panels) = new_figure(
        1 + len(rescuers), width_in=10, height_in=2.4 + 1.45 * len(rescuers)
    )
    end_s = max(timeline.duration_s, 1.0)
    for panel in (speech, *panels):
        panel.set_xlim(0, end_s)
        panel.grid(False)
        panel.spines["left"].set_visible(False)
        panel.tick_params(axis="y", length=0)
        panel.tick_params(labelbottom=panel is panels[-1])
        panel.xaxis.set_major_locator(MaxNLocator(8, steps=[1.2, 3, 6], integer=True))
        panel.xaxis.set_major_formatter(FuncFormatter(lambda time_s, _: clock(time_s)))
    _draw_talk(speech, timeline, end_s)
    for panel, rescuer in zip(panels, rescuers, strict=True):
        _draw_rescuer(panel, rescuer, timeline, end_s)
    panels[-1].set_xlabel(" ".join(["Mission time.", *timeline.notes]), color=MUTED, fontsize=9)
    figure.suptitle(timeline.title, color=INK, fontweight="bold", parse_math=False)
    handles = [Patch(color=COLOURS[legend], label=NAMES[legend]) for legend in LEGENDS]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _draw_talk(panel: Axes, timeline: "Timeline", end_s: float) -> None:
    """Draw a dot for every utterance about markers, and the words of as many as fit."""
    panel.set_title("Marker talk", loc="left", fontsize=10, color=INK)
    panel.set_ylim(-0.4, QUOTE_ROWS + 0.6)
    panel.set_yticks([])
    panel.plot(
        [said.time_s for said in timeline.talk], [0] * len(timeline.talk), "o", color=INK, markersize=3
    )
    taken: list[tuple[int, float, float, float]] = []
    for said in timeline.talk:
        quote = textwrap.shorten(said.text, QUOTE_CHARACTERS, placeholder="…")
        width_s = CHARACTER_SHARE * end_s * (len(quote) + 2)
        flipped = said.time_s + width_s > end_s
        left_s = said.time_s - width_s if flipped else said.time_s
        for row in range(QUOTE_ROWS, 0, -1):
            if not any(
                (row == other and left < left_s + width_s and left_s < right)
                or (row > other and left < said.time_s < right)
                or (row < other and left_s < stem_s < left_s + width_s)
                for other, left, right, stem_s in taken
            ):
                taken.append((row, left_s, left_s + width_s, said.time_s))
                panel.plot([said.time_s] * 2, [0, row], color=MUTED, linewidth=0.5)
                side = "right" if flipped else "left"
                panel.text(
                    said.time_s,
                    row,
                    f" {quote} ",
                    fontsize=7.5,
                    color=INK,
                    ha=side,
                    va="center",
                    parse_math=False,
                )
                break


def _draw_rescuer(panel: Axes, rescuer: "RescuerTimeline", timeline: "Timeline", end_s: float) -> None:
    def band(row: float, start_s: float, stop_s: float, legend: Legend | None) -> None:
        colour = COLOURS[legend] if legend else "#e7e9ee"
        panel.broken_barh([(start_s, stop_s - start_s)], (row, ROW_HEIGHT), color=colour, linewidth=0)
        if legend and stop_s - start_s > 0.012 * end_s * len(legend):
            middle = (start_s + min(stop_s, end_s)) / 2, row + ROW_HEIGHT / 2 - 0.01
            panel.text(
                *middle, legend, color="white", fontsize=8, fontweight="bold", ha="center", va="center"
            )

    truths = [belief for belief in timeline.beliefs if belief.callsign == rescuer.callsign]
    for run in _runs([(belief.start_s, belief.end_s, belief.legend) for belief in truths]):
        band(TRUTH_ROW, *run)
    for run in _runs([(each.start_s, each.end_s, each.inferred) for each in rescuer.intervals]):
        band(INFERRED_ROW, *run)
    for each in rescuer.intervals:
        floor = 0.0
        for legend in LEGENDS:
            height = each.probabilities[legend]
            extent = [(each.start_s, each.end_s - each.start_s)]
            panel.broken_barh(
                extent, (floor, height), facecolor=COLOURS[legend], alpha=0.45, edgecolor="white"
            )
            floor += height
    rows = {0.5: "Probability", INFERRED_ROW + ROW_HEIGHT / 2: "Inferred"}
    if truths:
        rows[TRUTH_ROW + ROW_HEIGHT / 2] = "Truth"
    panel.set_yticks(list(rows), list(rows.values()))
    panel.set_ylim(0, (TRUTH_ROW if truths else INFERRED_ROW) + ROW_HEIGHT)
    assigned = f", assigned {rescuer.assigned}" if rescuer.assigned else ""
    panel.set_title(rescuer.callsign + assigned, loc="left", fontsize=10, color=INK, parse_math=False)


def _runs(pieces: list[tuple[float, float, Legend | None]]) -> list[tuple[float, float, Legend | None]]:
    """Return the pieces, with neighbours that have the same legend joined into one."""
    runs: list[tuple[float, float, Legend | None]] = []
    for start_s, stop_s, legend in pieces:
        if runs and runs[-1][1:] == (start_s, legend):
            start_s = runs.pop()[0]
        runs.append((start_s, stop_s, legend))
    return runs
