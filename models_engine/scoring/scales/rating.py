"""Ratings, from sliders and Likert scales. Their unit means nothing, so a model may predict on any scale."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.effects import Quantity
from models_engine.scoring.inputs.group import GroupRows
from models_engine.scoring.measures.agreement import alpha
from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.correlation import MIN_CELLS, CellAnswers, Means, correlation, rescaled
from models_engine.scoring.measures.estimate import SHARE, Outcome
from models_engine.scoring.measures.jackknife import UNBOUNDED, jackknife_mean
from models_engine.scoring.measures.votes import range_edges, range_names, shares_in_ranges
from models_engine.scoring.results import ItemAnswers, Measure
from models_engine.scoring.scales.correlated import Correlated, CorrelationMeasures, known_intervals
from models_engine.scoring.scales.nominal.group import ChoiceGroup, choice_group
from models_engine.scoring.scales.nominal.measures import ChoiceItems, ChoiceMeasures
from models_engine.scoring.scales.numbers import (
    NO_NUMBERS,
    NumberGroup,
    expected_values,
    numeric_rows,
    required_numbers,
)
from models_engine.scoring.scales.scale import NO_TRUTH, ByLevel, means_by_item
from models_engine.tables import fault, numbers, source

BETWEEN_POINTS = "it predicts numbers, and not the points of the scale"
# The highest point of a short scale, and how far above it all the other items must reach.
SHORT_SCALE, LEAST_GAP = 11, 5
# Where a scale's ends are not stated, they may lie this share of the answers' range beyond it.
UNSTATED_LEEWAY = 0.15
# On a scale that goes at least this high, a model that never passes 1 is taken to give probabilities.
LEAST_TOP_FOR_PROBABILITIES = 4
_LEADING_NUMBER = re.compile(r"[+-]?[0-9]{1,9}(?![0-9])")

Found = TypeVar("Found")


@dataclass(frozen=True)
class RatingGroup(NumberGroup):
    points: ChoiceGroup | None
    """The same answers as choices, if each is one of its item's listed points."""
    limits: tuple[float, float]
    """The ends of the scale or, where they are not stated, the lowest and the highest answer or truth."""
    has_stated_limits: bool

    @property
    def leeway(self) -> float:
        """How far the scale's real ends may lie beyond `limits`."""
        return (1e-9 if self.has_stated_limits else UNSTATED_LEEWAY) * (self.limits[1] - self.limits[0])

    def accuracy(self, ratings: np.ndarray) -> np.ndarray:
        """Return 1 - |rating - truth| / range for each response, or NaN where there is no truth."""
        return 1 - abs(ratings.clip(*self.limits) - self.truth) / (self.limits[1] - self.limits[0] or 1)

    def with_items(self, item: np.ndarray, was: np.ndarray, conditions: tuple[str, ...]) -> Self:
        points = self.points and self.points.with_items(item, was, conditions)
        return replace(super().with_items(item, was, conditions), points=points)


