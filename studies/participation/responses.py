"""Storing a step's answers (all or none, once, and in order), and the other events that the browser reports.

The three statements that store a step are plain SQL, since composing them was half of a request's work.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cache
from statistics import median
from typing import Any, NamedTuple

from django.db import connection, connections, transaction
from django.db.models import Field, Model
from django.utils import timezone

from models_engine.errors import InputError
from models_engine.questions import Question
from studies.access import is_revoked_preview
from studies.design.across_versions import truths_of
from studies.design.arrangements import arrangement_of
from studies.document import Role, Step
from studies.models import CutShort, Event, Outcome, Pool, Response, Version, Visit
from studies.participation.assignment import has_lost_its_place
from studies.participation.enrolment import check_not_barred_since
from studies.participation.payments import score_visit
from studies.participation.quality import judge_by_rules
from studies.participation.requests import MAX_COUNT, BrowserEvent, RefusalError, Submission
from studies.participation.screens import current_screen, give_code, screen_after

SHORTEST_HOLD = timedelta(minutes=1)
COUNTERS = ("replays", "focus_lost", "stalls", "pastes")
OF_THE_STEP = ("attempt", "submit_ms", "replays", "focus_lost", "stalls")
MAX_BROWSER_EVENTS = 1000

_PLAIN = (int, str, bool, type(None))
_VISIT_FIELDS = Visit._meta.fields
_VISIT_COLUMNS = [field.attname for field in _VISIT_FIELDS]
_VERSION_COLUMNS = ["id", "number", "content_id"]


def find_visit(token: str, *, lock: bool = False) -> Visit:
    """Return the token's visit, with enough of its version to reach the design."""
    found = _visits([token], "FOR NO KEY UPDATE OF visit" if lock else "")
    if token not in found:
        raise RefusalError("no_such_visit", "This link does not belong to a visit.")
    if is_revoked_preview(found[token]):
        raise RefusalError("no_such_visit", "Whoever began this preview can no longer see the study.")
    return found[token]


def _visits(tokens: Sequence[str], locking: str) -> dict[str, Visit]:
    sql, converters = _selection()
    database = connections["default"]
    # SQLite has no row locks. There, a transaction holds the one write lock from its start.
    locking = locking if database.features.has_select_for_update else ""
    with database.cursor() as cursor:
        cursor.execute(f"{sql} WHERE visit.token IN ({', '.join(['%s'] * len(tokens))}) {locking}", tokens)
        rows = list(map(list, cursor.fetchall()))
    visits = {}
    for row in rows:
        for index, convert, column in converters:
            row[index] = convert(row[index], column, database)
        visit = Visit.from_db("default", _VISIT_COLUMNS, row[: len(_VISIT_COLUMNS)])
        visit.version = Version.from_db("default", _VERSION_COLUMNS, row[len(_VISIT_COLUMNS) :])
        visits[visit.token] = visit
    return visits


