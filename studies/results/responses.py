"""The long table: one row for each stored answer. The export and the report both come from it."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from models_engine.questions import Angle, Choice, Question
from studies.document import Block, Step
from studies.models import Study, Visit
from studies.results.cohort import Cohort
from studies.results.table import Table, cell

COLUMNS = (
    *("participant", "item", "answer", "truth", "correct", "error_deg"),
    *("question", "subject", "block", "role", "trial", "format", "options"),
    *("position", "attempt", "rt_ms", "submit_ms", "replays", "focus_lost", "answered_at"),
    *("condition", "script", "finished", "excluded", "simulated", "version"),
)
QUESTION_COLUMNS = COLUMNS[6:13]


def factor_names(study: Study) -> list[str]:
    designs = (version.design for version in study.published_versions())
    return sorted({name for design in designs for _, step in design.steps() for name in step.factors})


def factor_columns(names: list[str]) -> list[str]:
    return [f"factor_{name}" if name in (*COLUMNS, "prompt") else name for name in names]


def question_cells(block: Block, step: Step, question: Question) -> tuple[str, ...]:
    options = _as_json(question.format.values) if isinstance(question.format, Choice) else ""
    return (
        question.key,
        question.subject,
        block.key,
        block.role.value,
        step.key,
        question.format.kind,
        options,
    )


def responses_table(cohort: Cohort) -> Table:
    factors = factor_names(cohort.study)
    rows = (row for visit, stored in cohort.with_responses() for row in _rows(visit, stored, factors, cohort))
    return Table((*COLUMNS, *factor_columns(factors)), rows)


def _rows(visit: Visit, stored: list[Any], factors: list[str], cohort: Cohort) -> Iterator[tuple[str, ...]]:
    about_visit = (visit.condition, visit.script.name, visit.finished, visit.excluded, cohort.simulated)
    visit_cells = tuple(map(cell, (*about_visit, visit.version.number)))
    for response in stored:
        block, step = visit.step_at(response.position)
        question = step.questions[response.slot]
        truth = step.truths.get(question.name, "")
        yield (
            visit.pseudonym,
            response.item,
            response.answer,
            truth,
            cell(step.is_correct(question, response.answer)),
            _error_deg(question, response.answer, truth),
            *question_cells(block, step, question),
            *map(cell, (response.position, response.attempt, response.rt_ms, response.submit_ms)),
            *map(cell, (response.replays, response.focus_lost, response.answered_at)),
            *visit_cells,
            *(step.factors.get(name, "") for name in factors),
        )


def _error_deg(question: Question, answer: str, truth: str) -> str:
    if isinstance(question.format, Angle) and answer and truth:
        return f"{question.format.error_deg(answer, truth):g}"
    return ""


@lru_cache(maxsize=1024)
def _as_json(values: tuple[str, ...]) -> str:
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))
