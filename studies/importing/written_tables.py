"""A study's blocks as the rows of a folder's tables of trials and of blocks."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from models_engine.errors import InputError
from models_engine.questions import Question, fingerprint
from models_engine.questions.typed import answer_as_typed, as_typed, type_of
from studies.design.parts import free_key
from studies.document import MAX_TRIES, Block, Design, Role, Step
from studies.importing.blocks import usual_settings
from studies.importing.details import question_details, trial_details
from studies.importing.materials import stimulus_readers
from studies.importing.presentation import ROLE_NAMES, joined_cell, presentation_cells
from studies.importing.preset import FOR_ALL_BLOCKS
from studies.importing.task import factor_heading
from studies.models import Study

Row = dict[str, Any]


class Files(dict[str, Path | bytes]):
    """The folder that is being written, by each file's path in it."""

    def __init__(self, study: Study) -> None:
        self.study = study

    def add(self, name: str, text: str) -> str:
        self[name] = text.encode()
        return name

    def markdown(self, text: str) -> str:
        """Add the text's pictures, and return it with their paths in the folder."""

        def filed(found: re.Match[str]) -> str:
            if (picture := self.study.pictures.filter(hash=found[1]).first()) is None:
                return found[0]
            name = f"pictures/{picture.hash}.{picture.media_type.removeprefix('image/')}"
            self[name] = bytes(picture.data)
            return f"]({name}"

        return re.sub(r"\]\(picture:([0-9a-f]{16})", filed, text)

    def stimulus(self, step: Step) -> dict[str, str]:
        """Add the files of the step's stimulus, and return the cells that name them."""
        if step.stimulus is None:
            return {"stimulus": ""}
        for reader in stimulus_readers():
            if written := reader.write(step.stimulus, self.study.owner_id):
                self.update(written.files)
                return written.cells
        if step.stimulus.media():
            raise InputError(
                f"The {step.stimulus.noun} of “{step.title}” ({step.key}) is made from a recording or a mission "
                "by the preset, and is no file of its own."
            )
        return {"stimulus": self.by_content("stimuli", step.stimulus.model_dump_json(), "json")}

    def by_content(self, folder: str, text: str, suffix: str) -> str:
        return self.add(f"{folder}/{fingerprint(text)[:12]}.{suffix}", text)


class Family(NamedTuple):
    """Neighbouring blocks of different conditions that have one key and role, or one block for everyone."""

    name: str
    """Its name in the tables, which is the key unless one of its conditions has met that before."""
    blocks: list[Block]


def families_of(design: Design) -> list[Family]:
    runs: list[list[Block]] = []
    for block in design.blocks:
        last = runs[-1] if runs else []
        is_namesake = last and (last[0].key, last[0].role) == (block.key, block.role)
        if (
            is_namesake
            and block.condition
            and all(each.condition not in (None, block.condition) for each in last)
        ):
            last.append(block)
        else:
            runs.append([block])
    families, met = [], set()
    taken = {block.key for block in design.blocks}
    for run in runs:
        name, role = run[0].key, ROLE_NAMES[run[0].role]
        conditions = [block.condition for block in run] if run[0].condition else design.conditions
        if any((name, role, condition) in met for condition in conditions):
            name = free_key(name, taken)
        taken.add(name)
        met |= {(name, role, condition) for condition in conditions}
        families.append(Family(name, run))
    return families


def common_settings(design: Design) -> Row:
    """Return the settings that all the blocks which they suit have alike, other than by default."""
    common = {}
    for setting, (role, field) in FOR_ALL_BLOCKS.items():
        values = {getattr(block, field) for block in design.blocks if block.role is role}
        if len(values) == 1 and Block.model_fields[field].default not in values:
            common[setting] = values.pop()
    return common


def as_setting(name: str, value: Any) -> Any:
    return "unlimited" if (name, value) == ("quiz_tries", MAX_TRIES) else value


def block_rows(families: Sequence[Family], common: Row) -> Iterator[Row]:
    """Yield a row for each block that has settings of its own."""
    for name, blocks in families:
        for block in blocks:
            if own := _own_settings(block, name, common):
                yield {"block": name, "role": ROLE_NAMES[block.role], "condition": block.condition} | own


