"""The tables that a researcher can download."""

from collections.abc import Callable
from typing import NamedTuple

from models_engine.errors import InputError
from studies.modelling.predicting import is_caught_up
from studies.results import responses
from studies.results.cohort import Cohort
from studies.results.participants import events_table, participants_table
from studies.results.predictions import predictions_table
from studies.results.report import current_report
from studies.results.table import Table, cell


class Export(NamedTuple):
    summary: str
    make: Callable[[Cohort], Table]


def _items(cohort: Cohort) -> Table:
    factors = responses.factor_names(cohort.study)
    rows = {
        item: (
            item,
            step.truths.get(question.name, ""),
            question.prompt,
            *responses.question_cells(block, step, question),
            *(step.factors.get(name, "") for name in factors),
        )
        for version in cohort.study.published_versions()
        for block, step in version.design.steps()
        for item, question in zip(step.item_ids, step.questions, strict=True)
    }
    columns = ("item", "truth", "prompt", *responses.QUESTION_COLUMNS, *responses.factor_columns(factors))
    return Table(columns, rows.values())


def _whole_predictions(cohort: Cohort) -> Table:
    if not is_caught_up(cohort.study):
        raise InputError("The models are still running, so their predictions are not complete yet.")
    return predictions_table(cohort)


def _scores(cohort: Cohort) -> Table:
    report = current_report(cohort)
    if report is None:
        raise InputError(
            "The report is not up to date. Open it, and download the scores when it has refreshed."
        )
    frame = report.scores_frame()
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    return Table(list(frame.columns), ([cell(value) for value in row] for row in rows))


EXPORTS = {
    "responses": Export("Every stored answer, one to a row", responses.responses_table),
    "participants": Export("One row for each visit, with scores and demographics", participants_table),
    "predictions": Export("What each model predicted for each participant’s trials", _whole_predictions),
    "items": Export("Each question, with its truth and factors", _items),
    "scores": Export("The report’s measures, with their intervals", _scores),
    "events": Export("Reloads, reconnections and exclusions", events_table),
}
