"""The cells of a CSV file, whatever its separator."""

import csv
import io
import warnings
from collections.abc import Collection
from itertools import chain, islice

import pandas as pd

from models_engine.errors import InputError
from models_engine.tables.header import HEADER_SEARCH_ROWS, Header, find_header
from models_engine.tables.text import decode_text
from models_engine.tables.upload import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, refuse_above

SEPARATORS = ",;\t|"
OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# Under the csv module's limit on a field, which an unclosed quote would otherwise pass.
OPENING_CHARACTERS = 130_000
# Room for the trailing separators that spreadsheets leave on some rows.
SPARE_COLUMNS = 3


def read_delimited(data: bytes, name: str, expected: Collection[str]) -> tuple[Header, pd.DataFrame]:
    """Return the header, and the cells below it with columns numbered from 0. They may reach past the header."""
    if data.startswith(OLD_OFFICE_SIGNATURE):
        raise InputError(
            f"{name} is an xls workbook, or has a password. Save it as xlsx without one, or as CSV UTF-8."
        )
    text = decode_text(data, name, save_as="CSV UTF-8, or xlsx")
    opening, data = text[:OPENING_CHARACTERS], text.encode()
    del text  # As text, a large file can take four times its size.

    separator, header = _layout(opening, expected)
    if not header.reach:
        return header, pd.DataFrame()
    width = len(header.names)
    refuse_above(MAX_COLUMNS, width, "columns", name)
    lines = max(data.count(b"\n"), data.count(b"\r"))
    refuse_above(MAX_ROWS, lines, "rows", name)
    refuse_above(MAX_CELLS, lines * width, "cells", name)

    try:
        return header, _parse(data, separator, header, width + SPARE_COLUMNS)
    except pd.errors.ParserError:
        widest = _widest_row(data.decode(), separator, name)
    refuse_above(MAX_COLUMNS, widest, "columns", name)
    refuse_above(MAX_CELLS, lines * widest, "cells", name)
    try:
        return header, _parse(data, separator, header, max(widest, width))
    except pd.errors.ParserError as error:
        raise InputError(f"{name} cannot be read as CSV: {' '.join(str(error).split())}") from error


def _widest_row(text: str, separator: str, name: str) -> int:
    """Return the most cells that a row has, and refuse a quote that is never closed.

    This is slow, so it is called only when pandas has failed to read the file.
    """
    # Only an open quote can swallow a last line of our own.
    lines = chain(io.StringIO(text, newline=""), ["\n", "end"])
    widest, rows, row = 0, 0, ["end"]
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widest, rows = max(widest, len(row)), rows + 1
    except csv.Error as error:  # The cell has outgrown the module's limit.
        raise InputError(f"{name}, row {rows + 1}: a quote is never closed.") from error
    if row != ["end"]:
        raise InputError(f"{name}, row {rows}: a quote is never closed.")
    return widest


def _layout(opening: str, expected: Collection[str]) -> tuple[str, Header]:
    """Return the separator and the header. The best shows most expected names, then splits most rows alike."""
    headers, fits = {}, {}
    for separator in SEPARATORS:
        lines = csv.reader(io.StringIO(opening, newline=""), delimiter=separator, skipinitialspace=True)
        rows = list(islice(lines, HEADER_SEARCH_ROWS))
        header = headers[separator] = find_header(rows, expected)
        width = len(header.names) if header.reach else max(map(len, rows), default=0)
        fits[separator] = header.expected, sum(len(row) == width > 1 for row in rows), header.reach
    best = max(fits, key=fits.__getitem__)
    return best, headers[best]


def _parse(data: bytes, separator: str, header: Header, width: int) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.ParserWarning)
        cells = pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            header=None,
            skiprows=header.rows_above,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    return cells.iloc[1:]
