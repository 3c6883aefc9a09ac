"""A number in known units, which is typed."""

import math
from collections.abc import Callable
from decimal import Decimal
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
from models_engine.questions.formats.options import Option

WIDEST_RANGE = 10**9


class NumberType(QuestionType):
    name = "number"
    summary = "A number within a range."
    fields = ("minimum", "maximum", "whole")
    initial = {"minimum": 0, "maximum": 100}

    def complete(self, settings: dict[str, Any]) -> dict[str, Any]:
        settings = {"minimum": -WIDEST_RANGE, "maximum": WIDEST_RANGE} | settings
        if max(abs(settings["minimum"]), abs(settings["maximum"])) > WIDEST_RANGE:
            raise InputError(f"A number’s range must lie within ±{WIDEST_RANGE:,}.")
        return settings


class Number(Format):
    kind: Literal["number"] = "number"
    minimum: float
    maximum: float
    whole: bool = Field(False, title="Whole numbers only")
    decline: Option | None = None
    """An answer that may be given in place of a number, such as "prefer not to say"."""

    question_types = (NumberType(),)
    seconds_to_answer = 6
    is_numeric = True

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> Self:
        if self.minimum > self.maximum:
            raise ValueError("the minimum is above the maximum")
        if self.whole and math.ceil(self.minimum) > self.maximum:
            raise ValueError("no whole number lies between the minimum and the maximum")
        return self

    def reworded(self, reword: Callable[[str, str], str]) -> Self:
        if self.decline is None:
            return self
        decline = self.decline.model_copy(update={"label": reword("option 1", self.decline.label)})
        return self.model_copy(update={"decline": decline})

    def clean(self, answer: str) -> str:
        if self.decline and answer == self.decline.value:
            return answer
        number = read_number(answer)
        if not self.minimum <= number <= self.maximum:
            raise InputError(
                f"the answer must be from {format_number(self.minimum)} to {format_number(self.maximum)}"
            )
        if self.whole and not number.is_integer():
            raise InputError("the answer must be a whole number")
        return format_number(number)

    def mirrored(self, answer: str) -> str:
        if self.decline and answer == self.decline.value:
            return answer
        # As decimals, so that 0.3 from the one end is just 0.3 from the other.
        low, high, number = (Decimal(str(each)) for each in (self.minimum, self.maximum, answer))
        return format_number(float(low + high - number))

    def describe_values(self) -> str:
        span = f"From {format_number(self.minimum)} to {format_number(self.maximum)}"
        return f"{span}; {self.decline.value} = {self.decline.label}" if self.decline else span

    def guess(self, rng: np.random.Generator) -> str:
        if self.whole:
            return str(rng.integers(math.ceil(self.minimum), math.floor(self.maximum), endpoint=True))
        return format_number(rng.uniform(self.minimum, self.maximum))

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        return finite_prediction(prediction)

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        number = min(max(finite_prediction(prediction), self.minimum), self.maximum)
        return str(round(number) if self.whole else number)
