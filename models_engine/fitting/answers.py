"""People's answers as arrays, and how likely they are under a model's predictions p.

A cell holds one number. A rating or a number has one cell, and any other question has one for each option.

choices              ln((1 - lapse) p + lapse / options) for each answer
numbers and ticks    normal errors round p, with each group's variance at its best
ratings              the same round a + b p, with b >= 0
weights              the same round 1 / options + b (p - 1 / options)

The report ranks ratings and weights by correlation, which a and b do not change, so the fit sets them free.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from models_engine.questions import Choice, Prediction, Question
from models_engine.questions.formats.base import DECIMAL, Format
from models_engine.questions.formats.options import Options
from models_engine.scoring.inputs.conditions import conditions_that_matter, crossed
from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.inputs.group import MAX_COLUMNS
from models_engine.scoring.scales.nominal.calibration import log_loss

BY_OPTION = ("choice", "weights", "multiple")
FITTED_SCALES = (*BY_OPTION, "rating", "number")
TINY = 1e-12


class Asked(NamedTuple):
    """An item, after one history if the model learns."""

    block: str
    cluster: str
    """The scenario that it belongs to. A trial that is in none is its own."""
    item: str
    question: Question


class Answer(NamedTuple):
    person: int
    asked: int
    """The question's position in the list of what was asked."""
    text: str
    conditions: tuple[str, ...] = ()
    """The person's level of each factor between people."""


class Totals(NamedTuple):
    """For each cell, the number of answers, their sum and the sum of their squares."""

    counts: np.ndarray
    sum: np.ndarray
    squares: np.ndarray


class Group(NamedTuple):
    """The cells of one question in one block, which the report scores together."""

    block: str
    question: str
    scale: str
    range: str
    cells: np.ndarray


