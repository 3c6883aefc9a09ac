"""The scales of numbers in known units and of angles. A model is close if it is near each person's answer."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from models_engine.scoring.effects import Quantity
from models_engine.scoring.inputs.group import GroupRows
from models_engine.scoring.measures.agreement import NO_PAIRS, alpha
from models_engine.scoring.measures.bootstrap import Sample, Statistic
from models_engine.scoring.measures.correlation import correlation, rmse_to_means
from models_engine.scoring.measures.estimate import POSITIVE, Outcome, as_measure
from models_engine.scoring.measures.individuals import decile, mean_over_people, own_means
from models_engine.scoring.measures.jackknife import UNBOUNDED, jackknife_root
from models_engine.scoring.measures.misses import Miss, miss_of_means
from models_engine.scoring.measures.votes import range_edges, range_names, shares_in_ranges
from models_engine.scoring.presentation.wording import listed, stated
from models_engine.scoring.results import GroupReport, ItemAnswers, Measure, Standing
from models_engine.scoring.scales.correlated import CEILING
from models_engine.scoring.scales.numbers import (
    NO_NUMBERS,
    NumberGroup,
    expected_values,
    numeric_rows,
    required_numbers,
)
from models_engine.scoring.scales.scale import (
    FROM_ZERO,
    NO_TRUTH,
    ByLevel,
    GroupMeasures,
    Panel,
    Points,
    Scale,
    Scatter,
    in_brief,
    means_by_item,
)
from models_engine.tables import numbers

USE_RATING = "RMSE suits only a score in known units. If these are ratings, set their format to rating."


class DistanceMeasures(GroupMeasures):
    """The measures that need only a distance and a mean, and so suit both numbers and angles."""

    ranked_by = "rmse_to_people"
    model_keys: tuple[str, ...] = (ranked_by, "rmse")
    brief_model_keys = compared_keys = model_keys
    bounds = POSITIVE
    """The least and the greatest possible distance."""
    group: NumberGroup

    def error(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return values - reference

    def mean_of_item(self, sample: Sample, values: np.ndarray, *, without_own: bool = False) -> np.ndarray:
        """Return the mean of each response's item, leaving out the response itself if `without_own`."""
        given, total = values[sample.mask], np.bincount(sample.item, values[sample.mask])[sample.item]
        raters = sample.raters[sample.item]
        return sample.spread((total - given) / (raters - 1) if without_own else total / raters)

    def alpha(self, sample: Sample) -> Outcome:
        return alpha(sample, self.group.answer, interval=True)

    def compute_score(self, model: str, sample: Sample) -> Outcome:
        return self._rmse_to_people(sample, self.group.with_guesses(model))

    def line(self, sample: Sample) -> Outcome:
        """Return the line to beat: the RMSE of each answer from the mean of the answers in the other folds."""
        if not sample.fold.any():
            return "there is only one answer"
        return self._rmse_to_people(sample, self._mean_of_other_folds(sample))

    def quantities(self) -> list[Quantity]:
        group = self.group
        if not group.has_truth.any():
            return []
        models = {model: abs(self.error(group.models[model], group.truth)) for model in self.order}
        return [Quantity("error", abs(self.error(group.answer, group.truth)), models, self.bounds)]

    def losses(self, models: Sequence[str]) -> np.ndarray:
        predicted = [*map(self.group.with_guesses, models), self._mean_of_other_folds(self.whole)]
        return self.error(np.array(predicted), self.group.answer) ** 2

    def misses(self, model: str) -> list[Miss]:
        group, sample = self.group, self.whole.where(self.answered[model])
        errors = self.error(group.answer, group.models[model])
        means = self.mean_of_item(sample, errors)
        squares = sample.item_means(self.error(errors, means) ** 2) * sample.raters
        residuals = self.error(means, np.zeros(1))
        found = miss_of_means(
            sample.item_codes, sample.item_means(residuals), squares, sample.raters, self.whole.items
        )
        return [found]

    def _mean_of_other_folds(self, sample: Sample) -> np.ndarray:
        answers, fold = self.group.answer[sample.mask], sample.fold
        of_folds = np.array([self.group.mean(answers[fold != number]) for number in range(fold.max() + 1)])
        return sample.spread(of_folds[fold])

    def _rmse_to_people(self, sample: Sample, predicted: np.ndarray) -> Outcome:
        return jackknife_root(sample, self.error(predicted, self.group.answer) ** 2, self.bounds)

    def people(self, sample: Sample, *, brief: bool = False) -> dict[str, Outcome | Measure]:
        group = self.group
        judged, paired = sample.where(group.has_truth), sample.with_two_raters()
        squares = self.error(group.answer, group.truth) ** 2
        found: dict[str, Outcome | Measure] = {"rmse": NO_TRUTH, "rmse_to_people": NO_PAIRS}
        if judged.size:
            found["rmse"] = judged.estimate(
                mean_over_people(own_means(judged, squares, np.sqrt)), self.bounds
            )
        if paired.size:
            # Like the lower ceiling: each answer against the others' mean, found once and then resampled.
            apart = self.error(group.answer, self.mean_of_item(paired, group.answer, without_own=True)) ** 2
            found["rmse_to_people"] = paired.estimate(_root(paired.mean_over_responses(apart)), self.bounds)
        if brief:
            return found
        found["alpha"] = self.alpha(sample)
        best = decile(judged, squares, 0.1, self.bounds, np.sqrt) if judged.size else (NO_TRUTH, NO_TRUTH)
        found["top_decile_rmse"], found["top_decile_rmse_by_luck"] = best
        return found

    def model(self, sample: Sample, model: str, *, brief: bool = False) -> dict[str, Outcome]:
        group = self.group
        found = {self.ranked_by: self.score(model, sample), "rmse": NO_TRUTH}
        judged = sample.where(group.has_truth)
        if judged.size:
            squares = judged.mean_over_items(self.error(group.models[model], group.truth) ** 2)
            found["rmse"] = judged.estimate(_root(squares), self.bounds, of_items=True)
        return found

    def item_answers(self, closest: str | None) -> dict[int, ItemAnswers]:
        group, whole = self.group, self.whole

        def by_item(sample: Sample, values: np.ndarray) -> np.ndarray:
            first = np.unique(sample.item, return_index=True)[1]
            return means_by_item(whole, sample, self.mean_of_item(sample, values)[sample.mask][first])

        human = by_item(whole, group.answer)
        means = {
            model: by_item(whole.where(mask), group.models[model]) for model, mask in self.answered.items()
        }
        gaps = {model: abs(self.error(predicted, human)) for model, predicted in means.items()}
        found = {}
        for item in self.shown_items(gaps.get(closest or "")):
            here = group.item == item
            given = {model: group.models[model][here & mask] for model, mask in self.answered.items()}
            given = {model: numbers for model, numbers in given.items() if len(numbers)}
            edges = range_edges(np.concatenate([group.answer[here], *given.values()]))
            truth = group.truth[here][0]
            found[item] = ItemAnswers(
                **group.item_name(item),
                truth=None if np.isnan(truth) else f"{truth:g}",
                responses=int(here.sum()),
                options=range_names(edges),
                humans=shares_in_ranges(group.answer[here], edges),
                models={model: shares_in_ranges(numbers, edges) for model, numbers in given.items()},
                gaps={model: gaps[model][item] for model in given},
                human_mean=human[item],
                model_means={model: means[model][item] for model in given},
            )
        return found


