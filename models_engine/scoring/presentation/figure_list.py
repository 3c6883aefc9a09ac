"""Which figures a report has, with their names and words. Needs no matplotlib."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from models_engine.scoring.measures.votes import MAX_ITEMS
from models_engine.scoring.presentation import panels
from models_engine.scoring.presentation.conclusion import conclusion
from models_engine.scoring.presentation.effect_findings import sure_effects
from models_engine.scoring.presentation.items import closest_models
from models_engine.scoring.presentation.panels import Means, Scores
from models_engine.scoring.presentation.wording import listed, number, spaced, stated
from models_engine.scoring.results import GroupReport, Inference, Measure, Replication, Results
from models_engine.scoring.scales import SCALES
from models_engine.scoring.scales.scale import Points, Scatter

SCATTERS_IN_A_ROW = 4
MOST_IN_STRIP = 16
MOST_COLOURS = 6
MOST_IN_VIEW = 2
# A level takes a place for each model, and four for people and the gap. With more, a figure needs two columns.
MOST_PLACES_IN_A_COLUMN = 48

Kind = Literal[
    "overview", "leaderboard", "factor", "learning", "scatter", "replication", "inference", "items"
]


@dataclass(frozen=True)
class FigureEntry:
    name: str
    kind: Kind
    title: str
    """What the page calls the figure. It is not drawn, since a journal's caption would repeat it."""
    caption: str
    alt: str
    is_wide: bool
    """Whether it takes two columns of a journal."""
    group: GroupReport | None = None
    panels: Sequence[Scores | Means] = ()
    factor: str = ""
    """The factor by which it is drawn, or by which a scatter is coloured."""
    scatter: Scatter | None = None
    inference: Inference | None = None


def list_figures(results: Results) -> list[FigureEntry]:
    of_groups = (entry for index in range(len(results.groups)) for entry in group_figures(results, index))
    return [*filter(None, [overview_figure(results)]), *of_groups]


def overview_figure(results: Results) -> FigureEntry | None:
    shown = panels.overview(results, conclusion(results))
    if not shown:
        return None
    if any(isinstance(panel, Scores) and panel.is_of_models for panel in shown):
        caption = (
            "A score further right is closer to people. Bars are 95% intervals. Models are compared on the same "
            "answers, so two can differ clearly although their bars overlap."
        )
        of_what = "questions"
    else:
        caption, of_what = "People's answers, with 95% intervals before any correction.", "comparisons"
    if len(shown) >= panels.MOST_QUESTIONS:
        caption += f" It has room for the first {panels.MOST_QUESTIONS} {of_what}."
    return FigureEntry(
        "overview", "overview", "Overview", caption, _described(shown), _is_wide(shown), panels=shown
    )


def group_anchor(results: Results, index: int) -> str:
    """Return a group's name for anchors and files. Its number keeps apart titles that have the same slug."""
    return f"{index + 1}-{_slug(results.groups[index].title)}".rstrip("-")


def group_figures(results: Results, index: int) -> list[FigureEntry]:
    group, prefix = results.groups[index], group_anchor(results, index)
    entries = [*_leaderboard(group), *_factors(group), *_learning(group), *_scatters(group), *_strip(group)]
    for each in results.replications:
        if (each.block, each.question, each.range) == (group.block, group.question, group.range):
            entries.append(_replication(each))
    walks = (
        each for each in results.inferences if (each.block, each.question) == (group.block, group.question)
    )
    entries += [_inference(f"walk-{place}", each) for place, each in enumerate(walks, 1)]
    named: dict[str, FigureEntry] = {}
    for entry in entries:
        # Factors such as CS+ and CS-, or two in another script, have the same slug.
        names = (f"{prefix}-{entry.name}" + (f"-{place}" if place > 1 else "") for place in count(1))
        name = next(name for name in names if name not in named)
        named[name] = replace(entry, name=name, group=group)
    return list(named.values())


def most_telling(group: GroupReport, entries: Sequence[FigureEntry]) -> list[FigureEntry]:
    """Return the one or two of a question's figures that stay in view."""

    def first(kind: Kind) -> list[FigureEntry]:
        return [entry for entry in entries if entry.kind == kind][:1]

    sure = [claim.effect.factor for claim in sure_effects([group])]
    of_effects = [
        entry for name in sure for entry in entries if entry.kind == "factor" and entry.factor == name
    ]
    of_people = [
        *first("replication"),
        *of_effects[:1],
        *first("inference"),
        *first("learning"),
        *of_effects[1:],
    ]
    if group.contenders:
        return [*first("scatter"), *(of_people or first("factor"))][:MOST_IN_VIEW]
    return [*(of_people or first("factor")), *first("scatter")][:MOST_IN_VIEW]


def _leaderboard(group: GroupReport) -> Iterator[FigureEntry]:
    scale = SCALES[group.format]
    shown = panels.with_values([panels.scores(group, panel) for panel in scale.panels])
    if shown and len(group.contenders) > 1:
        words = "Leaderboard", scale.panels_caption, _described(shown[:1])
        yield FigureEntry("leaderboard", "leaderboard", *words, _is_wide(shown), panels=shown)


def _factors(group: GroupReport) -> Iterator[FigureEntry]:
    by_name = {breakdown.factor: panels.scores_by(group, breakdown) for breakdown in group.factors}
    compared = {own.factor: own.factors for own in group.effects if len(own.factors) == 1 or own.clear}
    by_name |= {name: panels.means_by(group, factors) for name, factors in compared.items()}
    for name, shown in by_name.items():
        if shown:
            title = f"Answers by {spaced(name)}"
            words = title, _factor_caption(group, shown), f"{title}. {_described(shown)}"
            file_name = f"by-{_slug(name)}".rstrip("-")
            yield FigureEntry(file_name, "factor", *words, _is_wide(shown), panels=shown, factor=name)


