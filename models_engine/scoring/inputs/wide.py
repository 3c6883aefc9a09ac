"""A table with a row for each person and a column for each item, as a responses table."""

from collections.abc import Collection

import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.inputs.columns import named
from models_engine.scoring.inputs.factors import MAX_LEVELS
from models_engine.scoring.inputs.responses import OPTIONAL, REQUIRED
from models_engine.tables import column_name, source

OF_THE_PERSON = ("participant", "finished", "excluded", "condition", "simulated")


def wide_as_responses(
    table: pd.DataFrame, items: Collection[str], no_factors: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and a note of the columns that it leaves out. With no `items`, every other column is one.

    A column that is no item and has a few levels, such as the group that a person was in, is kept as a factor.
    """
    others = [column for column in table if column not in OF_THE_PERSON]
    spellings: dict[str, str] = {}
    for item in sorted(items or others):
        if column_name(item) in others and spellings.setdefault(column_name(item), item) != item:
            twin = spellings[column_name(item)]
            raise InputError(f"{source(table)}: the column {twin!r} could also be item {item!r}. Rename one.")
    if not spellings:
        wanted = f"named as an item of the predictions, such as {min(items)!r}" if items else "of answers"
        raise InputError(f"{source(table)} has no column {wanted}. Its columns are {', '.join(table)}.")

    answers = set(table[list(spellings)].to_numpy().ravel()) - {""}

    def is_factor(column: str) -> bool:
        levels = set(table[column])
        # A column of much the same answers is more likely an item that no model predicts.
        is_like_an_item = levels - {""} <= answers and len(levels) > len(answers) / 2
        return 2 <= len(levels) <= min(MAX_LEVELS, len(table) / 2) and not is_like_an_item

    unclaimed = [column for column in others if column not in (*spellings, *no_factors, *REQUIRED, *OPTIONAL)]
    factors = list(filter(is_factor, unclaimed))
    people = {"participant": "row " + table.index.astype(str)}
    people |= {column: table[column] for column in (*OF_THE_PERSON, *factors) if column in table}
    by_item = (people | {"item": item, "answer": table[column]} for column, item in spellings.items())
    responses = pd.concat([pd.DataFrame(columns, index=table.index, dtype=object) for columns in by_item])
    responses.attrs = table.attrs
    if not items:
        return responses, [f"With no predictions to name the items, these columns are: {named(others)}."]
    left_out = [column for column in others if column not in (*spellings, *factors)]
    note = f"These columns match no item, and were left out: {named(left_out)}."
    return responses, [note] if left_out else []
