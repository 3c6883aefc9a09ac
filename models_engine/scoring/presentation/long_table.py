"""Every number in a report as one long table, which is saved as scores.csv."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from models_engine.scoring.results import (
    Effect,
    GroupReport,
    Judged,
    Measure,
    Measures,
    Pooled,
    Results,
    Test,
)

COLUMNS = (
    *("block", "question", "factor", "level", "observer", "versus", "measure", "value", "low", "high"),
    *("reason", "method", "note", "participants", "items", "responses", "simulated", "range"),
    *("of", "versus_level", "item", "condition"),
)
AS_FITTED = "no interval: it is as fitted to all the answers"
Rows = Iterator[dict[str, Any]]


def long_table(results: Results) -> pd.DataFrame:
    """Return a row for each measure. People's `observer` is "humans". Absent text is "", and numbers NA."""
    rows = [
        {"block": group.block, "question": group.question, "range": group.range, **row}
        for group in results.groups
        for row in _group(group)
    ]
    for block in results.blocks:
        rows += ({"block": block.block, **row} for row in _leads(block))
        for pair in block.differences:
            summed = {f"summed_{key}_difference": measure for key, measure in pair.measures.items()}
            rows += _rows(summed, block=block.block, observer=pair.first, versus=pair.second)
        rows += ({"block": block.block, **row} for pool in block.pooled for row in _pooled(pool))
    for scale in results.scales:
        found = {"scale_mean": scale.mean, "scale_sd": Measure(value=scale.sd), "error_deg": scale.error_deg}
        known = {key: measure for key, measure in found.items() if measure and measure.value is not None}
        rows += _rows(known, block=scale.name)
    table = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).assign(simulated=int(results.simulated))
    numeric = dict.fromkeys(["value", "low", "high"], "float64")
    numeric |= dict.fromkeys(["participants", "items", "responses", "simulated"], "Int64")
    return table.astype(numeric).fillna({column: "" for column in COLUMNS if column not in numeric})


def _group(group: GroupReport) -> Rows:
    yield from _rows(group.humans)
    yield from _rows({f"line_{key}": measure for key, measure in group.line.items()})
    yield from _leads(group)
    for standing in group.standings:
        yield from _rows(group.models[standing.model], observer=standing.model)
        on_answered = {f"{key}_on_answered": measure for key, measure in standing.on_answered.items()}
        yield from _rows(on_answered, observer=standing.model)
        yield from _rows(standing.humans or {}, versus=standing.model)
        if fit := standing.calibration:
            fitted = {key: Measure(value=value, reason=AS_FITTED) for key, value in fit.model_dump().items()}
            yield from _rows(fitted, observer=standing.model)
        if test := standing.equivalence:
            for row in _rows({"equivalence_90": test.difference}, observer=standing.model, versus="humans"):
                yield row | {"note": "; ".join(filter(None, [test.verdict, test.difference.note]))}
    for pair in group.differences:
        gaps = {f"{key}_difference": measure for key, measure in pair.measures.items()}
        yield from _rows(gaps, observer=pair.first, versus=pair.second)
    yield from _signed_ranks(group.wilcoxon)
    for found in group.correlations:
        yield from _rows({"kendall_tau": found.tau} | _test(found, kendall_p=found.p), versus=found.scale)
    for breakdown in group.factors:
        for level in breakdown.levels:
            where = {"factor": breakdown.factor, "level": level.level}
            yield from _rows(level.humans, **where)
            for model, measures in level.models.items():
                yield from _rows(measures, observer=model, **where)
                yield from _rows(level.humans_beside.get(model, {}), versus=model, **where)
            yield from _signed_ranks(level.wilcoxon, **where)
        if anova := breakdown.anova:
            figures = _test(
                anova, anova_f=anova.statistic, anova_p=anova.p, anova_p_corrected=anova.p_corrected
            )
            yield from _rows(figures, factor=breakdown.factor)
        for t in breakdown.paired_t:
            figures = _test(t, paired_t=t.statistic, paired_t_p=t.p, paired_t_p_bonferroni=t.p_bonferroni)
            figures["accuracy_difference"] = t.difference
            yield from _rows(figures, factor=breakdown.factor, level=t.first, versus=t.second)
    if curve := group.learning:
        for index, trial in enumerate(curve.trials):
            where = {"factor": "trial", "level": f"{trial:g}"}
            yield from _rows({"accuracy": curve.humans[index]}, **where)
            for model, points in curve.models.items():
                yield from _rows({"expected_accuracy": points[index]}, observer=model, **where)
    for effect in group.effects:
        yield from _effect(effect)
    yield from _effect_means(group.effects)
    if found_by := group.people_by_model:
        for name, people in found_by.counts.items():
            if name == found_by.guessing:
                yield from _rows({"people_guessing": Measure(value=people)})
            else:
                yield from _rows({"people_closest": Measure(value=people)}, observer=name)
        yield from _rows({"people_differ": Measure(value=found_by.differ)})
        yield from _rows({"people_differ_p": Measure(value=found_by.p)})
    if group.unexplained_items is not None:
        yield from _rows({"unexplained_items": Measure(value=group.unexplained_items)})
    for item in group.item_answers:
        if item.unexplained:
            residual = Measure(value=item.residual, responses=item.responses)
            yield from _rows({"unexplained_residual": residual}, item=item.item, condition=item.condition)


