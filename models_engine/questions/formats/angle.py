"""A direction, which is set on a dial."""

from typing import Literal

import numpy as np
from pydantic import Field

from models_engine.errors import InputError
from models_engine.questions.formats.base import (
    Format,
    Prediction,
    QuestionType,
    finite_prediction,
    format_number,
    read_number,
)


class AngleType(QuestionType):
    name = "angle"
    summary = "A direction on a dial, in degrees clockwise from straight ahead."
    fields = ("tolerance_deg",)


class Angle(Format):
    """Degrees clockwise from straight ahead."""

    kind: Literal["angle"] = "angle"
    tolerance_deg: float = Field(22.5, ge=0, le=180, title="Right within (degrees)")
    centre_label: str = ""
    ahead_label: str = ""

    question_types = (AngleType(),)
    seconds_to_answer = 15
    is_numeric = True

    def clean(self, answer: str) -> str:
        degrees = read_number(answer)
        if not 0 <= degrees <= 360:
            raise InputError("the answer must be an angle from 0 to 360 degrees")
        return format_number(degrees % 360)

    def mirrored(self, answer: str) -> str:
        return format_number(round(-float(answer) % 360, 9))

    def error_deg(self, answer: str, truth: str) -> float:
        return abs((float(answer) - float(truth) + 180) % 360 - 180)

    def is_correct(self, answer: str, truth: str) -> bool:
        return self.error_deg(answer, truth) <= self.tolerance_deg

    def describe_values(self) -> str:
        return "Degrees clockwise from straight ahead"

    def check_prediction(self, prediction: Prediction) -> float:
        return finite_prediction(prediction) % 360

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        return str(round(finite_prediction(prediction)) % 360)

    def guess(self, rng: np.random.Generator) -> str:
        return str(rng.integers(360))
