"""What reading gives: the mission, and an account of what was left out."""

import re
from dataclasses import dataclass, field

from models_engine.questions import Value
from models_engine.usar.mission import Belief, Mission

MAX_REASONS, LINES_NAMED = 200, 20


class Skipped(Value):
    file: str
    reason: str
    count: int
    lines: tuple[int, ...]
    """The first few."""


class SkipLog:
    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], int] = {}
        self._lines: dict[tuple[str, str], list[int]] = {}

    def add(self, file: str, line: int, reason: str) -> None:
        key = file, reason
        if key not in self._counts and len(self._counts) >= MAX_REASONS and reason.startswith("unused"):
            key = file, "unused type: others"
        count = self._counts[key] = self._counts.get(key, 0) + 1
        if count <= LINES_NAMED:
            self._lines.setdefault(key, []).append(line)

    def entries(self) -> tuple[Skipped, ...]:
        return tuple(
            Skipped(file=file, reason=reason, count=count, lines=tuple(sorted(self._lines[file, reason])))
            for (file, reason), count in sorted(self._counts.items())
        )


@dataclass(frozen=True)
class Reading:
    mission: Mission
    beliefs: tuple[Belief, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    aliases: dict[str, str] = field(default_factory=dict)
    """Callsigns by the other names and ids that a log gives its players, in lower case."""


def trial_name(text: str) -> str:
    """T000440 from TM000120_T000440, as ASIST writes it either way. Other names stay as they are."""
    found = re.fullmatch(r"(?:TM\d+_)?(T\d+)", text.strip(), re.IGNORECASE)
    return found[1].upper() if found else text.strip()
