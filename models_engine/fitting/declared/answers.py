"""Answers and predictions as numbers, in cells: one for a rating or a number, and else one for each option."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from models_engine.questions import Prediction, Question
from models_engine.questions.formats.base import DECIMAL, Format
from models_engine.questions.formats.options import Options
from models_engine.scoring.inputs.conditions import conditions_that_matter, crossed
from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.inputs.group import MAX_COLUMNS

BY_OPTION = ("choice", "weights", "multiple")
FITTED_SCALES = (*BY_OPTION, "rating", "number")


class Asked(NamedTuple):
    """An item, after one history if the model learns."""

    block: str
    cluster: str
    item: str
    question: Question


class Answer(NamedTuple):
    person: int
    asked: int
    text: str
    conditions: tuple[str, ...] = ()
    """The person's level of each factor between people."""


class Totals(NamedTuple):
    """[cell]"""

    counts: np.ndarray
    sum: np.ndarray
    squares: np.ndarray


class Group(NamedTuple):
    block: str
    question: str
    scale: str
    range: str
    cells: np.ndarray


class Means(NamedTuple):
    """[point]"""

    people: np.ndarray
    model: np.ndarray
    cluster: np.ndarray


class Answers:
    def __init__(self, asked: Sequence[Asked], answers: Sequence[Answer]) -> None:
        self.asked = asked
        formats = [each.question.format for each in asked]
        sizes = [
            len(each.values) if isinstance(each, Options) and _is_by_option(each) else 1 for each in formats
        ]
        self.starts, self.options = np.cumsum([0, *sizes]), np.repeat(sizes, sizes)
        self.cluster = np.repeat(_numbered(each.cluster for each in asked), sizes)
        self._item = np.repeat(_numbered(each.item for each in asked), sizes)
        self._option = np.arange(len(self._item)) - np.repeat(self.starts[:-1], sizes)
        names = _group_names(asked)
        group = np.repeat(_numbered(names), sizes)
        rows = [
            (place, answer.person, self.starts[answer.asked] + offset, value)
            for place, answer in enumerate(answers)
            for offset, value in enumerate(_given(formats[answer.asked], answer.text))
        ]
        answer, person, cell, self._value = np.array(rows).reshape(-1, 4).T
        self._person, self._cell = _numbered(person.tolist()), cell.astype(int)
        self._answer = answer.astype(int)
        levels = zip(*(each.conditions for each in answers), strict=True)
        self._factors = {
            str(number): Factor(tuple(dict.fromkeys(own)), _numbered(own)[self._answer])
            for number, own in enumerate(levels)
        }
        self.people, self.clusters = len(set(person.tolist())), len(set(self.cluster.tolist()))
        self.responses = int(np.isin(self._cell, self.starts).sum())
        groups = (
            Group(*name, np.flatnonzero(group == number)) for number, name in enumerate(dict.fromkeys(names))
        )
        self.whole = self.totals()
        self.groups = [each for each in groups if self.whole.counts[each.cells].any()]

    def totals(self, of_clusters: np.ndarray | None = None, of_people: np.ndarray | None = None) -> Totals:
        """With a weight for each cluster and each person."""
        weights = np.ones(len(self._cell)) if of_people is None else of_people[self._person]
        scale = 1 if of_clusters is None else of_clusters[self.cluster]
        return Totals(
            *(
                scale * np.bincount(self._cell, weights * self._value**power, len(self.cluster))
                for power in range(3)
            )
        )

    def means(self, group: Group, predicted: np.ndarray) -> Means:
        """The points that the report would correlate: an item in each condition that matters, and each option."""
        rows = np.flatnonzero(np.isin(self._cell, group.cells))
        cell = self._cell[rows]
        _, first, answer = np.unique(self._answer[rows], return_index=True, return_inverse=True)
        factors = {name: Factor(own.levels, own.level[rows][first]) for name, own in self._factors.items()}

        def by_answer(values: np.ndarray) -> np.ndarray:
            return csr_array((values, (answer, self._option[cell] % MAX_COLUMNS))).toarray()

        item, person = _numbered(self._item[cell][first].tolist()), self._person[rows][first]
        model = np.ones(len(first), dtype=bool), by_answer(predicted[cell])
        names = conditions_that_matter(
            factors, item, person, by_answer(self._value[rows]), lambda: iter([model])
        )
        split = crossed(item, [factors[name] for name in names])[answer]
        point = np.unique(split * self.options.max() + self._option[cell], return_inverse=True)[1]
        people, its = (
            np.bincount(point, own) / np.bincount(point) for own in (self._value[rows], predicted[cell])
        )
        return Means(people, its, self.cluster[cell][np.unique(point, return_index=True)[1]])

    def in_cells(self, predictions: Sequence[Prediction | None]) -> np.ndarray:
        """[cell], with NaN where the model abstained."""
        cells = np.full(len(self.cluster), np.nan)
        for number, (each, prediction) in enumerate(zip(self.asked, predictions, strict=True)):
            if prediction is not None:
                cells[self.starts[number] : self.starts[number + 1]] = _numbers(
                    each.question.format, prediction
                )
        return cells

    def as_predictions(self, cells: np.ndarray) -> list[Prediction]:
        return [
            dict(zip(shape.values, own.tolist(), strict=True))
            if isinstance(shape := each.question.format, Options) and _is_by_option(shape)
            else float(own[0])
            for each, own in zip(self.asked, np.split(cells, self.starts[1:-1]), strict=True)
        ]


