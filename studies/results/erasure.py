"""Withdrawal by a participant and erasure by a researcher, and clearing away what was made from the answers."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from models_engine.errors import InputError
from studies import jobs
from studies.access import editable_studies
from studies.ids_in_text import PLATFORM_ID, file_holds_id, holds_id, without_ids
from studies.modelling.derived import forget_what_was_made_from, with_their_copies
from studies.modelling.imported_people import remove_from_folder_answers
from studies.models import Comparison, Event, Identity, Outcome, Pool, Study, TrainedModel, User, Visit
from studies.participation.debts import keep_debts
from studies.participation.responses import find_visit
from studies.participation.screens import give_code
from studies.scratch import clear_abandoned, delete_upload, waiting_uploads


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
        forget_what_was_made_from(visit)
        _erase_copies(visit.pseudonym, by=None)
    return visit


def same_person_elsewhere(person: Identity, user: User) -> list[Identity]:
    """Return who this person is in the other studies and pools that the researcher may edit.

    A name in a lab's file, such as "1", may be someone else's in another. So it needs the same answers too, unless
    it is a platform's id.
    """
    same = Q(answers_hash=person.answers_hash) if person.answers_hash else Q(pk=person.pk)
    if not person.is_imported:
        same |= Q(keyed_hash=person.keyed_hash)
    if PLATFORM_ID.fullmatch(person.platform_id):
        same |= Q(platform_id__iexact=person.platform_id)
    others = Identity.objects.filter(same, study__in=editable_studies(user), erased=False)
    with_answers = others.filter(Q(visit__isnull=False) | Q(is_imported=True))
    return list(with_answers.exclude(pk=person.pk).select_related("study", "visit"))


def comparisons_made_from(people: Sequence[Identity]) -> list[Comparison]:
    """Return the comparisons that hold these people's pseudonyms. Erasure deletes them, whoever owns them."""
    made = Comparison.objects.filter(sources__in=people).distinct()
    return list(made.defer("responses", "predictions", "document"))


def comparisons_naming(people: Sequence[Identity]) -> list[Comparison]:
    """Return the other comparisons that hold these people's own ids, if their owners may know the ids."""
    ids = {person.platform_id for person in people} - {""}
    studies = Study.objects.filter(identities__in=people)
    editors = studies.filter(collaborators__can_edit=True).values("collaborators__user")
    of_editors = Q(owner__in=studies.values("owner")) | Q(owner__in=editors) | Q(owner__is_superuser=True)
    others = (
        Comparison.objects.filter(of_editors).exclude(sources__in=people)
        if ids
        else Comparison.objects.none()
    )
    naming = [
        pk
        for pk, *files in others.values_list("pk", "responses", "predictions").iterator(1)
        if any(holds_id(bytes(file), name) for file in files for name in ids)
    ]
    return list(Comparison.objects.filter(pk__in=naming).defer("responses", "predictions", "document"))


def models_taught_by(people: Sequence[Identity]) -> QuerySet[TrainedModel]:
    return with_their_copies(TrainedModel.objects.filter(sources__in=people))


def without_known_ids(text: str, study: Study) -> str:
    """Return what a researcher typed without any participant's id, since viewers and exports will show it."""
    known = set()
    for platform_id, fields in study.identities.values_list("platform_id", "platform_fields"):
        known |= {platform_id, *fields.values()}
    return without_ids(text, known)


@transaction.atomic
def erase(visit: Visit, *, by: User | None) -> None:
    """Delete a visit. A keyed hash stays, with any amounts paid, so the person is neither let in nor paid again."""
    study = visit.study.locked()
    locked = Visit.objects.select_for_update().filter(pk=visit.pk).first()
    if locked is None:
        return
    keep_debts(locked)
    if locked.pool != Pool.PREVIEW:
        forget_what_was_made_from(locked)
    if locked.pool in (Pool.REAL, Pool.IMPORTED):
        _erase_identity(locked.identity, study)
    locked.delete()
    _erase_copies(locked.pseudonym, by=by)
    study.audit.create(actor=by, action=f"Erased a {visit.pool} participant")
    transaction.on_commit(partial(_clear_files_naming, locked.pseudonym))
    # A job may have read a copy out of such a file before it went. From now on, a job sees that its file has gone.
    transaction.on_commit(partial(_erase_copies, locked.pseudonym, by=by))
    transaction.on_commit(partial(scrub, study))


@transaction.atomic
def erase_person(person: Identity, *, by: User | None) -> None:
    """Erase the person's visit, or the answers of someone in a folder who has no visit until it is published."""
    study = person.study.locked()
    current = Identity.objects.filter(pk=person.pk, erased=False).first()
    if current is None:
        return
    if current.visit:
        erase(current.visit, by=by)
        return
    _erase_identity(current, study)
    study.audit.create(actor=by, action="Erased an imported participant")
    transaction.on_commit(partial(scrub, study))


def _erase_identity(person: Identity, study: Study) -> None:
    """Leave nothing of who the person is but their hashes, and mark the models that learnt from them."""
    TrainedModel.objects.filter(pk__in=models_taught_by([person]).values("pk")).update(has_erased_labels=True)
    if person.is_imported:
        remove_from_folder_answers(study, person.keyed_hash)
    if name := person.platform_id:
        # A plain QuerySet may change a frozen row. The id may have been typed before this person came.
        events: QuerySet[Event] = QuerySet(Event).filter(visit__study=study, detail__icontains=name)
        for pk, detail in list(events.values_list("pk", "detail")):
            events.filter(pk=pk).update(detail=without_ids(detail, [name]))
        transaction.on_commit(partial(_clear_files_naming, name))
    Identity.objects.filter(pk=person.pk).update(visit=None, platform_id="", platform_fields={}, erased=True)


def _erase_copies(pseudonym: str, *, by: User | None) -> None:
    """Erase the imported people who came from an export of this visit."""
    for copy in Identity.objects.filter(is_imported=True, platform_id=pseudonym):
        erase_person(copy, by=by)


def _clear_files_naming(name: str) -> None:
    """Delete the temporary files of killed processes, and the waiting uploads that hold this id."""
    clear_abandoned()
    for path in waiting_uploads():
        # A file that cannot be read is cleared away within a day, like any other.
        with suppress(OSError, InputError):
            if file_holds_id(path, name):
                delete_upload(path)


def scrub(study: Study) -> None:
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
