"""The answers to a question with options, as codes, with the checks that need both tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from models_engine.scoring.inputs.columns import codes
from models_engine.scoring.inputs.group import (
    OWN_OPTIONS,
    SPELLINGS_OF_MISSING,
    Group,
    GroupRows,
    inferred_options,
)
from models_engine.scoring.scales.nominal.base_rates import Menus
from models_engine.tables import fault, numbers


@dataclass(frozen=True)
class ModelChoices:
    prediction: np.ndarray
    """[n] the row of `shares` that stands beside each response, or -1 where the model abstained."""
    shares: csr_array
    """[distinct predictions, values]"""


@dataclass(frozen=True)
class ChoiceGroup(Group):
    values: tuple[str, ...]
    answer: np.ndarray
    """[n] index into `values`."""
    truth: np.ndarray
    """[n] the right answer as an index into `values`, or -1."""
    listed: tuple[tuple[int, ...], ...]
    """Each item's options in the order given; empty if none were."""
    menus: Menus
    menu: np.ndarray
    """[n] the options that were offered, as an index into `menus`."""
    models: dict[str, ModelChoices]

    def as_numbers(self, model: str = "") -> np.ndarray:
        if not model:
            return self.menus.votes_less_guess(self.menu, self.answer)
        choices = self.models[model]
        return self.menus.shares_less_guess(self.menu, choices.shares, choices.prediction)

    def with_items(self, item: np.ndarray, was: np.ndarray, conditions: tuple[str, ...]) -> Self:
        listed = tuple(self.listed[old] for old in was)
        return replace(super().with_items(item, was, conditions), listed=listed)

    @property
    def option_count(self) -> np.ndarray:
        """[n] how many options were offered for each response."""
        return self.menus.sizes[self.menu]

    @property
    def has_truth(self) -> np.ndarray:
        return self.truth >= 0

    @property
    def correct(self) -> np.ndarray:
        return (self.answer == self.truth).astype(float)


