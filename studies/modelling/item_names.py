"""Finding the item, block or condition that a user's table means."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Self

from django.utils.text import slugify

from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.names import has_usual_case, plain_name
from studies.document import Block, Design, Role
from studies.models import Study

KnownAs = Mapping[tuple[str, str], str]
"""The study's own name for a block or a condition, by that kind and the name that its folder has for it."""


class _Named(NamedTuple):
    item: str
    name: str
    block: Block


class ItemNames:
    """The task's items, by id and by name. Where designs give one name to different items, the later has it."""

    def __init__(
        self, designs: Iterable[Design], known_as: KnownAs | None = None, *, has_short_names: bool = False
    ) -> None:
        self._has_short_names = has_short_names
        self.questions: dict[str, Question] = {}
        self.name_of: dict[str, str] = {}
        self.asked_in: dict[str, set[str]] = {}
        """The items of each condition."""
        self._named: dict[str, list[_Named]] = {}
        self._blocks: set[str] = set()
        self._known_as = known_as or {}
        for design in designs:
            self.asked_in = {condition: set() for condition in design.conditions} | self.asked_in
            named = defaultdict(list)
            for block, step in design.steps(Role.TASK):
                self._blocks.add(block.key)
                for condition in [block.condition] if block.condition else design.conditions:
                    self.asked_in[condition].update(step.item_ids)
                for item, question in step.items():
                    name = step.item_name(question)
                    self.questions[item], self.name_of[item] = question, name
                    named[plain_name(name)].append(_Named(item, name, block))
            self._named |= named

    @classmethod
    def of(cls, study: Study, designs: Iterable[Design]) -> Self:
        """Return the names in these designs of a study, which also knows the conditions that were renamed."""
        renamed = {("condition", old): new for old, new in study.imported.get("renamed", {}).items()}
        return cls(designs, renamed, has_short_names=study.recipe["parameters"].get("has_short_names", False))

    @property
    def conditions(self) -> list[str]:
        return list(self.asked_in)

    def conditions_meant(self, cells: Iterable[str]) -> dict[str, str]:
        """Return the study's condition for each cell of a column, or "" where it names none."""
        return self._meant(cells, self.asked_in, "condition")

    def blocks_meant(self, cells: Iterable[str]) -> dict[str, str]:
        """Return the study's block for each cell of a column, or "" where it names none."""
        return self._meant(cells, self._blocks, "block")

    def _meant(self, cells: Iterable[str], names: Collection[str], kind: str) -> dict[str, str]:
        distinct = set(cells)
        known_as = {typed: name for (of, typed), name in self._known_as.items() if of == kind}
        short = _short_forms(distinct, names, kind) if self._has_short_names else {}
        return _meant(distinct, names, short | known_as)

    def full_name(self, typed: str, question: str) -> str:
        """Return the item's name, where a table gives the trial and the question in columns of their own."""
        is_whole = not question or typed in self.questions or plain_name(typed) in self._named
        return typed if is_whole else f"{typed}/{question}"

    def id_of(self, typed: str, block: str = "", condition: str = "", question: str = "") -> str:
        """Return the id of the item that a cell names. With a `question`, the cell may name only the trial.

        The block and the condition, by the study's own names, choose among items of one name.
        """
        if typed in self.questions:
            return typed
        name = self.full_name(typed, question)
        found = self._named.get(plain_name(name), [])
        if not found:
            example = next(iter(self.name_of.values()), None)
            hint = f" Its items are named like {example!r}." if example else ""
            raise InputError(f"the task has no item {typed!r}.{hint}")
        found = [each for each in found if each.name == name] or found
        found = [each for each in found if each.block.key == block] or found
        if condition:
            found = [each for each in found if each.block.condition in (None, condition)] or found
        if len({each.item for each in found}) == 1:
            return found[0].item
        if len(spellings := sorted({each.name for each in found})) > 1:
            raise InputError(
                f"{name!r} could be {spellings[0]!r} or {spellings[1]!r}. Spell it as one of them."
            )
        raise InputError(
            f"{name!r} names more than one item. Say which in a block or condition column, or give the item's id."
        )


def name_meant(cell: str, names: Collection[str]) -> str:
    """Return the name that the cell means, or "". Its letter case may differ, unless that looks meant, as in aB."""
    typed = " ".join(cell.split())
    if typed in names:
        return typed
    alike = [name for name in names if plain_name(name) == plain_name(typed)]
    return alike[0] if len(alike) == 1 and has_usual_case(typed) else ""


def _meant(cells: Iterable[str], names: Collection[str], known_as: Mapping[str, str]) -> dict[str, str]:
    """Return the name that each cell means, or "", where some names are `known_as` others."""

    def meant(cell: str) -> str:
        typed = " ".join(cell.split())
        if typed in names:
            return typed
        if known_as.get(typed, "") in names:
            return known_as[typed]
        return name_meant(typed, names)

    return {cell: meant(cell) for cell in cells}


def _short_forms(cells: set[str], names: Collection[str], kind: str) -> dict[str, str]:
    """Return the name of which each cell is the long form, as Café is of cafe, and 1 of condition_1.

    With cs_2 beside it, cs could be CS+ or CS-. So each name of such a series must be the form of just one cell.
    """
    forms = {cell: {_cut_down(cell), f"{kind}_{_cut_down(cell)}"} for cell in cells if _cut_down(cell)}
    times = Counter(form for own in forms.values() for form in own)
    doubtful = {re.sub(r"_\d+$", "", name) for name in names if times[name] != 1}
    plain = {name for name in names if re.sub(r"_\d+$", "", name) not in doubtful}
    return {cell: name for cell, own in forms.items() for name in own & plain}


def _cut_down(name: str) -> str:
    return slugify(name).replace("-", "_")