class NumberMeasures(DistanceMeasures):
    compared_keys = model_keys = (*DistanceMeasures.model_keys, "correlation", "rmse_to_means")

    def __init__(self, group: NumberGroup, whole: Sample) -> None:
        super().__init__(group, whole)
        self.cells = group.cells()

    def people(self, sample: Sample, *, brief: bool = False) -> dict[str, Outcome | Measure]:
        found = super().people(sample, brief=brief)
        return found if brief else found | {"correlation_ceiling": self.cells.of_people(sample).ceiling}

    def model(self, sample: Sample, model: str, *, brief: bool = False) -> dict[str, Outcome]:
        found = super().model(sample, model)
        if not brief:
            people, predicted = self.cells.pair(sample, model)
            found["correlation"] = correlation(people, predicted)
            found["rmse_to_means"] = rmse_to_means(people, predicted.values, math.inf)
        return found

    def quantities(self) -> list[Quantity]:
        models = {model: self.group.models[model] for model in self.order}
        return [Quantity("answer", self.group.answer, models, UNBOUNDED), *super().quantities()]

    def doubts(self, first: str) -> list[str]:
        # A rating has no right answer, so numbers that have one are in known units.
        if self.group.has_truth.any():
            return []
        signs = list(self._signs_of_ratings(first))
        return [*signs, USE_RATING] if signs else []

    def _signs_of_ratings(self, first: str) -> Iterator[str]:
        if outside := [model for model in self.order if self._is_mostly_outside(model)]:
            yield f"Most predictions of {listed(outside)} lie outside the range of people's answers."
        pairs = {
            model: self.cells.pair(self.whole.where(self.answered[model]), model) for model in self.order
        }
        if not pairs[first][1].is_constant:
            return
        correlated = [model for model, pair in pairs.items() if as_measure(correlation(*pair)).sign > 0]
        if correlated:
            yield f"{first} is a constant, while people's means rise and fall with {listed(correlated)}."

    def _is_mostly_outside(self, model: str) -> bool:
        answers, predicted = self.group.answer, self.group.models[model][self.answered[model]]
        return bool(np.mean((predicted < answers.min()) | (predicted > answers.max())) > 0.5)


