"""The log of a visit, and the researcher's exclusions, which go into it."""

from django.db import transaction

from studies.models import Event, User, Visit

MAX_BROWSER_EVENTS = 1000


def log_from_browser(visit: Visit, kind: str) -> None:
    if visit.events.count() < MAX_BROWSER_EVENTS:
        Event.objects.create(visit=visit, kind=kind, position=visit.steps_done + 1)


@transaction.atomic
def set_excluded(visit: Visit, excluded: bool, *, by: User, reason: str) -> None:
    """Exclusion keeps the answers, takes them out of the report, and frees the place."""
    if Visit.objects.filter(pk=visit.pk).exclude(excluded=excluded).update(excluded=excluded):
        Event.objects.create(
            visit=visit, kind="excluded" if excluded else "included", detail=reason, actor=by
        )
    visit.excluded = excluded
