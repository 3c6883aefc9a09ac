"""The long table: one row for each stored answer. The export and the report both come from it."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from models_engine.questions import Question
from models_engine.questions.formats.base import format_number
from models_engine.questions.formats.options import Options
from studies.design.across_versions import Truths, introductions_of, is_correct, truths_of
from studies.document import Block, Step
from studies.models import Study, Visit
from studies.participation.screens import option_order
from studies.results.cohort import Cohort
from studies.results.columns import ITEM_COLUMNS, RESPONSE_COLUMNS
from studies.results.table import Table, cell


def factor_names(study: Study) -> list[str]:
    designs = (version.design for version in study.published_versions())
    return sorted({name for design in designs for _, step in design.steps() for name in step.factors})


def factor_columns(names: list[str]) -> list[str]:
    reserved = (*RESPONSE_COLUMNS, *ITEM_COLUMNS, "source", "model", "probability")
    return [f"factor_{name}" if name in reserved or name.startswith("factor_") else name for name in names]


def question_cells(block: Block, step: Step, slot: int, truths: Truths) -> tuple[str, ...]:
    question = step.questions[slot]
    return (
        *(question.key, question.subject, truths.block_key(block, step.item_ids[slot]), block.role.value),
        *(step.key, question.format.scored_as),
        _as_json(question.format.values) if isinstance(question.format, Options) else "",
        step.stimulus.cluster(question.subject) if step.stimulus else "",
    )


def range_cells(question: Question) -> tuple[str, str]:
    """The ends of a rating. A Likert scale has none here, as its options give them."""
    ends = question.format.rating_range
    return (format_number(ends[0]), format_number(ends[1])) if ends else ("", "")


def responses_table(cohort: Cohort) -> Table:
    factors, truths = factor_names(cohort.study), truths_of(cohort.study)
    introductions = introductions_of(cohort.study)
    described: dict[tuple[int, ...], tuple[Question, str, tuple[str, ...], list[str]]] = {}

    def describe(visit: Visit, position: int, slot: int) -> tuple[Question, str, tuple[str, ...], list[str]]:
        key = (visit.version_id, *visit.plan[position - 1], slot)
        if key not in described:
            block, step = visit.step_at(position)
            question = step.questions[slot]
            levels = [
                *step.cluster,
                step.item_name(question),
                *range_cells(question),
                *(step.factors.get(name, "") for name in factors),
            ]
            described[key] = (
                question,
                truths.of(block, step, slot),
                question_cells(block, step, slot, truths),
                levels,
            )
        return described[key]

    def rows_of(visit: Visit, stored: list[Any]) -> Iterator[tuple[str, ...]]:
        about = (visit.condition, visit.script.name, visit.finished, visit.excluded, cohort.simulated)
        visit_cells = tuple(map(cell, (*about, visit.version.number)))
        for response in stored:
            question, truth, cells, levels = describe(visit, response.position, response.slot)
            order = option_order(visit, response.position, question)
            yield (
                *(visit.pseudonym, response.item, response.answer, truth),
                cell(is_correct(question, response.answer, truth)),
                error_deg(question, response.answer, truth),
                *cells,
                _as_json(tuple(order)) if order else "",
                *map(cell, (response.position, response.attempt, response.rt_ms, response.submit_ms)),
                *map(cell, (response.replays, response.focus_lost, response.stalls, response.answered_at)),
                *visit_cells,
                introductions[visit.version_id, visit.condition],
                *levels,
            )

    rows = (row for visit, stored in cohort.with_responses() for row in rows_of(visit, stored))
    return Table((*RESPONSE_COLUMNS, *factor_columns(factors)), rows)


def items_table(cohort: Cohort) -> Table:
    factors, truths = factor_names(cohort.study), truths_of(cohort.study)
    rows = {
        # Each condition's quiz may have its own right answer.
        (step.item_ids[slot], truths.of(block, step, slot)): (
            *(step.item_ids[slot], truths.of(block, step, slot), question.prompt),
            *question_cells(block, step, slot, truths),
            *step.cluster,
            *_shown_cells(step),
            step.item_name(question),
            *(step.factors.get(name, "") for name in factors),
        )
        for version in cohort.study.published_versions()
        for block, step in version.design.steps()
        for slot, question in enumerate(step.questions)
    }
    return Table((*ITEM_COLUMNS, *factor_columns(factors)), rows.values())


def _shown_cells(step: Step) -> tuple[str, ...]:
    part = step.stimulus and step.stimulus.part_shown(step.cut)
    text = step.stimulus.as_text() if step.stimulus else ""
    return step.title, step.text, text, *(map(format_number, part) if part else ("", ""))


def error_deg(question: Question, answer: str, truth: str) -> str:
    error = question.format.error_deg(answer, truth) if answer and truth else None
    return "" if error is None else f"{error:g}"


@lru_cache(maxsize=1024)
def _as_json(values: Sequence[str]) -> str:
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))
