"""Answers that are spread over options: weights that sum to 1, and the ticks of a select-all question."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import rel_entr

from models_engine.errors import InputError
from models_engine.scoring.effects import MAX_SHARES, Quantity
from models_engine.scoring.inputs.columns import codes, options_in
from models_engine.scoring.inputs.group import MAX_COLUMNS, OWN_OPTIONS, Group, GroupRows, inferred_options
from models_engine.scoring.measures.bootstrap import Sample, folds
from models_engine.scoring.measures.correlation import CellAnswers, Means, correlation
from models_engine.scoring.measures.estimate import SHARE, Estimate, Outcome
from models_engine.scoring.measures.jackknife import jackknife, pulls_on_mean
from models_engine.scoring.measures.votes import rows_of, shown_options
from models_engine.scoring.results import ItemAnswers, Measure
from models_engine.scoring.scales.correlated import (
    NO_CORRELATION,
    Correlated,
    CorrelationMeasures,
    known_intervals,
)
from models_engine.scoring.scales.scale import means_by_item
from models_engine.tables import fault, numbers, source

MAX_CELLS = 200_000


@dataclass(frozen=True)
class WeightsGroup(Group):
    options: tuple[str, ...]
    """[cells] each cell's option. Cells are in the order of their items."""
    cell_item: np.ndarray
    """[cells] each cell's item."""
    answers: csr_array
    """[n, cells] the weights in each response."""
    models: dict[str, csr_array]
    """[n, cells] each model's prediction for each response. A row is empty where it abstained."""
    sums_to_one: bool

    def cells(self) -> CellAnswers:
        return CellAnswers(
            self.cell_item, self.answers, {model: self._with_guesses(model) for model in self.models}
        )

    def as_numbers(self, model: str = "") -> np.ndarray:
        """Return the weights minus an even spread, so that merely knowing the options makes no two alike."""
        given = self._with_guesses(model) if model else self.answers
        option = np.unique(self.options, return_inverse=True)[1] % MAX_COLUMNS
        columns = csr_array((np.ones(len(option)), (np.arange(len(option)), option)))
        return ((given - self.beside_responses(self.even_spread(given))) @ columns).toarray()

    def with_items(self, item: np.ndarray, was: np.ndarray, conditions: tuple[str, ...]) -> Self:
        sizes = np.bincount(self.cell_item)
        old_starts, new_starts = np.cumsum(sizes) - sizes, np.cumsum(sizes[was]) - sizes[was]
        cell_item = np.repeat(np.arange(len(was)), sizes[was])
        old_cell = np.arange(len(cell_item)) + (old_starts[was] - new_starts)[cell_item]
        shift = new_starts[item] - old_starts[self.item]

        def moved(given: csr_array) -> csr_array:
            columns = given.indices + shift[rows_of(given)]
            return csr_array((given.data, columns, given.indptr), shape=(len(item), len(cell_item)))

        return replace(
            super().with_items(item, was, conditions),
            options=tuple(self.options[cell] for cell in old_cell),
            cell_item=cell_item,
            answers=moved(self.answers),
            models={model: moved(given) for model, given in self.models.items()},
        )

    def even_spread(self, given: csr_array, mask: np.ndarray | None = None) -> np.ndarray:
        """Return each cell's weight in an even guess. For select-all, that is the mean of the ticks given."""
        sizes = np.bincount(self.cell_item)
        if self.sums_to_one:
            return 1 / sizes[self.cell_item]
        return np.full(
            len(self.cell_item), given.sum() / sizes[self.item if mask is None else self.item[mask]].sum()
        )

    def beside_responses(self, by_cell: np.ndarray) -> csr_array:
        """Return the cells' values as [n, cells], with each response's row holding those of its own item."""
        return csr_array((by_cell, (self.cell_item, np.arange(len(by_cell)))))[self.item]

    def _with_guesses(self, model: str) -> csr_array:
        given, mask = self.models[model], self.answered[model]
        if mask.all() or not mask.any():
            return given
        return csr_array(
            given + self.beside_responses(self.even_spread(given, mask)).multiply(~mask[:, None])
        )


