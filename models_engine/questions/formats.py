"""Answer formats. Each checks an answer, gives it one spelling as text, and judges it against a truth."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from models_engine.errors import InputError
from models_engine.questions.value import Value

MAX_TEXT_LENGTH = 10_000
MAX_OPTIONS = 500


Prediction = Mapping[str, float] | float
"""Probabilities by option value, or a number."""


class Format(Value):
    """What every answer format tells the rest of the program."""

    kind: str

    @property
    def scored_as(self) -> str:
        """Its `format` in the exports and the report, which picks the scale that scores it."""
        return self.kind

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        """A model's prediction as it is stored. The error completes "The prediction …"."""
        raise InputError(f"cannot be scored, as its format is {self.kind}")

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        """The answer of a simulated participant who follows the prediction."""
        raise NotImplementedError


class Option(Value):
    value: str = Field(min_length=1, max_length=100)
    label: str = Field(min_length=1)
    symbol: str = ""
    """A drawing from the player's set, such as `arrow-up` or `object-blue`."""

    @field_validator("value")
    @classmethod
    def _exports_unchanged(cls, value: str) -> str:
        if value != value.strip() or looks_like_a_formula(value):
            raise ValueError("an option's value cannot start with =, +, - or @, or have spaces around it")
        return value


class Options(Format):
    options: tuple[Option, ...] = Field(min_length=2, max_length=MAX_OPTIONS)
    shuffle: bool = False
    """Gives each participant their own order."""

    @model_validator(mode="after")
    def _options_differ(self) -> Self:
        if len(set(self.values)) < len(self.options):
            raise ValueError("two options have the same value")
        return self

    @property
    def values(self) -> tuple[str, ...]:
        return tuple(option.value for option in self.options)

    def _probabilities(self, prediction: Prediction) -> dict[str, float]:
        if not isinstance(prediction, Mapping):
            raise InputError("must be a dict of probabilities by option")
        if unknown := set(prediction) - set(self.values):
            raise InputError(f"names {min(map(repr, unknown))}, which is no option")
        return {value: float(prediction.get(value, 0.0)) for value in self.values}


class Choice(Options):
    kind: Literal["choice"] = "choice"
    scale: bool = False
    """The options are the ordered points of a Likert scale, and are shown in a row."""

    def clean(self, answer: str) -> str:
        if answer not in self.values:
            raise InputError(f"the answer must be one of {', '.join(self.values)}")
        return answer

    def is_correct(self, answer: str, truth: str) -> bool:
        return answer == truth

    def guess(self, rng: np.random.Generator) -> str:
        return self.values[rng.integers(len(self.options))]

    @property
    def scored_as(self) -> str:
        return "rating" if self.scale else self.kind

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        if self.scale and not isinstance(prediction, Mapping):
            return _finite(prediction)
        shares = self._probabilities(prediction)
        if not all(share >= 0 for share in shares.values()) or abs(sum(shares.values()) - 1) > 1e-6:
            raise InputError(f"must be probabilities that sum to 1, not {shares}")
        return shares

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        if not isinstance(prediction, Mapping):
            prediction = self._between_points(prediction)
        options = sorted(prediction)
        shares = np.array([prediction[option] for option in options])
        return options[rng.choice(len(options), p=shares / shares.sum())]

    def _between_points(self, rating: float) -> dict[str, float]:
        """The two points round it, with the chances that make it their mean. Words count 1, 2, 3…"""
        points = {value: float(value) for value in self.values if _DECIMAL.fullmatch(value)}
        if len(points) < 2:
            points = {value: place for place, value in enumerate(self.values, 1)}
        ordered = sorted(points, key=points.__getitem__)
        place = float(np.interp(rating, [points[value] for value in ordered], range(len(ordered))))
        return {value: max(0.0, 1 - abs(index - place)) for index, value in enumerate(ordered)}


