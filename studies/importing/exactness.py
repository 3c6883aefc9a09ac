"""Whether a design that was read back from a folder is the one that was written."""

from collections.abc import Iterator
from typing import Any

from models_engine.questions.markdown import is_read_otherwise_as_commonmark
from studies.document import Block, Design, Step

_WORDS = {
    "questions": "a question",
    "truths": "a right answer",
    "text": "the text",
    "text_above": "the text",
    "description": "the description for models",
    "stand_in": "the stimulus for models",
    "factors": "a factor",
    "name_counts": "the ids of the items",
}


def differences(design: Design, read_back: Design) -> Iterator[str]:
    """Yield words for each part of the design that has not come back, such as "the text of “Rules” (rules)"."""
    for field in ("title", "contact", "minutes", "conditions"):
        if getattr(design, field) != getattr(read_back, field):
            yield f"its {field}"
    for note in {*design.notes, *design.media_notes} - set(read_back.notes):
        yield f"the note “{note[:60]}”"
    for condition in design.conditions:
        if design.condition_factors.get(condition, {}) != read_back.condition_factors.get(condition, {}):
            yield f"the factors of the condition {condition}"
        own, back = ([block for _, block in each.blocks_of(condition)] for each in (design, read_back))
        if len(own) != len(back):
            yield f"the blocks of the condition {condition}"
            continue
        for block, other in zip(own, back, strict=True):
            yield from block_differences(block, other)


def block_differences(block: Block, other: Block) -> Iterator[str]:
    settings, other_settings = (_fields(each) | {"steps": len(each.steps)} for each in (block, other))
    if settings != other_settings:
        yield f"the block “{block.title}” ({block.key})"
        return
    for step, its_own in zip(block.steps, other.steps, strict=True):
        fields, other_fields = _what_counts(step), _what_counts(its_own)
        for field in fields:
            if fields[field] != other_fields[field]:
                yield f"{_WORDS.get(field, f'the {field}')} of “{step.title}” ({step.name or step.key})"


def _fields(part: Block | Step) -> dict[str, Any]:
    return {name: getattr(part, name) for name in type(part).model_fields}


def _what_counts(step: Step) -> dict[str, Any]:
    """Return a step's fields, without how its files were copied, or a kind of Markdown that changes nothing."""
    texts = [step.text_above, step.text, *(question.text_above for question in step.questions)]
    return _fields(step) | {
        "stimulus": step.stimulus and (step.stimulus.kind, step.stimulus.non_default_fields()),
        "is_commonmark": step.is_commonmark and any(map(is_read_otherwise_as_commonmark, texts)),
        "factors": {factor: level for factor, level in step.factors.items() if level},
    }
