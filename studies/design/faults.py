"""What would stop a design from being taken, or its answers from being analysed."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from models_engine.questions import Choice
from studies.catalog import domains
from studies.design.builds import is_building
from studies.design.markdown import pictures_in
from studies.design.repeats import clashes
from studies.design.spoilers import spoilers
from studies.document import Block, Design, Role, Step
from studies.models import Study

MAX_SCORED_QUESTIONS = 200
"""The scorer's limit, which is not imported since that would load all its libraries."""


def faults_of(study: Study, design: Design) -> list[str]:
    """A design with any of these cannot be published."""
    stored = set(study.pictures.values_list("hash", flat=True))
    faults = [
        "The draft is being generated anew. Wait for that, or cancel it on the overview."
    ] * is_building(study)
    faults += [
        f"“{step.title}” in “{block.title}” shows a picture that this study does not have."
        for block, step in design.steps()
        if pictures_in(step.text) - stored
    ]
    faults += faults_in(design, study.recipe)
    faults += [fault for domain in domains() for fault in domain.faults(study, design)]
    return list(dict.fromkeys(faults))


def faults_in(design: Design, recipe: dict[str, Any] | None = None) -> list[str]:
    """Those that it would have in any study."""
    faults = [f"The block “{block.title}” has no steps." for block in design.blocks if not block.steps]
    for block, step in design.steps():
        faults += [f"“{step.title}” in “{block.title}” {fault}." for fault in _of_step(block, step)]
    for block in design.blocks:
        if block.steps and block.role is Role.CONSENT and not any(step.declines for step in block.steps):
            faults.append(f"The consent block “{block.title}” gives no way to decline.")
        if (
            block.steps
            and block.role in (Role.QUIZ, Role.ATTENTION, Role.SCALE)
            and not any(s.truths for s in block.steps)
        ):
            faults.append(
                f"No question of “{block.title}” has a right answer, so nobody can fail it or score on it."
            )
    for condition in design.conditions:
        faults += _of_condition(design, condition)
    faults += _too_many_names(design)
    faults += [fault for _, _, fault in clashes(design)]
    faults += [spoiler.message for spoiler in spoilers(design) if spoiler.stops_publishing(recipe or {})]
    return faults


def _of_step(block: Block, step: Step) -> Iterator[str]:
    if not (step.text.strip() or step.stimulus or step.questions):
        yield "is empty"
    for asked in step.questions:
        if asked.name in step.declines and not (asked.required and isinstance(asked.format, Choice)):
            yield "asks for consent, so that question must be a single choice, and required"
    if step.reveal and block.role is Role.QUIZ:
        yield "cannot reveal its ending in a quiz"


def _of_condition(design: Design, condition: str) -> Iterator[str]:
    blocks = [block for _, block in design.blocks_of(condition)]
    if not blocks:
        yield f"Condition {condition} has no block."
    surveyed = (step for block in blocks if block.role is Role.SURVEY for step in block.steps)
    for name, count in Counter(asked.name for step in surveyed for asked in step.questions).items():
        if count > 1:
            yield f"Two survey questions are named {name}, and would share a column. Change a Name in the data."


def _too_many_names(design: Design) -> Iterator[str]:
    scored = {
        (block.key, asked.key)
        for block, step in design.steps()
        if block.role is Role.TASK
        for asked in step.questions
    }
    if len(scored) > MAX_SCORED_QUESTIONS:
        yield (
            f"The task has {len(scored)} differently named questions, and the report takes {MAX_SCORED_QUESTIONS}. "
            "Give those that are to be scored together the same name."
        )
