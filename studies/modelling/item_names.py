"""Finding the item, block or condition that a user's table means."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from django.utils.text import slugify

from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.names import plain_name
from studies.document import Block, Design, Role

KnownAs = Mapping[tuple[str, str], str]
"""The study's own name for a block or a condition, by that kind and the name that its folder has for it."""


class _Named(NamedTuple):
    item: str
    name: str
    block: Block


class ItemNames:
    """The task's items, by id and by name. Where designs give one name to different items, the later has it."""

    def __init__(self, designs: Iterable[Design], known_as: KnownAs | None = None) -> None:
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

    @property
    def conditions(self) -> list[str]:
        return list(self.asked_in)

    def conditions_meant(self, cells: Iterable[str]) -> dict[str, str]:
        """Return the study's condition for each cell of a column, or "" where it names none."""
        return _meant(cells, self.asked_in, "condition", self._known_as)

    def blocks_meant(self, cells: Iterable[str]) -> dict[str, str]:
        """Return the study's block for each cell of a column, or "" where it names none."""
        return _meant(cells, self._blocks, "block", self._known_as)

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


def _meant(cells: Iterable[str], names: Collection[str], kind: str, known_as: KnownAs) -> dict[str, str]:
    """Return the name that each cell means, or "". A cell never means a name that another spelling could mean too."""
    distinct = set(cells)
    cut_down = Counter(map(_cut_down, distinct - {""}))

    def meant(cell: str) -> str:
        typed = " ".join(cell.split())
        if (kind, typed) in known_as or typed in names:
            return known_as.get((kind, typed), typed)
        # A study may know Café as cafe, and 1 as condition_1. With a cs_2 beside it, cs could be CS+ or CS-.
        short = _cut_down(typed)
        is_plain = short and cut_down[short] == 1 and f"{short}_2" not in names
        alike = [name for name in names if plain_name(name) == plain_name(typed)]
        if not alike and is_plain:
            alike = [name for name in names if name[0].isalpha() and name in (short, f"{kind}_{short}")]
        return alike[0] if len(alike) == 1 else ""

    return {cell: meant(cell) for cell in distinct}


def _cut_down(name: str) -> str:
    return slugify(name).replace("-", "_")
