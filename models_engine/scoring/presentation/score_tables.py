"""The report's tables: measures, differences, classical tests and questionnaires."""

from collections.abc import Sequence

from models_engine.catalog import SUMMARY_TABLES
from models_engine.scoring.presentation.effect_findings import effect_name, quantity_name
from models_engine.scoring.presentation.findings import pool_title
from models_engine.scoring.presentation.glossary import LABELS, in_a_sentence
from models_engine.scoring.presentation.table import NOTHING, Cell, Table
from models_engine.scoring.presentation.wording import count, counts, number, p_value, spaced
from models_engine.scoring.results import (
    Breakdown,
    GroupReport,
    Measure,
    Measures,
    Pooled,
    Results,
    Standing,
    Test,
)
from models_engine.scoring.scales import SCALES

NOT_BLIND = "for this model, blindness to truths was not enforced"
MAY_FOLLOW = "this factor may follow from the answers, and so be no cause of them"
ONE_ANSWER = "it gives one answer and no probabilities, so its plain log loss and its divergence are harsh"
PARTIAL = "on the items that it answered; the question's own table gives people's accuracy on those"


def main_table(results: Results, group: GroupReport) -> Table:
    """Return the one table of a question that is in view: of its models, or else of its effects or its people."""
    if group.answering:
        return _of_models(results, group, SCALES[group.format].main_columns, is_brief=True)
    return effects(group) if group.effects else people(group)


def leaderboard(results: Results, group: GroupReport) -> Table:
    """Return every measure of the models that answered."""
    table = _of_models(results, group, SCALES[group.format].columns, is_brief=False)
    table.caption = "All the measures"
    return table


def _of_models(results: Results, group: GroupReport, columns: Sequence[str], *, is_brief: bool) -> Table:
    keys, references = _with_values(group, columns), SCALES[group.format].references
    caption = "Scores"
    if group.ranking and len(group.ranked) > 1:
        caption = f"Models, ranked by {in_a_sentence(group.ranking.by)}"
    table = Table(caption, ["Observer", *(LABELS[key] for key in keys)])
    if not group.answering:
        return table

    def add_people(name: Cell, people: Measures) -> None:
        cells = []
        for key in keys:
            own_key, note = references.get(key, (key, ""))
            measure = people.get(own_key)
            cell = table.cell(measure)
            marks = [cell.mark, table.mark(note if measure and measure.value is not None else None)]
            cells.append(Cell(cell.text, cell.detail, ",".join(filter(None, marks))))
        table.add(name, *cells, reference=True)

    add_people(Cell("People"), group.humans)
    for standing in group.answering:
        if is_brief and standing.is_guessing and group.contenders:
            continue
        name = _model_name(results, group, standing, table, has_plain_loss="log_loss" in keys)
        measures = group.models[standing.model]
        if standing.on_answered:
            table.add(name, *(measures[key] if key in standing.on_answered else None for key in keys))
            name = Cell(standing.model, f"on what it answered: {counts(standing)}")
            measures = measures | standing.on_answered
        table.add(name, *(measures.get(key) for key in keys), reference=standing.is_guessing)
        if standing.humans is not None:
            add_people(Cell("People", f"on what {standing.model} answered"), standing.humans)
    # A line of exactly 0 is left to the figures.
    if any(line.value for line in group.line.values()) or (group.line and not is_brief):
        line = Cell("The line to beat", "" if is_brief else SCALES[group.format].line)
        table.add(line, *(group.line.get(key) for key in keys), reference=True)
    levels = group.chance | {"expected_accuracy": group.chance.get("accuracy")}
    has_guesser = any(standing.is_guessing for standing in group.standings)
    if any(map(levels.get, keys)) and not (is_brief or has_guesser):
        table.add("An even guess", *(levels.get(key) for key in keys), reference=True)
    return table


def _with_values(group: GroupReport, columns: Sequence[str]) -> list[str]:
    """Return the columns in which some model has a value. The first stays, so that its dashes give the reason."""
    scores = [group.models[standing.model] for standing in group.answering]
    return [
        key
        for key in columns
        if key == columns[0] or any(own.get(key, Measure()).value is not None for own in scores)
    ]


def _how_many(participants: int) -> str:
    return count(participants, "participant") if participants else "not counted"