class MultipleChoice(Options):
    """An answer is the chosen values in the options' order, with | between them."""

    kind: Literal["multiple"] = "multiple"

    @model_validator(mode="after")
    def _values_can_be_joined(self) -> Self:
        if any("|" in value for value in self.values):
            raise ValueError("an option's value cannot hold a |")
        return self

    def clean(self, answer: str) -> str:
        chosen = set(answer.split("|"))
        if not chosen <= set(self.values):
            raise InputError(f"the answers must be among {', '.join(self.values)}")
        return "|".join(value for value in self.values if value in chosen)

    def is_correct(self, answer: str, truth: str) -> bool:
        return answer == truth

    def guess(self, rng: np.random.Generator) -> str:
        count = rng.integers(1, len(self.options), endpoint=True)
        return self.clean("|".join(rng.choice(self.values, count, replace=False)))

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        chances = self._probabilities(prediction)
        if not all(0 <= chance <= 1 for chance in chances.values()):
            raise InputError(f"must give each option's chance of being ticked, from 0 to 1, not {chances}")
        return chances

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        """An answer cannot be empty, so where none is drawn the likeliest is ticked."""
        chances = self._probabilities(prediction)
        ticked = [value for value, chance in chances.items() if rng.random() < chance]
        return "|".join(ticked) or max(chances, key=chances.__getitem__)


class Number(Format):
    kind: Literal["number"] = "number"
    minimum: float
    maximum: float
    whole: bool = False
    decline: Option | None = None
    """An answer that may be given in place of a number, such as "prefer not to say"."""

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> Self:
        if self.minimum > self.maximum:
            raise ValueError("the minimum is above the maximum")
        if self.whole and math.ceil(self.minimum) > self.maximum:
            raise ValueError("no whole number lies between the minimum and the maximum")
        return self

    def clean(self, answer: str) -> str:
        if self.decline and answer == self.decline.value:
            return answer
        number = _read_number(answer)
        if not self.minimum <= number <= self.maximum:
            raise InputError(f"the answer must be from {_spell(self.minimum)} to {_spell(self.maximum)}")
        if self.whole and not number.is_integer():
            raise InputError("the answer must be a whole number")
        return _spell(number)

    def is_correct(self, answer: str, truth: str) -> bool:
        return answer == truth

    def guess(self, rng: np.random.Generator) -> str:
        if self.whole:
            return str(rng.integers(math.ceil(self.minimum), math.floor(self.maximum), endpoint=True))
        return _spell(rng.uniform(self.minimum, self.maximum))

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        return _finite(prediction)

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        number = min(max(_finite(prediction), self.minimum), self.maximum)
        return str(round(number) if self.whole else number)


class Angle(Format):
    """Degrees clockwise from straight ahead."""

    kind: Literal["angle"] = "angle"
    tolerance_deg: float = Field(22.5, ge=0, le=180)
    centre_label: str = ""
    ahead_label: str = ""

    def clean(self, answer: str) -> str:
        degrees = _read_number(answer)
        if not 0 <= degrees <= 360:
            raise InputError("the answer must be an angle from 0 to 360 degrees")
        return _spell(degrees % 360)

    def error_deg(self, answer: str, truth: str) -> float:
        return abs((float(answer) - float(truth) + 180) % 360 - 180)

    def is_correct(self, answer: str, truth: str) -> bool:
        return self.error_deg(answer, truth) <= self.tolerance_deg

    def guess(self, rng: np.random.Generator) -> str:
        return str(rng.integers(360))


class Text(Format):
    kind: Literal["text"] = "text"
    max_length: int = Field(2000, ge=1, le=MAX_TEXT_LENGTH)

    def clean(self, answer: str) -> str:
        if len(answer) > self.max_length:
            raise InputError(f"the answer must be at most {self.max_length} characters long")
        return answer

    def is_correct(self, answer: str, truth: str) -> bool:
        return answer.strip().casefold() == truth.strip().casefold()

    def guess(self, rng: np.random.Generator) -> str:
        return "simulated"[: self.max_length]


AnswerFormat = Annotated[Choice | MultipleChoice | Number | Angle | Text, Field(discriminator="kind")]

_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def looks_like_a_formula(text: str) -> bool:
    """Whether a spreadsheet might run the text. A signed number is only a number."""
    return text.startswith(("=", "+", "-", "@", "\t", "\r")) and not _DECIMAL.fullmatch(text)


def _finite(prediction: Prediction) -> float:
    if isinstance(prediction, Mapping | str) or not math.isfinite(prediction):
        raise InputError(f"must be a finite number, not {prediction!r}")
    return float(prediction)


def _read_number(answer: str) -> float:
    if not _DECIMAL.fullmatch(answer.strip()):
        raise InputError("the answer must be a number")
    return float(answer)


def _spell(number: float) -> str:
    return str(int(number)) if float(number).is_integer() else repr(float(number))