class RatingMeasures(CorrelationMeasures):
    """The measures of a rating. A Likert scale has those of a choice too, for models that predict its points."""

    group: RatingGroup

    def __init__(self, group: RatingGroup, whole: Sample) -> None:
        super().__init__(group, whole, group.cells(), group.limits[1] - group.limits[0])
        self.points = ChoiceMeasures(group.points, whole) if group.points else None
        self.brief_model_keys += ("mean",)
        self.model_keys += ("mean",)
        if self.points:
            self.accuracy_tests = self.points.accuracy_tests
            self.brief_model_keys += tuple(map(_of_points, self.points.brief_model_keys))
            self.compared_keys += tuple(map(_of_points, self.points.compared_keys))
            self.model_keys += tuple(map(_of_points, self.points.model_keys))
        if self.points or group.has_truth.any():
            self.brief_model_keys += ("accuracy",)
            self.compared_keys += ("accuracy", "accuracy_correlation")
            self.model_keys += ("accuracy", "accuracy_correlation")

    def chance(self, sample: Sample) -> dict[str, Outcome]:
        return _all_of_points(self.points.chance(sample)) if self.points else {}

    def people(self, sample: Sample, *, brief: bool = False) -> dict[str, Outcome | Measure]:
        group = self.group
        found = super().people(sample) | {"mean": _mean(sample, group.answer, group.limits)}
        if "accuracy" in self.model_keys:
            found["accuracy"] = self._accuracy(sample, group.answer)
        if not brief:
            found["interval_alpha"] = alpha(sample, group.answer, interval=True)
        return found | _all_of_points(self.points.people(sample, brief=brief)) if self.points else found

    def model(self, sample: Sample, model: str, *, brief: bool = False) -> dict[str, Outcome]:
        found: dict[str, Outcome] = dict.fromkeys(
            self.brief_model_keys if brief else self.model_keys, BETWEEN_POINTS
        )
        found |= super().model(sample, model, brief=brief)
        found["mean"] = _mean(sample, self.group.models[model], self._limits_of(model))
        if "accuracy" in found:
            found["accuracy"] = self._accuracy(sample, self._in_peoples_units[model])
        if "accuracy_correlation" in found:
            judged = sample.where(self.group.has_truth)
            found["accuracy_correlation"] = (
                correlation(*self._accuracies.pair(judged, model)) if judged.size else NO_TRUTH
            )
        if self.points and model in self.points.answered:
            found |= _all_of_points(self.points.model(sample, model, brief=brief))
        return found

    def is_on_scale(self, model: str) -> bool:
        group, predicted = self.group, self.group.models[model][self.answered[model]]
        low, high = group.limits
        gives_probabilities = abs(predicted).max() <= 1 and np.ptp(predicted) > 0
        if gives_probabilities and high >= LEAST_TOP_FOR_PROBABILITIES and abs(group.answer).mean() > 1:
            return False
        return bool(low - group.leeway <= predicted.min() and predicted.max() <= high + group.leeway)

    def shares_scale_with(self, other: CorrelationMeasures) -> bool:
        if not isinstance(other, RatingMeasures):
            return False
        leeway = max(self.group.leeway, other.group.leeway)
        return np.allclose(self.group.limits, other.group.limits, rtol=0, atol=leeway)

    def quantities(self) -> list[Quantity]:
        group, predicted = self.group, self._in_peoples_units
        rescaled = [model for model in predicted if not self.is_on_scale(model)]
        found = [Quantity("answer", group.answer, predicted, group.limits, rescaled=rescaled)]
        if group.has_truth.any():
            models = {model: group.accuracy(own) for model, own in predicted.items()}
            found.insert(
                0, Quantity("accuracy", group.accuracy(group.answer), models, SHARE, rescaled=rescaled)
            )
        return found

    @cached_property
    def _in_peoples_units(self) -> dict[str, np.ndarray]:
        """Each model's predictions. One on a scale of its own is given the mean and the SD of people's means.

        A fitted line would turn round a model that has everything backwards.
        """
        found = {}
        for model in self.order:
            found[model] = self.group.models[model]
            if not self.is_on_scale(model):
                people, own = self.cells.pair(self.whole.where(self.answered[model]), model)
                slope = 0.0 if own.is_constant else people.values.std() / own.values.std()
                found[model] = people.values.mean() + slope * (found[model] - own.values.mean())
        return found

    @cached_property
    def _accuracies(self) -> CellAnswers:
        group = self.group
        models = {model: group.accuracy(own) for model, own in self._in_peoples_units.items()}
        return group.cells_of(group.accuracy(group.answer), models)

    def _accuracy(self, sample: Sample, ratings: np.ndarray) -> Outcome:
        judged = sample.where(self.group.has_truth)
        return jackknife_mean(judged, self.group.accuracy(ratings), SHARE) if judged.size else NO_TRUTH

    def _limits_of(self, model: str) -> tuple[float, float]:
        """Return the scale's ends, or the model's own extremes if it passes them."""
        predicted, (low, high) = self.group.models[model][self.answered[model]], self.group.limits
        if low <= predicted.min() and predicted.max() <= high:
            return low, high
        return float(predicted.min()), float(predicted.max())

    def traits(self, model: str) -> dict[str, Any]:
        return self.points.traits(model) if self.points and model in self.points.answered else {}

    def item_answers(self, closest: str | None) -> dict[int, ItemAnswers]:
        whole, people = self.whole, self.cells.of_people(self.whole)
        means, gaps = {}, {}
        for model, mask in self.answered.items():
            sample = whole.where(mask)
            theirs, predicted = self.cells.pair(sample, model)
            on_scale = _on_peoples_scale(theirs, predicted, self.group.limits)
            means[model] = means_by_item(whole, sample, predicted.values)
            gaps[model] = means_by_item(whole, sample, abs(on_scale - theirs.values))
        spread = ChoiceItems(self.group.points, whole).answers if self.group.points else self._in_ranges
        intervals, found = people.intervals().clip(*self.group.limits), {}
        for item in self.shown_items(gaps.get(closest or "")):
            models = [model for model in means if np.isfinite(means[model][item])]
            of_means = {
                "human_mean": float(people.values[item]),
                "human_intervals": known_intervals(intervals[[item]]),
                "model_means": {model: float(means[model][item]) for model in models},
                "gaps": {model: float(gaps[model][item]) for model in models},
            }
            found[item] = spread(item).model_copy(update=of_means)
        return found

    def _in_ranges(self, item: int) -> ItemAnswers:
        group, here = self.group, self.group.item == item
        edges, truth = range_edges(group.answer), group.truth[here][0]
        return ItemAnswers(
            **group.item_name(item),
            truth=None if np.isnan(truth) else f"{truth:g}",
            responses=int(here.sum()),
            options=[] if group.means_only else range_names(edges),
            humans=[] if group.means_only else shares_in_ranges(group.answer[here], edges),
            models={},
            gaps={},
        )


