"""A user's file as a frame of text."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.tables.cells import categories
from models_engine.tables.delimited import read_delimited
from models_engine.tables.header import column_name
from models_engine.tables.limits import MAX_BYTES, refuse_above
from models_engine.tables.workbook import read_workbook

ZIP_SIGNATURE = b"PK\x03\x04"


def read_table(
    data: bytes, name: str, *, expected: Collection[str] = (), columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Text cells ("" where empty) under lower-case column names, indexed by spreadsheet row number.

    `expected` names help to tell the header from a title above it; none is required. `columns` maps
    our names to the file's. The frame remembers `name`, for `fault`.
    """
    refuse_above(MAX_BYTES, len(data), "bytes", name)
    if name.casefold().endswith(".json"):
        raise InputError(f"{name} is JSON. A table is needed here, as CSV or xlsx.")
    ours_by_theirs = _renames(columns or {}, name)
    read = read_workbook if data.startswith(ZIP_SIGNATURE) else read_delimited
    header, cells = read(data, name, [*expected, *ours_by_theirs])
    if not header.reach:
        raise InputError(f"{name} is empty.")
    names = [column for column in header.names if column]
    if twice := [column for column in names if names.count(column) > 1]:
        raise InputError(f"{name}, row {header.rows_above + 1}: two columns are named {twice[0]!r}.")
    if absent := [theirs for theirs in ours_by_theirs if theirs not in names]:
        raise InputError(f"{name} has no column {absent[0]!r}. Its columns are {', '.join(names)}.")

    texts = {}
    blank = np.ones(len(cells), dtype=bool)
    header_again = np.full(len(cells), len(names) > 1)  # As where two files were joined end to end.
    for place, column in enumerate(header.names):
        if column:
            text = categories(cells[place] if len(cells) else [])
            blank &= text == ""
            header_again &= text == next((v for v in text.categories if v.casefold() == column), "\0")
            texts[column] = np.asarray(text, dtype=object)
    displaced = set(ours_by_theirs.values()) - set(ours_by_theirs)
    table = pd.DataFrame(
        {
            ours_by_theirs.get(column, column): text
            for column, text in texts.items()
            if column not in displaced
        },
        index=pd.Index(np.arange(len(cells)) + header.rows_above + 2, name="row"),
        dtype=object,
    )[~(blank | header_again)]
    table.attrs["source"] = name
    return table


def _renames(columns: Mapping[str, str], name: str) -> dict[str, str]:
    ours_by_theirs = {column_name(theirs): column_name(ours) for ours, theirs in columns.items()}
    if len(ours_by_theirs) < len(columns):
        raise InputError(f"{name}: one of its columns is mapped to two names.")
    return ours_by_theirs
