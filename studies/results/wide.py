"""One row for each participant, with a column for each item."""

from typing import Any, NamedTuple

from models_engine.questions import Question
from studies.design.across_versions import is_correct, truths_of
from studies.document import Role, Step
from studies.models import Study, Visit
from studies.results.cohort import Cohort
from studies.results.columns import PARTICIPANT_COLUMNS
from studies.results.participants import summary_of
from studies.results.surveys import SurveyColumns
from studies.results.table import Table, cell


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
    names: set[str] = set()
    for version in study.published_versions():
        for block, step in version.design.steps():
            for slot, item in enumerate(step.item_ids):
                key = truths.block_key(block, item)
                if block.role is not Role.SURVEY and (key, item) not in items:
                    name = _name(key, step, slot, names)
                    names.add(name)
                    has_truth = bool(truths.of(block, step, slot))
                    items[key, item] = WideItem(
                        name, item, step.questions[slot], has_truth, block.role is Role.TASK
                    )
    return items


def wide_table(cohort: Cohort) -> Table:
    items, truths, surveys = wide_items(cohort.study), truths_of(cohort.study), SurveyColumns(cohort.study)
    of_items = (column for item in items.values() for column in item.columns)
    columns = (*PARTICIPANT_COLUMNS, *surveys.meanings, *of_items)

    def row(visit: Visit, stored: list[Any]) -> list[str]:
        cells = summary_of(visit, stored, truths, surveys)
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
    """Return an item's column name in letters, digits, dots and _, which statistics programs take as they are."""
    parts = (block_key, step.key, step.questions[slot].name)
    name = ".".join("".join(char if char.isalnum() else "_" for char in part) for part in parts)
    return f"{name}.{step.item_ids[slot]}" if name in taken else name
