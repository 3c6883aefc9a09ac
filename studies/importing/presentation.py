"""The cells that say what a trial is for and how it is given, as people type them."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from models_engine.errors import InputError
from models_engine.questions.formats.base import DECIMAL, format_number
from models_engine.questions.names import without_slips
from models_engine.questions.typed import typed_number
from models_engine.tables.times import clock_seconds
from studies.design.parts import MAX_QUESTIONS
from studies.document import MAX_PLAYS, MAX_TIME_LIMIT_S, Role, Step

ROLES = {
    "task": Role.TASK,
    "instructions": Role.PAGES,
    "quiz": Role.QUIZ,
    "practice": Role.PRACTICE,
    "attention": Role.ATTENTION,
    "questionnaire": Role.SURVEY,
    "consent": Role.CONSENT,
}
ROLE_NAMES = {role: name for name, role in ROLES.items()} | {Role.SCALE: "questionnaire"}
IF_A_FACTOR = "If the column is a factor, head it factor:{}"

_OTHER_WORDS = {
    "instruction": "instructions",
    "attention_check": "attention",
    "survey": "questionnaire",
    "steps": "step",
    "randomised": "random",
    "randomized": "random",
}
_SECONDS_IN = {
    **dict.fromkeys(("ms", "msec", "milliseconds"), 0.001),
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
}
_WITH_UNIT = re.compile(r"((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d\d?)?)\s*([a-z]*)\.?", re.ASCII)
_WHOLE_MINUTES = re.compile(r"0?0:(\d\d):00")
# A bar or a line break comes between two parts. A bar within a part is written \|.
_BETWEEN_PARTS = re.compile(r"\n?(?<!\\)\|\n?|\n")


def split_cell(cell: str) -> list[str]:
    return [part.strip().replace(r"\|", "|") for part in _BETWEEN_PARTS.split(cell)]


def joined_cell(parts: list[str] | tuple[str, ...]) -> str:
    return "|".join(part.replace("|", r"\|") for part in parts)


def whole_number(name: str, cell: str, highest: int) -> int:
    number = typed_number(cell)
    is_whole = DECIMAL.fullmatch(number) and "%" not in cell and float(number).is_integer()
    if not (is_whole and 1 <= float(number) <= highest):
        raise InputError(f"{name} must be a whole number from 1 to {highest:,}, not {cell[:40]!r}")
    return int(float(number))


def _word(column: str, cell: str, words: tuple[str, ...]) -> str:
    word = _OTHER_WORDS.get(without_slips(cell), without_slips(cell))
    if word not in words:
        raise InputError(f"{column} must be {', '.join(words[:-1])} or {words[-1]}, not {cell[:40]!r}")
    return word


def _time_limit(cell: str) -> str:
    typed = unicodedata.normalize("NFKC", cell).casefold()
    if typed in ("none", "no", "unlimited"):
        return ""
    if (whole := _WHOLE_MINUTES.fullmatch(typed)) and int(whole[1]):
        count = int(whole[1])
        raise InputError(
            f"the time_limit {cell} could be a typed 0:{whole[1]}, which a spreadsheet takes for minutes. "
            f"Write {count} s or {count} min"
        )
    time_s, quantity = clock_seconds(typed), _WITH_UNIT.fullmatch(typed)
    if quantity and quantity[2] in _SECONDS_IN:
        time_s = float(typed_number(quantity[1])) * _SECONDS_IN[quantity[2]]
    if time_s is None or not 0 < round(time_s, 3) <= MAX_TIME_LIMIT_S:
        raise InputError(
            f"time_limit must be seconds (5) or a time (0:05), above 0 and up to an hour, not {cell[:40]!r}"
        )
    return format_number(round(time_s, 3))


def _labels(cell: str) -> str:
    labels = split_cell(cell)
    if "" in labels:
        raise InputError(f"one of the labels in {cell[:40]!r} is empty")
    return joined_cell(labels)


SPELLINGS: dict[str, Callable[[str], str]] = {
    "role": lambda cell: _word("role", cell, tuple(ROLES)),
    "plays": lambda cell: str(whole_number("plays", cell, MAX_PLAYS)),
    "playback": lambda cell: _word("playback", cell, ("play", "step")),
    "time_limit": _time_limit,
    "labels": _labels,
    "sides": lambda cell: _word("sides", cell, ("fixed", "random")),
    "ask": lambda cell: "" if cell.casefold() == "all" else str(whole_number("ask", cell, MAX_QUESTIONS)),
}
"""By column, the function that returns a filled cell in its one spelling, or raises InputError."""
_FIELDS = {
    "plays": "plays",
    "playback": "playback",
    "time_limit": "time_limit_s",
    "sides": "sides",
    "ask": "ask",
}


def presentation_of(cells: Mapping[str, str]) -> dict[str, Any]:
    """Return the fields of a step that a screen's cells set. The cells have their one spelling."""
    fields: dict[str, Any] = {name: cells[column] for column, name in _FIELDS.items() if cells[column]}
    return fields | {"labels": split_cell(cells["labels"]) if cells["labels"] else ()}


def presentation_cells(step: Step) -> dict[str, Any]:
    """Return the cells from which `presentation_of` makes the step's fields again."""
    stated = step.model_dump(include=set(_FIELDS.values()), exclude_defaults=True)
    return {column: stated.get(name) for column, name in _FIELDS.items()} | {
        "labels": joined_cell(step.labels)
    }
