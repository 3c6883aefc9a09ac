"""Finding the header among a file's first rows."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

HEADER_SEARCH_ROWS = 50


class Header(NamedTuple):
    expected: int
    """How many of the expected names it holds."""
    reach: int
    """The number of its last filled cell."""
    rows_above: int
    names: list[str]


def column_name(cell: str) -> str:
    """The one spelling of a header cell: "RT ms " becomes "rt_ms"."""
    return re.sub(r"[\s-]+", "_", cell.replace("\ufeff", "").strip().casefold())


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> Header:
    """The row with most expected names, then the one that reaches furthest, then the earliest."""
    wanted = {column_name(name) for name in expected}
    candidates = []
    for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        names = [column_name(cell) for cell in row]
        reach = max((place for place, name in enumerate(names, start=1) if name), default=0)
        candidates.append(Header(len(wanted.intersection(names)), reach, index, names))
    return max(candidates, key=lambda header: (header.expected, header.reach), default=Header(0, 0, 0, []))
