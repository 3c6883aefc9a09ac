"""The last screen's code, and the way back to the platform."""

from collections.abc import Mapping
from typing import Any

from studies.models import Outcome, Pool, Study, Visit
from studies.models.visit import new_completion_code


def give_code(visit: Visit) -> None:
    # Never the real code for a preview, whose link is often passed around.
    visit.completion_code = visit.study.recruiting.code_for(visit.outcome) if visit.pool == Pool.REAL else ""
    if visit.outcome == Outcome.COMPLETE and not visit.completion_code:
        visit.completion_code = new_completion_code() if visit.pool == Pool.REAL else visit.pool.upper()
        visit.has_own_code = True


def ending_of(visit: Visit) -> dict[str, Any]:
    if visit.pool != Pool.REAL:
        end = {"outcome": visit.outcome, "completion_code": visit.completion_code, "exit": None}
    else:
        platform_id, fields = visit.identity.platform_id, visit.identity.platform_fields
        end = ending(visit.study, visit.outcome, visit.completion_code, platform_id, fields)
    return end | {"withdrawn": visit.withdrawn_at is not None, "contact": visit.version.design.contact}


def ending(
    study: Study, outcome: str, code: str, platform_id: str, fields: Mapping[str, str]
) -> dict[str, Any]:
    way_back = study.recruiting.way_back(outcome, code, platform_id, fields)
    contact = study.live.design.contact if study.live else ""
    return {
        "outcome": outcome,
        "completion_code": code,
        "exit": way_back,
        "withdrawn": False,
        "contact": contact,
    }