def choice_group(rows: GroupRows) -> ChoiceGroup:
    responses, predictions, item = rows.responses, rows.predictions, rows.item
    used = {model: np.unique(number[number >= 0]) for model, number in rows.beside.items()}
    shares = {model: predictions.shares[distinct] for model, distinct in used.items()}
    spellings = predictions.rows["answer"].cat.categories
    seen = {*responses["answer"].unique(), *responses["truth"].unique()}
    seen.update(*rows.options, *(spellings[np.unique(matrix.indices)] for matrix in shares.values()))
    values = pd.Index(sorted(seen - {""}), dtype=object)
    code_of = {value: code for code, value in enumerate(values)}
    options = tuple(tuple(code_of[value] for value in offered) for offered in rows.options)
    sizes = np.array([len(offered) for offered in options])
    allowed = [index * len(values) + code for index, offered in enumerate(options) for code in offered]

    def unlisted(items: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return (sizes[items] > 0) & (chosen >= 0) & ~np.isin(items * len(values) + chosen, allowed)

    coded = {}
    for column in ("answer", "truth"):
        coded[column] = values.get_indexer(responses[column].cat.categories)[codes(responses[column])]
        wrong = unlisted(item, coded[column])
        if wrong.any():
            first = wrong.argmax()
            cause = rows.not_an_option(responses[column].iloc[first], item[first])
            raise fault(responses, first, f"the {column} {cause}")

    models, notes = {}, []
    # Truths that are coded otherwise than the answers are no options.
    has_truth = (coded["truth"] >= 0) & np.isin(coded["truth"], coded["answer"]).any()
    truths, named = np.c_[item[has_truth], coded["truth"][has_truth]], [np.empty((0, 2), int)]
    known = np.union1d(coded["answer"], coded["truth"])
    for model, matrix in shares.items():
        recoded = values.get_indexer(spellings)[matrix.indices]
        by_value = csr_array((matrix.data, recoded, matrix.indptr), shape=(matrix.shape[0], len(values)))
        by_value.eliminate_zeros()
        prediction = np.where(rows.beside[model] >= 0, np.searchsorted(used[model], rows.beside[model]), -1)
        item_of = np.zeros(by_value.shape[0], dtype=int)
        item_of[prediction[prediction >= 0]] = item[prediction >= 0]
        owner = by_value.tocoo().row
        wrong = unlisted(item_of[owner], by_value.indices)
        if wrong.any():
            row, value = owner[wrong.argmax()], values[by_value.indices[wrong.argmax()]]
            is_of_prediction = predictions.rows["prediction"] == used[model][row]
            place = is_of_prediction & (predictions.rows["answer"] == value)
            cause = f"the answer {rows.not_an_option(value, item_of[row])}"
            if not np.isnan(numbers(pd.DataFrame({"value": [value]}), "value", thousands=False)[0]):
                cause += " If the options are the points of a scale, give the format rating."
            raise fault(predictions.rows, place.to_numpy().argmax(), cause)
        models[model] = ModelChoices(prediction, by_value)
        named.append(np.c_[item_of[owner], by_value.indices])
        if by_value.nnz and not sizes.all() and not np.isin(by_value.indices, known).any():
            notes.append(
                f"No answer of {model}, such as {values[by_value.indices[0]]!r}, is a truth or any person's answer. "
                "Check that both files spell the answers alike. If they are the points of a scale, give the "
                "format rating, and their order with --options."
            )

    offered = options
    if not sizes.all():
        own = inferred_options(np.c_[item, coded["answer"]], truths, np.vstack(named), len(options))
        everything = tuple(range(len(values)))
        offered = tuple(
            stated or (_with_another(own[index], len(values) + index) if own else everything)
            for index, stated in enumerate(options)
        )
        notes += [*([OWN_OPTIONS] if own else []), *_spelling_notes(values), *_truth_notes(responses)]
    distinct: dict[tuple[int, ...], int] = {}
    menu = np.array([distinct.setdefault(own_menu, len(distinct)) for own_menu in offered])
    truth = rows.fill_within_item(np.where(coded["truth"] < 0, np.nan, coded["truth"]))
    return ChoiceGroup(
        **rows.layout(*notes),
        values=tuple(values),
        answer=coded["answer"],
        truth=np.nan_to_num(truth, nan=-1).astype(int),
        listed=options,
        menus=Menus.of(list(distinct)),
        menu=menu[item],
        models=models,
    )


def _with_another(options: tuple[int, ...], unseen: int) -> tuple[int, ...]:
    """Return the options, with an unseen one added if there is only one, since a choice has at least two."""
    return options if len(options) > 1 else (*options, unseen)


def _truth_notes(rows: pd.DataFrame) -> Iterable[str]:
    """Yield a warning if a truth is never anyone's answer, which would make everyone look wrong."""
    truths = set(rows["truth"].unique()) - {""}
    never_given = sorted(truths - set(rows["answer"].unique()))
    if blank := next((truth for truth in never_given if truth.casefold() in SPELLINGS_OF_MISSING), None):
        yield f"{blank!r} counts as a truth, which nobody gave. If it means none, say so with --missing."
    elif truths and len(never_given) == len(truths):
        yield f"No truth, such as {never_given[0]!r}, is anyone's answer. Check that both are coded alike."


def _spelling_notes(values: pd.Index) -> Iterable[str]:
    """Yield a warning if two answers differ only in case or in how a number is written."""
    number = numbers(pd.DataFrame({"value": values}), "value", thousands=False)
    alike = defaultdict(list)
    for value, parsed in zip(values, number, strict=True):
        alike[value.casefold() if np.isnan(parsed) else parsed].append(value)
    if twins := next((spellings for spellings in alike.values() if len(spellings) > 1), None):
        yield f"{twins[0]!r} and {twins[1]!r} count as different answers. If they are one, spell them alike."
