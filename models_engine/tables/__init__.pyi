from .cells import categories, fault, flags, numbers, refuse_error_cells, source
from .header import column_name
from .reader import ShownTable, as_headed, read_shown_table, read_table, rename_columns, require_named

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
