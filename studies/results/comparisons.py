"""The report for data that were collected elsewhere."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from django.db import transaction

from models_engine.errors import InputError
from models_engine.scoring import Dataset, read_predictions, read_responses, score
from studies import jobs
from studies.models import Comparison, User


class TableFile(NamedTuple):
    data: bytes
    name: str
    columns: dict[str, str]
    """Our names for the file's columns, where they differ."""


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


def read_dataset(responses: TableFile, predictions: TableFile) -> Dataset:
    return Dataset.from_frames(read_responses(*responses), read_predictions(*predictions))


def start_comparison(owner: User, responses: TableFile, predictions: TableFile, margin: float) -> Comparison:
    """The files are checked first, so that a fault is reported at once and nothing is stored."""
    read_dataset(responses, predictions)
    with transaction.atomic():
        comparison = Comparison.objects.create(
            owner=owner,
            responses=responses.data,
            responses_name=responses.name,
            predictions=predictions.data,
            predictions_name=predictions.name,
            settings={
                "format_version": 1,
                "response_columns": responses.columns,
                "prediction_columns": predictions.columns,
                "margin": margin,
            },
        )
        comparison.job = jobs.enqueue(
            "compare", f"Compare {comparison}", owner=owner, comparison_id=comparison.pk
        )
        comparison.save(update_fields=["job"])
    return comparison


def make_comparison(progress: jobs.Progress, comparison_id: int) -> None:
    stored = Comparison.objects.filter(pk=comparison_id).first()
    if stored is None:
        return
    dataset = read_dataset(
        TableFile(bytes(stored.responses), stored.responses_name, stored.settings["response_columns"]),
        TableFile(bytes(stored.predictions), stored.predictions_name, stored.settings["prediction_columns"]),
    )
    report = score(dataset, margin=stored.settings["margin"], progress=progress)
    Comparison.objects.filter(pk=comparison_id).update(document=json.dumps(report.to_json()))
