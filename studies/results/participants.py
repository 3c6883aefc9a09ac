"""The tables of participants and of events, and the logged ways between a pseudonym and a platform's id."""

from statistics import median
from typing import Any

from studies.design.across_versions import Truths, is_correct, truths_of
from studies.document import Role
from studies.models import Event, Pool, Study, User, Visit
from studies.participation.enrolment import keyed_hash
from studies.participation.quality import flags_of
from studies.results.cohort import Cohort
from studies.results.columns import EVENT_COLUMNS, PARTICIPANT_COLUMNS
from studies.results.surveys import SurveyColumns
from studies.results.table import Table, cell


def participants_table(cohort: Cohort) -> Table:
    surveys, truths = SurveyColumns(cohort.study), truths_of(cohort.study)
    columns = (*PARTICIPANT_COLUMNS, *surveys.meanings)
    summaries = (summary_of(visit, stored, truths, surveys) for visit, stored in cohort.with_responses())
    return Table(columns, ([cell(summary.get(column)) for column in columns] for summary in summaries))


def events_table(cohort: Cohort) -> Table:
    def rows_of(visits: list[Visit]) -> list[list[str]]:
        events = Event.objects.filter(visit__in=visits).order_by("visit", "pk")
        logged = events.values_list("visit__pseudonym", "kind", "position", "detail", "actor__username", "at")
        return [[*map(cell, event), cell(cohort.simulated)] for event in logged]

    return Table(list(EVENT_COLUMNS), (row for batch in cohort.batches() for row in rows_of(batch)))


def summary_of(visit: Visit, stored: list[Any], truths: Truths, surveys: SurveyColumns) -> dict[str, object]:
    summary: dict[str, Any] = {
        "participant": visit.pseudonym,
        "script": visit.script.name,
        "version": visit.version.number,
        "simulated": visit.pool == Pool.SIMULATED,
        "completion_code": visit.own_code,
        "steps_total": len(visit.plan),
        "flags": "|".join(flags_of(visit, visit.version.design.minutes)),
    }
    of_visit = (column for column in PARTICIPANT_COLUMNS if column not in summary and hasattr(visit, column))
    summary |= {column: getattr(visit, column) for column in of_visit}
    task = []
    for response in stored:
        block, step = visit.step_at(response.position)
        question = step.questions[response.slot]
        is_right = bool(is_correct(question, response.answer, truths.of(block, step, response.slot)))
        if block.role is Role.TASK:
            task.append((is_right, response.rt_ms))
        elif block.role is Role.SURVEY:
            summary[surveys.of(visit.version_id, question)] = response.answer
        elif block.role is Role.SCALE and visit.finished:
            # A part of a scale would pass for a low score.
            summary[f"{block.key}_score"] = summary.get(f"{block.key}_score", 0) + is_right
    times_ms = [rt_ms for _, rt_ms in task if rt_ms is not None]
    return summary | {
        "task_answers": len(task),
        "task_correct": sum(is_right for is_right, _ in task),
        "median_rt_ms": round(median(times_ms)) if times_ms else None,
    }


LINK_COLUMNS = ("STUDY_ID", "SESSION_ID", "assignmentId", "hitId", "projectId")


def ids_table(study: Study, *, by: User | None) -> Table:
    study.audit.create(actor=by, action="Exported the platform ids")
    known = study.identities.filter(visit__pool=Pool.REAL).exclude(platform_id="").order_by("visit")
    stored = known.values_list(
        "visit__pseudonym", "platform_id", "visit__outcome", "visit__withdrawn_at", "platform_fields"
    )
    rows = [
        (*map(cell, (*plain, withdrawn_at is not None)), *(fields.get(name, "") for name in LINK_COLUMNS))
        for *plain, withdrawn_at, fields in stored
    ]
    return Table(("participant", "platform_id", "outcome", "withdrawn", *LINK_COLUMNS), rows)


def visit_with_id(study: Study, platform_id: str, *, by: User) -> Visit | None:
    study.audit.create(actor=by, action="Looked up a platform id")
    return study.visits.filter(identity__keyed_hash=keyed_hash(Pool.REAL, platform_id=platform_id)).first()
