"""Storing a step's answers: all of them or none, once, and in order."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from models_engine.errors import InputError
from studies import jobs
from studies.document import Role, Step
from studies.models import Outcome, Pool, Response, Visit
from studies.models.visit import new_completion_code
from studies.participation.refusals import RefusalError
from studies.participation.screens import screen_after


@dataclass(frozen=True)
class Answer:
    value: str
    rt_ms: int | None = None


@dataclass(frozen=True)
class Submission:
    answers: tuple[Answer, ...]
    submit_ms: int | None = None
    replays: int = 0
    focus_lost: int = 0


def find_visit(token: str, *, lock: bool = False) -> Visit:
    visits = Visit.objects.select_related("version")
    try:
        return (visits.select_for_update(of=["self"], no_key=True) if lock else visits).get(token=token)
    except Visit.DoesNotExist as error:
        raise RefusalError("no_such_visit", "This link does not belong to a visit.") from error


def submit(token: str, position: int, submission: Submission) -> dict[str, Any]:
    """Returns the screen that follows the step. A repeat of a stored step gets the same screen again."""
    with transaction.atomic():
        visit = find_visit(token, lock=True)
        if 1 <= position <= visit.steps_done:
            _check_is_a_repeat(visit, position, submission)
        elif visit.outcome != Outcome.UNDER_WAY:
            raise RefusalError("visit_ended", "This visit has ended.")
        elif position != visit.steps_done + 1:
            raise RefusalError("out_of_order", f"The next step is {visit.steps_done + 1}, not {position}.")
        else:
            _store(visit, position, submission)
    return screen_after(visit, position)


def _cleaned(step: Step, submission: Submission) -> list[str]:
    if len(submission.answers) != len(step.questions):
        raise RefusalError(
            "invalid_answer", f"This step takes {len(step.questions)} answers, not {len(submission.answers)}."
        )
    values = []
    for question, answer in zip(step.questions, submission.answers, strict=True):
        try:
            if answer.value.strip():
                values.append(question.format.clean(answer.value))
            elif question.required:
                raise InputError("an answer is required")
            else:
                values.append("")
        except InputError as error:
            raise RefusalError("invalid_answer", f"For “{question.prompt}”, {error}.") from error
    return values


def _check_is_a_repeat(visit: Visit, position: int, submission: Submission) -> None:
    stored = visit.responses.filter(position=position).order_by("slot").values_list("answer", flat=True)
    if list(stored) != _cleaned(visit.step_at(position)[1], submission):
        raise RefusalError("already_answered", f"Step {position} has been answered, and answers are final.")


def _store(visit: Visit, position: int, submission: Submission) -> None:
    block, step = visit.step_at(position)
    values = _cleaned(step, submission)
    now = timezone.now()
    Response.objects.bulk_create(
        Response(
            visit=visit,
            position=position,
            slot=slot,
            item=step.item_ids[slot],
            answer=value,
            rt_ms=submission.answers[slot].rt_ms,
            submit_ms=submission.submit_ms,
            replays=submission.replays,
            focus_lost=submission.focus_lost,
            answered_at=now,
        )
        for slot, value in enumerate(values)
    )
    visit.steps_done, visit.last_active_at = position, now
    if block.role is Role.ATTENTION:
        visit.failed_checks += any(
            step.is_correct(question, value) is False
            for question, value in zip(step.questions, values, strict=True)
        )
    if exits := [step.ends_visit[value] for value in values if value in step.ends_visit]:
        visit.outcome, visit.ended_at = exits[0], now
    elif position == len(visit.plan):
        _complete(visit)
    visit.save(
        update_fields=[
            "steps_done",
            "last_active_at",
            "failed_checks",
            "outcome",
            "ended_at",
            "completion_code",
        ]
    )


def _complete(visit: Visit) -> None:
    asked = sum(len(visit.version.design.at(place)[1].questions) for place in visit.plan)
    if visit.responses.filter(attempt=1).count() != asked:
        raise RefusalError("answers_missing", "Some answers are not stored. Please contact the researcher.")
    visit.outcome, visit.ended_at = Outcome.COMPLETE, visit.last_active_at
    if visit.pool == Pool.REAL:
        visit.completion_code = visit.study.completion_code or new_completion_code()
        jobs.enqueue(
            "report", "Refresh the report", study=visit.study, study_id=visit.study_id, simulated=False
        )
    else:
        # Never the real code: a preview link is often passed around.
        visit.completion_code = visit.pool.upper()
