"""Reading answers that are numbers, for the scales of numbers, angles and ratings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from models_engine.scoring.inputs.group import Group, GroupRows
from models_engine.scoring.measures.correlation import CellAnswers
from models_engine.tables import fault, numbers

# Squares and their sums must stay finite.
MAX_MAGNITUDE = 1e100
NO_NUMBERS = "no answer is a number"

ReadNumbers = Callable[[pd.DataFrame, str], np.ndarray]
"""Reads the named column of either table as numbers, with NaN where a cell is not one."""


@dataclass(frozen=True)
class NumberGroup(Group):
    """A group whose answers are numbers. Each array is [n] floats, with NaN where there is nothing."""

    answer: np.ndarray
    truth: np.ndarray
    models: dict[str, np.ndarray]

    @property
    def has_truth(self) -> np.ndarray:
        return ~np.isnan(self.truth)

    def with_guesses(self, model: str) -> np.ndarray:
        """Return the model's predictions, with its own mean over the other items wherever it abstained."""
        predicted, mask = self.models[model], self.answered[model]
        if mask.all() or not mask.any():
            return np.nan_to_num(predicted)
        return np.where(
            mask, predicted, self.mean(predicted[mask], 1 / np.bincount(self.item[mask])[self.item[mask]])
        )

    def mean(self, values: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.average(values, weights=weights))

    def as_numbers(self, model: str = "") -> np.ndarray:
        return (self.with_guesses(model) if model else self.answer)[:, None]

    def cells(self) -> CellAnswers:
        return self.cells_of(self.answer, {model: self.with_guesses(model) for model in self.models})

    def cells_of(self, people: np.ndarray, models: dict[str, np.ndarray]) -> CellAnswers:
        """Return values [n] of people and of each model, laid out by item."""

        def laid_out(values: np.ndarray) -> csr_array:
            rows = np.arange(len(values) + 1)
            return csr_array((np.nan_to_num(values), self.item, rows), (len(values), len(self.item_ids)))

        by_model = {model: laid_out(values) for model, values in models.items()}
        return CellAnswers(np.arange(len(self.item_ids)), laid_out(people), by_model)


def numeric_rows(rows: GroupRows, read: ReadNumbers = numbers) -> GroupRows | None:
    """Return the rows whose answers are numbers, with a note that counts the rest. Return None if none is."""
    numeric = abs(read(rows.responses, "answer")) < MAX_MAGNITUDE
    if numeric.all() or not numeric.any():
        return rows if numeric.any() else None
    words = rows.responses["answer"][~numeric]
    note = f"Answers that are not numbers were left out: {len(words):,}, such as {words.iloc[0]!r}."
    return rows.where(numeric, note)


def required_numbers(table: pd.DataFrame, column: str, read: ReadNumbers = numbers) -> np.ndarray:
    values = read(table, column)
    wrong = ~(abs(values) < MAX_MAGNITUDE) & (table[column] != "").to_numpy()
    if wrong.any():
        found = table[column].iloc[wrong.argmax()]
        raise fault(table, wrong.argmax(), f"the question takes a number, but the {column} is {found!r}.")
    return values


def expected_values(
    rows: GroupRows, model: str, value_of: Callable[[pd.DataFrame], np.ndarray]
) -> np.ndarray:
    """Return the model's expected value for each response: its rows' values, weighted by their probabilities."""
    table, totals = rows.predicted(model), rows.predictions.totals
    prediction = table["prediction"].to_numpy()
    weighted = table["probability"].to_numpy() / totals[prediction] * value_of(table)
    return np.append(np.bincount(prediction, weighted, len(totals)), np.nan)[rows.beside[model]]
