"""A table of text cells, made row by row."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from models_engine.tables.formulas import guarded

CHUNK_CHARACTERS = 64_000


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[str]]


def cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return str(value)


def as_csv(table: Table, *, excel: bool = False) -> Iterator[bytes]:
    """Yield the table as UTF-8 CSV, in chunks. `excel` adds a byte-order mark, which Excel needs to read accents."""
    buffer = io.StringIO()
    if excel:
        buffer.write("\ufeff")
    writer = csv.writer(buffer)
    writer.writerow(map(guarded, table.columns))
    for row in table.rows:
        writer.writerow(map(guarded, row))
        if buffer.tell() >= CHUNK_CHARACTERS:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()
