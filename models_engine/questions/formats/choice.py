"""One answer from a list, or one point of a Likert scale."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from models_engine.errors import InputError
from models_engine.questions.formats.base import (
    DECIMAL,
    Prediction,
    QuestionType,
    finite_prediction,
)
from models_engine.questions.formats.options import Options

AGREEMENT = ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree")
WIDEST_SCALE = 20


class ChoiceType(QuestionType):
    name = "choice"
    summary = "One answer from a list."
    fields = ("options", "shuffle")
    fixed = {"scale": False}


class LikertType(QuestionType):
    name = "Likert"
    summary = "One point on an ordered scale, stored as its number."
    other_names = ("scale",)
    fields = ("options",)
    fixed = {"scale": True}
    initial = {"options": "\n".join(AGREEMENT)}
    help = {
        "options": "One to a line, lowest first, and stored as 1, 2, 3… An empty line is a point with no words."
    }
    numbers_its_options = True

    def from_row(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Return the scale's options. With a minimum and a maximum, typed ones label every point, or
        the ends and any middle.
        """
        low, high, labels = cells.get("minimum"), cells.get("maximum"), cells.get("options", [])
        if low is None and high is None:
            return {"options": labels or list(AGREEMENT)}
        if low is None or high is None or low % 1 or high % 1 or not 0 < high - low <= WIDEST_SCALE:
            raise InputError(
                f"a scale of numbers needs a whole minimum and maximum, at most {WIDEST_SCALE} apart."
            )
        points = [str(point) for point in range(int(low), int(high) + 1)]
        if len(labels) not in (0, 2, 3, len(points)) or len(labels) > len(points):
            raise InputError(
                f"a scale of {len(points)} points takes that many options, or one for each end and any middle."
            )
        if len(labels) < len(points):
            if len(labels) == 3 and len(points) % 2 == 0:
                raise InputError(f"a scale of {len(points)} points has no middle point to label.")
            marked = (points[0], points[len(points) // 2], points[-1])
            words = dict(zip(marked if len(labels) == 3 else marked[::2], labels, strict=False))
            labels = [f"{point} {words.get(point, '')}".strip() for point in points]
        lines = [
            f"{point} = {label or point}" if label or point in (points[0], points[-1]) else ""
            for point, label in zip(points, labels, strict=True)
        ]
        return {"options": lines, "codes": True}


class Choice(Options):
    kind: Literal["choice"] = "choice"
    scale: bool = False
    """The options are the ordered points of a Likert scale, and are shown in a row."""

    question_types = (ChoiceType(), LikertType())
    seconds_to_answer = 3

    @property
    def points(self) -> dict[str, float]:
        """Return the number that each option of a scale stands for, by the option's value.

        Options that are words count 1, 2, 3… Among numbers, a word such as "don't know" is no point.
        """
        numbers = {value: float(value) for value in self.values if DECIMAL.fullmatch(value)}
        if len(numbers) >= 2:
            return numbers
        return {value: float(place) for place, value in enumerate(self.values, 1)}

    @property
    def ends(self) -> tuple[str, str] | None:
        labels = [option.label for option in self.options if option.value in self.points]
        return (labels[0], labels[-1]) if self.scale else None

    def mirrored(self, answer: str) -> str:
        values = list(self.points if self.scale else self.values)
        return self.exchanged(answer, dict(zip(values, reversed(values), strict=True)))

    def clean(self, answer: str) -> str:
        if answer not in self.values:
            raise InputError(f"the answer must be one of {', '.join(self.values)}")
        return answer

    def guess(self, rng: np.random.Generator) -> str:
        return self.values[rng.integers(len(self.options))]

    @property
    def scored_as(self) -> str:
        return "rating" if self.scale else self.kind

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        if self.scale and not isinstance(prediction, Mapping):
            return finite_prediction(prediction)
        return self._shares(prediction)

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        if not isinstance(prediction, Mapping):
            prediction = self._between_points(prediction)
        options = sorted(prediction)
        shares = np.array([prediction[option] for option in options])
        return options[rng.choice(len(options), p=shares / shares.sum())]

    def _between_points(self, rating: float) -> dict[str, float]:
        """Return the chances of the two points round a rating that make it their mean."""
        points = self.points
        ordered = sorted(points, key=points.__getitem__)
        place = float(np.interp(rating, [points[value] for value in ordered], range(len(ordered))))
        return {value: max(0.0, 1 - abs(index - place)) for index, value in enumerate(ordered)}