def _effect(effect: Effect) -> Rows:
    first, second = effect.levels
    where = {"factor": effect.factor, "level": first, "versus_level": second, "of": _of(effect)}
    tests = {"p": effect.p, "p_holm": effect.p_holm, "p_on_these_items": effect.p_on_these_items}
    found = {"effect": effect.people, "effect_on_these_items": effect.people_on_these_items}
    found |= {f"effect_{key}": Measure(value=p) for key, p in tests.items() if p is not None}
    yield from _rows(found, **where)
    for model, measure in effect.models.items():
        of_model = {"effect": measure, "effect_less_people": effect.models_less_people[model]}
        yield from _rows(of_model, observer=model, **where)


def _effect_means(effects: list[Effect]) -> Rows:
    """Yield the means that the effects compare, once each."""
    cells = {(own.factor, " × ".join(cell.levels), _of(own)): cell for own in effects for cell in own.cells}
    for (factor, level, of), cell in cells.items():
        yield from _rows({"cell_mean": cell.people}, factor=factor, level=level, of=of)
        for model, mean in cell.models.items():
            yield from _rows(
                {"cell_mean": Measure(value=mean)}, observer=model, factor=factor, level=level, of=of
            )


def _of(effect: Effect) -> str:
    return f"share of {effect.option}" if effect.of == "share" else effect.of


def _pooled(pool: Pooled) -> Rows:
    """Yield the pooled scores and leads. Their `question` names all the questions."""
    rows = [row for model, measures in pool.models.items() for row in _rows(measures, observer=model)]
    rows += _leads(pool)
    if pool.by_rmse:
        rows += (row | {"measure": f"rmse_{row['measure']}"} for row in _leads(pool.by_rmse))
    where = {"question": " + ".join(pool.questions), "range": pool.range}
    for row in rows:
        yield row | where | {"measure": f"pooled_{row['measure']}"}


def _leads(judged: Judged) -> Rows:
    """Yield a row for each lead that the two verdicts rest on."""
    if not (judged.ranking and judged.ranking_on_these_items):
        return
    for ranking, scope in ((judged.ranking, ""), (judged.ranking_on_these_items, "_on_these_items")):
        if ranking.first and ranking.over_baseline:
            yield from _rows({f"lead_over_line{scope}": ranking.over_baseline}, observer=ranking.first)
            for rival, lead in ranking.leads.items():
                yield from _rows({f"lead{scope}": lead}, observer=ranking.first, versus=rival)


def _signed_ranks(tests: dict[str, Test], **where: str) -> Rows:
    for model, test in tests.items():
        figures = _test(test, wilcoxon_w=test.statistic, wilcoxon_p=test.p)
        yield from _rows(figures, observer=model, versus="humans", **where)


def _test(test: Test, **values: float | None) -> Measures:
    return {
        key: Measure(value=value, reason=test.reason, participants=test.participants)
        for key, value in values.items()
    }


def _rows(measures: Measures, **where: str) -> Rows:
    for key, measure in measures.items():
        yield {"observer": "humans", **where, "measure": key, **measure.model_dump()}
