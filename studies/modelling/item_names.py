"""Finding the item that a user's table means, by its id or by its name."""

from collections import defaultdict
from collections.abc import Iterable

from django.utils.text import slugify

from models_engine.errors import InputError
from models_engine.questions import Question
from studies.document import Block, Design, Role


class ItemNames:
    """The task's items, by id and by name. Where designs give one name to different items, the later has it."""

    def __init__(self, designs: Iterable[Design]) -> None:
        self.questions: dict[str, Question] = {}
        self.name_of: dict[str, str] = {}
        self._named: dict[str, list[tuple[str, Block]]] = {}
        self.conditions: list[str] = []
        for design in designs:
            self.conditions += [key for key in design.conditions if key not in self.conditions]
            named = defaultdict(list)
            for block, step in design.steps(Role.TASK):
                for item, question in step.items():
                    self.questions[item], self.name_of[item] = question, step.item_name(question)
                    named[step.item_name(question).casefold()].append((item, block))
            self._named |= named

    def id_of(self, typed: str, block: str = "", condition: str = "") -> str:
        """Return the id of the item that a cell names. The block and condition choose among items of one name."""
        if typed in self.questions:
            return typed
        found = self._named.get(typed.casefold(), [])
        if not found:
            example = next(iter(self.name_of.values()), None)
            hint = f" Its items are named like {example!r}." if example else ""
            raise InputError(f"the task has no item {typed!r}.{hint}")
        found = [each for each in found if self.name_of[each[0]] == typed] or found
        found = [each for each in found if is_named(each[1].key, block, "block")] or found
        found = [each for each in found if is_named(each[1].condition, condition, "condition")] or found
        if len({item for item, _ in found}) > 1:
            raise InputError(f"{typed!r} names more than one item. Say which in a block or condition column.")
        return found[0][0]


def is_named(key: str | None, typed: str, kind: str) -> bool:
    """Return whether `typed`, from a user's table, names the block or condition that has this key."""
    words = slugify(typed).replace("-", "_")
    return bool(words) and str(key).replace("-", "_") in (words, f"{kind}_{words}")
