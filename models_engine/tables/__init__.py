"""The one reader of users' tables: CSV with any separator, and xlsx."""

from models_engine.tables.cells import categories, fault, flags, numbers, refuse_error_cells, source
from models_engine.tables.header import column_name
from models_engine.tables.reader import (
    ShownTable,
    as_headed,
    read_shown_table,
    read_table,
    rename_columns,
    require_named,
)

__all__ = [
    "ShownTable",
    "as_headed",
    "categories",
    "column_name",
    "fault",
    "flags",
    "numbers",
    "read_shown_table",
    "read_table",
    "refuse_error_cells",
    "rename_columns",
    "require_named",
    "source",
]
