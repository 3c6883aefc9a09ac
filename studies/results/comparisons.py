"""The report for data that were collected elsewhere."""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

from django.db import transaction

from models_engine.errors import InputError
from models_engine.questions import Value
from models_engine.scoring import Dataset, read_predictions, read_responses, score
from studies import jobs
from studies.ids_in_text import pseudonyms_in
from studies.models import Comparison, Identity, User, Visit
from studies.models.standing import WITHDRAWN


class TableFile(NamedTuple):
    data: bytes
    name: str


class ComparisonSettings(Value):
    """How the two files are read and scored. It is stored, so a new field needs a default."""

    format_version: Literal[2] = 2
    response_columns: dict[str, str] = {}
    prediction_columns: dict[str, str] = {}
    """The file's name for each of our columns, where they differ. The same goes for the responses."""
    margin: float = 0.1
    missing: list[str] = []
    keep: dict[str, list[str]] = {}
    wide: bool = False
    format: str = ""
    options: list[str] = []


def read_column_names(pairs: Iterable[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in filter(str.strip, pairs):
        ours, _, theirs = (part.strip() for part in pair.partition("="))
        if not (ours and theirs):
            raise InputError(
                f"Write a column's name as OURS=THEIRS, such as participant=subject, not {pair!r}."
            )
        if columns.setdefault(ours, theirs) != theirs:
            raise InputError(f"The column {ours} is given two names, {columns[ours]} and {theirs}.")
    return columns


def read_rows_to_keep(pairs: Iterable[str]) -> dict[str, list[str]]:
    keep: dict[str, list[str]] = {}
    for pair in filter(str.strip, pairs):
        column, sign, value = (part.strip() for part in pair.partition("="))
        if not (column and sign):
            raise InputError(f"Write the rows to keep as COLUMN=VALUE, such as screen=choice, not {pair!r}.")
        keep.setdefault(column, []).append(value)
    return keep


def read_dataset(
    responses: TableFile, predictions: TableFile | None, settings: ComparisonSettings
) -> Dataset:
    predicted = read_predictions(*predictions, settings.prediction_columns) if predictions else None
    items = [] if predicted is None else predicted["item"].unique().tolist()
    answered = read_responses(
        *responses,
        settings.response_columns,
        missing=settings.missing,
        keep=settings.keep,
        wide=items if settings.wide else None,
        format=settings.format,
        options=settings.options,
    )
    return Dataset.from_frames(answered, predicted)


def start_comparison(
    owner: User, responses: TableFile, predictions: TableFile | None, settings: ComparisonSettings
) -> Comparison:
    """Store the files and queue their report. They are read first, so a fault is raised at once and stores nothing."""
    read_dataset(responses, predictions, settings)
    named = pseudonyms_in(responses.data) | pseudonyms_in(predictions.data if predictions else b"")
    everyone = Identity.objects.exclude(visit=None).values_list("pk", "visit__pseudonym")
    sources = [identity for identity, pseudonym in everyone.iterator() if pseudonym in named] if named else []
    if withdrawn := Visit.objects.filter(WITHDRAWN, identity__in=sources).count():
        raise InputError(
            f"{withdrawn:,} of the people in these files withdrew after they were exported. Export them again."
        )
    with transaction.atomic():
        comparison = Comparison.objects.create(
            owner=owner,
            responses=responses.data,
            responses_name=responses.name,
            predictions=predictions.data if predictions else b"",
            predictions_name=predictions.name if predictions else "",
            settings=settings.model_dump(),
        )
        comparison.sources.add(*sources)
        queue_comparison(comparison)
    return comparison


@transaction.atomic
def queue_comparison(comparison: Comparison) -> None:
    """Queue the comparison's report. Any report that it has stays until the new one is made."""
    comparison.job = jobs.enqueue(
        "compare", f"Compare {comparison}", queue="long", owner=comparison.owner, comparison_id=comparison.pk
    )
    comparison.save(update_fields=["job"])


def files_of(stored: Comparison) -> tuple[TableFile, TableFile | None]:
    responses = TableFile(bytes(stored.responses), stored.responses_name)
    predictions = (
        TableFile(bytes(stored.predictions), stored.predictions_name) if stored.predictions else None
    )
    return responses, predictions


def make_comparison(progress: jobs.Progress, comparison_id: int) -> None:
    stored = Comparison.objects.filter(pk=comparison_id).first()
    if stored is None:
        return
    settings = ComparisonSettings.read(stored.settings)
    report = score(read_dataset(*files_of(stored), settings), margin=settings.margin, progress=progress)
    Comparison.objects.filter(pk=comparison_id).update(document=json.dumps(report.to_json()))
