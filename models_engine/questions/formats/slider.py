"""A rating on a line between two labelled ends. It starts with no thumb, which would anchor the answer."""

import math
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models_engine.errors import InputError
from models_engine.questions.formats.base import (
    Format,
    Prediction,
    QuestionType,
    finite_prediction,
    format_number,
    read_number,
)

FARTHEST_END = 10**6
DECIMALS = 6
FEWEST_WHOLE_STEPS = 20


class SliderType(QuestionType):
    name = "slider"
    summary = "A rating on a line between two labelled ends."
    fields = ("minimum", "maximum", "low_label", "middle_label", "high_label", "steps")

    def from_row(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Take the row's options as the labels of the ends and any middle. A long scale moves in whole numbers."""
        labels = cells.pop("options", ["", ""])
        if len(labels) not in (2, 3):
            raise InputError("a slider takes two options, one for each end, or three with its middle.")
        low, high = cells.get("minimum", 0), cells.get("maximum", 100)
        if not (low % 1 or high % 1) and FEWEST_WHOLE_STEPS <= high - low <= 1000:
            cells = {"steps": int(high - low)} | cells
        middle = labels[1] if len(labels) == 3 else ""
        return cells | {"low_label": labels[0], "middle_label": middle, "high_label": labels[-1]}


class Slider(Format):
    kind: Literal["slider"] = "slider"
    minimum: float = Field(0, ge=-FARTHEST_END, le=FARTHEST_END)
    maximum: float = Field(100, ge=-FARTHEST_END, le=FARTHEST_END)
    low_label: str = Field("", max_length=200, title="Label of the low end")
    middle_label: str = Field("", max_length=200, title="Label of the middle")
    high_label: str = Field("", max_length=200, title="Label of the high end")
    steps: int = Field(100, ge=1, le=1000, description="From end to end. For 1 to 7 in whole numbers, 6.")

    question_types = (SliderType(),)
    seconds_to_answer = 5
    is_numeric = True

    @model_validator(mode="after")
    def _ends_are_apart(self) -> Self:
        if self.maximum - self.minimum < 0.01:
            raise ValueError("the maximum must be above the minimum, by 0.01 or more")
        return self

    def reworded(self, reword: Callable[[str, str], str]) -> Self:
        ends = {
            "low_label": reword("low end", self.low_label),
            "middle_label": reword("middle", self.middle_label),
            "high_label": reword("high end", self.high_label),
        }
        return self.read(self.model_dump() | ends)

    def clean(self, answer: str) -> str:
        number = read_number(answer)
        nearest = self._nearest_point(number)
        if not math.isclose(number, float(nearest), rel_tol=0, abs_tol=2 * 10**-DECIMALS):
            raise InputError(f"the answer must be a point of the slider, such as {nearest}")
        return nearest

    @property
    def ends(self) -> tuple[str, str]:
        return self.low_label, self.high_label

    def mirrored(self, answer: str) -> str:
        return self._nearest_point(self.minimum + self.maximum - float(answer))

    def describe_values(self) -> str:
        marks = (
            (self.minimum, self.low_label),
            ((self.minimum + self.maximum) / 2, self.middle_label),
            (self.maximum, self.high_label),
        )
        low, middle, high = (
            f"{format_number(number)} ({label})" if label else format_number(number)
            for number, label in marks
        )
        through = f" through {middle}" if self.middle_label else ""
        return f"From {low}{through} to {high}, in {self.steps} steps"

    @property
    def scored_as(self) -> str:
        return "rating"

    @property
    def rating_range(self) -> tuple[float, float]:
        return self.minimum, self.maximum

    def check_prediction(self, prediction: Prediction) -> float:
        return finite_prediction(prediction)

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        return self._nearest_point(finite_prediction(prediction))

    def guess(self, rng: np.random.Generator) -> str:
        return self._point(int(rng.integers(self.steps, endpoint=True)))

    def _nearest_point(self, number: float) -> str:
        share = (number - self.minimum) / (self.maximum - self.minimum)
        return self._point(round(min(max(share, 0), 1) * self.steps))

    def _point(self, step: int) -> str:
        return format_number(
            round(self.minimum + (self.maximum - self.minimum) * step / self.steps, DECIMALS)
        )