class WeightsMeasures(CorrelationMeasures):
    compared_keys = model_keys = (*CorrelationMeasures.model_keys, "js_divergence")
    group: WeightsGroup

    def __init__(self, group: WeightsGroup, whole: Sample) -> None:
        super().__init__(group, whole, group.cells(), span=1.0)
        self.options = group.options

    def quantities(self) -> list[Quantity]:
        """Return the weight on each option, if the items draw on a few."""
        group, names = self.group, list(dict.fromkeys(self.options))
        if len(names) > MAX_SHARES:
            return []
        found = []
        for name in names[:1] if len(names) == 2 and group.sums_to_one else names:
            cells = np.array([option == name for option in self.options], float)
            is_offered = np.bincount(group.cell_item, cells)[group.item] > 0
            models = {
                model: np.where(is_offered & self.answered[model], group.models[model] @ cells, np.nan)
                for model in self.order
            }
            people = np.where(is_offered, group.answers @ cells, np.nan)
            found.append(Quantity("share", people, models, SHARE, option=name))
        return found

    def line(self, sample: Sample) -> Outcome | Measure:
        if self._best_guess is None:
            return NO_CORRELATION
        people = self.cells.of_people(self.whole)
        return correlation(people, self._best_guess, these_items=sample.is_on_these_items)

    @cached_property
    def _best_guess(self) -> Means | None:
        """The line to beat: an even spread or the options' base rates, whichever correlates more with people.

        It is None if neither correlates above 0. An even spread can, where items differ in their number of
        options.
        """
        group, people = self.group, self.cells.of_people(self.whole)
        if people.obstacle:
            return None
        even = group.even_spread(group.answers)
        option = np.unique(group.options, return_inverse=True)[1]
        fold, rates = folds(people.cluster, people.item), even.copy()
        for held_out in (fold == each for each in np.unique(fold)):
            # How far above an even spread each option lies in the other folds. A new one lies on it.
            met = np.bincount(option[~held_out], minlength=option.max() + 1)
            above = np.bincount(option[~held_out], (people.values - even)[~held_out], len(met))
            rates[held_out] += (above / np.maximum(met, 1))[option[held_out]]
        best, highest = None, 0.0
        for weights in (even, rates):
            guess = Means(self.whole, group.beside_responses(weights), group.cell_item)
            r = correlation(people, guess)
            if isinstance(r, Estimate) and r.value > highest:
                best, highest = guess, r.value
        return best

    def model(self, sample: Sample, model: str, *, brief: bool = False) -> dict[str, Outcome]:
        found = super().model(sample, model, brief=brief)
        if not brief:
            people, predicted = self.cells.pair(sample, model)
            by_item, slopes = _divergence(people, predicted)
            pulls = pulls_on_mean(by_item, sample.unit), people.pulls(slopes / sample.items)
            found["js_divergence"] = jackknife(sample, float(by_item.mean()), *pulls, SHARE, of_items=True)
        return found

    def item_answers(self, closest: str | None) -> dict[int, ItemAnswers]:
        group, whole, people = self.group, self.whole, self.cells.of_people(self.whole)
        means, gaps = {}, {}
        for model, mask in self.answered.items():
            sample = whole.where(mask)
            theirs, predicted = self.cells.pair(sample, model)
            means[model] = np.bincount(predicted.cells, predicted.values, len(group.options))
            gaps[model] = means_by_item(whole, sample, _divergence(theirs, predicted)[0])
        intervals, peak = people.intervals().clip(0, 1), np.max([people.values, *means.values()], axis=0)
        found = {}
        for item in self.shown_items(gaps.get(closest or "")):
            cells = shown_options(np.flatnonzero(people.item == item).tolist(), peak)
            models = [model for model in means if np.isfinite(gaps[model][item])]
            found[item] = ItemAnswers(
                **group.item_name(item),
                truth=None,
                responses=int(whole.raters[item]),
                options=[group.options[cell] for cell in cells],
                humans=people.values[cells].tolist(),
                human_intervals=known_intervals(intervals[cells]),
                models={model: means[model][cells].tolist() for model in models},
                gaps={model: gaps[model][item] for model in models},
            )
        return found


