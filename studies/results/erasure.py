"""Withdrawal by a participant and erasure by a researcher, and clearing away what was made from the answers."""

import io
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from zipfile import ZipFile

from django.db import connection, transaction
from django.utils import timezone

from models_engine.tables.reader import ZIP_SIGNATURE
from studies import jobs
from studies.access import editable_studies
from studies.models import Comparison, Event, Identity, Outcome, Pool, Study, User, Visit
from studies.participation.responses import find_visit
from studies.participation.screens import give_code


@transaction.atomic
def withdraw(token: str) -> Visit:
    """Take a visit's answers out of every report and export. A finisher keeps their code and their pay.

    Only a researcher can erase the answers, since a platform id in a link is all that it takes to get here.
    """
    # The study is locked before the visit, as in `erase`, so that the two cannot wait for each other.
    find_visit(token).study.locked()
    visit = find_visit(token, lock=True)
    if visit.withdrawn_at is not None:
        return visit
    visit.withdrawn_at = timezone.now()
    if visit.outcome == Outcome.UNDER_WAY:
        visit.end(Outcome.WITHDRAWN, visit.withdrawn_at)
        give_code(visit)
    visit.save(update_fields=["withdrawn_at", "outcome", "ended_at", "duration_s", "completion_code"])
    Event.objects.create(visit=visit, kind="withdrew")
    if visit.pool == Pool.REAL:
        _forget_what_was_derived(visit)
    return visit


def same_person_elsewhere(visit: Visit, user: User) -> list[Visit]:
    """Return this person's visits to the other studies that the researcher may edit."""
    others = Visit.objects.filter(
        identity__keyed_hash=visit.identity.keyed_hash, study__in=editable_studies(user)
    )
    return list(others.exclude(pk=visit.pk).select_related("study"))


def comparisons_holding(visits: Sequence[Visit]) -> list[Comparison]:
    """Return the comparisons whose uploaded files hold the pseudonym of any of these visits."""
    spellings = [visit.pseudonym.encode(encoding) for visit in visits for encoding in ("utf-8", "utf-16-le")]
    since = Comparison.objects.filter(created_at__gte=min(visit.started_at for visit in visits))
    holding = [
        pk
        for pk, *files in since.values_list("pk", "responses", "predictions").iterator(1)
        if any(name in part for file in files for part in _unpacked(bytes(file)) for name in spellings)
    ]
    return list(Comparison.objects.filter(pk__in=holding).defer("responses", "predictions", "document"))


def _unpacked(file: bytes) -> Iterator[bytes]:
    """Yield the parts of a workbook, whose size was checked when it was uploaded, or any other file whole."""
    if not file.startswith(ZIP_SIGNATURE):
        yield file
        return
    with ZipFile(io.BytesIO(file)) as workbook:
        yield from map(workbook.read, workbook.namelist())


@transaction.atomic
def erase(visit: Visit, *, by: User | None) -> None:
    """Delete a visit. A keyed hash stays, with any amounts paid, so the person is neither let in nor paid again."""
    study = visit.study.locked()
    locked = Visit.objects.select_for_update().filter(pk=visit.pk).first()
    if locked is None:
        return
    if locked.pool == Pool.REAL:
        Identity.objects.filter(visit=locked).update(
            visit=None, platform_id="", platform_fields={}, erased=True
        )
    locked.delete()
    study.audit.create(actor=by, action=f"Erased a {visit.pool} participant")
    transaction.on_commit(partial(_scrub, study))
    if visit.pool != Pool.PREVIEW:
        _forget_what_was_derived(visit)


def _forget_what_was_derived(visit: Visit) -> None:
    """Delete the fits and reports of the visit's pool. Lock the study first, as the jobs that save them do."""
    visit.study.fits.filter(pool=visit.pool).delete()
    visit.study.reports.filter(pool=visit.pool).delete()


def _scrub(study: Study) -> None:
    if not _has_emptied_the_log():
        jobs.enqueue("scrub", "Clear an erased participant from the database’s log", study=study)


def scrub_when_free(progress: jobs.Progress) -> None:
    while not _has_emptied_the_log():
        progress(0, 1)
        time.sleep(1)


def _has_emptied_the_log() -> bool:
    """Try to empty SQLite's write-ahead log, which holds old copies of rows, and return whether that worked.

    Writers wait while it is emptied, so it gives up soon if there is a long reader.
    """
    if connection.vendor != "sqlite":
        return True
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0.2)) as database:
        return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