def _model_name(
    results: Results, group: GroupReport, standing: Standing, table: Table, *, has_plain_loss: bool
) -> Cell:
    if standing.is_guessing:
        return Cell(standing.model, "an even guess")
    run = results.provenance.runs.get(standing.model)
    notes = [
        run.note if run else None,
        NOT_BLIND if has_truths(group) and not results.is_blind(standing.model) else None,
        ONE_ANSWER if has_plain_loss and not standing.gives_probabilities else None,
    ]
    detail = ""
    if standing.on_answered:
        detail = "with each abstention as a guess"
    elif standing.humans is not None:
        detail = counts(standing)
    name = f"{standing.rank}. {standing.model}" if standing.rank and len(group.ranked) > 1 else standing.model
    return Cell(name, detail, ",".join(filter(None, map(table.mark, notes))))


def effects(group: GroupReport) -> Table:
    models = [standing.model for standing in group.contenders]
    header = ["Effect", "People", "On these items", "p, Holm", *models]
    table = Table("Effects of the factors", header)
    for effect in group.effects:
        mark = table.mark(None if effect.was_set else MAY_FOLLOW)
        table.add(
            Cell(effect_name(effect), quantity_name(group, effect), mark),
            effect.people,
            effect.people_on_these_items,
            _p(effect.p_holm),
            *(effect.models.get(model) for model in models),
        )
    return table


def people_by_model(group: GroupReport) -> Table:
    table = Table("The model that each person is closest to", ["Model", "People"])
    for model, people in group.people_by_model.counts.items() if group.people_by_model else ():
        table.add(model, f"{people:,}")
    return table


def pooled(block: str, pool: Pooled) -> Table:
    keys = ("correlation", "rmse_to_means")
    table = Table(pool_title(block, pool), ["Model", *(LABELS[key] for key in keys)])
    for model, measures in pool.models.items():
        table.add(model, *(measures[key] for key in keys))
    return table


def people(group: GroupReport) -> Table:
    keys = [key for key in SCALES[group.format].people_columns if key in group.humans]
    table = Table("People", ["Observer", *(LABELS[key] for key in keys)])
    table.add("People", *(group.humans[key] for key in keys))
    return table


def summary_table(results: Results) -> Table:
    """Return the summary table of the paper whose questions the report has most of. It may have no rows."""
    judged = [group for group in results.groups if has_truths(group) and SCALES[group.format].against_truth]
    caption, questions = max(
        SUMMARY_TABLES.items(), key=lambda table: sum(group.question in table[1] for group in judged)
    )
    groups = [group for question in questions for group in judged if group.question == question]
    answering = {standing.model for group in groups for standing in group.answering}
    models = [model for model in results.models if model in answering]
    header = [
        "Prediction",
        "Mean observer",
        LABELS["majority_accuracy"],
        LABELS["top_decile_accuracy"],
        *models,
    ]
    table = Table(caption, header)
    for group in groups:
        key = SCALES[group.format].against_truth
        standings = {standing.model: standing for standing in group.answering}
        cells = [
            table.cell(group.humans.get(column)) for column in (key, "majority_accuracy", f"top_decile_{key}")
        ]
        for model in models:
            if model not in standings:
                cells.append(Cell(NOTHING))
                continue
            cell, run = table.cell(group.models[model][key]), results.provenance.runs.get(model)
            notes = [
                run.note if run else None,
                None if results.is_blind(model) else NOT_BLIND,
                None if standings[model].humans is None else PARTIAL,
            ]
            cells.append(
                Cell(cell.text, cell.detail, ",".join(filter(None, [cell.mark, *map(table.mark, notes)])))
            )
        table.add(Cell(group.title, in_a_sentence(key)), *cells)
    return table


def has_truths(group: GroupReport) -> bool:
    return group.humans.get(SCALES[group.format].against_truth or "accuracy", Measure()).value is not None


def against_people(group: GroupReport, margin: float) -> Table:
    header = ["Model", LABELS["agreement_less_ceiling"], LABELS["accuracy_less_majority"]]
    header += [
        f"{LABELS['accuracy_less_people']} (90% interval)",
        f"Calibrated accuracy, to within {margin:g}",
    ]
    table = Table("Each model against people", header)
    scope = f" on these {group.ranking.only_on}" if group.ranking and group.ranking.only_on else ""
    for standing in group.answering:
        measures, test = group.models[standing.model], standing.equivalence
        if "agreement_less_ceiling" in measures:
            lead = test.difference if test else measures["accuracy_less_people"]
            verdict = test.verdict + scope if test else NOTHING
            table.add(
                standing.model,
                measures["agreement_less_ceiling"],
                measures.get("accuracy_less_majority"),
                lead,
                verdict,
            )
    return table


def differences(group: GroupReport) -> Table:
    keys = _with_values(group, SCALES[group.format].columns)
    table = Table("Paired differences between models", ["Models", *(LABELS[key] for key in keys)])
    for pair in group.differences:
        name = Cell(f"{pair.first} − {pair.second}", counts(pair) if pair.responses < group.responses else "")
        table.add(name, *map(pair.measures.get, keys))
    return table


