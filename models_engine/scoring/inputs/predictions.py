"""Checks the predictions table, and finds which prediction applies to each response."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from models_engine.errors import InputError
from models_engine.scoring.inputs.columns import (
    as_categories,
    case_notes,
    codes,
    first_repeat,
    key_numbers,
    require_columns,
    require_ids,
)
from models_engine.scoring.inputs.factors import MAX_FACTORS
from models_engine.tables import categories, column_name, fault, numbers, source
from models_engine.tables.formulas import unguarded

PREDICTION_COLUMNS = ("model", "item", "answer")
# From the weakest claim on a response to the strongest. An empty cell applies to all.
NARROWING = ("block", "question", "condition", "script", "participant")
OPTIONAL = ("probability", "family", *NARROWING)
MAX_MODELS = 50
NAMES_OF_PEOPLE = ("humans", "people")
# Probabilities saved with two decimals are each up to 0.005 out.
ROUNDING, MAX_ROUNDING = 0.005, 0.02


@dataclass(frozen=True)
class Predictions:
    models: tuple[str, ...]
    rows: pd.DataFrame
    """The rows that hold an answer, with `probability` and the number of their `prediction`."""
    shares: csr_array
    """[predictions, categories of `answer`]; each row is rescaled to sum to 1."""
    totals: np.ndarray
    """[predictions] the sum of each one's probabilities, before rescaling."""
    narrowing: tuple[str, ...]
    """`NARROWING`, with any factors of the responses after `condition`."""
    families: dict[str, str]
    """The family of each model that states one. Any other model is of the family that has its name."""

    def require_sums_of_one(self, exempt: Collection[int] = ()) -> None:
        """Raise InputError if a prediction's probabilities do not sum to 1, unless its number is in `exempt`."""
        rows, prediction = self.rows, self.rows["prediction"].to_numpy()
        off = ~is_nearly_one(self.totals, np.bincount(prediction))
        off[list(exempt)] = False
        if not off.any():
            return
        first = off[prediction].argmax()
        whose, total = _whose(rows.iloc[first], self.narrowing), self.totals[prediction[first]]
        hints = case_notes(rows, ["model", "item", *self.narrowing])
        if (rows["probability"] == 1).all():
            hints.append(
                "Several answers to one item need a probability column or, if they are for different conditions, "
                "a column that the responses have too."
            )
        elif (rows["probability"][prediction == prediction[first]] == 1).any():
            hints.append("An empty probability counts as 1.")
        raise fault(
            rows, first, " ".join([f"the probabilities of {whose} sum to {total:.6g}, not 1.", *hints])
        )

    def beside(self, responses: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return, for each model, the number of the prediction that applies to each response, or -1."""
        heads = self.rows.drop_duplicates("prediction")
        narrowing = self.narrowing
        stated = {column: (heads[column] != "").to_numpy() for column in narrowing}
        # A prediction has a bit for each column that it names. Higher patterns come later, and so win.
        strength = sum(stated[column] * 2**rank for rank, column in enumerate(narrowing))
        theirs = {column: _recoded(heads[column], responses[column]) for column in ("item", *narrowing)}
        found = {model: np.full(len(responses), -1) for model in self.models}
        for pattern in np.unique(strength):
            columns = ["item", *(column for rank, column in enumerate(narrowing) if pattern & 2**rank)]
            wanted = pd.MultiIndex.from_arrays([codes(responses[column]) for column in columns])
            usable = (strength == pattern) & np.all([theirs[column] >= 0 for column in columns], axis=0)
            for model in self.models:
                of_model = usable & (heads["model"] == model).to_numpy()
                if of_model.any():
                    keys = pd.MultiIndex.from_arrays([theirs[column][of_model] for column in columns])
                    place = keys.get_indexer(wanted)
                    found[model][place >= 0] = heads["prediction"].to_numpy()[of_model][place[place >= 0]]
        return found


def check_predictions(table: pd.DataFrame, factors: Sequence[str] = ()) -> Predictions:
    """Return the checked predictions. A column in `factors` limits a prediction to that level, like `condition`."""
    require_columns(table, PREDICTION_COLUMNS)
    known = (*PREDICTION_COLUMNS, *OPTIONAL)
    # A header's letter case does not matter, so the two tables may spell a factor differently.
    spellings = {column_name(factor): factor for factor in factors}
    table = table.rename(columns=lambda column: spellings.get(column_name(unguarded(str(column))), column))
    shared = [column for column in factors if column in table and column not in known]
    narrowing = (*NARROWING[:3], *shared[:MAX_FACTORS], *NARROWING[3:])
    rows = as_categories(table, [*PREDICTION_COLUMNS, *narrowing, "family"])
    require_ids(rows, ["model", "item"])
    models = tuple(rows["model"].cat.categories)
    if len(models) > MAX_MODELS:
        raise InputError(f"{source(table)} names {len(models):,} models. The limit is {MAX_MODELS}.")
    if taken := [model for model in models if model.casefold() in NAMES_OF_PEOPLE]:
        cause = f"the report keeps the name {taken[0]!r} for the participants. Give the model another."
        raise fault(rows, (rows["model"] == taken[0]).to_numpy().argmax(), cause)
    rows["probability"] = probabilities(table)
    rows = rows[rows["answer"] != ""]
    prediction = key_numbers(rows, ["model", "item", *narrowing])
    answer, options = codes(rows["answer"]), len(rows["answer"].cat.categories)

    if repeat := first_repeat(prediction * options + answer):
        row = rows.iloc[repeat[1]]
        whose, earlier = _whose(row, narrowing), rows.index[repeat[0]]
        cause = f"a duplicate prediction: {whose} gave {row['answer']!r} in row {earlier} too."
        raise fault(rows, repeat[1], cause)
    sizes = np.bincount(prediction)
    shares = csr_array((rows["probability"].to_numpy(), (prediction, answer)), shape=(len(sizes), options))
    totals = shares.sum(axis=1)
    shares.data /= np.repeat(np.where(totals > 0, totals, 1), sizes)
    return Predictions(models, rows.assign(prediction=prediction), shares, totals, narrowing, _families(rows))


def _families(rows: pd.DataFrame) -> dict[str, str]:
    stated = rows[["model", "family"]][rows["family"] != ""].drop_duplicates()
    stated.attrs = rows.attrs
    if repeat := first_repeat(codes(stated["model"])):
        cause = (
            f"model {stated['model'].iloc[repeat[1]]!r} has another family in row {stated.index[repeat[0]]}."
        )
        raise fault(stated, repeat[1], cause)
    return dict(zip(stated["model"], stated["family"], strict=True))


def is_nearly_one(total: np.ndarray | float, rows: np.ndarray | int) -> np.ndarray:
    return np.asarray(abs(total - 1) <= np.minimum(ROUNDING * rows, MAX_ROUNDING) + 1e-9)


def probabilities(table: pd.DataFrame) -> np.ndarray:
    """Return each row's probability, which is 1 where none is stated."""
    if "probability" not in table:
        return np.ones(len(table))
    values = numbers(table, "probability", thousands=False).copy()
    unread = np.flatnonzero(np.isnan(values))
    values[unread[categories(table["probability"].iloc[unread]) == ""]] = 1.0
    wrong = ~((values >= 0) & (values <= 1 + 1e-6))
    if wrong.any():
        found = str(table["probability"].iloc[wrong.argmax()])
        raise fault(table, wrong.argmax(), f"the probability must be a number from 0 to 1, not {found!r}.")
    return values


def _recoded(column: pd.Series, like: pd.Series) -> np.ndarray:
    return like.cat.categories.get_indexer(column.cat.categories)[codes(column)]


def _whose(row: pd.Series, narrowing: Sequence[str]) -> str:
    narrowed = "".join(f", {column} {row[column]!r}" for column in narrowing if row[column])
    return f"model {row['model']!r} for item {row['item']!r}{narrowed}"
