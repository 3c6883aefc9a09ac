"""Building a group's arrays from its rows, with the checks that need both tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from models_engine.scoring.inputs.columns import codes
from models_engine.scoring.inputs.factors import MAX_FACTORS, MAX_LEVELS, find_factors
from models_engine.scoring.inputs.group import ChoiceGroup, ModelChoices, NumberGroup
from models_engine.scoring.inputs.predictions import Predictions
from models_engine.scoring.inputs.responses import listed_options
from models_engine.tables import fault, numbers

# Squares and their sums must stay finite.
MAX_MAGNITUDE = 1e100
SPELLINGS_OF_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "?", "-99", "-999"}


def choice_group(
    rows: pd.DataFrame, beside: dict[str, np.ndarray], predictions: Predictions, other_columns: Sequence[str]
) -> ChoiceGroup:
    layout = _layout(rows, beside, other_columns)
    item = layout["item"]
    listed = _options_by_item(rows, item)
    used = {model: np.unique(number[number >= 0]) for model, number in beside.items()}
    shares = {model: predictions.shares[distinct] for model, distinct in used.items()}
    spellings = predictions.rows["answer"].cat.categories
    seen = {*rows["answer"].unique(), *rows["truth"].unique(), *(value for own in listed for value in own)}
    seen.update(*(spellings[np.unique(matrix.indices)] for matrix in shares.values()))
    values = pd.Index(sorted(seen - {""}), dtype=object)
    code_of = {value: code for code, value in enumerate(values)}
    options = tuple(tuple(code_of[value] for value in own) for own in listed)
    sizes = np.array([len(own) for own in options])
    allowed = [index * len(values) + code for index, own in enumerate(options) for code in own]

    def unlisted(items: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return (sizes[items] > 0) & (chosen >= 0) & ~np.isin(items * len(values) + chosen, allowed)

    def not_an_option(value: str, index: int) -> str:
        return (
            f"{value!r} is not an option of item {layout['item_ids'][index]!r} ({', '.join(listed[index])})."
        )

    coded = {}
    for column in ("answer", "truth"):
        coded[column] = values.get_indexer(rows[column].cat.categories)[codes(rows[column])]
        if (wrong := unlisted(item, coded[column])).any():
            first = wrong.argmax()
            raise fault(rows, first, f"the {column} {not_an_option(rows[column].iloc[first], item[first])}")

    models = {}
    known = np.union1d(coded["answer"], coded["truth"])
    for model, matrix in shares.items():
        recoded = values.get_indexer(spellings)[matrix.indices]
        own = csr_array((matrix.data, recoded, matrix.indptr), shape=(matrix.shape[0], len(values)))
        own.eliminate_zeros()
        prediction = np.where(beside[model] >= 0, np.searchsorted(used[model], beside[model]), -1)
        item_of = np.zeros(own.shape[0], dtype=int)
        item_of[prediction[prediction >= 0]] = item[prediction >= 0]
        owner = own.tocoo().row
        if (wrong := unlisted(item_of[owner], own.indices)).any():
            row, value = owner[wrong.argmax()], values[own.indices[wrong.argmax()]]
            place = (predictions.rows["prediction"] == used[model][row]) & (
                predictions.rows["answer"] == value
            )
            cause = f"the answer {not_an_option(value, item_of[row])}"
            raise fault(predictions.rows, place.to_numpy().argmax(), cause)
        models[model] = ModelChoices(prediction, own)
        if own.nnz and not sizes.all() and not np.isin(own.indices, known).any():
            layout["notes"] += (
                f"No answer of {model}, such as {values[own.indices[0]]!r}, is a truth or any person's answer. "
                "Check that both files spell the answers alike.",
            )

    truth = _fill_within_item(item, np.where(coded["truth"] < 0, np.nan, coded["truth"]))
    layout["notes"] += () if sizes.all() else (*_spelling_notes(values), *_truth_notes(rows))
    return ChoiceGroup(
        **layout,
        answer=coded["answer"],
        truth=np.nan_to_num(truth, nan=-1).astype(int),
        has_truth=~np.isnan(truth),
        values=tuple(values),
        listed=options,
        option_count=np.where(sizes > 0, sizes, len(values))[item],
        models=models,
    )


def number_group(
    rows: pd.DataFrame, beside: dict[str, np.ndarray], predictions: Predictions, other_columns: Sequence[str]
) -> NumberGroup | None:
    """None if no answer is a number. Words, such as "prefer not to say", are left out and counted."""
    answer = numbers(rows, "answer")
    numeric = abs(answer) < MAX_MAGNITUDE
    if not numeric.any():
        return None
    words, rows = rows["answer"][~numeric], rows[numeric]
    beside = {model: number[numeric] for model, number in beside.items()}
    layout = _layout(rows, beside, other_columns)
    if len(words):
        layout["notes"] += (
            f"Answers that are not numbers were left out: {len(words):,}, such as {words.iloc[0]!r}.",
        )
    truth = _fill_within_item(layout["item"], _required_numbers(rows, "truth"))
    models = {}
    for model, number in beside.items():
        own = predictions.rows[np.isin(predictions.rows["prediction"], number)]
        value = np.zeros(predictions.shares.shape[1])
        value[codes(own["answer"])] = _required_numbers(own, "answer")
        if layout["format"] == "angle":
            mean = np.angle(predictions.shares @ np.exp(1j * np.radians(value)), deg=True) % 360
        else:
            mean = predictions.shares @ value
        models[model] = np.append(mean, np.nan)[number]
    return NumberGroup(
        **layout, answer=answer[numeric], truth=truth, has_truth=~np.isnan(truth), models=models
    )


def _layout(
    rows: pd.DataFrame, beside: dict[str, np.ndarray], other_columns: Sequence[str]
) -> dict[str, Any]:
    items = rows["item"].cat.remove_unused_categories()
    person = codes(rows["participant"])
    position = numbers(rows, "position", thousands=False)
    turn = pd.Series(position).groupby(person).rank(method="dense")
    factors = list(find_factors(rows, other_columns).items())
    dropped = ", ".join(name for name, _ in factors[MAX_FACTORS:])
    return {
        **{column: rows[column].iloc[0] for column in ("block", "question", "format")},
        "item_ids": tuple(items.cat.categories),
        "person": person,
        "item": codes(items),
        "clusters": _clusters(rows, codes(items)),
        "turn": turn.fillna(0).to_numpy(dtype=int) - 1,
        "position": position,
        "factors": dict(factors[:MAX_FACTORS]),
        "answered": {model: number >= 0 for model, number in beside.items()},
        "notes": (f"Only {MAX_FACTORS} factors are broken down; not {dropped}.",) if dropped else (),
    }


def _clusters(rows: pd.DataFrame, item: np.ndarray) -> tuple[str, ...]:
    cluster = codes(rows["cluster"])
    first = cluster[np.unique(item, return_index=True)[1]]
    if (differs := cluster != first[item]).any():
        cause = f"item {rows['item'].iloc[differs.argmax()]!r} has another cluster in an earlier row."
        raise fault(rows, differs.argmax(), cause)
    return tuple(rows["cluster"].cat.categories[first])


def _options_by_item(rows: pd.DataFrame, item: np.ndarray) -> list[list[str]]:
    """Where an item's rows list different options, it has them all."""
    cells = rows["options"].cat.remove_unused_categories()
    parsed = [listed_options(cell) for cell in cells.cat.categories]
    listed: list[list[str]] = [[] for _ in range(item.max() + 1)]
    for pair in np.unique(item * len(parsed) + codes(cells)):
        index, cell = divmod(pair, len(parsed))
        listed[index] = list(dict.fromkeys([*listed[index], *parsed[cell]]))
    return listed