def _of_points(key: str) -> str:
    """Return the key under which a Likert scale has a measure of choices. Its `accuracy` is that of a rating."""
    return "exact_accuracy" if key == "accuracy" else key


def _all_of_points(measures: Mapping[str, Found]) -> dict[str, Found]:
    return {_of_points(key): measure for key, measure in measures.items()}


def _mean(sample: Sample, values: np.ndarray, limits: tuple[float, float]) -> Outcome:
    """Return the mean, with an interval that is kept within the limits unless those are one point."""
    return jackknife_mean(sample, values, limits if limits[0] < limits[1] else UNBOUNDED)


def _on_peoples_scale(people: Means, model: Means, limits: tuple[float, float]) -> np.ndarray:
    if people.obstacle:
        return model.values
    predicted = rescaled(people, model)
    if predicted is None:
        # No line can be tried on items that it was not fitted to, so this one is fitted to them all.
        predicted = np.polynomial.Polynomial.fit(model.values, people.values, 1)(model.values)
    return predicted.clip(*limits)


class Rating(Correlated):
    columns = (
        *("correlation", "rank_correlation", "rmse_to_means", "rescaled_rmse", "agreement"),
        *("accuracy", "accuracy_correlation", "exact_accuracy"),
    )
    main_columns = (*Correlated.main_columns, "accuracy", "accuracy_correlation")
    people_columns = ("mean", "accuracy", "correlation_ceiling", "interval_alpha")
    by_level = (*Correlated.by_level, ByLevel("mean", ("mean",)), ByLevel("accuracy", ("accuracy",)))
    point = "one item"
    mean_label = "People's mean rating"

    def by_range(self, rows: GroupRows) -> dict[str, GroupRows]:
        """Split the rows by their scale's range. Otherwise a model would correlate just by knowing the ranges."""
        ends = _stated_ends(rows)
        ranges, of_row = np.unique(np.nan_to_num(ends, nan=np.inf), axis=0, return_inverse=True)
        if len(ranges) == 1:
            return {"": rows}
        return {_range_name(*own): rows.where(of_row == number) for number, own in enumerate(ranges)}

    def read(self, rows: GroupRows) -> RatingGroup | str:
        numeric = numeric_rows(rows, partial(_ratings, rows))
        if numeric is None:
            return (
                f"{NO_NUMBERS}. If they are the points of a scale, list them from low to high with --options"
            )
        read, responses = partial(_ratings, numeric), numeric.responses
        answer = read(responses, "answer")
        _check_range(numeric, answer)
        ends = _stated_ends(numeric)[0]
        if np.isnan(ends).any():
            _check_one_range(numeric, answer)
        truth = numeric.fill_within_item(required_numbers(responses, "truth", read))
        reached = np.concatenate([answer, truth, ends])
        return RatingGroup(
            **numeric.layout(*_numbering_notes(numeric)),
            answer=answer,
            truth=truth,
            models={
                model: expected_values(numeric, model, lambda table: required_numbers(table, "answer", read))
                for model in numeric.beside
            },
            points=_points(numeric),
            limits=(float(np.nanmin(reached)), float(np.nanmax(reached))),
            has_stated_limits=not np.isnan(ends).any(),
        )

    def measures(self, group: RatingGroup, whole: Sample) -> RatingMeasures:
        return RatingMeasures(group, whole)

    def means_of(self, item: ItemAnswers, model: str = "") -> list[float]:
        return [item.model_means[model] if model else item.human_mean or 0.0]


