"""Writing text that no spreadsheet runs as a formula, and reading it back."""

import re

# Text that already starts like a guarded cell is guarded too, so that the guard can always be taken off.
_FORMULA = re.compile(r"[=@\t\r]|'+[=+\-@\t\r]|[+-](?!(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?\Z)", re.ASCII)
_GUARD = re.compile(r"'(?='*[=+\-@\t\r])")


def guarded(text: str) -> str:
    """Return the text with an apostrophe before a formula sign. A signed number or percentage stays bare."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    """Return the cell without the apostrophe that `guarded` puts before a formula sign."""
    return cell[1:].strip() if _GUARD.match(cell) else cell
