"""A design as a tree of blocks, steps and questions: the edits that work at every level, and names for new parts.

The report pools answers by a question's name, so different wordings are never given the same one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar

from django.utils.text import slugify

from models_engine.errors import InputError
from models_engine.questions import Question, Value, fingerprint
from models_engine.questions.names import MAX_NAME
from models_engine.questions.typed import read_answer
from studies.document import Block, Design, Role, Step

Address = tuple[int, ...]
"""Indices from the top: () is the design, (1,) a block, (1, 0) a step and (1, 0, 2) a question."""

Part = TypeVar("Part", bound=Value)

CHILDREN = ("blocks", "steps", "questions")
BY_QUESTION = ("truths", "declines")
MAX_QUESTIONS = 200
MAX_TEXT = 50_000
MOVED = "That part of the draft has been changed or moved, or deleted, since this page was opened."


def part_at(design: Design, address: Address) -> Any:
    part: Any = design
    for name, index in zip(CHILDREN, address, strict=False):
        if index >= len(getattr(part, name)):
            raise InputError(f"{MOVED} Open the Design tab to see how it stands.")
        part = getattr(part, name)[index]
    return part


def stamp(design: Design, address: Address) -> str:
    """Return a fingerprint of a part that changes when it is edited or replaced, but not when its children are."""
    above = [part_at(design, address[:depth]) for depth in range(1, len(address))]
    names = [(parent.key, getattr(parent, "condition", None)) for parent in above]
    part = part_at(design, address)
    fields = part.model_dump(mode="json", exclude={*CHILDREN, *BY_QUESTION})
    right = above[-1].truths.get(part.name) if isinstance(part, Question) else None
    return fingerprint([names, fields, right])[:16]


def present_address(seen: Design, address: Address, now: Design) -> Address:
    """Return where the part at `address` in `seen` is in `now`. The address is cut short at a part that has gone."""

    def names(part: Any) -> tuple[Any, ...]:
        return part.key, getattr(part, "condition", None), getattr(part, "subject", "")

    found: Address = ()
    for depth, children in enumerate(CHILDREN[: len(address)], 1):
        siblings = [names(part) for part in getattr(part_at(now, found), children)]
        if (wanted := names(part_at(seen, address[:depth]))) not in siblings:
            break
        found = (*found, siblings.index(wanted))
    return found


def changed(part: Part, **fields: Any) -> Part:
    """Return a validated copy of the part, with these fields replaced."""
    return type(part).read({name: getattr(part, name) for name in type(part).model_fields} | fields)


def with_part(design: Design, address: Address, change: Callable[[Any], Any]) -> Design:
    new = change(part_at(design, address))
    if not address:
        return new
    index = address[-1]
    return with_children(design, address[:-1], lambda old: [*old[:index], new, *old[index + 1 :]])


def with_children(design: Design, address: Address, change: Callable[[list[Any]], Sequence[Any]]) -> Design:
    name = CHILDREN[len(address)]

    def with_new_children(parent: Any) -> Any:
        children = tuple(change(list(getattr(parent, name))))
        return (
            with_questions(parent, children) if name == "questions" else changed(parent, **{name: children})
        )

    return with_part(design, address, with_new_children)


def with_questions(step: Step, questions: Sequence[Question], **keyed: dict[str, str]) -> Step:
    """Return the step with these questions. `keyed` replaces `truths` or `declines`, and stale entries are dropped."""
    names = [question.name for question in questions]
    if len(names) > MAX_QUESTIONS:
        raise InputError(f"A step may have {MAX_QUESTIONS} questions. Spread them over several.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"This step already has a question named {twice[0]}.")
    kept = {
        field: {
            name: answer for name, answer in keyed.get(field, getattr(step, field)).items() if name in names
        }
        for field in BY_QUESTION
    }
    return changed(step, questions=tuple(questions), **kept)


def with_question(step: Step, slot: int, question: Question, *, right: str = "", declines: str = "") -> Step:
    """Return the step with the question in that slot. `right` and `declines` are as a researcher typed them."""
    old = {asked.name for asked in step.questions[slot : slot + 1]}
    keyed = {}
    for field, typed in (("truths", right), ("declines", declines)):
        keyed[field] = {name: kept for name, kept in getattr(step, field).items() if name not in old}
        if answer := typed and read_answer(question, typed):
            keyed[field][question.name] = answer
    return with_questions(step, [*step.questions[:slot], question, *step.questions[slot + 1 :]], **keyed)


def rearranged(design: Design, address: Address, action: str) -> Design:
    index = address[-1]
    part = part_at(design, address)

    def arrange(siblings: list[Any]) -> list[Any]:
        if action == "copy":
            key = free_key(part.key, [sibling.key for sibling in siblings])
            is_named_step = isinstance(part, Step) and part.name
            siblings.insert(
                index + 1, changed(part, key=key, name=key) if is_named_step else changed(part, key=key)
            )
        elif action == "delete":
            del siblings[index]
        else:
            siblings.insert(max(index + {"up": -1, "down": 1}[action], 0), siblings.pop(index))
        return siblings

    def with_answers_copied(step: Step) -> Step:
        copy = step.questions[index + 1].name
        keyed = {field: getattr(step, field) for field in BY_QUESTION if part.name in getattr(step, field)}
        return changed(
            step, **{field: answers | {copy: answers[part.name]} for field, answers in keyed.items()}
        )

    design = with_children(design, address[:-1], arrange)
    copies_a_question = action == "copy" and isinstance(part, Question)
    return with_part(design, address[:-1], with_answers_copied) if copies_a_question else design


def appended(design: Design, block_index: int, steps: Sequence[Step]) -> Design:
    """Return the design with the steps added to a block, each under a key that is unique in the block."""

    def extend(existing: list[Step]) -> list[Step]:
        taken = {step.key for step in existing}
        for step in steps:
            key = free_key(step.key, taken)
            taken.add(key)
            existing.append(step if key == step.key else changed(step, key=key))
        return existing

    return with_children(design, (block_index,), extend)


def key_from(words: str, fallback: str) -> str:
    """Make a key from the first few words of a block, a step or a question that was given no name."""
    key = "_".join(slugify(words).replace("-", "_").split("_")[:5])[:40].strip("_")
    return key if key[:1].isalpha() else f"{fallback}_{key}".rstrip("_")


def free_key(key: str, taken: Collection[str]) -> str:
    stem, number = re.sub(r"_\d+$", "", key)[: MAX_NAME - 6], 1
    while key in taken:
        number += 1
        key = f"{stem}_{number}"
    return key


def name_of(part: Block | Step | Question) -> str:
    return part.prompt if isinstance(part, Question) else part.title


def rivals_of(design: Design, block: Block) -> list[Question]:
    """Return the questions whose names share a table with those of the block's questions."""
    return [
        asked
        for other, step in design.steps()
        if other.key == block.key or other.role is block.role is Role.SURVEY
        for asked in step.questions
    ]


def name_for(asked: Question, rivals: Sequence[Question], beside: Sequence[Question], *, pooled: bool) -> str:
    """Return a name for a question that was given none. `beside` are the other questions on its screen.

    If `pooled`, it takes the name of a question with the same words on another screen.
    """
    on_screen = {other.key for other in beside if other.subject == asked.subject}
    for other in rivals if pooled else ():
        is_alike = (other.prompt, other.format.scored_as) == (asked.prompt, asked.format.scored_as)
        if is_alike and other.key not in on_screen:
            return other.key
    return free_key(key_from(asked.prompt, "question"), on_screen | {other.key for other in rivals})


def pooled_by_chance(design: Design) -> Iterator[str]:
    """Yield a warning where a name that was made from one wording is another's too, as after copying a step."""
    wordings: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for block, step in design.steps(Role.TASK):
        for asked in step.questions:
            wordings[block.key, asked.key][asked.prompt] = None
    for (_, name), (first, *others) in wordings.items():
        if others and any(name == key_from(prompt, "question") for prompt in (first, *others)):
            yield (
                f"“{first}” and “{others[0]}” are both named {name}, so the report pools them. If they are "
                "different questions, change a Name in the data."
            )
