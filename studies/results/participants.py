"""The tables with a row for each visit, the table of events, and the logged ways to and from a platform's id."""

import re
from collections import defaultdict
from statistics import median
from typing import Any, NamedTuple

from models_engine.questions import Question
from models_engine.tables.header import column_name
from studies.design.across_versions import Truths, is_correct, truths_of
from studies.document import Role, Step
from studies.modelling.imported_people import require_whole_pool
from studies.models import Event, Pool, Study, User, Visit
from studies.models.standing import WITHDRAWN
from studies.participation.quality import flags_of
from studies.results.cohort import Cohort
from studies.results.columns import CONDITION_FACTOR, EVENT_COLUMNS, PARTICIPANT_COLUMNS
from studies.results.responses import ItemCells
from studies.results.table import Table, cell


class SurveyColumns:
    """The questionnaires' columns. A question that a later version rewords gets a column of its own."""

    def __init__(self, study: Study) -> None:
        self.meanings: dict[str, str] = {}
        self.questions: dict[str, list[Question]] = {}
        """The questions of each column. There are several where conditions word one differently."""
        self._columns: dict[tuple[int, str], str] = {}
        by_wording: dict[frozenset[Question], str] = {}
        for version in study.published_versions():
            named = defaultdict(list)
            for block, step in version.design.steps():
                if block.role is Role.SCALE:
                    self.meanings[f"{block.key}_score"] = (
                        f"Right answers in “{block.title}”, for finishers only"
                    )
                for question in step.questions if block.role is Role.SURVEY else ():
                    named[question.name].append(question.model_copy(update={"required": True}))
            for name, questions in named.items():
                column = _unreserved(name)
                fresh = f"{column}.v{version.number}" if column in self.questions else column
                column = self._columns[version.pk, name] = by_wording.setdefault(frozenset(questions), fresh)
                self.questions[column] = list(dict.fromkeys(questions))
                self.meanings[column] = " / ".join(dict.fromkeys(question.prompt for question in questions))

    def of(self, version_id: int, question: Question) -> str:
        return self._columns.get((version_id, question.name), "")


def _unreserved(name: str) -> str:
    plain = name.casefold()
    if plain.endswith("_score"):
        return f"survey_{name}_answer"
    return (
        f"survey_{name}" if plain in (*PARTICIPANT_COLUMNS, "row_id") or plain.startswith("survey_") else name
    )


class ConditionColumns:
    """The columns of the conditions' factors, in the tables of people."""

    def __init__(self, study: Study, surveys: SurveyColumns) -> None:
        self._cells = ItemCells(study)
        taken = {*map(column_name, (*PARTICIPANT_COLUMNS, *surveys.meanings))}
        self._columns = {
            name: f"factor_{name}" if column_name(name) in taken else name
            for name in self._cells.condition_factors
        }
        self.meanings = dict.fromkeys(self._columns.values(), CONDITION_FACTOR)

    def of(self, visit: Visit) -> dict[str, object]:
        return {
            self._columns[name]: level
            for name, level in self._cells.condition_levels(visit.condition).items()
        }


def participants_table(cohort: Cohort) -> Table:
    surveys, truths = SurveyColumns(cohort.study), truths_of(cohort.study)
    factors = ConditionColumns(cohort.study, surveys)
    columns = (*PARTICIPANT_COLUMNS, *surveys.meanings, *factors.meanings)
    summaries = (
        summary_of(visit, stored, truths, surveys) | factors.of(visit)
        for visit, stored in cohort.with_responses()
    )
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
        "language": "" if visit.pool == Pool.IMPORTED else visit.version.known_language,
        "simulated": visit.pool == Pool.SIMULATED,
        "excluded": visit.is_excluded,
        "standing": visit.standing.value,
        "completion_code": visit.own_code,
        "steps_total": len(visit.plan),
        "flags": "|".join(flags_of(visit, visit.version.design.minutes)),
    }
    of_visit = (column for column in PARTICIPANT_COLUMNS if column not in summary and hasattr(visit, column))
    summary |= {column: getattr(visit, column) for column in of_visit}
    task, quiz_tries = [], set()
    for response in stored:
        block, step = visit.step_at(response.position)
        question = step.questions[response.slot]
        is_right = bool(is_correct(question, response.answer, truths.of(block, step, response.slot)))
        if block.role is Role.TASK:
            task.append((is_right, response.rt_ms))
        elif block.role is Role.QUIZ:
            quiz_tries.add((response.position, response.attempt))
        elif block.role is Role.SURVEY:
            summary[surveys.of(visit.version_id, question)] = response.answer
        elif block.role is Role.SCALE and visit.finished:
            # A part of a scale would pass for a low score.
            summary[f"{block.key}_score"] = summary.get(f"{block.key}_score", 0) + is_right
    times_ms = [rt_ms for _, rt_ms in task if rt_ms is not None]
    return summary | {
        "quiz_tries": 1 + sum(attempt > 1 for _, attempt in quiz_tries) if quiz_tries else None,
        "task_answers": len(task),
        "task_correct": sum(is_right for is_right, _ in task),
        "median_rt_ms": round(median(times_ms)) if times_ms else None,
    }