class Answers:
    def __init__(self, asked: Sequence[Asked], answers: Sequence[Answer]) -> None:
        self.asked = asked
        formats = [each.question.format for each in asked]
        sizes = [len(_options(shape)) or 1 for shape in formats]
        self.starts = np.cumsum([0, *sizes])
        """The first cell of each thing asked, and then the number of cells."""
        self.cells = int(self.starts[-1])

        # These arrays have an entry for each cell.
        self.options = np.repeat(sizes, sizes)
        self.cluster = np.repeat(_numbered(each.cluster for each in asked), sizes)
        self._asked = np.repeat(np.arange(len(asked)), sizes)
        self._item = _numbered(each.item for each in asked)[self._asked]
        self._option = np.arange(self.cells) - self.starts[self._asked]
        scales = np.array([shape.scored_as for shape in formats], str)[self._asked]
        self.is_choice = scales == "choice"
        self._is_share = np.isin(scales, BY_OPTION)
        self._sums_to_one = np.isin(scales, ("choice", "weights"))

        # These have an entry for each answer that can be fitted.
        numbers = [_given(formats[answer.asked], answer.text) for answer in answers]
        kept = [answer for answer, own in zip(answers, numbers, strict=True) if own]
        first_cell = self.starts[[answer.asked for answer in kept]]
        self.person_of_answer = np.array([answer.person for answer in kept], int)
        self.cluster_of_answer = self.cluster[first_cell]
        self._factors = {
            str(number): Factor(tuple(dict.fromkeys(levels)), _numbered(levels))
            for number, levels in enumerate(zip(*(answer.conditions for answer in kept), strict=True))
        }

        # These have an entry for each number of each answer.
        lengths = self.options[first_cell]
        self._answer = np.repeat(np.arange(len(kept)), lengths)
        offset = np.arange(len(self._answer)) - (np.cumsum(lengths) - lengths)[self._answer]
        self._cell = first_cell[self._answer] + offset
        self._value = np.array([number for own in numbers for number in own], float)

        self.responses = len(kept)
        self.people = len(set(self.person_of_answer.tolist()))
        self.clusters = len(set(self.cluster.tolist()))
        self.whole = self.totals(np.ones(self.responses))
        names = _group_names(asked)
        group = _numbered(names)[self._asked]
        groups = (
            Group(*name, np.flatnonzero(group == number)) for number, name in enumerate(dict.fromkeys(names))
        )
        self.groups = [each for each in groups if self.whole.counts[each.cells].any()]

    def totals(self, weights: np.ndarray) -> Totals:
        """Return the totals when each answer counts as many times as its weight."""
        by_number = weights[self._answer].astype(float)
        return Totals(
            counts=np.bincount(self._cell, by_number, self.cells),
            sum=np.bincount(self._cell, by_number * self._value, self.cells),
            squares=np.bincount(self._cell, by_number * self._value**2, self.cells),
        )

    def in_cells(self, predictions: Sequence[Prediction | None]) -> np.ndarray:
        """Return a number for each cell, with NaN where the model abstained."""
        cells = np.full(self.cells, np.nan)
        for number, (each, prediction) in enumerate(zip(self.asked, predictions, strict=True)):
            if prediction is not None:
                start, end = self.starts[number : number + 2]
                cells[start:end] = _numbers(each.question.format, prediction)
        return cells

    def as_predictions(self, cells: np.ndarray) -> list[Prediction]:
        predictions: list[Prediction] = []
        for each, own in zip(self.asked, np.split(cells, self.starts[1:-1]), strict=True):
            options = _options(each.question.format)
            predictions.append(dict(zip(options, own.tolist(), strict=True)) if options else float(own[0]))
        return predictions

    def as_shares(self, predicted: np.ndarray) -> np.ndarray:
        """Return predictions [setting, cell] with each share between 0 and 1, and summing to 1 where they must."""
        clipped = np.where(self._is_share, predicted.clip(TINY, 1), predicted)
        sums = np.add.reduceat(clipped, self.starts[:-1], axis=1)[:, self._asked]
        return clipped / np.where(self._sums_to_one, sums, 1)

    def with_lapses(self, predicted: np.ndarray, lapse: float) -> np.ndarray:
        """Return the predictions with guessing mixed into those of choices."""
        return np.where(self.is_choice, (1 - lapse) * predicted.clip(0) + lapse / self.options, predicted)

    def log_likelihood(self, totals: Totals, predicted: np.ndarray, lapses: np.ndarray) -> np.ndarray:
        """Return it for each setting, from predictions [setting, cell] and a lapse for each setting."""
        found = np.zeros(len(predicted))
        chosen = np.flatnonzero(self.is_choice & (totals.sum > 0))
        if len(chosen):
            lapse = lapses[:, None]
            chances = (1 - lapse) * predicted[:, chosen].clip(0) + lapse / self.options[chosen]
            found += np.log(chances.clip(TINY)) @ totals.sum[chosen]
        for group in self.groups:
            if group.scale != "choice":
                found += self._normal_log_likelihood(group, totals, predicted[:, group.cells])
        return found

    def _normal_log_likelihood(self, group: Group, totals: Totals, expected: np.ndarray) -> np.ndarray:
        count, total, squares = (each[group.cells] for each in totals)
        answered = count.sum()
        if not answered:
            return np.zeros(len(expected))
        if group.scale in ("rating", "weights"):
            if group.scale == "rating":
                middle = total.sum() / answered
                centred = expected - (expected @ count / answered)[:, None]
            else:
                middle = 1 / self.options[group.cells]
                centred = expected - middle
            slope = (centred @ (total - count * middle)).clip(0) / (centred**2 @ count + TINY)
            expected = middle + slope[:, None] * centred
        squared_errors = squares.sum() - 2 * expected @ total + expected**2 @ count
        return -answered / 2 * np.log(squared_errors.clip(TINY) / answered)

    def for_each_number(self, predicted: np.ndarray, row_of_answer: np.ndarray) -> np.ndarray:
        """Return the prediction for each number of each answer, from [row, cell] and each answer's row."""
        return predicted[row_of_answer[self._answer], self._cell]

    def log_loss(self, cells: np.ndarray, predicted: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Return the mean log loss of the choices in these cells, once for each row of `draws`.

        `predicted` comes from `for_each_number`. `draws` is [resample, cluster]: how often each cluster counts.
        """
        rows = np.flatnonzero(np.isin(self._cell, cells))
        cell, votes = self._cell[rows], self._value[rows]
        losses = votes * log_loss(predicted[rows], self.options[cell])
        loss_by_cluster = np.bincount(self.cluster[cell], losses, self.clusters)
        votes_by_cluster = np.bincount(self.cluster[cell], votes, self.clusters)
        with np.errstate(invalid="ignore"):
            return (draws @ loss_by_cluster) / (draws @ votes_by_cluster)

    def correlation(self, cells: np.ndarray, predicted: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Return the correlation with people's means, or NaN if there is none. The arguments are as for `log_loss`."""
        people, model, cluster = self._means(cells, predicted)
        x, y = people - people.mean(), model - model.mean()

        def summed(values: np.ndarray) -> np.ndarray:
            return draws @ np.bincount(cluster, values, self.clusters)

        size, sum_x, sum_y = summed(np.ones(len(x))), summed(x), summed(y)
        sum_xx, sum_yy = summed(x * x), summed(y * y)
        with np.errstate(invalid="ignore", divide="ignore"):
            spreads = (sum_xx - sum_x**2 / size).clip(0) * (sum_yy - sum_y**2 / size).clip(0)
            both_vary = (spreads > TINY * sum_xx * sum_yy) & (min(np.ptp(x), np.ptp(y)) > TINY)
            return np.where(both_vary, (summed(x * y) - sum_x * sum_y / size) / np.sqrt(spreads), np.nan)

    def _means(self, cells: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return people's mean, the model's mean and the cluster of each point that the report would correlate.

        A point is one option of one item, in each of the conditions that matter.
        """
        rows = np.flatnonzero(np.isin(self._cell, cells))
        cell, given, predicted = self._cell[rows], self._value[rows], predicted[rows]
        answers, first, answer = np.unique(self._answer[rows], return_index=True, return_inverse=True)
        factors = {name: Factor(own.levels, own.level[answers]) for name, own in self._factors.items()}

        def by_answer(values: np.ndarray) -> np.ndarray:
            return csr_array((values, (answer, self._option[cell] % MAX_COLUMNS))).toarray()

        item = _numbered(self._item[cell][first].tolist())
        person = _numbered(self.person_of_answer[answers].tolist())
        model = np.ones(len(answers), dtype=bool), by_answer(predicted)
        names = conditions_that_matter(factors, item, person, by_answer(given), lambda: iter([model]))
        item_in_condition = crossed(item, [factors[name] for name in names])[answer]
        _, first_row, point = np.unique(
            item_in_condition * self.options.max() + self._option[cell],
            return_index=True,
            return_inverse=True,
        )
        sizes = np.bincount(point)
        return (
            np.bincount(point, given) / sizes,
            np.bincount(point, predicted) / sizes,
            self.cluster[cell][first_row],
        )


def _group_names(asked: Sequence[Asked]) -> list[tuple[str, str, str, str]]:
    """Return the block, question, scale and range of each. As in the report, a range is named only beside another."""
    names = [(each.block, each.question.key, each.question.format.scored_as) for each in asked]
    ranges = [_range(each.question.format) for each in asked]
    counts = Counter(name for name, _ in set(zip(names, ranges, strict=True)))
    return [(*name, own if counts[name] > 1 else "") for name, own in zip(names, ranges, strict=True)]


def _range(shape: Format) -> str:
    if shape.scored_as != "rating":
        return ""
    ends = shape.rating_range or _points(shape).values()
    return f"{min(ends):g} to {max(ends):g}" if ends else ""


def _options(shape: Format) -> tuple[str, ...]:
    """Return the options that have a cell each. A rating or a number has none."""
    return shape.values if isinstance(shape, Options) and shape.scored_as in BY_OPTION else ()


def _points(shape: Format) -> dict[str, float]:
    return shape.points if isinstance(shape, Choice) else {}


def _given(shape: Format, text: str) -> list[float]:
    """Return an answer's numbers, or none for "prefer not to say". Imported means may stand in for answers."""
    options = _options(shape)
    if not options:
        points = _points(shape)
        if text in points:
            return [points[text]]
        return [float(text)] if DECIMAL.fullmatch(text) else []
    if text in options:
        return _numbers(shape, {text: 1})
    if text.startswith("{") and not text.startswith(options):
        return _numbers(shape, json.loads(text))
    weights = {}
    for part in text.split("|"):
        if part in options:
            weights[part] = 1.0
        else:
            option, _, weight = part.rpartition("=")
            weights[option] = float(weight)
    return _numbers(shape, weights)


def _numbers(shape: Format, prediction: Prediction) -> list[float]:
    if not isinstance(prediction, Mapping):
        return [prediction]
    options = _options(shape)
    if options:
        return [prediction.get(option, 0.0) for option in options]
    # Chances for the points of a scale stand for their mean.
    shares = {point: prediction.get(value, 0.0) for value, point in _points(shape).items()}
    total = sum(shares.values())
    return [sum(point * share for point, share in shares.items()) / total if total else np.nan]


def _numbered(keys: Iterable[object]) -> np.ndarray:
    """Return a number for each key, counting the distinct keys in the order met."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)
