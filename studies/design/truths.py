"""Which right answer counts, and under which block, when versions differ."""

from collections import defaultdict

from models_engine.questions import Question
from studies.document import Block, Role, Step
from studies.models import Study

AMENDABLE = (Role.TASK, Role.SCALE)
"""Not quizzes and attention checks, which had their effect at the time."""


class Truths:
    """An item has one truth: that of the latest version to hold it. So a slip can be put right afterwards."""

    def __init__(self, study: Study) -> None:
        self._latest: dict[str, str] = {}
        self._blocks: dict[str, list[str]] = {}
        for version in study.published_versions():
            blocks = defaultdict(list)
            for block, step in version.design.steps():
                for item, question in zip(step.item_ids, step.questions, strict=True):
                    if block.role in AMENDABLE:
                        self._latest[item] = step.truths.get(question.name, "")
                    if block.role is Role.TASK:
                        blocks[item].append(block.key)
            self._blocks |= blocks

    def block_key(self, block: Block, item: str) -> str:
        """A task's item follows its block's new name, or its move to another, so that it is still pooled."""
        latest = self._blocks.get(item, []) if block.role is Role.TASK else []
        return latest[0] if latest and block.key not in latest else block.key

    def of(self, block: Block, step: Step, slot: int) -> str:
        """Empty if it has none."""
        truth = step.truths.get(step.questions[slot].name, "")
        return self._latest.get(step.item_ids[slot], truth) if block.role in AMENDABLE else truth


def is_correct(question: Question, answer: str, truth: str) -> bool | None:
    """None if there is no truth. A skipped question is not correct."""
    return bool(answer) and question.format.is_correct(answer, truth) if truth else None