LINK_COLUMNS = ("STUDY_ID", "SESSION_ID", "assignmentId", "hitId", "projectId")


def ids_table(study: Study, *, by: User | None) -> Table:
    require_whole_pool(study)
    study.audit.create(actor=by, action="Exported the platform ids")
    known = study.visits.exclude(identity=None).exclude(identity__platform_id="")
    stored = (
        known.order_by("identity__is_imported", "pk")
        .annotate(withdrawn=WITHDRAWN)
        .values_list(
            "pseudonym",
            "identity__platform_id",
            "outcome",
            "withdrawn",
            "identity__platform_fields",
            "identity__is_imported",
        )
    )
    rows = [
        (*map(cell, plain), *(fields.get(name, "") for name in LINK_COLUMNS), cell(is_imported))
        for *plain, fields, is_imported in stored
    ]
    return Table(("participant", "platform_id", "outcome", "withdrawn", *LINK_COLUMNS, "imported"), rows)


def visit_with_id(study: Study, platform_id: str, *, by: User) -> Visit | None:
    # Here, so that an export does not load all that enrolment needs.
    from studies.participation.enrolment import keyed_hash

    study.audit.create(actor=by, action="Looked up a platform id")
    return study.visits.filter(identity__keyed_hash=keyed_hash(Pool.REAL, platform_id=platform_id)).first()


ENDINGS = ("", ".correct", ".rt_ms")
PLAIN_KEY = re.compile(r"[a-z][a-z0-9_-]*")


class WideItem(NamedTuple):
    column: str
    item: str
    question: Question
    has_truth: bool
    is_timed: bool

    @property
    def columns(self) -> dict[str, str]:
        """The meaning of each of the item's columns, by name."""
        columns = {self.column: f"{self.question.prompt} (item {self.item})"}
        if self.has_truth:
            columns[f"{self.column}.correct"] = "1 if that answer was right"
        if self.is_timed:
            columns[f"{self.column}.rt_ms"] = "Its response time"
        return columns


def wide_items(study: Study) -> dict[tuple[str, str], WideItem]:
    """Return the wide table's items by block key and id, apart from surveys, which have columns of their own."""
    truths = truths_of(study)
    items: dict[tuple[str, str], WideItem] = {}
    names = set(SurveyColumns(study).meanings)
    for version in study.published_versions():
        for block, step in version.design.steps():
            for slot, item in enumerate(step.item_ids):
                key = truths.block_key(block, item)
                if block.role is not Role.SURVEY and (key, item) not in items:
                    name = _name(key, step, slot, names)
                    names.update(name + ending for ending in ENDINGS)
                    has_truth = bool(truths.of(block, step, slot))
                    items[key, item] = WideItem(
                        name, item, step.questions[slot], has_truth, block.role is Role.TASK
                    )
    return items


def wide_table(cohort: Cohort) -> Table:
    items, truths, surveys = wide_items(cohort.study), truths_of(cohort.study), SurveyColumns(cohort.study)
    of_items = (column for item in items.values() for column in item.columns)
    factors = ConditionColumns(cohort.study, surveys)
    columns = (*PARTICIPANT_COLUMNS, *surveys.meanings, *factors.meanings, *of_items)

    def row(visit: Visit, stored: list[Any]) -> list[str]:
        cells = summary_of(visit, stored, truths, surveys) | factors.of(visit)
        # In order of attempt, so that a quiz's last try is the one that stays.
        for response in stored:
            block, step = visit.step_at(response.position)
            if item := items.get((truths.block_key(block, response.item), response.item)):
                truth = truths.of(block, step, response.slot)
                cells[item.column] = response.answer
                cells[f"{item.column}.correct"] = is_correct(item.question, response.answer, truth)
                cells[f"{item.column}.rt_ms"] = response.rt_ms
        return [cell(cells.get(column)) for column in columns]

    return Table(columns, (row(visit, stored) for visit, stored in cohort.with_responses()))


def _name(block_key: str, step: Step, slot: int, taken: set[str]) -> str:
    """Return an item's column name. It has the lab's names as typed, but for a hyphen in a plain one such as clip-1."""
    question = step.questions[slot]
    keys = [
        key.replace("-", "_") if PLAIN_KEY.fullmatch(key) else key
        for key in (block_key, step.key, question.key)
    ]
    subject = "".join(char if char.isalnum() else "_" for char in question.subject)
    name = ".".join(keys) + (f"_{subject}" if subject else "")
    return f"{name}.{step.item_ids[slot]}" if any(name + ending in taken for ending in ENDINGS) else name
