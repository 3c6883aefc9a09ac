"""Reading a column's cells as text, numbers or flags."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from models_engine.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?")
_AS_ASCII = str.maketrans("−－．，％０１２３４５６７８９", "--.,%0123456789")
FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n"), 0.0),
    "": np.nan,
}
ERRORS = (
    *("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#BEZUG!", "#WERT!", "#VALEUR!", "#NOM?", "#N/D", "#¡REF!", "#¡VALOR!", "#¿NOMBRE?"),
)
"""What a spreadsheet shows for a formula that failed. A CSV file has it in the spreadsheet's language."""


def source(table: pd.DataFrame) -> str:
    """Return the name of the file that the table was read from."""
    return table.attrs.get("source", "the table")


def fault(table: pd.DataFrame, position: int | np.integer, cause: str) -> InputError:
    """Return an error that names the file and the row at a position of its frame."""
    return InputError(f"{source(table)}, row {table.index[position]}: {cause}")


def refuse_error_cells(table: pd.DataFrame, columns: Iterable[str]) -> None:
    """Raise InputError if a cell of these columns shows a spreadsheet's error. The table need not have them all."""
    # Column by column, since only then does pandas look at each category once.
    found = {column: np.flatnonzero(table[column].isin(ERRORS)) for column in columns if column in table}
    if count := sum(map(len, found.values())):
        position, column = min((places[0], column) for column, places in found.items() if len(places))
        others = f" There are {count:,} such cells." if count > 1 else ""
        cause = f"the cell under {column} shows the error {table[column].iloc[position]}. Mend or empty it."
        raise fault(table, position, cause + others)


def categories(cells: pd.Series | Sequence[Any], clean: Callable[[str], str] = str) -> pd.Categorical:
    """Return the cells as trimmed text with sorted categories, so that codes do not depend on the order of rows."""
    codes, distinct = pd.factorize(cells if isinstance(cells, pd.Series) else pd.Series(cells, dtype=object))
    texts = [clean(unicodedata.normalize("NFC", str(cell)).strip()) for cell in distinct.tolist()]
    if (codes < 0).any():
        texts.append("")
    places, names = pd.factorize(np.array(texts, dtype=object), sort=True)
    return pd.Categorical.from_codes(places[codes], pd.Index(names, dtype=object), validate=False)


def flags(table: pd.DataFrame, column: str) -> np.ndarray:
    """Return a column as 1 and 0, with NaN where the cell is empty."""
    text = categories(table[column])
    values = np.array([FLAGS.get(cell.casefold(), -1.0) for cell in text.categories])[text.codes]
    if (values < 0).any():
        first = values.tolist().index(-1.0)
        raise fault(table, first, f"{column} must be 1 or 0 (or true or false), not {text[first]!r}.")
    return values


def numbers(table: pd.DataFrame, column: str, *, thousands: bool = True, percent_of: int = 1) -> np.ndarray:
    """Return a column as floats, with NaN where the cell is not a number.

    A decimal comma counts, and 25% is that share of `percent_of`.
    "1,250" is read by the decimal mark of the column's other cells, and refused if they show none.
    Pass `thousands=False` for a quantity that never reaches a thousand.
    """
    if pd.api.types.is_numeric_dtype(table[column]):
        return table[column].to_numpy(dtype=float)
    text = categories(table[column], lambda cell: cell.translate(_AS_ASCII).replace(" %", "%"))
    cells = _without_thousands(table, column, text) if thousands else text.categories.tolist()
    return np.array([_number(cell, percent_of) for cell in cells], dtype=float)[text.codes]


def _without_thousands(table: pd.DataFrame, column: str, text: pd.Categorical) -> list[str]:
    """Return the column's distinct cells without the marks that group thousands."""
    distinct = text.categories.tolist()
    doubtful = {cell for cell in distinct if _NUMBER.fullmatch(cell) and _GROUPED.fullmatch(cell)}
    decimal_marks = {_decimal_mark(cell) for cell in distinct if cell not in doubtful} - {""}
    cells = [cell if cell in doubtful else _ungrouped(cell) for cell in distinct]
    for code, cell in enumerate(cells):
        if cell not in doubtful:
            continue
        mark = "," if "," in cell else "."
        if len(decimal_marks) == 1 and mark not in decimal_marks:
            cells[code] = cell.replace(mark, "")
        elif len(decimal_marks) == 2 or (not decimal_marks and mark == ","):
            as_whole, as_decimal = cell.replace(mark, ""), cell.replace(mark, ".").rstrip("0").rstrip(".")
            cause = f"the {column} {cell!r} could mean {as_whole} or {as_decimal}. Write one of those."
            raise fault(table, (text.codes == code).argmax(), cause)
    return cells


def _decimal_mark(cell: str) -> str:
    """Return the decimal mark that the cell has, or implies by grouping thousands with the other mark, or ""."""
    grouped = _GROUPED.fullmatch(cell)
    if grouped and grouped[1] in ".,":
        return "." if grouped[1] == "," else ","
    plain = _ungrouped(cell)
    return next((mark for mark in ".," if mark in plain and _NUMBER.fullmatch(plain)), "")


def _ungrouped(cell: str) -> str:
    grouped = _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped else cell


def _number(cell: str, percent_of: int) -> float:
    if not _NUMBER.fullmatch(cell):
        return np.nan
    value = float(cell.rstrip("%").replace(",", "."))
    if not np.isfinite(value):
        return np.nan
    return value / (100 / percent_of) if cell.endswith("%") else value
