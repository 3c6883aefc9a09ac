"""Finding the header among a file's first rows, and again where files were joined end to end."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

HEADER_SEARCH_ROWS = 50
QUALTRICS_IDS = '{"ImportId":'
"""Starts each cell of the second row under a Qualtrics header. The first repeats many of the header's names."""


class Header(NamedTuple):
    expected: int
    """How many of the expected names it holds."""
    reach: int
    """The number of its last filled cell."""
    rows_above: int
    names: list[str]
    headings: list[str]
    """The names as they were typed."""


def column_name(cell: str) -> str:
    """Return the one spelling of a header cell: "RT ms " becomes "rt_ms"."""
    return re.sub(r"[\s-]+", "_", _heading(cell).casefold())


def _heading(cell: str) -> str:
    # After the byte order mark of a joined file, a parser takes the quotes for part of the cell.
    bare = cell.removeprefix("\ufeff").strip('"') if cell.startswith("\ufeff") else cell
    return " ".join(unicodedata.normalize("NFC", bare.replace("\ufeff", "")).split())


def as_header(row: Sequence[str], rows_above: int, wanted: set[str]) -> Header:
    names = [column_name(cell) for cell in row]
    reach = max((place for place, name in enumerate(names, start=1) if name), default=0)
    return Header(len(wanted.intersection(names)), reach, rows_above, names, list(map(_heading, row)))


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> Header:
    """Return the row with most expected names and then most cells, or an earlier row that is like it."""
    wanted = {column_name(name) for name in expected}
    candidates = [as_header(row, index, wanted) for index, row in enumerate(rows[:HEADER_SEARCH_ROWS])]
    best = max(
        candidates, key=lambda header: (header.expected, header.reach), default=Header(0, 0, 0, [], [])
    )
    return next((header for header in candidates if are_alike(header, best, wanted)), best)


def are_alike(one: Header, other: Header, wanted: set[str]) -> bool:
    """Return whether two rows head the same kind of table. Data may hold a column's name or two by chance."""
    first, second = (set(header.names) - {""} for header in (one, other))
    shared, fewest = first & second, min(len(first), len(second))
    if len(shared) < 3:
        return len(shared) == 2 and first == second
    return 2 * len(shared) > fewest or len(shared & wanted) >= 2
