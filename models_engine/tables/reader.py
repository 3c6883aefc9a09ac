"""A user's file as a frame of text."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.tables.cells import categories, source
from models_engine.tables.delimited import read_delimited
from models_engine.tables.header import QUALTRICS_IDS, Header, are_alike, as_header, column_name
from models_engine.tables.upload import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, refuse_above
from models_engine.tables.workbook import Formatted, read_workbook
from models_engine.tables.zips import ZIP_SIGNATURE


class ShownTable(NamedTuple):
    """A table read in two ways, which differ only in a workbook."""

    shown: pd.DataFrame
    """As its author sees it, such as $2.50 or 1/3. Names and words are read from here."""
    values: pd.DataFrame
    """With every digit, such as 2.5 or 0.333333333333333. Quantities are read from here."""
    dates: pd.DataFrame
    """Whether each cell holds a date, as one does in which someone typed 1-2."""

    def renamed(self, columns: Mapping[str, str]) -> "ShownTable":
        """Return the table with new names for some columns, which are given by their old ones."""
        return ShownTable(*(frame.rename(columns=columns) for frame in self))


def read_table(
    data: bytes, name: str, *, expected: Collection[str] = (), columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Return text cells ("" where empty) under lower-case column names, indexed by spreadsheet row number.

    `expected` names help to tell the header from a title above it; none is required. `columns` maps
    our names to the file's. The frame remembers `name`, for `fault`, and its header, for `as_headed`.
    """
    wanted = {column_name(header_name) for header_name in (*expected, *(columns or {}).values())}
    return rename_columns(_under_header(*_read(data, name, wanted), name, wanted), columns or {})


def read_shown_table(data: bytes, name: str, *, expected: Collection[str] = ()) -> ShownTable:
    """Return a table whose cells may be words for people to read. Each frame is laid out as `read_table`'s."""
    wanted = set(map(column_name, expected))
    header, raw = _read(data, name, wanted)
    values = _under_header(header, raw, name, wanted)
    if not data.startswith(ZIP_SIGNATURE):
        return ShownTable(values, values, pd.DataFrame(False, values.index, values.columns))

    def with_formatted_cells_as(text: Callable[[Formatted], str]) -> pd.DataFrame:
        cells = raw.map(lambda cell: text(cell) if isinstance(cell, Formatted) else cell)
        return _under_header(header, cells, name, wanted)

    without_dates = with_formatted_cells_as(
        lambda cell: "a date" if isinstance(cell.value, datetime) else cell
    )
    return ShownTable(with_formatted_cells_as(lambda cell: cell.shown), values, without_dates != values)


def as_headed(table: pd.DataFrame, column: str) -> str:
    """Return a column's name as the file's header spells it."""
    return table.attrs.get("headings", {}).get(column, column)


def _read(data: bytes, name: str, wanted: set[str]) -> tuple[Header, pd.DataFrame]:
    refuse_above(MAX_BYTES, len(data), "bytes", name)
    if name.casefold().endswith(".json"):
        raise InputError(f"{name} is JSON. A table is needed here, as CSV or xlsx.")
    read = read_workbook if data.startswith(ZIP_SIGNATURE) else read_delimited
    header, raw = read(data, name, wanted)
    if not header.reach:
        raise InputError(f"{name} is empty.")
    return header, raw


def _under_header(first: Header, raw: pd.DataFrame, name: str, wanted: set[str]) -> pd.DataFrame:
    cells = [
        categories(raw[place] if place in raw else [""] * len(raw)) for place in range(_width(first, raw))
    ]
    headers = [first, *_later_headers(first, cells, wanted)]
    names = list(dict.fromkeys(column for header in headers for column in header.names if column))
    refuse_above(MAX_COLUMNS, len(names), "columns", name)
    refuse_above(MAX_CELLS, len(names) * len(raw), "cells", name)

    rows = np.arange(len(raw)) + first.rows_above + 2
    texts = {column: np.full(len(rows), "", dtype=object) for column in names}
    is_filled = np.zeros(len(rows), dtype=bool)
    ends = [later.rows_above - first.rows_above - 1 for later in headers[1:]]
    for header, end in zip(headers, [*ends, len(rows)], strict=True):
        part = slice(header.rows_above - first.rows_above, end)
        _require_distinct(header, name)
        # A program that ends its header with a separator does so in every file.
        width = header.reach + len(first.names) - first.reach
        for place, column in enumerate(cells):
            text = np.asarray(column.categories)[column.codes[part]]
            if place < header.reach and header.names[place]:
                texts[header.names[place]][part] = text
                is_filled[part] |= text != ""
            elif place >= width and (text != "").any():
                raise InputError(
                    f"{name}, row {rows[part][(text != '').argmax()]}: the row has more cells than the header's "
                    f"{width}. Put quotes round text that holds the separator."
                )
    table = pd.DataFrame(texts, index=pd.Index(rows, name="row"), dtype=object)[is_filled]
    table.attrs["source"] = name
    spelt = (pair for header in reversed(headers) for pair in zip(header.names, header.headings, strict=True))
    table.attrs["headings"] = {column: heading for column, heading in spelt if column != heading}
    return table


def rename_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Return the table under our names, which `columns` maps to the file's. A column that had one is dropped."""
    ours_by_theirs = {column_name(theirs): column_name(ours) for ours, theirs in columns.items()}
    if len(ours_by_theirs) < len(columns):
        raise InputError(f"{source(table)}: one of its columns is mapped to two names.")
    require_named(table, ours_by_theirs)
    displaced = set(ours_by_theirs.values()) - set(ours_by_theirs)
    return table.drop(columns=list(displaced), errors="ignore").rename(columns=ours_by_theirs)


def require_named(table: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"{source(table)} has no column {name!r}. Its columns are {', '.join(table)}.")


def _width(header: Header, raw: pd.DataFrame) -> int:
    return max(len(header.names), len(raw.columns))


def _require_distinct(header: Header, name: str) -> None:
    seen: dict[str, str] = {}
    for column, heading in zip(header.names, header.headings, strict=True):
        if column in seen:
            cause = f"two columns are named {column!r}."
            if seen[column] != heading:
                cause += f" Letter case, spaces and hyphens do not tell {seen[column]!r} from {heading!r}."
            raise InputError(f"{name}, row {header.rows_above + 1}: {cause}")
        if column:
            seen[column] = heading


def _later_headers(first: Header, cells: Sequence[pd.Categorical], wanted: set[str]) -> list[Header]:
    """Return the headers of files that were joined below the first. They may have other columns, in any order."""
    names, rows = set(first.names) - {""}, len(cells[0])
    # Spelling every distinct cell as a name is slow, and the first letter rules out most.
    initials = {"\ufeff", *(name[0] for name in names)}
    matches = np.zeros(rows, dtype=int)
    for column in cells:
        is_name = [
            cell[:1].casefold()[:1] in initials and column_name(cell) in names for cell in column.categories
        ]
        matches += np.array(is_name, dtype=bool)[column.codes]
    headers = []
    for row in np.flatnonzero(matches >= 2).tolist():
        header = as_header([column[row] for column in cells], first.rows_above + 1 + row, wanted)
        is_wording = row + 1 < rows and any(column[row + 1].startswith(QUALTRICS_IDS) for column in cells)
        if are_alike(first, header, wanted) and not is_wording:
            headers.append(header)
    return headers
