"""The tables that a researcher can download, and the record of a study's requests to language models."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from zipstream import ZIP_DEFLATED, ZipStream

from models_engine.errors import InputError
from studies.modelling.runs import queue_run, runs_behind
from studies.models import ModelReply, Study
from studies.results import responses
from studies.results.codebook import codebook_table
from studies.results.cohort import Cohort, in_batches
from studies.results.imported_tables import as_imported
from studies.results.participants import events_table, participants_table, wide_table
from studies.results.predictions import predictions_table
from studies.results.report import report_to_download
from studies.results.table import Table, as_csv, cell


class Export(NamedTuple):
    summary: str
    table: Callable[[Cohort], Table]
    is_of_the_pool: bool = True

    def make(self, cohort: Cohort) -> Table:
        table = self.table(cohort)
        return as_imported(table, cohort) if cohort.imported and self.is_of_the_pool else table


def _whole_predictions(cohort: Cohort) -> Table:
    if behind := runs_behind(version__study=cohort.study):
        for run in behind:
            queue_run(run)
        raise InputError("The models are still running, so their predictions are not complete yet.")
    return predictions_table(cohort)


def _scores(cohort: Cohort) -> Table:
    frame = report_to_download(cohort).scores_frame()
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    return Table(list(frame.columns), ([cell(value) for value in row] for row in rows))


EXPORTS = {
    "responses": Export("Every stored answer, one to a row", responses.responses_table),
    "participants": Export("One row for each visit, with scores and demographics", participants_table),
    "wide": Export("The same, with a column for every item", wide_table),
    "predictions": Export("What each model predicted for each participant’s trials", _whole_predictions),
    "items": Export("Each question, with its truth and factors", responses.items_table, False),
    "scores": Export("The report’s measures, with their intervals", _scores),
    "events": Export("Reloads, reconnections and exclusions", events_table),
    "codebook": Export("What each column of these tables means", codebook_table, False),
}


def file_prefix(cohort: Cohort) -> str:
    return f"{cohort.study.slug}-{cohort.label}" if cohort.label else cohort.study.slug


def zipped(cohort: Cohort, *, excel: bool = False) -> Iterator[bytes]:
    """Return a zip of every table, in chunks. A table that is not ready is replaced by a note that says why."""
    archive = ZipStream(compress_type=ZIP_DEFLATED)
    for name, export in EXPORTS.items():
        try:
            archive.add(as_csv(export.make(cohort), excel=excel), f"{file_prefix(cohort)}-{name}.csv")
        except InputError as error:
            archive.add(f"{error}\n", f"{file_prefix(cohort)}-{name}-MISSING.txt")
    return iter(archive)


REPLY_COLUMNS = (
    "label",
    "item",
    "model",
    "served_as",
    "answered_at",
    "prompt",
    "reply",
    "first_token",
    "settings",
    "request",
)


def replies_table(study: Study) -> Table:
    return Table(
        REPLY_COLUMNS, (_reply_row(row) for batch in in_batches(study.replies.all()) for row in batch)
    )


def _reply_row(row: ModelReply) -> tuple[str, ...]:
    asked, reply = json.loads(row.question), json.loads(row.document)
    about = (row.label, row.item, asked["settings"]["model"], reply["served_as"], cell(row.answered_at))
    as_json = map(json.dumps, (reply["first_token"], asked["settings"]))
    return (*about, asked["prompt"], reply["text"], *as_json, row.request)
