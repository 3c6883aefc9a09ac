"""Reading several tables as they all stood at one moment, while participants go on answering."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction

from models_engine.errors import InputError
from models_engine.scoring import Report
from studies.results.cohort import Cohort
from studies.results.report import current_report, report_to_download

TRIES = 3


@contextmanager
def snapshot() -> Iterator[None]:
    """Let every query inside see the database as the first one did. Nothing inside may write, and no writer waits."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        with _sqlite_reading(), transaction.atomic():
            yield
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


@contextmanager
def _sqlite_reading() -> Iterator[None]:
    """Have transactions begin without the lock for writing, which the site's usually take at once."""
    sqlite: Any = connection
    with sqlite.cursor() as cursor:
        cursor.execute("PRAGMA query_only=ON")
        usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
        try:
            yield
        finally:
            sqlite.transaction_mode = usual
            cursor.execute("PRAGMA query_only=OFF")


@contextmanager
def snapshot_with_report(cohort: Cohort) -> Iterator[Report]:
    """Open a snapshot, and yield the report of just the visits that are in it."""
    for _ in range(TRIES):
        # Making a report runs models and stores their answers, so it cannot be done inside.
        report_to_download(cohort)
        with snapshot():
            cohort.study.refresh_from_db()
            if report := current_report(cohort):
                yield report
                return
    raise InputError(
        "People kept beginning or finishing while the report was being made. Pause the study, and ask again."
    )
