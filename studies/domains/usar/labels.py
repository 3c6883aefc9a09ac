"""Tables of labelled utterances: those that a researcher uploads, and the one that a study's answers make."""

from collections import Counter, defaultdict
from typing import Any

from django.db import transaction

from models_engine import usar
from models_engine.errors import InputError
from models_engine.usar.video_study.questions import MARKER_RELATED
from models_engine.usar.video_study.stimuli import Said
from studies.models import LabelTable, User
from studies.results.cohort import Cohort
from studies.results.table import Table, as_csv, cell


def add_label_table(owner: User, upload: usar.Upload) -> LabelTable:
    """Store the table as it was uploaded. The same table again gives the same row."""
    return _stored(_described(owner, upload))


def _described(owner: User, upload: usar.Upload) -> dict[str, Any]:
    summary = usar.summarize_labels(upload).model_dump(mode="json")
    document = {"format_version": 1, "columns": upload.columns, "summary": summary}
    return {"owner": owner, "name": upload.name, "data": upload.read(), "document": document}


def _stored(fields: dict[str, Any]) -> LabelTable:
    return LabelTable.in_use.filter(**fields).first() or LabelTable.objects.create(**fields)


def keep_labels(owner: User, cohort: Cohort, name: str) -> LabelTable:
    """Store the study's labels as they now are, with a record of whose answers they count."""
    while True:
        labellers = _labellers(cohort)
        labels = labels_table(cohort)
        if not labels.rows:
            raise InputError("There are no labels until someone has finished, and is not excluded.")
        if not any(row[COLUMNS.index(MARKER_RELATED.key)] for row in labels.rows):
            raise InputError(
                "Every utterance has as many votes for yes as for no, so none has a label. Another labeller would "
                "break the ties."
            )
        fields = _described(owner, usar.Upload(b"".join(as_csv(labels)), name))
        with transaction.atomic():
            # Erasure and withdrawal take this lock, so each either comes later and deletes this, or is seen here.
            cohort.study.locked()
            if labellers == _labellers(cohort):
                table = _stored(fields)
                table.sources.add(*labellers)
                return table


def _labellers(cohort: Cohort) -> set[int]:
    return set(cohort.counted().values_list("identity", flat=True))


def as_upload(table: LabelTable) -> usar.Upload:
    return usar.Upload(bytes(table.data), table.name, table.document["columns"])


COLUMNS = ("text", "team", MARKER_RELATED.key, "votes", "simulated")


def labels_table(cohort: Cohort) -> Table:
    """Return the majority's answer about each utterance, as a table that `train utterances` learns from.

    Only those who finished and were not excluded count. A tie has no label, so training leaves it out.
    """
    votes: dict[Said, Counter[str]] = defaultdict(Counter)
    for visit, stored in cohort.with_responses():
        if not visit.counts:
            continue
        for response in stored:
            step = visit.step_at(response.position)[1]
            if isinstance(step.stimulus, Said) and step.questions[response.slot].key == MARKER_RELATED.key:
                votes[step.stimulus][response.answer] += 1
    rows = (
        (
            said.text,
            said.team,
            "" if counted["1"] == counted["0"] else cell(counted["1"] > counted["0"]),
            f"{counted['1']} yes, {counted['0']} no",
            cell(said.simulated or cohort.simulated),
        )
        for said, counted in votes.items()
    )
    return Table(COLUMNS, sorted(rows))
