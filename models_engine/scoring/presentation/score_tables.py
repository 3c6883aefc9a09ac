"""The tables of bootstrap measures."""

from models_engine.scoring.presentation.glossary import LABELS
from models_engine.scoring.presentation.table import NOTHING, Cell, Table
from models_engine.scoring.presentation.wording import count, counts, spaced
from models_engine.scoring.results import Breakdown, GroupReport, Measures, Results, Standing

NOT_BLIND = "blindness to truths not enforced"
ONE_ANSWER = "it gives one answer and no probabilities, so its log loss and divergence are harsh"
CEILING = "the lower ceiling: each person against the commonest answer of the others"
SAMPLING = "what sampling alone gives with this many raters"
CHOICE_COLUMNS = (
    "log_loss",
    "agreement",
    "js_divergence",
    "error_consistency",
    "accuracy",
    "expected_accuracy",
)
NUMBER_COLUMNS = ("rmse_to_people", "rmse")
PARTIAL = "on the items that it answered; the question's own table gives people's accuracy on those"
LI_QUESTIONS = (
    *("final_score", "map_assigned", "legend_assigned", "legend_current"),
    *("marker_meaning", "reaction", "marker_related"),
)


def leaderboard(results: Results, group: GroupReport) -> Table:
    keys = CHOICE_COLUMNS if group.is_choice else NUMBER_COLUMNS
    table = Table("Models, closest to people first", ["Observer", *(LABELS[key] for key in keys)])

    def add_people(name: Cell, people: Measures) -> None:
        cells = {key: table.cell(people.get(key)) for key in keys}
        for key, own, note in (
            ("agreement", "ceiling_lower", CEILING),
            ("js_divergence", "js_divergence", SAMPLING),
        ):
            if own in people:
                cell = table.cell(people[own])
                marks = [cell.mark, table.mark(note if people[own].value is not None else None)]
                cells[key] = Cell(cell.text, cell.detail, ",".join(filter(None, marks)))
        table.add(name, *cells.values(), reference=True)

    add_people(Cell("People", count(group.participants, "participant")), group.humans)
    for standing in group.standings:
        table.add(
            _model_name(results, group, standing, table), *(group.models[standing.model][key] for key in keys)
        )
        if standing.humans is not None:
            add_people(Cell("People", f"on what {standing.model} answered"), standing.humans)
    if group.chance:
        levels = group.chance | {"expected_accuracy": group.chance.get("accuracy")}
        table.add("Guessing", *(levels.get(key) for key in keys), reference=True)
    return table


def _model_name(results: Results, group: GroupReport, standing: Standing, table: Table) -> Cell:
    run = results.provenance.runs.get(standing.model)
    details = [run.note if run else "", "" if results.is_blind(standing.model) else NOT_BLIND]
    if not standing.responses:
        details.insert(0, "abstained")
    elif standing.humans is not None:
        details.insert(0, counts(standing))
    single = group.is_choice and standing.responses and not standing.gives_probabilities
    name = f"{standing.rank}. {standing.model}" if standing.rank else standing.model
    return Cell(name, "; ".join(filter(None, details)), table.mark(ONE_ANSWER if single else None))


def people(group: GroupReport) -> Table:
    """With the columns of Li et al.'s (2021) Table 4: the majority vote and the best decile."""
    keys = ["rmse", "top_decile_rmse", "top_decile_rmse_by_luck", "alpha"]
    if group.is_choice:
        keys = ["accuracy", "majority_accuracy", "top_decile_accuracy", "top_decile_by_luck"]
        keys += ["ceiling_lower", "ceiling_upper", "alpha"]
    table = Table("People", ["Observer", *(LABELS[key] for key in keys)])
    table.add("People", *(group.humans[key] for key in keys))
    return table


def beside_the_crowd(results: Results) -> Table:
    """Li et al.'s (2021) Table 4, with the models beside it. It has rows only for their questions."""
    groups = [group for group in results.groups if group.question in LI_QUESTIONS and _has_truths(group)]
    groups.sort(key=lambda group: LI_QUESTIONS.index(group.question))
    answering = {standing.model for group in groups for standing in group.answering}
    models = [model for model in results.models if model in answering]
    header = [
        "Prediction",
        "Mean observer",
        LABELS["majority_accuracy"],
        LABELS["top_decile_accuracy"],
        *models,
    ]
    table = Table("People and models against the truth, as in Table 4 of Li et al. (2021)", header)
    for group in groups:
        key = "accuracy" if group.is_choice else "rmse"
        standings = {standing.model: standing for standing in group.answering}
        cells = [table.cell(group.humans.get(own)) for own in (key, "majority_accuracy", f"top_decile_{key}")]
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
        table.add(Cell(group.title, "accuracy" if group.is_choice else "RMSE; lower is better"), *cells)
    return table


def _has_truths(group: GroupReport) -> bool:
    return group.humans["accuracy" if group.is_choice else "rmse"].value is not None


def against_people(group: GroupReport, margin: float) -> Table:
    header = ["Model", LABELS["agreement_less_ceiling"], "Accuracy less people's (90% interval)"]
    table = Table("Each model against people", [*header, f"Accuracy, to within {margin:g}"])
    for standing in group.answering if group.is_choice else []:
        own, test = group.models[standing.model], standing.equivalence
        lead = test.difference if test else own["accuracy_less_people"]
        table.add(standing.model, own["agreement_less_ceiling"], lead, test.verdict if test else NOTHING)
    return table


def differences(group: GroupReport) -> Table:
    keys = CHOICE_COLUMNS if group.is_choice else NUMBER_COLUMNS
    table = Table("Paired differences between models", ["Models", *(LABELS[key] for key in keys)])
    for pair in group.differences:
        name = Cell(f"{pair.first} − {pair.second}", counts(pair) if pair.responses < group.responses else "")
        table.add(name, *(pair.measures[key] for key in keys))
    return table


def block_differences(results: Results) -> Table:
    caption = (
        "Paired differences in log loss, summed over each trial's questions. Below 0, the first is closer"
    )
    table = Table(caption, ["Models", "Block", "Difference"])
    for block in results.blocks:
        for pair in block.differences:
            name = Cell(f"{pair.first} − {pair.second}", count(pair.items, "trial"))
            table.add(name, block.title, pair.measures["log_loss"])
    return table


def by_level(group: GroupReport, breakdown: Breakdown) -> Table:
    levels = breakdown.levels
    table = Table(f"Scores by {spaced(breakdown.factor)}", ["Observer", *(level.level for level in levels)])
    sizes = [Cell(count(level.items, "item"), count(level.participants, "participant")) for level in levels]
    table.add("Counts", *sizes, reference=True)
    sections = [("rmse", ["rmse"]), ("rmse_to_people", ["rmse_to_people"])]
    if group.is_choice:
        sections = [("accuracy", ["accuracy", "expected_accuracy"]), ("ceiling_lower", ["agreement"])]
    for human_key, keys in sections:
        table.add(
            Cell("People", LABELS[human_key]), *(level.humans[human_key] for level in levels), reference=True
        )
        for model in levels[0].models:
            for key in keys:
                table.add(Cell(model, LABELS[key]), *(level.models[model][key] for level in levels))
            if any(model in level.humans_beside for level in levels):
                beside = [level.humans_beside.get(model, {}).get(human_key) for level in levels]
                table.add(Cell("People", f"on what {model} answered"), *beside, reference=True)
    return table
