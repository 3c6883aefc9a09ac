"""The tables that a researcher can download, and the record of a study's requests to language models.

Those that need the models or the scorer import them, since that would be most of what a plain export costs.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.conf import settings

from models_engine.errors import InputError
from studies.models import ModelReply, Study
from studies.results import responses
from studies.results.codebook import codebook_table
from studies.results.cohort import Cohort, in_batches
from studies.results.imported_tables import as_imported
from studies.results.participants import events_table, participants_table, wide_table
from studies.results.table import Table, as_csv, cell

CHUNK_BYTES = 2**16


class Export(NamedTuple):
    summary: str
    table: Callable[[Cohort], Table]
    is_of_the_pool: bool = True
    prepare: Callable[[Cohort], object] | None = None
    """Starts or makes what the table needs. `table` itself writes nothing, so it can be read in a snapshot."""

    def make(self, cohort: Cohort) -> Table:
        if self.prepare:
            self.prepare(cohort)
        return self.read(cohort)

    def read(self, cohort: Cohort) -> Table:
        table = self.table(cohort)
        return as_imported(table, cohort) if cohort.imported and self.is_of_the_pool else table


def _start_models(cohort: Cohort) -> None:
    from studies.modelling.runs import queue_run, runs_behind

    for run in runs_behind(version__study=cohort.study):
        queue_run(run)


def _whole_predictions(cohort: Cohort) -> Table:
    from studies.modelling.runs import runs_behind
    from studies.results.predictions import predictions_table

    if runs_behind(version__study=cohort.study):
        raise InputError("The models are still running, so their predictions are not complete yet.")
    return predictions_table(cohort)


def _make_report(cohort: Cohort) -> None:
    from studies.results.report import report_to_download

    report_to_download(cohort)


def _scores(cohort: Cohort) -> Table:
    from studies.results.report import cached_report, read_report

    cached = cached_report(cohort)
    if cached is None:
        raise InputError("Someone has just withdrawn, so the report must be made anew. Ask again.")
    frame = read_report(cached.document).scores_frame()
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    return Table(list(frame.columns), ([cell(value) for value in row] for row in rows))


EXPORTS = {
    "responses": Export("Every stored answer, one to a row", responses.responses_table),
    "participants": Export("One row for each visit, with scores and demographics", participants_table),
    "wide": Export("The same, with a column for every item", wide_table),
    "predictions": Export(
        "What each model predicted for each participant’s trials", _whole_predictions, prepare=_start_models
    ),
    "items": Export("Each question, with its truth and factors", responses.items_table, False),
    "scores": Export("The report’s measures, with their intervals", _scores, prepare=_make_report),
    "events": Export("Reloads, reconnections and exclusions", events_table),
    "codebook": Export("What each column of these tables means", codebook_table, False),
}


def file_prefix(cohort: Cohort) -> str:
    return f"{cohort.study.slug}-{cohort.label}" if cohort.label else cohort.study.slug


def zipped(cohort: Cohort, *, excel: bool = False) -> Iterator[bytes]:
    """Return a zip of every table as it stood at one moment, in chunks.

    A table that is not ready is replaced by a note that says why. The zip is written whole before it is sent, so that
    a slow download keeps no snapshot open.
    """
    with ExitStack() as unless_written:
        file = unless_written.enter_context(tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR))
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            _write_tables(archive, cohort, excel)
        unless_written.pop_all()
    return _chunks_of(file)


def _write_tables(archive: ZipFile, cohort: Cohort, excel: bool) -> None:
    from studies.results.snapshot import snapshot, snapshot_with_report

    _start_models(cohort)
    missing: dict[str, InputError] = {}
    with ExitStack() as reading:
        try:
            reading.enter_context(snapshot_with_report(cohort))
        except InputError as error:
            missing["scores"] = error
            reading.enter_context(snapshot())
        for name, export in EXPORTS.items():
            if name in missing:
                continue
            try:
                table = export.read(cohort)
            except InputError as error:
                missing[name] = error
                continue
            with archive.open(_entry(cohort, f"{name}.csv"), "w", force_zip64=True) as entry:
                entry.writelines(as_csv(table, excel=excel))
    for name, reason in missing.items():
        archive.writestr(_entry(cohort, f"{name}-MISSING.txt"), f"{reason}\n")


def _entry(cohort: Cohort, name: str) -> ZipInfo:
    entry = ZipInfo(f"{file_prefix(cohort)}-{name}", time.localtime()[:6])
    entry.compress_type = ZIP_DEFLATED
    return entry


def _chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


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
    "server",
    "blocked",
    "input_tokens",
    "output_tokens",
)


def replies_table(study: Study) -> Table:
    replies = (row for batch in in_batches(study.replies.all()) for row in batch)
    return Table(REPLY_COLUMNS, (cells for row in replies for cells in _sample_rows(row)))


def _sample_rows(row: ModelReply) -> Iterator[tuple[str, ...]]:
    """Yield a row for each sample of a reply. Only the first has the request's tokens, so that they can be summed."""
    asked, reply = json.loads(row.question), json.loads(row.document)
    about = (row.label, row.item, asked["settings"]["model"], reply["served_as"], cell(row.answered_at))
    record = (*map(json.dumps, (reply["first_token"], asked["settings"])), row.request, asked["server"])
    tokens = [str(reply[name] or "") for name in ("input_tokens", "output_tokens")]
    for text in reply["texts"] or [""]:
        yield (*about, asked["prompt"], text, *record, reply["blocked"], *tokens)
        tokens = ["", ""]
