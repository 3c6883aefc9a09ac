"""A table with a row for each person and a column for each item, as a responses table."""

from collections.abc import Collection

import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.presentation.wording import listed
from models_engine.tables import column_name, source

OF_THE_PERSON = ("participant", "finished", "excluded", "condition", "simulated")
MAX_NAMED = 30


def wide_as_responses(table: pd.DataFrame, items: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    """The table, and a note of the columns that it leaves out. With no `items`, every other column is one."""
    others = [column for column in table if column not in OF_THE_PERSON]
    spellings: dict[str, str] = {}
    for item in sorted(items or others):
        if column_name(item) in others and spellings.setdefault(column_name(item), item) != item:
            twin = spellings[column_name(item)]
            raise InputError(f"{source(table)}: the column {twin!r} could also be item {item!r}. Rename one.")
    if not spellings:
        wanted = f"named as an item of the predictions, such as {min(items)!r}" if items else "of answers"
        raise InputError(f"{source(table)} has no column {wanted}. Its columns are {', '.join(table)}.")

    people = {"participant": "row " + table.index.astype(str)}
    people |= {column: table[column] for column in OF_THE_PERSON if column in table}
    by_item = (people | {"item": item, "answer": table[column]} for column, item in spellings.items())
    responses = pd.concat([pd.DataFrame(columns, index=table.index, dtype=object) for columns in by_item])
    responses.attrs = table.attrs
    if not items:
        return responses, [f"With no predictions to name the items, these columns are: {_named(others)}."]
    left_out = [column for column in others if column not in spellings]
    note = f"These columns match no item, and were left out: {_named(left_out)}."
    return responses, [note] if left_out else []


def _named(columns: list[str]) -> str:
    more = [f"{len(columns) - MAX_NAMED:,} more"] if len(columns) > MAX_NAMED else []
    return listed([*columns[:MAX_NAMED], *more])