class Interval(Scale):
    columns = ("rmse_to_people", "rmse_to_means", "rmse", "correlation")
    main_columns = columns
    references = {"correlation": CEILING}
    people_columns = ("rmse", "top_decile_rmse", "top_decile_rmse_by_luck", "alpha")
    panels = (
        Panel(
            "rmse_to_people",
            "RMSE to people (lower is closer)",
            ("rmse_to_people", "rmse_to_people"),
            FROM_ZERO,
        ),
        Panel("rmse", "RMSE against the truth", ("rmse", "rmse"), FROM_ZERO),
    )
    panels_caption = (
        "Bars are 95% intervals. The grey bands are people's own figures, with their intervals. The dashed line is "
        "the line to beat."
    )
    by_level = (ByLevel("rmse", ("rmse",), FROM_ZERO), ByLevel("rmse_to_people", ("rmse_to_people",)))
    against_truth = "rmse"
    line = "people's mean answer to the other items"
    group_class = NumberGroup
    method = (
        "On numbers, models were ranked by their root mean squared distance from each person's answer. The line "
        "to beat was the mean answer in the other folds."
    )

    def read(self, rows: GroupRows) -> NumberGroup | str:
        numeric = numeric_rows(rows)
        if numeric is None:
            return NO_NUMBERS
        return self.group_class(
            **numeric.layout(),
            answer=numbers(numeric.responses, "answer"),
            truth=numeric.fill_within_item(required_numbers(numeric.responses, "truth")),
            models={model: self.predicted(numeric, model) for model in numeric.beside},
        )

    def predicted(self, rows: GroupRows, model: str) -> np.ndarray:
        return expected_values(rows, model, lambda table: required_numbers(table, "answer"))

    def measures(self, group: NumberGroup, whole: Sample) -> DistanceMeasures:
        return NumberMeasures(group, whole)

    def people_finding(self, group: GroupReport) -> list[str]:
        return [f"People's RMSE is {stated(group.humans['rmse'])}."]

    def closeness(self, group: GroupReport, best: Standing) -> list[str]:
        miss, others = group.models[best.model]["rmse_to_people"], group.humans["rmse_to_people"]
        target = "a person's answer" if group.participants else "people's mean"
        reference = "" if others.value is None else f", and the mean of the other people by {stated(others)}"
        return [f"It misses {target} by {stated(miss)}{reference}."]

    def scatter(self, group: GroupReport, models: Sequence[str]) -> Scatter:
        panels = []
        for model in models:
            items = [item for item in group.item_answers if model in item.model_means]
            panels.append(
                Points(
                    model,
                    x=[item.model_means[model] for item in items],
                    y=[item.human_mean or 0.0 for item in items],
                    remark=in_brief(group.models[model], correlation="r", rmse_to_means="RMSE"),
                    levels=[item.levels for item in items],
                    has_same_units=True,
                )
            )
        caption = "A point is one item: the model's answer, and people's mean."
        return Scatter("shares", "Model against people", caption, "Model's answer", "People's mean", panels)


def _root(mean_square: Statistic) -> Statistic:
    return lambda weights: np.sqrt(np.maximum(mean_square(weights), 0))


Component = Callable[[np.ndarray], np.ndarray]


def _direction(mean_of: Callable[[Component], np.ndarray]) -> np.ndarray:
    """Return the mean of angles, which is the direction of the mean of their unit vectors."""
    sine = mean_of(lambda degrees: np.sin(np.radians(degrees)))
    cosine = mean_of(lambda degrees: np.cos(np.radians(degrees)))
    return np.degrees(np.arctan2(sine, cosine)) % 360


class AngleGroup(NumberGroup):
    def mean(self, values: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(_direction(lambda part: np.asarray(np.average(part(values), weights=weights))))

    def as_numbers(self, model: str = "") -> np.ndarray:
        radians = np.radians(super().as_numbers(model))
        return np.hstack([np.sin(radians), np.cos(radians)])


class AngleMeasures(DistanceMeasures):
    bounds = (0.0, 180.0)

    def error(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return (values - reference + 180) % 360 - 180

    def mean_of_item(self, sample: Sample, values: np.ndarray, *, without_own: bool = False) -> np.ndarray:
        plain_mean = super().mean_of_item
        return _direction(lambda part: plain_mean(sample, part(values), without_own=without_own))

    def alpha(self, sample: Sample) -> Outcome:
        return "not defined for angles"


class Circular(Interval):
    """Angles, in degrees. They are scored as numbers are, but differ by the shorter way round."""

    group_class = AngleGroup

    def predicted(self, rows: GroupRows, model: str) -> np.ndarray:
        return _direction(
            lambda part: expected_values(rows, model, lambda table: part(required_numbers(table, "answer")))
        )

    def measures(self, group: NumberGroup, whole: Sample) -> AngleMeasures:
        return AngleMeasures(group, whole)
