"""The cells of an xlsx workbook, as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from models_engine.errors import InputError
from models_engine.tables.header import Header, find_header
from models_engine.tables.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, refuse_above

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')


def read_workbook(data: bytes, name: str, expected: Collection[str]) -> tuple[Header, pd.DataFrame]:
    """The header and the cells below it, from the sheet whose header has most of the expected names."""
    try:
        _check_size(data, name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            title: [
                [_text(cell) for cell in row]
                for row in workbook.get_sheet_by_name(title).to_python(skip_empty_area=False)
            ]
            for title in workbook.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as a workbook. Save it again as xlsx or CSV.") from error
    headers = {title: find_header(rows, expected) for title, rows in sheets.items() if rows}
    if not headers:
        return find_header([], expected), pd.DataFrame()
    most = max(header.expected for header in headers.values())
    best, *rivals = (title for title, header in headers.items() if header.expected == most)
    if rivals and most:
        raise InputError(f"{name}: the sheets {best!r} and {rivals[0]!r} both hold such a table. Keep one.")
    return headers[best], pd.DataFrame(sheets[best][headers[best].rows_above + 1 :], dtype=object)


def _check_size(data: bytes, name: str) -> None:
    """A sheet is read as a full rectangle, so one stray cell far from the rest could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if not any(part.filename.endswith("workbook.xml") for part in parts):
            raise zipfile.BadZipFile("no workbook inside")
        refuse_above(MAX_WORKBOOK_BYTES, sum(part.file_size for part in parts), "bytes unpacked", name)
        area = 0
        for part in parts:
            last_row, columns = 0, set()
            for cell in _FILLED_CELL.finditer(archive.read(part)):
                columns.add(cell[1])
                last_row = max(last_row, int(cell[2]))
            area += last_row * max(map(_column_number, columns), default=0)
        refuse_above(MAX_WORKBOOK_CELLS, area, "cells in a workbook, empty ones included", name)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