def _group_names(asked: Sequence[Asked]) -> list[tuple[str, str, str, str]]:
    """The block, question, scale and range of each. As in the report, a range is named only beside another."""
    names = [(each.block, each.question.key, each.question.format.scored_as) for each in asked]
    ranges = [_range(each.question.format) for each in asked]
    counts = Counter(name for name, _ in set(zip(names, ranges, strict=True)))
    return [(*name, own if counts[name] > 1 else "") for name, own in zip(names, ranges, strict=True)]


def _range(shape: Format) -> str:
    ends = shape.rating_range or _points(shape).values() if shape.scored_as == "rating" else ()
    return f"{min(ends):g} to {max(ends):g}" if ends else ""


def _is_by_option(shape: Format) -> bool:
    return shape.scored_as in BY_OPTION


def _given(shape: Format, text: str) -> list[float]:
    """Empty for an answer such as "prefer not to say". An imported pool may hold means in place of answers."""
    if not (isinstance(shape, Options) and _is_by_option(shape)):
        points = _points(shape)
        return [points[text]] if text in points else [float(text)] if DECIMAL.fullmatch(text) else []
    if text in shape.values:
        return _numbers(shape, {text: 1})
    if text.startswith("{") and not text.startswith(shape.values):
        return _numbers(shape, json.loads(text))
    parts = ((part, "", "1") if part in shape.values else part.rpartition("=") for part in text.split("|"))
    return _numbers(shape, {option: float(weight) for option, _, weight in parts})


def _numbers(shape: Format, prediction: Prediction) -> list[float]:
    if not isinstance(prediction, Mapping):
        return [prediction]
    assert isinstance(shape, Options)
    if _is_by_option(shape):
        return [prediction.get(value, 0.0) for value in shape.values]
    shares = {point: prediction.get(value, 0.0) for value, point in _points(shape).items()}
    total = sum(shares.values())
    return [sum(point * share for point, share in shares.items()) / total if total else np.nan]


def _points(shape: Format) -> dict[str, float]:
    """Of a Likert scale. Words count 1, 2, 3…, but among numbers a word is no point."""
    values = shape.values if isinstance(shape, Options) else ()
    points = {value: float(value) for value in values if DECIMAL.fullmatch(value)}
    return points if len(points) > 1 else {value: place for place, value in enumerate(values, 1)}


def _numbered(keys: Iterable[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)
