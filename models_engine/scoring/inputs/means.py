"""A table of published means, as the responses of one participant who stands for them all."""

import json

import numpy as np
import pandas as pd

from models_engine.scoring.inputs.columns import (
    as_categories,
    first_repeat,
    key_numbers,
    require_columns,
    require_ids,
)
from models_engine.tables import fault, numbers

COLUMNS = ("mean", "option")
_ITEM = ["block", "question", "item", "condition"]


def holds_means(table: pd.DataFrame) -> bool:
    return "mean" in table and "participant" not in table


def means_as_responses(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each item. The means of an item's options become one answer of weights."""
    require_columns(table, ["item"])
    rows = as_categories(table, dict.fromkeys([*_ITEM, *COLUMNS, "format", *table]))
    require_ids(rows, ["item"])
    rows = rows[rows["mean"] != ""]
    mean = numbers(rows, "mean")
    if np.isnan(mean).any():
        first = np.isnan(mean).argmax()
        raise fault(rows, first, f"the mean must be a number, not {rows['mean'].iloc[first]!r}.")
    if repeat := first_repeat(key_numbers(rows, [*_ITEM, "option"])):
        cause = (
            f"item {rows['item'].iloc[repeat[1]]!r} already has this mean, in row {rows.index[repeat[0]]}."
        )
        raise fault(
            rows, repeat[1], f"{cause} Tell them apart in an option, condition, question or block column."
        )

    item, has_option = key_numbers(rows, _ITEM), (rows["option"] != "").to_numpy()
    group = key_numbers(rows, ["block", "question"])
    stated = rows["format"].astype(str).str.casefold()
    needs_option = stated.isin(["choice", "weights", "multiple"]) | np.isin(group, group[has_option])
    if (lacking := needs_option.to_numpy() & ~has_option).any():
        raise fault(
            rows, lacking.argmax(), "the option is empty, but this question's means are those of options."
        )

    by_option: list[dict[str, float]] = [{} for _ in range(item.max(initial=-1) + 1)]
    for number, option, value in zip(item, rows["option"], mean.tolist(), strict=True):
        by_option[number][option] = value
    first_rows = np.unique(item, return_index=True)[1]
    # A column that differs between an item's options, such as their SD, is no factor of the item.
    constant = [column for column in rows if len(set(zip(item, rows[column], strict=True))) == len(by_option)]
    responses = rows[[column for column in constant if column not in COLUMNS]].iloc[first_rows].astype(object)
    responses.attrs = table.attrs
    return responses.assign(
        participant="means",
        answer=[repr(means[""]) if "" in means else json.dumps(means) for means in by_option],
        options=["" if "" in means else json.dumps(list(means)) for means in by_option],
        format=np.where(has_option & (stated != "multiple"), "weights", stated.replace("", "rating"))[
            first_rows
        ],
    )
