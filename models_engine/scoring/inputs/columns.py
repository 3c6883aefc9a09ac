"""What the responses and the predictions tables have in common."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from models_engine.errors import AdvisedError
from models_engine.scoring.presentation.wording import listed
from models_engine.tables import categories, fault, source
from models_engine.tables.formulas import unguarded

MAX_NAMED = 30


def listed_options(cell: str) -> list[str]:
    """Return the options in a cell that holds a JSON array or a|b|c."""
    values = read_json(cell) if cell.startswith("[") else None
    options = categories(cell.split("|") if values is None else [str(value) for value in values], unguarded)
    return [value for value in dict.fromkeys(options) if value]


def options_in(
    answer: str, offered: Collection[str], known: set[str], *, weighted: bool
) -> list[tuple[str, str]]:
    """Return an answer's pairs of option and weight as spelt, from A=0.7|B=0.3, A|B, or a JSON object or array.

    Qualtrics writes A,B. An option may hold a comma too, so that is split only if all the pieces are `known`.
    An option that is `offered` is never split.
    """
    if answer in offered:
        return [(answer, "1")]
    stated = read_json(answer) if answer.startswith("{") else None
    if isinstance(stated, dict):
        return [(unguarded(option.strip()), str(weight)) for option, weight in stated.items()]
    pieces = listed_options(answer.replace(",", "|"))
    is_comma_list = "," in answer and pieces and known.issuperset(pieces)
    ticked = pieces if is_comma_list else listed_options(answer)
    if not (weighted and any("=" in option and option not in offered for option in ticked)):
        return [(option, "1") for option in ticked]
    split = (option.rpartition("=") for option in ticked)
    return [(option.strip(), weight) if sign else (weight, "") for option, sign, weight in split]


def read_json(cell: str) -> Any:
    """Return the cell's JSON value, with numbers kept as text, or None if it is not JSON."""
    try:
        return json.loads(cell, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None


def require_columns(table: pd.DataFrame, required: Sequence[str], hint: str = "") -> None:
    if absent := [column for column in required if column not in table]:
        raise AdvisedError(
            f"{source(table)} has no column {absent[0]!r}. Its columns are {', '.join(map(str, table))}.",
            f"Rename one, or map it with {absent[0]}=THEIRS. {hint}",
        )


def as_categories(table: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """Return a frame of these columns as sorted categories. An absent column is all empty."""
    empty = pd.Categorical.from_codes(np.zeros(len(table), dtype=np.int8), pd.Index([""], dtype=object))
    tidy = pd.DataFrame(
        {column: categories(table[column], unguarded) if column in table else empty for column in columns},
        index=table.index,
    )
    tidy.attrs["source"] = source(table)
    return tidy


def require_ids(tidy: pd.DataFrame, columns: Sequence[str]) -> None:
    for column in columns:
        empty = (tidy[column] == "").to_numpy()
        if empty.any():
            raise fault(tidy, empty.argmax(), f"the {column} is empty.")
        if broken := [cell for cell in tidy[column].cat.categories if "\n" in cell or "\r" in cell]:
            first = tidy[column].isin(broken).to_numpy().argmax()
            raise fault(tidy, first, f"the {column} runs over several lines. Is a quote left open?")


def case_notes(tidy: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """Return a warning for each column that has ids which differ only in letter case, as that is often a slip."""
    notes = []
    for column in columns:
        names = tidy[column].cat.categories
        if twins := first_repeat(pd.factorize(names.map(str.casefold))[0]):
            one, other = (names[place] for place in twins)
            notes.append(
                f"{one!r} and {other!r} count as different {column}s. If they are one, spell them alike."
            )
    return notes


def named(columns: Sequence[str]) -> str:
    """Return the columns' names as a list in words, cut short if it is very long."""
    more = [f"{len(columns) - MAX_NAMED:,} more"] if len(columns) > MAX_NAMED else []
    return listed([*columns[:MAX_NAMED], *more])


def codes(column: pd.Series) -> np.ndarray:
    return column.cat.codes.to_numpy().astype(np.int64)


def key_numbers(tidy: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Return a number from 0 for each row, shared by the rows that agree in these columns."""
    key = np.zeros(len(tidy), dtype=np.int64)
    for column in columns:
        size = len(tidy[column].cat.categories)
        if size > 1:
            key = pd.factorize(key * size + codes(tidy[column]))[0]
    return key


def first_repeat(key: np.ndarray) -> tuple[int, int] | None:
    """Return the positions (earlier, later) of the first key that is repeated, or None if none is."""
    # Usually there is none, and sorting shows that many times faster than hashing does.
    if np.diff(np.sort(key)).all():
        return None
    later = int(pd.Series(key).duplicated().to_numpy().argmax())
    return int((key == key[later]).argmax()), later
