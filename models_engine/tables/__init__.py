"""The one reader of users' tables: CSV with any separator, and xlsx."""

from models_engine.tables.cells import categories, fault, flags, numbers, source
from models_engine.tables.header import column_name
from models_engine.tables.reader import read_table, rename_columns, require_named

__all__ = [
    "categories",
    "column_name",
    "fault",
    "flags",
    "numbers",
    "read_table",
    "rename_columns",
    "require_named",
    "source",
]