def _numbered_options(rows: GroupRows) -> pd.DataFrame:
    """Return a frame with the `item`, spelling and `value` of each listed option. Words count 1, 2, 3…"""
    listed = pd.DataFrame(
        [
            (item, option, place)
            for item, offered in enumerate(rows.options)
            for place, option in enumerate(offered, 1)
        ],
        columns=["item", "option", "place"],
    )
    listed["value"] = numbers(listed, "option", thousands=False)
    labelled = {offered: _labelled_points(offered) for offered in set(map(tuple, rows.options))}
    points = [point for offered in rows.options for point in labelled[tuple(offered)]]
    listed["value"] = listed["value"].fillna(pd.Series(points, dtype=float))
    # Among numbers, a word is no point of the scale, but something like "don't know".
    listed["is_word"] = listed.groupby("item")["value"].transform("count") < 2
    return listed.assign(value=listed["value"].mask(listed["is_word"], listed["place"]))


def _labelled_points(offered: tuple[str, ...]) -> list[float]:
    """Return the points of a labelled run such as never|2|3|4|always or 1 - never|2|3, and otherwise NaNs."""
    stated = [int(found[0]) if (found := _LEADING_NUMBER.match(option)) else None for option in offered]
    first = stated[0] if stated and stated[0] is not None else 1
    run = list(range(first, first + len(offered)))
    if len(offered) > 2 and stated in (run, [None, *run[1:-1], None]):
        return list(run)
    return [np.nan] * len(offered)


def _numbering_notes(rows: GroupRows) -> list[str]:
    """Return a note on how words were numbered, which shows if "don't know" became the top of the scale."""
    options = _numbered_options(rows)
    worded = options[np.isnan(numbers(options, "option", thousands=False)) & options["value"].notna()]
    given = worded[worded["option"].isin(rows.responses["answer"].unique())]
    if given.empty:
        return []
    shown = worded[worded["item"] == given["item"].iloc[0]]
    points = ", ".join(
        f"{option} = {value:g}" for option, value in zip(shown["option"], shown["value"], strict=True)
    )
    return [f"Words count as points: {points}. If one is no point of the scale, name it with --missing."]


def _place_among(options: pd.DataFrame, rows: GroupRows, table: pd.DataFrame, column: str) -> np.ndarray:
    """Return the row of `options` that matches each row's cell in this column, or -1."""
    if options.empty:
        return np.full(len(table), -1)
    wanted = pd.MultiIndex.from_arrays([rows.item_of(table), table[column]])
    return pd.MultiIndex.from_frame(options[["item", "option"]]).get_indexer(wanted)


def _ratings(rows: GroupRows, table: pd.DataFrame, column: str) -> np.ndarray:
    options = _numbered_options(rows)
    place = _place_among(options, rows, table, column)
    return np.where(place >= 0, np.append(options["value"], np.nan)[place], numbers(table, column))


