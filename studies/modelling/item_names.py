"""Finding the item that a user's table means, by its id or by its name."""

from collections import defaultdict
from collections.abc import Iterable

from django.utils.text import slugify

from models_engine.errors import InputError
from models_engine.questions import Question
from studies.document import Block, Design, Role


class ItemNames:
    """Of the task. Where designs give a name to different items, the later one has it."""

    def __init__(self, designs: Iterable[Design]) -> None:
        self.questions: dict[str, Question] = {}
        self.name_of: dict[str, str] = {}
        self._named: dict[str, list[tuple[str, Block]]] = {}
        self.conditions: list[str] = []
        for design in designs:
            self.conditions += [key for key in design.conditions if key not in self.conditions]
            named = defaultdict(list)
            for block, step in design.steps():
                for item, question in zip(step.item_ids, step.questions, strict=True):
                    if block.role is Role.TASK:
                        self.questions[item], self.name_of[item] = question, step.item_name(question)
                        named[step.item_name(question).casefold()].append((item, block))
            self._named |= named

    def id_of(self, typed: str, block: str = "", condition: str = "") -> str:
        """The row's block and condition choose among items that share a name."""
        if typed in self.questions:
            return typed
        found = self._named.get(typed.casefold(), [])
        if not found:
            example = "".join(
                f" Its items are named like {name!r}." for name in list(self.name_of.values())[:1]
            )
            raise InputError(f"the task has no item {typed!r}.{example}")
        found = [each for each in found if self.name_of[each[0]] == typed] or found
        found = [each for each in found if is_named(each[1].key, block, "block")] or found
        found = [each for each in found if is_named(each[1].condition, condition, "condition")] or found
        if len({item for item, _ in found}) > 1:
            raise InputError(f"{typed!r} names more than one item. Say which in a block or condition column.")
        return found[0][0]


def is_named(key: str | None, typed: str, kind: str) -> bool:
    """Whether that is the key of the block or condition that a table spells so."""
    words = slugify(typed).replace("-", "_")
    return bool(words) and str(key).replace("-", "_") in (words, f"{kind}_{words}")
