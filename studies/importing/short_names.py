"""Loading a folder into a study whose exports have short forms of its names, such as cs for CS+.

The study keeps those, so that its items keep their ids and its people their conditions. A new name stays as typed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from models_engine.tables import column_name
from studies.design.parts import changed, free_key, key_from
from studies.document import Block, Design, Role, Step
from studies.modelling.item_names import KnownAs


class Shortened(NamedTuple):
    task: Design
    known_as: KnownAs


def with_names_of(earlier: Design, task: Design) -> Shortened:
    """Return the task with the earlier design's names for all that both have."""
    old_steps = [step for _, step in earlier.steps()]
    new_steps = [step for _, step in task.steps()]
    questions = _pairs(*(_trials_by_question(steps) for steps in (old_steps, new_steps)))
    factors = _pairs(*(_trials_by_factor(steps) for steps in (old_steps, new_steps)))
    task = changed(
        task,
        blocks=[
            changed(block, steps=[_renamed(step, questions, factors) for step in block.steps])
            for block in task.blocks
        ],
    )
    conditions = _pairs(_items_by_condition(earlier), _items_by_condition(task))
    blocks = _pairs(_items_by_block(earlier), _items_by_block(task))
    old_blocks = {(block.key, block.role, block.condition): block for block in earlier.blocks}

    def renamed(block: Block) -> Block:
        key, condition = (
            blocks.get(block.key, block.key),
            conditions.get(block.condition or "", block.condition),
        )
        old = old_blocks.get((key, block.role, condition))
        return changed(
            block, key=key, condition=condition, steps=_with_keys_of(old, block) if old else block.steps
        )

    task = changed(
        task,
        conditions=[conditions.get(name, name) for name in task.conditions],
        condition_factors={conditions.get(name, name): own for name, own in task.condition_factors.items()},
        blocks=list(map(renamed, task.blocks)),
    )
    by_kind = {"condition": conditions, "block": blocks}
    return Shortened(
        task, {(kind, new): old for kind, pairs in by_kind.items() for new, old in pairs.items()}
    )


def _pairs(old: Mapping[str, set[str]], new: Mapping[str, set[str]]) -> dict[str, str]:
    """Return the old name of each new one that has another. Both map a name to what it holds.

    Where a short form could stand for several names, as cs and cs_2 do for CS+ and CS-, what they hold decides.
    """
    forms = {name: _short_forms(name) for name in new}
    stems = {name: set(map(_stem, own)) for name, own in forms.items()}
    times = Counter(form for own in forms.values() for form in own)
    holders = Counter(part for parts in old.values() for part in parts)
    families = defaultdict(list)
    for short in old:
        families[_stem(short)].append(short)
    candidates = []
    for place, name in enumerate(new):
        for stem in stems[name] & families.keys():
            family = families[stem]
            is_plain = all(times[short] == 1 for short in family) and family[0] not in ("condition", "block")
            is_whole = sum(stem in own for own in stems.values()) == len(family)
            for short in family:
                own = {part for part in old[short] if holders[part] == 1}
                in_common = len(own & new[name])
                is_named = short == name or (is_plain and short in forms[name])
                # Conditions that hold just the same can only be paired in their order.
                if is_named or (not is_plain and (in_common or (is_whole and not own))):
                    candidates.append((not is_named, -in_common, family.index(short), place, name, short))
    pairs: dict[str, str] = {}
    for *_, name, short in sorted(candidates):
        if name not in pairs and short not in pairs.values():
            pairs[name] = short
    # No name is given one that another has as typed.
    as_typed = new.keys() - pairs.keys()
    return {name: short for name, short in pairs.items() if name != short and short not in as_typed}


def _stem(short: str) -> str:
    return re.sub(r"_\d+$", "", short)


def _short_forms(name: str) -> frozenset[str]:
    """Return the name, and the ways in which a study may have it: as a column, a condition, a block or an EML tag."""
    tag = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
    keys = (key_from(name, kind) for kind in ("condition", "block"))
    return frozenset({name, column_name(name), *keys, (tag if tag[:1].isalpha() else f"q_{tag}")[:50]})


def _trials_by_question(steps: Iterable[Step]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for step in steps:
        for question in step.questions:
            found[question.key].add(f"{step.name}\n{question.prompt}")
    return found


def _trials_by_factor(steps: Iterable[Step]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for step in steps:
        for factor in step.factors:
            found[factor].add(step.name)
    return found


def _items_by_condition(design: Design) -> dict[str, set[str]]:
    return {
        condition: {item for _, block in design.blocks_of(condition) for item in _items(block)}
        for condition in design.conditions
    }


def _items_by_block(design: Design) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for block in design.blocks:
        if block.role is Role.TASK:
            found[block.key] |= _items(block)
    return found


def _items(block: Block) -> set[str]:
    """Return the block's items, and the texts of its pages, which may be all that tells two conditions apart."""
    return {item for step in block.steps for item in step.item_ids or (step.text,)}


def _renamed(step: Step, questions: Mapping[str, str], factors: Mapping[str, str]) -> Step:
    asked = {each.name: changed(each, key=questions.get(each.key, each.key)) for each in step.questions}
    return changed(
        step,
        questions=tuple(asked.values()),
        truths={asked[name].name: truth for name, truth in step.truths.items()},
        declines={asked[name].name: answer for name, answer in step.declines.items()},
        factors={factors.get(name, name): level for name, level in step.factors.items()},
    )


def _with_keys_of(old: Block, block: Block) -> list[Step]:
    """Return the block's steps, each with the key that its namesake in the old block has."""
    keys = defaultdict(list)
    for step in old.steps:
        keys[step.name].append(step.key)
    kept = {place: keys[step.name].pop(0) for place, step in enumerate(block.steps) if keys[step.name]}
    taken = set(kept.values())
    steps = []
    for place, step in enumerate(block.steps):
        key = kept.get(place) or free_key(step.key, taken)
        taken.add(key)
        steps.append(changed(step, key=key))
    return steps
