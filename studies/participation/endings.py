"""The last screen's code, and the way back to the platform."""

from typing import Any

from studies.models import Outcome, Pool, Version, Visit
from studies.models.visit import new_completion_code


def give_code(visit: Visit) -> None:
    # A preview never gets the real code, since its link is often passed around.
    visit.completion_code = visit.study.recruiting.code_for(visit.outcome) if visit.pool == Pool.REAL else ""
    if visit.outcome == Outcome.COMPLETE and not visit.completion_code:
        visit.completion_code = new_completion_code() if visit.pool == Pool.REAL else visit.pool.upper()
        visit.has_own_code = True


def ending_of(visit: Visit) -> dict[str, Any]:
    way_back = None
    if visit.pool == Pool.REAL:
        platform_id, fields = visit.identity.platform_id, visit.identity.platform_fields
        way_back = visit.study.recruiting.way_back(visit.outcome, visit.completion_code, platform_id, fields)
    end = ending(visit.version, visit.outcome, visit.completion_code, way_back)
    return end | {"withdrawn": visit.withdrawn_at is not None}


def ending(version: Version, outcome: str, code: str, way_back: dict[str, Any] | None) -> dict[str, Any]:
    """Return the last screen, for someone whose visit has ended or who is turned away."""
    return {
        "outcome": outcome,
        "completion_code": code,
        "exit": way_back,
        "withdrawn": False,
        "contact": version.design.contact,
    }
