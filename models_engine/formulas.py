"""Keeping a spreadsheet from running users' text as a formula."""

import re

_FORMULA = re.compile(r"[=@\t\r]|[+-](?!(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)", re.ASCII)
_GUARD = re.compile(r"'(?=[=+\-@\t\r])")


def looks_like_a_formula(text: str) -> bool:
    """A signed number is only a number."""
    return bool(_FORMULA.match(text))


def guarded(text: str) -> str:
    return f"'{text}" if looks_like_a_formula(text) else text


def unguarded(cell: str) -> str:
    """Without the apostrophe that an export puts before a formula sign, so "'-1 step" matches its option."""
    return cell[1:].strip() if _GUARD.match(cell) else cell
