"""Gathering all that is wrong with a user's files, so that one message can list it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from models_engine.errors import InputError

MAX_LISTED = 100
MAX_NAMED = 6
_PLACE = re.compile(r"([^,:]*), (?:row|line) (\d+)")


def first_few(names: list[str]) -> str:
    """Return the first names with commas between, and how many more there are."""
    listed = ", ".join(names[:MAX_NAMED])
    return f"{listed} and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else listed


class RefusedError(InputError):
    """A user's files had these `problems`, so nothing of them was added."""

    def __init__(self, name: str, problems: list[str]) -> None:
        lines = [f"Nothing of {name} was added:", *(" ".join(each.split()) for each in problems[:MAX_LISTED])]
        if len(problems) > MAX_LISTED:
            lines.append(f"And {len(problems) - MAX_LISTED:,} more.")
        super().__init__("\n- ".join(lines))
        self.problems = problems


class Problems(list[str]):
    @contextmanager
    def at(self, where: str = "") -> Iterator[None]:
        """Note an InputError that the block raises, with where it is, and go on after the block."""
        try:
            yield
        except InputError as error:
            self.append(f"{where}: {str(error).rstrip('.')}." if where else str(error))

    def refuse(self, name: str) -> None:
        """Raise RefusedError if there is any problem. It lists them file by file, from the top row down."""
        if not self:
            return
        by_file: dict[str, list[tuple[int, str]]] = {}
        for problem in dict.fromkeys(self):
            place = _PLACE.match(problem)
            by_file.setdefault(place[1] if place else "", []).append((int(place[2]) if place else 0, problem))
        in_order = (sorted(found, key=lambda pair: pair[0]) for found in by_file.values())
        raise RefusedError(name, [problem for found in in_order for _, problem in found])
