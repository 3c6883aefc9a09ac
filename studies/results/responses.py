"""The tables of responses and of items, whose cells the report reads too."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from models_engine.questions import Question
from models_engine.questions.formats.base import format_number
from models_engine.questions.formats.options import Options
from models_engine.tables.header import column_name
from studies.design.across_versions import introductions_of, is_correct, published_steps, truths_of
from studies.design.arrangements import arrangement_of, option_order
from studies.document import Block, Step
from studies.models import Study, Visit
from studies.results.cohort import Cohort
from studies.results.columns import CLUSTER_COLUMNS, ITEM_COLUMNS, RESPONSE_COLUMNS
from studies.results.table import Table, cell

AS_STORED = (
    "item",
    "position",
    "attempt",
    "rt_ms",
    "submit_ms",
    "replays",
    "focus_lost",
    "stalls",
    "answered_at",
    "raw_answer",
)
RESERVED = (*RESPONSE_COLUMNS, *ITEM_COLUMNS, "source", "model", "probability", "row_id")
"""The names that no factor's column can have. Psych-DS requires that row_id differs in every row."""


class ItemCells:
    """The cells that describe a study's items, which the tables of responses and of items and the report share."""

    def __init__(self, study: Study) -> None:
        self._truths = truths_of(study)
        self._conditions = {
            condition: levels
            for version in study.published_versions()
            for condition, levels in version.design.condition_factors.items()
        }
        of_trials = [name for step in published_steps(study) for name in step.factors]
        between = [name for levels in self._conditions.values() for name in levels]
        # A table's reader takes Size and size for one column, so they are one here too.
        spellings = {column_name(name): name for name in reversed(dict.fromkeys(of_trials + between))}
        self._columns = {
            plain: f"factor_{name}" if plain in RESERVED or plain.startswith("factor_") else name
            for plain, name in sorted(spellings.items())
        }
        self.factors = self._columns_of(of_trials)
        """The columns of the trials' factors."""
        self.condition_factors = self._columns_of(between)
        self.all_factors = tuple(dict.fromkeys(self.factors + self.condition_factors))

    def _columns_of(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(self._columns[plain] for plain in sorted({*map(column_name, set(names))}))

    def condition_levels(self, condition: str) -> dict[str, str]:
        """Return the levels that the condition has, by column. The latest version that gives it any decides."""
        return {
            self._columns[column_name(name)]: level
            for name, level in self._conditions.get(condition, {}).items()
        }

    def levels(self, step: Step) -> dict[str, str]:
        """Return the step's level of each factor, by column."""
        own = {self._columns[column_name(name)]: level for name, level in step.factors.items()}
        return dict.fromkeys(self.all_factors, "") | own

    def of(self, block: Block, step: Step, slot: int) -> dict[str, str]:
        """Return the cells of one of the step's questions, by column."""
        item, question = step.item_ids[slot], step.questions[slot]
        return {
            "item": item,
            "item_name": step.item_name(question),
            "truth": self._truths.of(block, step, slot),
            "prompt": question.prompt,
            "subject": question.subject,
            "block": self._truths.block_key(block, item),
            "role": block.role.value,
            "trial": step.key,
            **question_cells(step, question),
            **self.levels(step),
        }


def question_cells(step: Step, question: Question) -> dict[str, str]:
    """Return the cells that say how an item is scored, and what it is resampled with."""
    # A Likert scale has no range here, since its options give its ends.
    ends = question.format.rating_range
    return {
        "question": question.key,
        "format": question.format.scored_as,
        "options": _as_json(question.format.values) if isinstance(question.format, Options) else "",
        "minimum": format_number(ends[0]) if ends else "",
        "maximum": format_number(ends[1]) if ends else "",
        "cluster": step.stimulus.cluster(question.subject) if step.stimulus else "",
        **dict(zip(CLUSTER_COLUMNS, step.cluster, strict=True)),
    }


def answer_cells(question: Question, answer: str, truth: str, cut_short: str) -> dict[str, str]:
    error = question.format.error_deg(answer, truth) if answer and truth else None
    return {
        "answer": answer,
        "no_answer": "" if answer else cut_short or "skipped",
        "correct": cell(is_correct(question, answer, truth)),
        "error_deg": "" if error is None else f"{error:g}",
    }


def responses_table(cohort: Cohort) -> Table:
    items, introductions = ItemCells(cohort.study), introductions_of(cohort.study)
    columns = (*RESPONSE_COLUMNS, *items.all_factors)
    described: dict[tuple[int, ...], dict[str, str]] = {}

    def rows_of(visit: Visit, stored: list[Any]) -> Iterator[dict[str, str]]:
        of_visit = {
            "participant": visit.pseudonym,
            "condition": visit.condition,
            "script": visit.script.name,
            "finished": cell(visit.finished),
            "excluded": cell(visit.is_excluded),
            "simulated": cell(cohort.simulated),
            "version": cell(visit.version.number),
            "introduction": introductions[visit.version_id, visit.condition],
            **items.condition_levels(visit.condition),
        }
        for response in stored:
            block, step = visit.step_at(response.position)
            question = step.questions[response.slot]
            key = (visit.version_id, *visit.plan[response.position - 1], response.slot)
            if key not in described:
                described[key] = items.of(block, step, response.slot) | _presentation_cells(step)
            row = described[key] | of_visit | {name: cell(getattr(response, name)) for name in AS_STORED}
            row |= _arrangement_cells(visit, response.position, response.slot, step)
            yield row | answer_cells(question, response.answer, row["truth"], response.cut_short)

    rows = (row for visit, stored in cohort.with_responses() for row in rows_of(visit, stored))
    return Table(columns, map(itemgetter(*columns), rows))


def _presentation_cells(step: Step) -> dict[str, str]:
    return {
        "step_plays": str(step.plays) if step.stimulus else "",
        "step_playback": step.playback if step.stimulus else "",
        "step_time_limit": format_number(step.time_limit_s) if step.time_limit_s else "",
    }


def _arrangement_cells(visit: Visit, position: int, slot: int, step: Step) -> dict[str, str]:
    """Return the cells that say how this person got the question."""
    arrangement = arrangement_of(visit, position)
    order = option_order(visit, position, step.questions[arrangement.shown_slot(step, slot)])
    return {
        "option_order": _as_json(tuple(order)) if order else "",
        "swapped": cell(arrangement.swapped) if step.sides == "random" else "",
        "question_order": str(arrangement.slots.index(slot) + 1),
    }


def items_table(cohort: Cohort) -> Table:
    items, rows = ItemCells(cohort.study), {}
    for version in cohort.study.published_versions():
        for block, step in version.design.steps():
            for slot in range(len(step.questions)):
                row = items.of(block, step, slot) | _shown_cells(step)
                # Each condition's quiz may have its own right answer.
                rows[row["item"], row["truth"]] = row
    columns = (*ITEM_COLUMNS, *items.factors)
    return Table(columns, list(map(itemgetter(*columns), rows.values())))


def _shown_cells(step: Step) -> dict[str, str]:
    part = step.stimulus and step.stimulus.part_shown(step.cut)
    return {
        "step_title": step.title,
        "step_text": step.whole_text,
        "step_labels": _as_json(step.labels) if step.labels else "",
        "stimulus_text": step.stimulus.as_text() if step.stimulus else "",
        "stimulus_start": format_number(part[0]) if part else "",
        "stimulus_cut": format_number(part[1]) if part else "",
    }


@lru_cache(maxsize=1024)
def _as_json(values: Sequence[str]) -> str:
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))
