"""The two kinds of panel that most figures are made of: scores in rows, and mean answers by level."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from models_engine.scoring.presentation.conclusion import Conclusion, NamedPool, question_name
from models_engine.scoring.presentation.effect_findings import SureEffect, effect_name, quantity_name
from models_engine.scoring.presentation.glossary import LABELS
from models_engine.scoring.presentation.items import closest_models
from models_engine.scoring.presentation.wording import capitalised, listed, spaced
from models_engine.scoring.results import Breakdown, Effect, GroupReport, Measure, Results
from models_engine.scoring.scales import SCALES
from models_engine.scoring.scales.scale import Limits, Panel

MOST_QUESTIONS = 12
MOST_ROWS = 8
MOST_QUANTITIES = 6


@dataclass(frozen=True)
class Scores:
    """Named values with their intervals, one to a row."""

    title: str
    label: str
    rows: list[tuple[str, Measure]]
    line: float | None = None
    bands: list[tuple[Measure, Measure]] = field(default_factory=list)
    """The ends of people's band behind each row. A model that skipped items may have a band of its own."""
    limits: Limits | None = None
    is_reversed: bool = False
    """Whether the axis runs from high to low, so that closer to people is still to the right."""
    is_of_models: bool = True


@dataclass(frozen=True)
class Means:
    """People's mean at each level of a factor, with each model's beside it."""

    title: str
    factor: str
    quantity: str
    levels: list[str]
    people: list[Measure]
    models: dict[str, list[float | None]]
    guessing: float | None = None


def scores(group: GroupReport, panel: Panel, title: str = "", *, is_brief: bool = False) -> Scores:
    standings = (group.ranked or group.contenders)[:MOST_ROWS] if is_brief else group.contenders
    is_reversed = is_brief and bool(group.ranking and not group.ranking.higher_is_closer)
    bands = []
    for standing in standings:
        people = (
            standing.humans if standing.humans and panel.key not in standing.on_answered else group.humans
        )
        bands.append((people.get(panel.band[0], Measure()), people.get(panel.band[1], Measure())))
    return Scores(
        title,
        LABELS[panel.key] if is_reversed else panel.label,
        [(standing.model, group.models[standing.model].get(panel.key, Measure())) for standing in standings],
        (group.chance | group.line).get(panel.key, Measure()).value,
        bands,
        panel.limits,
        is_reversed,
    )


def with_values(panels: Sequence[Scores]) -> list[Scores]:
    return [panel for panel in panels if any(measure.value is not None for _, measure in panel.rows)]


def means_by(group: GroupReport, factors: list[str]) -> list[Means]:
    """Return a panel for each quantity on which this factor, or this pair of factors, was compared."""
    by_quantity: dict[tuple[str, str], list[Effect]] = {}
    for effect in group.effects:
        if effect.factors == factors:
            by_quantity.setdefault((effect.of, effect.option), []).append(effect)
    return [_means(group, effects) for effects in by_quantity.values()][:MOST_QUANTITIES]


def _means(group: GroupReport, effects: list[Effect], title: str = "") -> Means:
    # An effect lists its later level first.
    cells = {", ".join(cell.levels): cell for effect in effects for cell in reversed(effect.cells)}
    guessing = group.chance.get("accuracy", Measure()).value if effects[0].of == "accuracy" else None
    return Means(
        title,
        ", ".join(map(spaced, effects[0].factors)),
        capitalised(quantity_name(group, effects[0])),
        list(cells),
        [cell.people for cell in cells.values()],
        {model: [cell.models.get(model) for cell in cells.values()] for model in closest_models(group)},
        guessing,
    )


def scores_by(group: GroupReport, breakdown: Breakdown) -> list[Means]:
    """Return a panel of accuracy or error by level, for a factor whose effects the report does not hold."""
    key, levels = SCALES[group.format].against_truth or "mean", breakdown.levels
    people = [level.humans.get(key, Measure()) for level in levels]
    if all(measure.value is None for measure in people):
        return []
    of_models = next(own.models[0] for own in SCALES[group.format].by_level if own.people == key)
    models = {
        model: [level.models[model].get(of_models, Measure()).value for level in levels]
        for model in closest_models(group)
    }
    return [
        Means("", spaced(breakdown.factor), LABELS[key], [level.level for level in levels], people, models)
    ]


def overview(results: Results, found: Conclusion) -> list[Scores | Means]:
    """Return the panels of the opening figure: every question, and whatever else the conclusion speaks of."""
    of_questions = with_values(
        [
            scores(group, SCALES[group.format].panels[0], _title(results, group), is_brief=True)
            for group in results.groups
        ]
    )
    of_effects = [_of_claim(results, claim) for claim in found.effects]
    if not of_questions:
        return [*of_effects, *_differences(results)]
    panels = of_questions[:MOST_QUESTIONS]
    if len(results.groups) == 1:
        of_accuracy = Panel("accuracy_correlation", LABELS["accuracy_correlation"], ("", ""))
        panels += with_values([scores(results.groups[0], of_accuracy, is_brief=True)])
    return [*panels, *map(_pooled, found.pools), *of_effects]


def _title(results: Results, group: GroupReport) -> str:
    return capitalised(question_name(results, group)) if len(results.groups) > 1 else ""


def _of_claim(results: Results, claim: SureEffect) -> Means:
    group, named = claim.group, claim.effect
    alike = [
        own
        for own in group.effects
        if (own.factors, own.of, own.option) == (named.factors, named.of, named.option)
    ]
    return _means(group, alike, _title(results, group))


def _differences(results: Results) -> list[Scores]:
    """Return people's effects, in a panel for each question and quantity. Of many, the surest are kept."""
    panels = []
    for group in results.groups:
        for quantity in dict.fromkeys(quantity_name(group, effect) for effect in group.effects):
            effects = [effect for effect in group.effects if quantity_name(group, effect) == quantity]
            surest = sorted(effects, key=lambda effect: 1 if effect.p is None else effect.p)[:MOST_ROWS]
            rows = [(effect_name(effect), effect.people) for effect in effects if effect in surest]
            panels.append(
                Scores(_title(results, group), f"Difference in {quantity}", rows, 0, is_of_models=False)
            )
    return panels[:MOST_QUESTIONS]


def _pooled(named: NamedPool) -> Scores:
    ranking = named.judged.ranking
    assert ranking is not None
    rows = [
        (model, own[ranking.by])
        for model, own in named.pool.models.items()
        if own[ranking.by].value is not None
    ]
    rows.sort(key=lambda row: row[1].value or 0, reverse=ranking.higher_is_closer)
    title = capitalised(f"{listed([spaced(name) for name in named.pool.questions])} together")
    return Scores(title, LABELS[ranking.by], rows[:MOST_ROWS], is_reversed=not ranking.higher_is_closer)