def _divergence(people: Means, model: Means) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's Jensen-Shannon divergence in bits, and its slope by each of people's means.

    Both sides are first made to sum to 1. A side that gives no weight at all counts as even.
    """
    item = people.item

    def as_shares(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        filled = np.where(np.bincount(item, values)[item] > 0, values, 1.0)
        totals = np.bincount(item, filled)[item]
        return filled / totals, totals

    (p, totals), (q, _) = as_shares(people.values), as_shares(model.values)
    middle = (p + q) / 2
    bits = np.bincount(item, rel_entr(p, middle) + rel_entr(q, middle)) / (2 * np.log(2))
    by_share = np.log2(np.divide(p, middle, out=np.ones(len(p)), where=p > 0)) / 2
    return bits.clip(0, 1), (by_share - np.bincount(item, p * by_share)[item]) / totals


class Weights(Correlated):
    takes_json_objects = True
    columns = ("correlation", "rank_correlation", "rmse_to_means", "rescaled_rmse", "js_divergence")
    people_columns = ("correlation_ceiling",)
    point = "one option of one item"
    mean_label = "People's mean weight"
    line = "the base rates of the options"

    def read(self, rows: GroupRows) -> WeightsGroup | str:
        given = self._entries(rows, rows.responses, as_given=rows.means_only)
        is_spread = np.isin(np.arange(len(rows.responses)), given["row"][given["weight"] > 0])
        if not (rows.means_only or is_spread.any()):
            return "no answer gives weight to an option"
        if self.sums_to_one and not (rows.means_only or is_spread.all()):
            note = f"Answers that give no weight to any option were left out: {(~is_spread).sum():,}."
            return self.read(rows.where(is_spread, note))
        predicted = {model: rows.predicted(model) for model in rows.beside}
        entries = {model: self._entries(rows, table) for model, table in predicted.items()}
        cells, notes = _cells(rows, given, entries)
        people = _in_cells(rows, rows.responses, given, cells, given["row"], len(rows.responses))
        models = {
            model: self._yoked(rows, model, table, entries[model], cells)
            for model, table in predicted.items()
        }
        return WeightsGroup(
            **rows.layout(*notes),
            options=tuple(cells.get_level_values("option")),
            cell_item=cells.get_level_values("item").to_numpy(),
            answers=people,
            models=models,
            sums_to_one=self.sums_to_one,
        )

    def measures(self, group: WeightsGroup, whole: Sample) -> WeightsMeasures:
        return WeightsMeasures(group, whole)

    def means_of(self, item: ItemAnswers, model: str = "") -> list[float]:
        return item.models[model] if model else item.humans

    def _entries(self, rows: GroupRows, table: pd.DataFrame, *, as_given: bool = False) -> pd.DataFrame:
        """Return a frame with the `row`, `item`, `option` and `weight` of each part of a table's answers."""
        answers, listed = table["answer"].cat.remove_unused_categories(), set().union(*rows.options)
        known = listed or {*rows.responses["answer"].unique(), *rows.predictions.rows["answer"].unique()}
        parts = pd.DataFrame(
            [
                (code, *part)
                for code, answer in enumerate(answers.cat.categories)
                for part in options_in(answer, listed, known, weighted=self.sums_to_one)
            ],
            columns=["answer", "option", "text"],
        ).astype({"answer": int})
        weight = parts["weight"] = numbers(parts, "text", thousands=False)
        wrong = ~((weight >= 0) & (weight < 1e100)) | (parts["option"] == "")
        if wrong.any():
            first = (codes(answers) == parts["answer"].iloc[wrong.argmax()]).argmax()
            cause = "must give each option a weight of 0 or more, as in A=0.7|B=0.3"
            raise fault(table, first, f"the answer {answers.iloc[first]!r} {cause}.")
        if self.sums_to_one and not as_given:
            totals = parts.groupby("answer")["weight"].transform("sum")
            parts["weight"] /= totals.mask(totals == 0, 1)
        places = {"row": np.arange(len(table)), "item": rows.item_of(table), "answer": codes(answers)}
        return pd.DataFrame(places).merge(parts, on="answer")

    def _yoked(
        self, rows: GroupRows, model: str, table: pd.DataFrame, entries: pd.DataFrame, cells: pd.MultiIndex
    ) -> csr_array:
        """Return the model's prediction for each response, as [n, cells]."""
        totals, row = rows.predictions.totals, entries["row"].to_numpy()
        prediction, probability = table["prediction"].to_numpy()[row], table["probability"].to_numpy()[row]
        if self.sums_to_one:
            probability = probability / totals[prediction]
        weighted = entries.assign(weight=entries["weight"] * probability)
        # The row past the last is empty, and stands beside the responses on which the model abstained.
        return _in_cells(rows, table, weighted, cells, prediction, len(totals) + 1)[rows.beside[model]]


class SelectAll(Weights):
    """Select-all questions. A mean is the share who ticked an option, and a prediction the chance of a tick."""

    sums_to_one = False
    takes_json_objects = False
    mean_label = "Share of people who ticked it"