def insert_responses(rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert the answers in one statement. Every row must name the same columns, which are all but the id."""
    if rows:
        slots = f"({', '.join(['%s'] * len(rows[0]))})"
        columns = ", ".join(f'"{name}"' for name in rows[0])
        _execute(
            f"INSERT INTO studies_response ({columns}) VALUES {', '.join([slots] * len(rows))}",
            Response,
            rows,
        )


def update_visit(pk: int, changes: Mapping[str, Any]) -> None:
    assignments = ", ".join(f'"{name}" = %s' for name in changes)
    _execute(f"UPDATE studies_visit SET {assignments} WHERE id = %s", Visit, [changes, {"id": pk}])


def _execute(sql: str, model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    database, fields = connections["default"], _fields(model)
    # Asking a field to prepare a plain value was a seventh of a step's work.
    values = [
        value if type(value) in _PLAIN else fields[name].get_db_prep_save(value, database)
        for row in rows
        for name, value in row.items()
    ]
    with database.cursor() as cursor:
        cursor.execute(sql, values)


@cache
def _fields(model: type[Model]) -> dict[str, Field]:
    return {field.attname: field for field in model._meta.fields}


@cache
def _selection() -> tuple[str, list[tuple[int, Callable[..., Any], Any]]]:
    """Return the SQL that selects visits, and the ORM's converters for the columns."""
    names = [f'visit."{name}"' for name in _VISIT_COLUMNS] + [
        f'version."{name}"' for name in _VERSION_COLUMNS
    ]
    sql = (
        f"SELECT {', '.join(names)} FROM studies_visit visit "
        "JOIN studies_version version ON version.id = visit.version_id"
    )
    columns: list[Any] = [field.get_col(Visit._meta.db_table) for field in _VISIT_FIELDS]
    converters = [
        (index, convert, column)
        for index, column in enumerate(columns)
        for convert in (*connection.ops.get_db_converters(column), *column.get_db_converters(connection))
    ]
    return sql, converters


def submit(token: str, position: int, submission: Submission) -> dict[str, Any]:
    """Store a step's answers, and return the next screen. A repeat of a stored step gets the same screen again."""
    with transaction.atomic():
        visit = find_visit(token, lock=True)
        sent, due = (position, submission.attempt), _due(visit)
        if visit.withdrawn_at is None and position >= 1 and sent < due:
            values = _repeated(visit, position, submission)
        elif visit.outcome != Outcome.UNDER_WAY:
            raise RefusalError("visit_ended", "This visit has ended.")
        elif position != visit.steps_done + 1:
            raise RefusalError("out_of_order", f"The next step is {due[0]}, not {position}.")
        elif sent != due:
            raise RefusalError("out_of_order", f"The next attempt is {due[1]}, not {submission.attempt}.")
        else:
            check_not_barred_since(visit)
            values = _cleaned(visit, position, submission)
            _store(visit, position, submission, values)
    if _must_try_again(visit, position, submission.attempt, values):
        return screen_after(visit, position - 1, failed_tries=submission.attempt)
    return screen_after(visit, position)


class SentStep(NamedTuple):
    token: str
    position: int
    submission: Submission


def submit_together(steps: Sequence[SentStep]) -> list[dict[str, Any] | None]:
    """Store, in one transaction, the steps that are due and valid. Return each one's next screen, or else None.

    It waits for no visit that is locked, so one person's trouble holds up nobody else. `submit` is for those left.
    """
    with transaction.atomic():
        visits = _visits([step.token for step in steps], "FOR NO KEY UPDATE OF visit SKIP LOCKED")
        stored = [_stored_if_due(visits.pop(step.token, None), step) for step in steps]
    return [current_screen(visit) if visit else None for visit in stored]


def _stored_if_due(visit: Visit | None, step: SentStep) -> Visit | None:
    if visit is None or visit.outcome != Outcome.UNDER_WAY or is_revoked_preview(visit):
        return None
    if (step.position, step.submission.attempt) != _due(visit):
        return None
    try:
        check_not_barred_since(visit)
        values = _cleaned(visit, step.position, step.submission)
    except RefusalError:
        return None
    _store(visit, step.position, step.submission, values)
    return visit


def _due(visit: Visit) -> tuple[int, int]:
    """Return the position and the attempt that the visit must send next."""
    return visit.steps_done + 1, visit.failed_tries + 1


class _Given(NamedTuple):
    """The columns of a response that come from one answer."""

    answer: str
    raw_answer: str = ""
    cut_short: str = ""
    rt_ms: int | None = None


Answers = dict[int, _Given]
"""A step's answers, by slot."""


def _cleaned(visit: Visit, position: int, submission: Submission) -> Answers:
    """Return the answers as they are stored: under their own slots, and as if the sides had not been swapped."""
    step, arrangement = visit.step_at(position)[1], arrangement_of(visit, position)
    if len(submission.answers) != len(arrangement.slots):
        raise RefusalError(
            "invalid_answer",
            f"This step takes {len(arrangement.slots)} answers, not {len(submission.answers)}.",
        )
    if submission.cut_short and not _can_be_cut_short(step, submission.cut_short):
        raise RefusalError("invalid_answer", f"This step cannot end as {submission.cut_short}.")
    answers = {}
    for slot, sent in zip(arrangement.slots, submission.answers, strict=True):
        question = step.questions[arrangement.shown_slot(step, slot)]
        try:
            answer = _valid(question, sent.value)
        except InputError as error:
            if not submission.cut_short:
                raise RefusalError("invalid_answer", f"For “{question.prompt}”, {error}.") from error
            answers[slot] = _Given("", sent.value.strip(), submission.cut_short)
            continue
        if answer:
            raw = arrangement.turned(step, slot, question.format.as_given(sent.value))
            answers[slot] = _Given(arrangement.turned(step, slot, answer), raw, rt_ms=sent.rt_ms)
        else:
            answers[slot] = _Given("", cut_short=submission.cut_short)
    return answers


def _can_be_cut_short(step: Step, cause: str) -> bool:
    if cause == CutShort.TIMED_OUT:
        return step.time_limit_s is not None
    return step.stimulus is not None and step.stimulus.gives_answers


def _valid(question: Question, value: str) -> str:
    if value.strip():
        return question.format.clean(value)
    if question.required:
        raise InputError("an answer is required")
    return ""


def _repeated(visit: Visit, position: int, submission: Submission) -> Answers:
    stored = visit.responses.filter(position=position, attempt=submission.attempt)
    values = _cleaned(visit, position, submission)
    if dict(stored.values_list("slot", "answer")) != {slot: given.answer for slot, given in values.items()}:
        raise RefusalError("already_answered", f"Step {position} has been answered, and answers are final.")
    return values


def _has_a_wrong_answer(step: Step, values: Answers) -> bool:
    return any(step.is_correct(step.questions[slot], given.answer) is False for slot, given in values.items())


def _must_try_again(visit: Visit, position: int, attempt: int, values: Answers) -> bool:
    block, step = visit.step_at(position)
    return block.role is Role.QUIZ and attempt < block.tries and _has_a_wrong_answer(step, values)


def _store(visit: Visit, position: int, submission: Submission, values: Answers) -> None:
    step = visit.step_at(position)[1]
    before = vars(visit).copy()
    now = timezone.now()
    shared: dict[str, Any] = {"visit_id": visit.pk, "position": position, "answered_at": now}
    shared |= {name: getattr(submission, name) for name in OF_THE_STEP}
    insert_responses(
        [
            shared | {"slot": slot, "item": step.item_ids[slot]} | given._asdict()
            for slot, given in values.items()
        ]
    )
    # The first test spares most steps a query for the study.
    if now - visit.last_active_at >= SHORTEST_HOLD and has_lost_its_place(visit):
        visit.over_quota = True
    visit.clock_slipped |= now < visit.last_active_at
    visit.translated |= submission.translated
    visit.last_active_at = now
    for counter in COUNTERS:
        setattr(visit, counter, min(getattr(visit, counter) + getattr(submission, counter), MAX_COUNT))
    if _must_try_again(visit, position, submission.attempt, values):
        visit.failed_tries = submission.attempt
    else:
        visit.steps_done, visit.failed_tries = position, 0
        if outcome := _apply_step(visit, position, values):
            visit.end(outcome, now)
            if outcome == Outcome.COMPLETE:
                _complete(visit)
            give_code(visit)
    update_visit(visit.pk, {name: value for name, value in vars(visit).items() if value != before[name]})


def _apply_step(visit: Visit, position: int, values: Answers) -> str | None:
    """Record consent or a failed attention check on the visit. Return the outcome if this step ends the visit."""
    block, step = visit.step_at(position)
    if any(step.declines.get(step.questions[slot].name) == given.answer for slot, given in values.items()):
        return Outcome.NO_CONSENT
    ends_its_block = position == len(visit.plan) or visit.plan[position][0] != visit.plan[position - 1][0]
    if block.role is Role.CONSENT and ends_its_block and visit.consented_at is None:
        visit.consented_at, visit.consent_version = visit.last_active_at, block.wording_version
    if block.role is Role.QUIZ and _has_a_wrong_answer(step, values):
        return Outcome.FAILED_QUIZ
    if block.role is Role.ATTENTION and _has_a_wrong_answer(step, values):
        visit.failed_checks += 1
        if visit.failed_checks >= (visit.study.rules.end_at_failed_checks or MAX_COUNT):
            return Outcome.FAILED_ATTENTION
    return Outcome.COMPLETE if position == len(visit.plan) else None


def _complete(visit: Visit) -> None:
    stored = list(visit.responses.filter(attempt=1).values_list("position", "slot", "answer", "rt_ms"))
    positions = range(1, len(visit.plan) + 1)
    if len(stored) != sum(len(arrangement_of(visit, position).slots) for position in positions):
        raise RefusalError("answers_missing", "Some answers are not stored. Please contact the researcher.")
    times_ms = [
        ms for position, _, _, ms in stored if ms is not None and visit.step_at(position)[0].role is Role.TASK
    ]
    visit.median_rt_ms = round(median(times_ms)) if times_ms else None
    if visit.pool == Pool.REAL:
        judge_by_rules(visit, visit.study.rules)
        score_visit(visit, (row[:3] for row in stored), truths_of(visit.study))


def log_from_browser(visit: Visit, event: BrowserEvent) -> None:
    if visit.withdrawn_at is None and visit.events.count() < MAX_BROWSER_EVENTS:
        Event.objects.create(visit=visit, kind=event.kind, detail=event.detail, position=visit.steps_done + 1)
