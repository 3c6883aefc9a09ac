"""Which figures a report has, with their names and words. Needs no matplotlib."""

import re
from dataclasses import dataclass
from typing import Literal

from models_engine.scoring.measures.votes import MAX_ITEMS
from models_engine.scoring.presentation.glossary import LABELS
from models_engine.scoring.presentation.wording import listed, number, spaced, stated
from models_engine.scoring.results import Breakdown, GroupReport, Inference, Measure, Replication, Results
from models_engine.scoring.scales import SCALES
from models_engine.scoring.scales.scale import Panel, Points, Scatter

MAX_PANELS = 8


@dataclass(frozen=True)
class FigureEntry:
    name: str
    kind: Literal["leaderboard", "factor", "learning", "scatter", "inference"]
    group: GroupReport
    title: str
    caption: str
    alt: str
    breakdown: Breakdown | None = None
    scatter: Scatter | None = None
    inference: Inference | None = None


def list_figures(results: Results) -> list[FigureEntry]:
    return [entry for index in range(len(results.groups)) for entry in group_figures(results, index)]


def group_anchor(results: Results, index: int) -> str:
    """Return a group's name for anchors and files. Its number keeps apart titles that have the same slug."""
    return f"{index + 1}-{_slug(results.groups[index].title)}".rstrip("-")


def group_figures(results: Results, index: int) -> list[FigureEntry]:
    group, prefix = results.groups[index], group_anchor(results, index)
    entries = [_leaderboard(prefix, group)] if leaderboard_panels(group) else []
    scale = SCALES[group.format]
    score = scale.by_level[0].people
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
    scatter = scale.scatter(group, [standing.model for standing in group.contenders[:MAX_PANELS]])
    if scatter.panels:
        entries.append(_scatter(prefix, group, scatter))
    for each in results.replications:
        if (each.block, each.question, each.range) == (group.block, group.question, group.range):
            entries.append(_replication(prefix, group, each))
    walks = (
        each for each in results.inferences if (each.block, each.question) == (group.block, group.question)
    )
    return entries + [
        _inference(f"{prefix}-walk-{place}", group, each) for place, each in enumerate(walks, 1)
    ]


def _inference(name: str, group: GroupReport, inference: Inference) -> FigureEntry:
    title = f"Over the walk {inference.name}"
    caption = (
        f"{inference.name}: the walk with its pauses numbered by step, and each option's share at each pause."
    )
    last = [
        f"{option} {number(share)}"
        for option, share in zip(inference.options, inference.humans[-1], strict=True)
    ]
    alt = f"{title}. At the last pause people give {listed(last)}."
    return FigureEntry(name, "inference", group, title, caption, alt, inference=inference)


def _replication(prefix: str, group: GroupReport, replication: Replication) -> FigureEntry:
    title, remark = "Against the original", f"r = {stated(replication.correlation)}"
    caption = f"A point is an item, or one of its options: its mean in {replication.source}, and here."
    points = Points(replication.source, replication.original_means, replication.means, remark=remark)
    scatter = Scatter("replication", title, caption, "Original mean", "Mean in this study", [points])
    return FigureEntry(
        f"{prefix}-replication", "scatter", group, title, caption, f"{title}: {remark}.", None, scatter
    )


def leaderboard_panels(group: GroupReport) -> list[Panel]:
    """Return the leaderboard's panels in which some model has a value."""
    scores = [group.models[standing.model] for standing in group.contenders]
    return [
        panel
        for panel in SCALES[group.format].panels
        if any(measures.get(panel.key, Measure()).value is not None for measures in scores)
    ]


def _leaderboard(prefix: str, group: GroupReport) -> FigureEntry:
    key = leaderboard_panels(group)[0].key
    values = [
        f"{standing.model} {_value(group.models[standing.model][key])}" for standing in group.contenders
    ]
    caption, alt = SCALES[group.format].panels_caption, f"{LABELS[key]}: {listed(values)}."
    return FigureEntry(f"{prefix}-leaderboard", "leaderboard", group, "Leaderboard", caption, alt)


def _scatter(prefix: str, group: GroupReport, scatter: Scatter) -> FigureEntry:
    caption = scatter.caption
    if group.split_by:
        caption += f" An item has its own for each {listed([spaced(name) for name in group.split_by])}."
    if len(group.item_answers) == MAX_ITEMS and (group.items > MAX_ITEMS or group.split_by):
        caption += f" It shows {MAX_ITEMS} items at most, from best fit to worst."
    models = listed([points.model for points in scatter.panels])
    alt = f"Scatter plots of people's answers against those of {models}." if models else f"{scatter.title}."
    return FigureEntry(
        f"{prefix}-{scatter.name}", "scatter", group, scatter.title, caption, alt, None, scatter
    )


def _factor(name: str, group: GroupReport, breakdown: Breakdown, score: str) -> FigureEntry:
    title = f"{LABELS[SCALES[group.format].by_level[0].models[0]]} by {spaced(breakdown.factor)}"
    caption = (
        "Bars are 95% intervals, dotted where no resample differed and only a cautious bound can be given."
    )
    if any(level.items < 5 for level in breakdown.levels):
        caption += " At a level with under five items, solid bars hold for these items only."
    if partial := [standing.model for standing in group.contenders if standing.humans]:
        caption += f" The points of {listed(partial)} are of the answered items only, unlike the ranking."
    values = [f"{level.level} {_value(level.humans[score])}" for level in breakdown.levels]
    return FigureEntry(
        name, "factor", group, title, caption, f"{title}. People: {listed(values)}.", breakdown
    )


def _value(measure: Measure) -> str:
    return "not available" if measure.value is None else number(measure.value)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:50].strip("-")
