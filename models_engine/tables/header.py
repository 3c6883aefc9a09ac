"""Finding the header among a file's first rows."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

HEADER_SEARCH_ROWS = 50


class Header(NamedTuple):
    expected: int
    """How many of the expected names it holds."""
    filled: int
    index: int
    names: list[str]

    @property
    def fit(self) -> tuple[int, int]:
        return self.expected, self.filled


def column_name(cell: str) -> str:
    """The one spelling of a header cell: "RT ms " becomes "rt_ms"."""
    return re.sub(r"[\s-]+", "_", cell.replace("\ufeff", "").strip().casefold())


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> Header:
    """The row with most expected names, then with most filled cells, then the earliest."""
    wanted = {column_name(name) for name in expected}
    candidates = []
    for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        names = [column_name(cell) for cell in row]
        candidates.append(Header(len(wanted.intersection(names)), sum(map(bool, names)), index, names))
    return max(candidates, key=lambda header: header.fit, default=Header(0, 0, 0, []))
