"""One row for each visit, and the log of what happened to them."""

from statistics import median
from typing import Any

from studies.document import Role
from studies.models import Event, Study, Visit
from studies.results.cohort import Cohort
from studies.results.table import Table, cell

COLUMNS = (
    *("participant", "condition", "script", "version", "outcome", "finished", "excluded", "simulated"),
    *("completion_code", "started_at", "consented_at", "ended_at", "duration_s", "steps_done", "steps_total"),
    *("failed_checks", "task_answers", "task_correct", "median_rt_ms", "replays", "focus_lost"),
)


def participants_table(cohort: Cohort) -> Table:
    extras = _extra_columns(cohort.study)
    rows = (
        [cell(summary.get(column)) for column in (*COLUMNS, *extras)]
        for visit, stored in cohort.with_responses()
        for summary in [_summary(visit, stored) | {"simulated": cohort.simulated}]
    )
    return Table((*COLUMNS, *extras), rows)


def events_table(cohort: Cohort) -> Table:
    def rows_of(visits: list[Visit]) -> list[list[str]]:
        events = Event.objects.filter(visit__in=visits).order_by("visit", "pk")
        logged = events.values_list("visit__pseudonym", "kind", "position", "detail", "actor__username", "at")
        return [[*map(cell, event), cell(cohort.simulated)] for event in logged]

    columns = ("participant", "event", "position", "detail", "by", "at", "simulated")
    return Table(columns, (row for batch in cohort.batches() for row in rows_of(batch)))


def _extra_columns(study: Study) -> list[str]:
    """A score for each questionnaire, and the answer to each survey question."""
    columns = []
    for version in study.published_versions():
        for block, step in version.design.steps():
            if block.role is Role.SCALE:
                columns.append(f"{block.key}_score")
            elif block.role is Role.SURVEY:
                columns += [_survey_column(question.name) for question in step.questions]
    return list(dict.fromkeys(columns))


def _survey_column(name: str) -> str:
    return f"survey_{name}" if name in COLUMNS else name


def _summary(visit: Visit, stored: list[Any]) -> dict[str, object]:
    summary: dict[str, Any] = {
        "participant": visit.pseudonym,
        "script": visit.script.name,
        "version": visit.version.number,
        "duration_s": visit.ended_at and round((visit.ended_at - visit.started_at).total_seconds()),
        "steps_total": len(visit.plan),
        "replays": sum(response.replays for response in stored if response.slot == 0),
        "focus_lost": sum(response.focus_lost for response in stored if response.slot == 0),
    }
    summary |= {
        column: getattr(visit, column)
        for column in COLUMNS
        if column not in summary and hasattr(visit, column)
    }
    task = []
    for response in stored:
        block, step = visit.step_at(response.position)
        question = step.questions[response.slot]
        is_correct = step.is_correct(question, response.answer)
        if block.role is Role.TASK:
            task.append((bool(is_correct), response.rt_ms))
        elif block.role is Role.CONSENT and response.answer not in step.ends_visit:
            summary["consented_at"] = response.answered_at
        elif block.role is Role.SURVEY:
            summary[_survey_column(question.name)] = response.answer
        elif block.role is Role.SCALE and visit.finished:
            # A part of a scale would pass for a low score.
            summary[f"{block.key}_score"] = summary.get(f"{block.key}_score", 0) + bool(is_correct)
    times_ms = [rt_ms for _, rt_ms in task if rt_ms is not None]
    return summary | {
        "task_answers": len(task),
        "task_correct": sum(is_correct for is_correct, _ in task),
        "median_rt_ms": round(median(times_ms)) if times_ms else None,
    }