def _cells(
    rows: GroupRows, given: pd.DataFrame, predicted: dict[str, pd.DataFrame]
) -> tuple[pd.MultiIndex, list[str]]:
    """Return every pair of an item and one of its options, with notes on how the options were found."""
    named = pd.concat([given, *predicted.values()])
    notes = [
        f"No answer of {model}, such as {entries['option'].iloc[0]!r}, is any person's. "
        "Check that both files spell the options alike."
        for model, entries in predicted.items()
        if len(entries)
        and not all(rows.options)
        and not entries["option"].isin(given["option"].unique()).any()
    ]
    everywhere = sorted(set(named["option"]))
    joined = [option for option in everywhere if "," in option]
    if joined and not all(rows.options):
        notes.append(
            f"{joined[0]!r} is taken for one option. If it is several, list them in an options column."
        )
    own = None if all(rows.options) else _own_options(rows, given, predicted, everywhere)
    options = [offered or (own[item] if own else everywhere) for item, offered in enumerate(rows.options)]
    size = sum(map(len, options))
    if size > MAX_CELLS:
        raise InputError(
            f"{source(rows.responses)} has {size:,} pairs of an item and an option in one group. The limit is "
            f"{MAX_CELLS:,}. If items offer different options, list them in an options column."
        )
    if own:
        notes.append(OWN_OPTIONS)
    elif not all(rows.options) and len(named.drop_duplicates(["item", "option"])) < size:
        notes.append(
            f"Every item is taken to offer all {len(everywhere)} options that occur. If items offer different "
            "ones, list them in an options column, or the correlations will be too high."
        )
    pairs = [(item, option) for item, offered in enumerate(options) for option in offered]
    cells = pd.MultiIndex.from_tuples(pairs, names=["item", "option"])
    if rows.means_only:
        notes += _unmatched_options(rows, given, named, cells)
    return cells, notes


def _own_options(
    rows: GroupRows, given: pd.DataFrame, predicted: dict[str, pd.DataFrame], everywhere: list[str]
) -> list[list[str]] | None:
    def pairs(entries: pd.DataFrame) -> np.ndarray:
        return np.c_[entries["item"].to_numpy(int), pd.Index(everywhere).get_indexer(entries["option"])]

    named = np.vstack([np.empty((0, 2), int), *map(pairs, predicted.values())])
    own = inferred_options(pairs(given), np.empty((0, 2), int), named, len(rows.options))
    if own is None:
        return None
    return [[everywhere[value] for value in values] or everywhere for values in own]


def _unmatched_options(
    rows: GroupRows, given: pd.DataFrame, named: pd.DataFrame, cells: pd.MultiIndex
) -> list[str]:
    """Return a note on predicted options that have no mean, since a paper may give only some.

    Raise InputError if there is also a mean that no model names, which is likely a misspelling.
    """
    without_mean = named["option"][~pd.MultiIndex.from_frame(named[["item", "option"]]).isin(cells)]
    if without_mean.empty:
        return []
    example = without_mean.iloc[0]
    unpredicted = given[~given["option"].isin(named["option"].iloc[len(given) :].unique())]
    if len(unpredicted):
        cause = f"no model names the option {unpredicted['option'].iloc[0]!r}, and {example!r} has no mean."
        raise fault(rows.responses, unpredicted["row"].iloc[0], f"{cause} Spell them alike in both files.")
    return [f"Predictions for options that have no mean, such as {example!r}, were left out."]


def _in_cells(
    rows: GroupRows,
    table: pd.DataFrame,
    entries: pd.DataFrame,
    cells: pd.MultiIndex,
    at: np.ndarray,
    size: int,
) -> csr_array:
    """Return the entries' weights as a matrix [size, cells], with each in the row that `at` gives."""
    cell = cells.get_indexer(pd.MultiIndex.from_frame(entries[["item", "option"]]))
    weight = entries["weight"].to_numpy()
    # Where the options were not listed, a model may name one that the item turns out not to have.
    is_listed = np.array(list(map(bool, rows.options)))[entries["item"].to_numpy(int)]
    wrong = (cell < 0) & (weight > 0) & is_listed
    if wrong.any() and not rows.means_only:
        entry = entries.iloc[wrong.argmax()]
        raise fault(table, entry["row"], f"the answer {rows.not_an_option(entry['option'], entry['item'])}")
    known = cell >= 0
    return csr_array((weight[known], (np.asarray(at)[known], cell[known])), shape=(size, len(cells)))
