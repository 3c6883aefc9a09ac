"""Taking a participant out of everything that was made from their answers."""

from django.db import transaction

from studies.access import editable_studies
from studies.models import Identity, Pool, Study, User, Visit
from studies.participation.responses import find_visit
from studies.participation.withdrawal import mark_withdrawn


@transaction.atomic
def withdraw(token: str) -> Visit:
    # The study before the visit, as in `erase`, so that the two cannot wait for each other.
    find_visit(token).study.locked()
    visit, is_new = mark_withdrawn(token)
    if is_new and visit.pool == Pool.REAL:
        _forget_what_was_derived(visit.study, simulated=False)
    return visit


def same_person_elsewhere(visit: Visit, user: User) -> list[Visit]:
    """In the other studies that this researcher may edit."""
    others = Visit.objects.filter(
        identity__keyed_hash=visit.identity.keyed_hash, study__in=editable_studies(user)
    )
    return list(others.exclude(pk=visit.pk).select_related("study"))


@transaction.atomic
def erase(visit: Visit, *, by: User) -> None:
    """A keyed hash stays, with any amounts paid, so that the person is neither let in nor paid again."""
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
    if visit.pool != Pool.PREVIEW:
        _forget_what_was_derived(study, simulated=visit.pool == Pool.SIMULATED)


def _forget_what_was_derived(study: Study, *, simulated: bool) -> None:
    """Call it with the study locked. A fit or a report that is under way checks who has gone, under that lock."""
    study.fits.filter(simulated=simulated).delete()
    study.reports.filter(simulated=simulated).delete()