def _factor_caption(group: GroupReport, shown: Sequence[Means]) -> str:
    models = list(shown[0].models)
    caption = "People's means with their 95% intervals" + (", and each model's mean." if models else ".")
    if models and group.format == "choice" and any(effect.of == "accuracy" for effect in group.effects):
        caption += " A model's accuracy is the probability that it gave to the truth."
    if any(measure.method == "bound" for panel in shown for measure in panel.people):
        caption += " A dotted bar is a cautious bound, since no answer differed."
    if any(effect.only_on_these_items for effect in group.effects):
        caption += " Where the items are few, bars hold for these items only."
    if rescaled := [model for model in models if any(model in effect.rescaled for effect in group.effects)]:
        caption += f" The predictions of {listed(rescaled)} are put on people's scale."
    if partial := [standing.model for standing in group.contenders if standing.humans]:
        caption += f" The points of {listed(partial)} are of the answered items only, unlike the ranking."
    return caption


def _learning(group: GroupReport) -> Iterator[FigureEntry]:
    if curve := group.learning:
        of_models = ", and each model's expected accuracy after the same trials" if curve.models else ""
        caption = f"People's accuracy with its 95% interval{of_models}."
        alt = f"People's accuracy is {_value(curve.humans[0])} at first and {_value(curve.humans[-1])} at the end."
        yield FigureEntry("learning", "learning", "Learning curves", caption, alt, is_wide=False)


def _scatters(group: GroupReport) -> Iterator[FigureEntry]:
    scatter, factor = SCALES[group.format].scatter(group, closest_models(group)), _colouring_factor(group)
    for start in range(0, len(scatter.panels), SCATTERS_IN_A_ROW):
        shown = scatter.panels[start : start + SCATTERS_IN_A_ROW]
        caption = scatter.caption
        if any(points.has_same_units for points in shown):
            caption += " On the diagonal they agree."
        if group.split_by:
            caption += f" An item has its own for each {listed([spaced(name) for name in group.split_by])}."
        if len(group.item_answers) == MAX_ITEMS and (group.items > MAX_ITEMS or group.split_by):
            caption += f" It shows {MAX_ITEMS} items at most, from best fit to worst."
        models = listed([points.model for points in shown])
        alt = (
            f"Scatter plots of people's answers against those of {models}." if models else f"{scatter.title}."
        )
        words, part = (scatter.title, caption, alt), replace(scatter, panels=shown)
        yield FigureEntry(scatter.name, "scatter", *words, len(shown) > 2, factor=factor, scatter=part)


def _colouring_factor(group: GroupReport) -> str:
    """Return the factor with the surest effect among those that every item has one of a few levels of."""
    sure = [name for claim in sure_effects([group]) for name in claim.effect.factors]
    for name in (*sure, *(breakdown.factor for breakdown in group.factors)):
        levels = {item.levels.get(name) for item in group.item_answers}
        if None not in levels and 1 < len(levels) <= MOST_COLOURS:
            return name
    return ""


def _strip(group: GroupReport) -> Iterator[FigureEntry]:
    if not group.item_answers:
        return
    caption = "Each item, with people's answers as bars" + (
        " and models' as points." if group.contenders else "."
    )
    if len(group.item_answers) > MOST_IN_STRIP:
        order = (
            f"on which {group.ranked[0].model} and people differ most" if group.ranked else "that come first"
        )
        caption += f" These are the {MOST_IN_STRIP} items {order}."
    yield FigureEntry(
        "items", "items", "The items as a strip", caption, caption, is_wide=len(group.item_answers) > 3
    )


def _inference(name: str, inference: Inference) -> FigureEntry:
    title = f"Over the walk {inference.name}"
    caption = (
        f"{inference.name}: the walk with its pauses numbered by step, and each option's share at each pause."
    )
    last = [
        f"{option} {number(share)}"
        for option, share in zip(inference.options, inference.humans[-1], strict=True)
    ]
    alt = f"{title}. At the last pause people give {listed(last)}."
    return FigureEntry(name, "inference", title, caption, alt, is_wide=True, inference=inference)


def _replication(replication: Replication) -> FigureEntry:
    title, remark = "Against the original", f"r = {stated(replication.correlation)}"
    caption = f"A point is an item, or one of its options: its mean in {replication.source}, and here."
    points = Points(
        replication.source, replication.original_means, replication.means, (), remark, has_same_units=True
    )
    scatter = Scatter("replication", title, caption, "Original mean", "Mean in this study", [points])
    return FigureEntry(
        "replication", "replication", title, caption, f"{title}: {remark}.", False, scatter=scatter
    )


def _is_wide(shown: Sequence[Scores | Means]) -> bool:
    first = shown[0]
    is_crowded = (
        isinstance(first, Means) and len(first.levels) * (len(first.models) + 4) > MOST_PLACES_IN_A_COLUMN
    )
    return len(shown) > 1 or is_crowded


def _described(shown: Sequence[Scores | Means]) -> str:
    """Return the panels' values in words, for a reader who cannot see them."""
    sentences = []
    for panel in shown:
        if isinstance(panel, Scores):
            name, values = panel.label, panel.rows
        else:
            name, values = f"{panel.quantity} of people", list(zip(panel.levels, panel.people, strict=True))
        listing = listed([f"{label} {_value(measure)}" for label, measure in values])
        sentences.append(f"{', '.join(filter(None, [panel.title, name]))}: {listing}.")
    return " ".join(sentences)


def _value(measure: Measure) -> str:
    return "not available" if measure.value is None else number(measure.value)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:50].strip("-")
