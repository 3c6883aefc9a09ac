"""The cells of an xlsx workbook, as text."""

import io
import re
import warnings
from collections.abc import Collection
from datetime import datetime, time
from typing import Any, Self
from xml.etree import ElementTree

import pandas as pd

from models_engine.errors import InputError
from models_engine.tables.header import Header, find_header
from models_engine.tables.number_formats import general, shown_date, shown_number
from models_engine.tables.upload import MAX_CELLS, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, refuse_above
from models_engine.tables.zips import DamagedZipError, open_zip

Rows = list[list[str]]

_MERGED_RANGE = re.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_WORK_OUT_ON_OPENING = re.compile(rb'fullCalcOnLoad="(1|true)"')
# Excel writes a control character so, such as the carriage return of a pasted line break.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
# What openpyxl raises for a part that is missing or malformed.
_MALFORMED = (OSError, LookupError, SyntaxError, ValueError, TypeError, AttributeError)


class Formatted(str):
    """A cell's value as text, with the number or date behind it and the format that its author sees it in."""

    __slots__ = ("code", "value")
    value: float | datetime | time
    code: str

    @classmethod
    def of(cls, text: str, cell: Any) -> Self:
        formatted = cls(text)
        formatted.value, formatted.code = cell.value, cell.number_format
        return formatted

    @property
    def shown(self) -> str:
        if isinstance(self.value, datetime | time):
            return shown_date(self.value, self.code) or self
        return shown_number(self.value, self.code) or self


def read_workbook(data: bytes, name: str, expected: Collection[str]) -> tuple[Header, pd.DataFrame]:
    """Return the header and the cells below it, from the sheet whose header has most of the expected names."""
    unreadable = InputError(f"{name} cannot be read as a workbook. Save it again as xlsx or CSV.")
    try:
        with open_zip(io.BytesIO(data), name) as archive, warnings.catch_warnings(action="ignore"):
            unpacked_bytes = sum(part.file_size for part in archive.infolist())
            refuse_above(MAX_WORKBOOK_BYTES, unpacked_bytes, "bytes unpacked", name)
            sheets, paths = _read_sheets(data, name)
            headers = {title: find_header(rows, expected) for title, rows in sheets.items() if rows}
            if not headers:
                return find_header([], expected), pd.DataFrame()
            title = _best_sheet(headers, name)
            first = headers[title].rows_above + 1
            sheet_xml = archive.read(paths[title])
            _refuse_formulas_without_values(sheet_xml, archive.read(paths[""]), name)
            _fill_merged_cells(sheets[title], sheet_xml, first)
    except DamagedZipError as error:
        raise unreadable from error
    except InputError:
        raise
    except _MALFORMED as error:
        raise unreadable from error
    return headers[title], pd.DataFrame(sheets[title][first:], dtype=object)


def _read_sheets(data: bytes, name: str) -> tuple[dict[str, Rows], dict[str, str]]:
    """Return each visible sheet's rows, and its path in the zip, by its title. "" has the workbook's own path."""
    # It is slow to import, and most tables are CSV.
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    reader.read()
    sheets, area = {}, 0
    for sheet in reader.wb.worksheets:
        if sheet.sheet_state == "visible":
            rows = sheets[sheet.title] = _rows(sheet, name, area)
            area += sum(map(len, rows))
    paths = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    return sheets, paths | {"": reader.parser.workbook_part_name}


def _rows(sheet: Any, name: str, earlier_area: int) -> Rows:
    """Return the rectangle from A1 to the last filled row and column. One stray cell can make that very large."""
    # The size that a sheet states is often wrong.
    sheet.reset_dimensions()
    filled, width, visited = {}, 0, 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        visited += len(cells) + 1
        refuse_above(MAX_CELLS, visited, "formatted cells", name)
        texts = [_cell_text(cell) for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            filled[number], width = texts, max(width, len(texts))
            area = earlier_area + number * width
            refuse_above(MAX_WORKBOOK_CELLS, area, "cells in a workbook, empty ones included", name)
    rows = (filled.get(number, []) for number in range(1, max(filled, default=0) + 1))
    return [row + [""] * (width - len(row)) for row in rows]


def _best_sheet(headers: dict[str, Header], name: str) -> str:
    most = max(header.expected for header in headers.values())
    best, *rivals = (title for title, header in headers.items() if header.expected == most)
    if rivals and most:
        raise InputError(f"{name}: the sheets {best!r} and {rivals[0]!r} both hold such a table. Keep one.")
    return best


def _cell_text(cell: Any) -> str:
    """Return the cell's whole value as text. An error is as it is shown, such as #N/A."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        text = _number_text(value, cell.number_format)
        return text if cell.number_format == "General" else Formatted.of(text, cell)
    if isinstance(value, datetime):
        return Formatted.of(str(value.date() if value.time() == time() else value), cell)
    if isinstance(value, time):
        is_short = cell.number_format.lower() in ("h:mm", "hh:mm")
        return Formatted.of(shown_date(value, cell.number_format) if is_short else str(value), cell)
    return str(value)


def _number_text(number: float, number_format: str) -> str:
    """Return a number as it was typed: 50% is stored as 0.5, 007 as 7, and TRUE may be stored as 1."""
    is_whole = float(number).is_integer()
    if is_whole and re.fullmatch("00+", number_format):
        return f"{int(number):0{len(number_format)}}"
    if number_format.startswith('"TRUE"'):
        return str(bool(number)).upper()
    if "%" in number_format:
        # A sign in quotes is only shown, and does not multiply.
        scale = 100 if "%" in re.sub(r'"[^"]*"|\\.', "", number_format) else 1
        return f"{scale * number:.12g}%"
    return general(number)


def _refuse_formulas_without_values(sheet_xml: bytes, workbook_xml: bytes, name: str) -> None:
    """Raise InputError at a formula that nothing has worked out, as in a workbook that a script wrote.

    openpyxl reads that as it reads a formula whose result is empty, so the sheet is searched here.
    """
    if not _FORMULA.search(sheet_xml):
        return
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them all out on opening.
    stand_ins = ("", "0") if _WORK_OUT_ON_OPENING.search(workbook_xml) else ("",)
    for _, cell in ElementTree.iterparse(io.BytesIO(sheet_xml)):
        if cell.tag.rpartition("}")[2] != "c":
            continue
        stored = cell.findtext("{*}v")
        is_text = cell.get("t") == "str" and stored is not None
        if cell.find("{*}f") is not None and not is_text and (stored or "") in stand_ins:
            raise InputError(
                f"{name}, cell {cell.get('r', '')}: its formula has never been worked out. "
                "Open the workbook in a spreadsheet, and save it."
            )
        cell.clear()


def _fill_merged_cells(rows: Rows, sheet_xml: bytes, first: int) -> None:
    """Copy a cell that spans several rows into each of them that has anything of its own.

    openpyxl lists merged cells only when it holds the whole workbook in memory, so they are read here.
    """
    from openpyxl.utils import range_boundaries

    is_filled = [any(row) for row in rows]
    for found in _MERGED_RANGE.finditer(sheet_xml):
        left, top, _, bottom = (number - 1 for number in range_boundaries(found[1].decode()))
        if top < first or left >= len(rows[0]):
            continue
        for row in range(top + 1, min(bottom + 1, len(rows))):
            if is_filled[row]:
                rows[row][left] = rows[top][left]
