"""The questionnaires' answers as counts, in groups that are too large to single anybody out."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from models_engine.questions import Choice, Number, Question, Text
from models_engine.questions.formats.base import DECIMAL
from models_engine.questions.formats.slider import Slider
from studies.results.participants import SurveyColumns
from studies.results.table import Table

SMALLEST_GROUP = 5
MOST_BANDS = 20
MERGED = "other answers"

Person = Mapping[str, str]
"""A row of the table of participants."""


class Group(NamedTuple):
    """The people whose answers are from the `first` to the `last` of some that have an order."""

    first: int
    last: int
    size: int


def summary_table(surveys: SurveyColumns, people: Sequence[Person]) -> Table:
    """Return how many gave each answer to each question. No row joins two questions, or has under five people."""

    def rows() -> Iterator[tuple[str, str, str, str]]:
        for column, questions in surveys.questions.items():
            if any(isinstance(question.format, Text) for question in questions):
                continue
            answers = [person[column] for person in people if person[column]]
            for words, size in merged_counts(_counts(questions, answers)).items():
                yield column, surveys.meanings[column], words, str(size)

    return Table(("question", "prompt", "answer", "participants"), list(rows()))


def merged_counts(counts: Mapping[str, int]) -> dict[str, int]:
    """Return the counts with the smallest merged into one, until none is too small. Too few in all give none."""
    kept, merged = dict(counts), 0
    for words in sorted(kept, key=kept.__getitem__):
        if kept[words] < SMALLEST_GROUP or 0 < merged < SMALLEST_GROUP:
            merged += kept.pop(words)
    if merged >= SMALLEST_GROUP:
        kept[MERGED] = kept.get(MERGED, 0) + merged
    return kept


def _counts(questions: Sequence[Question], answers: Sequence[str]) -> dict[str, int]:
    if len({question.format for question in questions}) > 1:
        # Conditions have other options or ranges here, so only the stored values are sure to fit them all.
        return Counter(sorted(answers))
    shape = questions[0].format
    if isinstance(shape, Number | Slider):
        numbers = [float(answer) for answer in answers if DECIMAL.fullmatch(answer)]
        counts = _bands(numbers, shape)
        if isinstance(shape, Number) and shape.decline:
            counts[shape.decline.label] = len(answers) - len(numbers)
        return counts
    if isinstance(shape, Choice) and shape.scale:
        words = [option.words for option in shape.options]
        groups = _neighbours_merged(Counter(map(shape.values.index, answers)))
        return {" to ".join(dict.fromkeys([words[first], words[last]])): size for first, last, size in groups}
    return Counter(sorted(shape.in_words(answer) or answer for answer in answers))


def _bands(numbers: Sequence[float], shape: Number | Slider) -> dict[str, int]:
    """Count the numbers in round bands. The outer two are open, since the extremes are each one person's."""
    width = _round_width((shape.maximum - shape.minimum) / MOST_BANDS or 1)
    if isinstance(shape, Number) and shape.whole:
        width = max(width, 1)
    groups = _neighbours_merged(Counter(math.floor(round(number / width, 9)) for number in numbers))
    edges = [f"{(group.last + 1) * width:.10g}" for group in groups[:-1]]
    if not edges:
        return {"any number": len(numbers)}
    between = [f"{low} to under {high}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]}", *between, f"{edges[-1]} or more"]
    return {name: group.size for name, group in zip(names, groups, strict=True)}


def _round_width(at_least: float) -> float:
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(power * step for step in (1, 2, 5, 10) if power * step >= at_least)


def _neighbours_merged(sizes: Mapping[int, int]) -> list[Group]:
    """Return groups of neighbouring places, each large enough unless it is the only one."""
    groups: list[Group] = []
    left = sum(sizes.values())
    for place, size in sorted(sizes.items()):
        if groups and min(groups[-1].size, left) < SMALLEST_GROUP:
            groups[-1] = Group(groups[-1].first, place, groups[-1].size + size)
        else:
            groups.append(Group(place, place, size))
        left -= size
    return groups