def _own_settings(block: Block, name: str, common: Row) -> Row:
    usual = usual_settings(block.role, block.steps) | {"key": name}
    usual |= {setting: value for setting, value in common.items() if FOR_ALL_BLOCKS[setting][0] is block.role}
    actual = dict(block) | {"quiz_tries": block.tries, "scored": block.role is Role.SCALE}
    return {column: as_setting(column, actual[column]) for column in usual if actual[column] != usual[column]}


def trial_rows(families: Sequence[Family], files: Files) -> Iterator[Row]:
    has_roles = any(family.blocks[0].role is not Role.TASK for family in families)
    has_names = any(family.name != ROLE_NAMES[family.blocks[0].role] for family in families)
    for name, blocks in families:
        where = {"role": ROLE_NAMES[blocks[0].role] if has_roles else "", "block": name if has_names else ""}
        for trial, step, conditions in _interleaved(blocks):
            which = {"trial": trial, **where, "condition": "|".join(conditions)}
            first, *others = [_question_cells(question, step, files) for question in step.questions] or [{}]
            factors = {factor_heading(factor): level for factor, level in step.factors.items()}
            yield which | _trial_cells(step, trial, files) | first | factors
            yield from (which | cells for cells in others)


def _named(block: Block) -> Iterator[tuple[str, Step]]:
    """Yield each step with a name that no other in the block has."""
    times = Counter(step.name for step in block.steps)
    taken = {name for name, count in times.items() if name and count == 1}
    for step in block.steps:
        trial = step.name if step.name and times[step.name] == 1 else free_key(step.key, taken)
        taken.add(trial)
        yield trial, step


def _interleaved(blocks: list[Block]) -> Iterator[tuple[str, Step, list[str]]]:
    """Yield the blocks' trials in an order that keeps each block's, once for all the conditions that share one."""
    queues = {block.condition or "": deque(_named(block)) for block in blocks}
    to_come = Counter(trial for queue in queues.values() for trial, _ in queue)
    # Such a name cannot stand in a list of names.
    has_bars = any("|" in condition for condition in queues)
    while heads := {condition: queue[0] for condition, queue in queues.items() if queue}:
        ready = Counter(trial for trial, _ in heads.values())
        # A trial that another condition has further down waits for that one, if it can.
        first = min(heads, key=lambda condition: to_come[heads[condition][0]] > ready[heads[condition][0]])
        sharing = [first] if has_bars else [each for each in heads if heads[each] == heads[first]]
        for condition in sharing:
            to_come[queues[condition].popleft()[0]] -= 1
        yield *heads[first], sharing


def _trial_cells(step: Step, trial: str, files: Files) -> Row:
    suffix = "json" if step.stand_in else "txt"
    return {
        "scenario": step.scenario,
        **files.stimulus(step),
        "cut": step.cut,
        "title": step.title,
        "text_above": files.markdown(step.text_above),
        "text": files.markdown(step.text),
        "for_models": step.description and files.by_content("for_models", step.description, suffix),
        **presentation_cells(step),
        "trial_details": trial_details(step, trial),
    }


def _question_cells(question: Question, step: Step, files: Files) -> Row:
    typed = as_typed(question)
    low, middle, high = (typed.get(f"{place}_label", "") for place in ("low", "middle", "high"))
    labels = [low, middle, high] if middle else [low, high]
    options = typed.get("options") or (labels if any(labels) else [])
    return {
        "text_before": files.markdown(question.text_above),
        "question": question.key,
        "subject": question.subject,
        "prompt": question.prompt,
        "type": type_of(question),
        "options": files.markdown(joined_cell(options)),
        **{name: typed.get(name) for name in ("codes", "minimum", "maximum", "steps", "mirror")},
        **{name: typed.get(name) or None for name in ("whole", "shuffle")},
        "required": None if question.required else False,
        "truth": answer_as_typed(question, step.truths.get(question.name, "")),
        "question_details": question_details(question, step),
    }
