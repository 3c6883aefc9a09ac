"""Which figures a report has, with their names and words. Needs no matplotlib."""

import re
from dataclasses import dataclass
from typing import Literal

from models_engine.scoring.presentation.wording import listed, number, spaced
from models_engine.scoring.results import Breakdown, GroupReport, Measure, Results

MAX_PANELS = 8


@dataclass(frozen=True)
class FigureEntry:
    name: str
    kind: Literal["leaderboard", "factor", "learning", "shares"]
    group: GroupReport
    title: str
    caption: str
    alt: str
    breakdown: Breakdown | None = None


def list_figures(results: Results) -> list[FigureEntry]:
    return [entry for index in range(len(results.groups)) for entry in group_figures(results, index)]


def group_anchor(results: Results, index: int) -> str:
    """The number keeps apart groups whose names differ only in characters that a file name cannot hold."""
    return f"{index + 1}-{_slug(results.groups[index].title)}".rstrip("-")


def group_figures(results: Results, index: int) -> list[FigureEntry]:
    group, prefix = results.groups[index], group_anchor(results, index)
    entries = [_leaderboard(prefix, group)] if group.answering else []
    score = "accuracy" if group.is_choice else "rmse"
    for place, breakdown in enumerate(group.factors, start=1):
        if any(level.humans[score].value is not None for level in breakdown.levels):
            name = f"{prefix}-by-{_slug(breakdown.factor)}"
            taken = name.endswith("-") or any(entry.name == name for entry in entries)
            entries.append(_factor(f"{name}-{place}" if taken else name, group, breakdown, score))
    if curve := group.learning:
        caption = (
            "People's accuracy, with its 95% interval over participants, and each model's expected accuracy "
            "after seeing the same trials in the same order."
        )
        alt = f"People's accuracy is {_value(curve.humans[0])} at first and {_value(curve.humans[-1])} at the end."
        entries.append(FigureEntry(f"{prefix}-learning", "learning", group, "Learning curves", caption, alt))
    if group.answering:
        title, caption = "Model against people, item by item", "A point is one item: the mean answers. "
        if group.is_choice:
            caption = (
                "A point is one option of one item: the share of people who chose it, and its probability. "
            )
        caption += "A model that answered as people do would lie on the diagonal."
        if len(group.item_answers) < group.items:
            caption += (
                f" It shows {len(group.item_answers)} of {group.items:,} items, from best fit to worst."
            )
        models = listed([standing.model for standing in group.answering[:MAX_PANELS]])
        alt = f"Scatter plots of people's answers against those of {models}."
        entries.append(FigureEntry(f"{prefix}-shares", "shares", group, title, caption, alt))
    return entries


def _leaderboard(prefix: str, group: GroupReport) -> FigureEntry:
    key, name = (
        ("agreement", "Agreement with people") if group.is_choice else ("rmse_to_people", "RMSE to people")
    )
    caption = "Bars are 95% intervals. The grey bands are people's own figures, with their intervals."
    if group.is_choice:
        caption = (
            "Bars are 95% intervals. The grey band runs from the lower to the upper ceiling, or marks people's "
            "accuracy; its paler part is the interval. The dashed line is guessing."
        )
    values = [f"{standing.model} {_value(group.models[standing.model][key])}" for standing in group.answering]
    return FigureEntry(
        f"{prefix}-leaderboard", "leaderboard", group, "Leaderboard", caption, f"{name}: {listed(values)}."
    )


def _factor(name: str, group: GroupReport, breakdown: Breakdown, score: str) -> FigureEntry:
    title = f"{'Accuracy' if group.is_choice else 'RMSE'} by {spaced(breakdown.factor)}"
    caption = (
        "Bars are 95% intervals, dotted where no resample differed and only a cautious bound can be given."
    )
    if any(level.items < 5 for level in breakdown.levels):
        caption += " At a level with under five items, solid bars hold for these items only."
    values = [f"{level.level} {_value(level.humans[score])}" for level in breakdown.levels]
    return FigureEntry(
        name, "factor", group, title, caption, f"{title}. People: {listed(values)}.", breakdown
    )


def _value(measure: Measure) -> str:
    return "not available" if measure.value is None else number(measure.value)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:50].strip("-")