def _fill_within_item(item: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A truth stated on one of an item's rows holds for the rest."""
    return pd.Series(truth).groupby(item).transform("max").to_numpy()


def _required_numbers(rows: pd.DataFrame, column: str) -> np.ndarray:
    values = numbers(rows, column)
    if (wrong := ~(abs(values) < MAX_MAGNITUDE) & (rows[column] != "").to_numpy()).any():
        found = rows[column].iloc[wrong.argmax()]
        raise fault(rows, wrong.argmax(), f"the question takes a number, but the {column} is {found!r}.")
    return values


def _truth_notes(rows: pd.DataFrame) -> Iterable[str]:
    """A truth that cannot be given as an answer makes everyone look wrong."""
    truths = set(rows["truth"].unique()) - {""}
    never_given = sorted(truths - set(rows["answer"].unique()))
    if blank := next((truth for truth in never_given if truth.casefold() in SPELLINGS_OF_MISSING), None):
        yield f"{blank!r} counts as a truth, which nobody gave. If it means that there is none, empty those cells."
    elif truths and len(never_given) == len(truths):
        yield f"No truth, such as {never_given[0]!r}, is anyone's answer. Check that both are coded alike."


def _spelling_notes(values: pd.Index) -> Iterable[str]:
    """Without listed options, a slip in spelling makes a new answer. It may be meant, so it only warns."""
    number = numbers(pd.DataFrame({"value": values}), "value", thousands=False)
    alike = defaultdict(list)
    for value, parsed in zip(values, number, strict=True):
        alike[value.casefold() if np.isnan(parsed) else parsed].append(value)
    if twins := next((spellings for spellings in alike.values() if len(spellings) > 1), None):
        yield f"{twins[0]!r} and {twins[1]!r} count as different answers. If they are one, spell them alike."
    if len(values) > MAX_LEVELS and not np.isnan(number).any():
        yield "The answers are numbers, scored as categories. To score them as quantities, set format to number."