def block_differences(results: Results) -> Table:
    caption = (
        "Paired differences in log loss, summed over each trial's questions. Below 0, the first is closer"
    )
    keys = ["calibrated_log_loss", "log_loss"]
    table = Table(caption, ["Models", "Block", *(LABELS[key] for key in keys)])
    for block in results.blocks:
        for pair in block.differences:
            name = Cell(f"{pair.first} − {pair.second}", count(pair.items, "trial"))
            table.add(name, block.title, *map(pair.measures.get, keys))
    return table


def by_level(group: GroupReport, breakdown: Breakdown) -> Table:
    levels = breakdown.levels
    table = Table(f"Scores by {spaced(breakdown.factor)}", ["Observer", *(level.level for level in levels)])
    sizes = [Cell(count(level.items, "item"), _how_many(level.participants)) for level in levels]
    table.add("Counts", *sizes, reference=True)
    for human_key, keys, _ in SCALES[group.format].by_level:
        if human_key not in levels[0].humans:
            continue
        table.add(
            Cell("People", LABELS[human_key]),
            *(level.humans.get(human_key) for level in levels),
            reference=True,
        )
        for model in levels[0].models:
            for key in keys:
                table.add(Cell(model, LABELS[key]), *(level.models[model].get(key) for level in levels))
            if any(model in level.humans_beside for level in levels):
                beside = [level.humans_beside.get(model, {}).get(human_key) for level in levels]
                table.add(Cell("People", f"on what {model} answered"), *beside, reference=True)
    return table


def anovas(group: GroupReport) -> Table:
    header = ["Factor", "Participants", "F", "p", "p, Greenhouse–Geisser"]
    table = Table("Repeated-measures ANOVA of people's accuracy", header)
    for breakdown in group.factors:
        if test := breakdown.anova:
            df = "df {}, {}".format(*test.df) if test.df else ""
            table.add(spaced(breakdown.factor), *_outcome(table, test, df), _p(test.p_corrected))
    return table


def paired_t_tests(group: GroupReport) -> Table:
    header = ["Levels", "Difference", "Participants", "t", "p", "p, Bonferroni"]
    table = Table("Paired t tests of people's accuracy", header)
    for breakdown in group.factors:
        for test in breakdown.paired_t:
            name = Cell(f"{test.first} − {test.second}", spaced(breakdown.factor))
            table.add(name, test.difference, *_outcome(table, test), _p(test.p_bonferroni))
    return table


def signed_ranks(group: GroupReport) -> Table:
    models = list(group.wilcoxon)
    caption = "Wilcoxon signed-rank tests of each person's accuracy against the model's expected accuracy"
    table = Table(caption, ["Items", *models])

    def cell(test: Test | None) -> Cell:
        if test is None or test.p is None:
            return Cell(NOTHING, mark=table.mark(test.reason if test else "no prediction with a truth"))
        relation = "" if test.p < 0.001 else "= "
        return Cell(
            f"p {relation}{p_value(test.p)}", f"W = {test.statistic:,.10g}, n = {test.participants:,}"
        )

    if models:
        table.add("All", *(cell(group.wilcoxon[model]) for model in models))
        for breakdown in group.factors:
            for level in breakdown.levels:
                name = Cell(level.level, spaced(breakdown.factor))
                table.add(name, *(cell(level.wilcoxon.get(model)) for model in models))
    return table


def correlations(group: GroupReport) -> Table:
    table = Table(
        "Kendall's tau of accuracy with each questionnaire", ["Questionnaire", "Participants", "Tau", "p"]
    )
    for test in group.correlations:
        table.add(spaced(test.scale), f"{test.participants:,}", test.tau, _p(test.p))
    return table


def scales(results: Results) -> Table:
    header = ["Questionnaire", "Participants", "Out of", "Mean", "SD", "Angular error (°)"]
    table = Table("One point for each right answer", header)
    for scale in results.scales:
        sd = NOTHING if scale.sd is None else number(scale.sd)
        table.add(
            spaced(scale.name),
            f"{scale.mean.participants:,}",
            str(scale.questions),
            scale.mean,
            sd,
            scale.error_deg,
        )
    return table


def _outcome(table: Table, test: Test, detail: str = "") -> list[Cell | str]:
    statistic = NOTHING if test.statistic is None else number(test.statistic)
    return [f"{test.participants:,}", Cell(statistic, detail, table.mark(test.reason)), _p(test.p)]


def _p(p: float | None) -> str:
    return NOTHING if p is None else p_value(p)