def _stated_ends(rows: GroupRows) -> np.ndarray:
    """Return each response's scale ends as [n, 2], from `minimum` and `maximum` or else the listed points.

    An end that is not known is NaN.
    """
    table, options = rows.responses, _numbered_options(rows)
    # Two words may label only the ends of a slider, and so set no range.
    is_point = ~options["is_word"] | (options.groupby("item")["place"].transform("max") > 2)
    by_item = options[is_point.astype(bool)].groupby("item")["value"]
    ends = []
    for column, listed in (("minimum", by_item.min()), ("maximum", by_item.max())):
        stated = required_numbers(table, column)
        # An end that is stated on one of an item's rows holds for the rest.
        stated = np.where(np.isnan(stated), rows.fill_within_item(stated), stated)
        ends.append(np.where(np.isnan(stated), listed.reindex(rows.item).to_numpy(dtype=float), stated))
    wrong = ends[0] >= ends[1]
    if wrong.any() and (table["minimum"] != "").any():
        raise fault(table, wrong.argmax(), "the maximum must be above the minimum.")
    return np.column_stack(ends)


def _range_name(low: float, high: float) -> str:
    if np.isinf(low):
        return "range not stated" if np.isinf(high) else f"up to {high:g}"
    return f"from {low:g}" if np.isinf(high) else f"{low:g} to {high:g}"


def _check_one_range(rows: GroupRows, answer: np.ndarray) -> None:
    """Raise InputError if the answers look like a short scale mixed with a slider, with no ends stated."""
    by_item = pd.Series(answer).groupby(rows.item)
    highest = by_item.max().to_numpy()
    is_short = (highest <= SHORT_SCALE) & (by_item.min().to_numpy() >= 0)
    on_short = answer[is_short[rows.item]]
    if rows.means_only:
        is_enough = is_short.sum() >= 5 and 1 <= on_short.min() <= on_short.max() <= 7
    else:
        is_enough = is_short.sum() >= MIN_CELLS and len(on_short) >= 20 and not (on_short % 1).any()
        # Where people rate some of a slider's items near its low end, many of them go all the way.
        is_enough = is_enough and np.median(on_short) >= max(answer.min(), 0) + 2
    if is_enough and not is_short.all() and highest[~is_short].min() > SHORT_SCALE + LEAST_GAP:
        short, long = rows.item_ids[is_short.argmax()], rows.item_ids[highest.argmax()]
        raise InputError(
            f"{source(rows.responses)} seems to hold ratings on two scales: items such as {short!r} never pass "
            f"{on_short.max():g}, while {long!r} reaches {highest.max():g}. Give each row's ends in the columns "
            "minimum and maximum, even if they are all the same."
        )


def _check_range(rows: GroupRows, answer: np.ndarray) -> None:
    """Raise InputError if an answer lies outside its stated ends or its listed numbers. Words set no range."""
    for column, is_past in (("minimum", np.less), ("maximum", np.greater)):
        end = required_numbers(rows.responses, column)
        outside = is_past(answer, end)
        if outside.any() and not rows.means_only:
            first = outside.argmax()
            cause = f"the answer {answer[first]:g} lies past the {column}, {end[first]:g}."
            raise fault(rows.responses, first, f"{cause} If it stands for no answer, say so with --missing.")
    options = _numbered_options(rows)
    by_item = options[~options["is_word"]].groupby("item")["value"]
    low, high = (ends.reindex(rows.item).to_numpy(dtype=float) for ends in (by_item.min(), by_item.max()))
    outside = (answer < low) | (answer > high)
    if outside.any():
        first = outside.argmax()
        cause = rows.not_an_option(rows.responses["answer"].iloc[first], rows.item[first])
        raise fault(rows.responses, first, f"the answer {cause}")


def _points(rows: GroupRows) -> ChoiceGroup | None:
    options = _numbered_options(rows)

    def is_listed(table: pd.DataFrame, column: str) -> bool:
        return bool(((_place_among(options, rows, table, column) >= 0) | (table[column] == "")).all())

    if rows.means_only or not (is_listed(rows.responses, "answer") and is_listed(rows.responses, "truth")):
        return None
    beside = {
        model: numbers_beside
        for model, numbers_beside in rows.beside.items()
        if is_listed(rows.predicted(model), "answer")
    }
    return choice_group(replace(rows, beside=beside))
