"""What the browser reports about a visit, other than answers."""

from studies.models import Event, Visit

MAX_BROWSER_EVENTS = 1000


def log_from_browser(visit: Visit, kind: str) -> None:
    if visit.withdrawn_at is None and visit.events.count() < MAX_BROWSER_EVENTS:
        Event.objects.create(visit=visit, kind=kind, position=visit.steps_done + 1)
