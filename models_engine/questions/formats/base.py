"""What an answer format tells the rest of the program, which knows no format by name."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from models_engine.errors import InputError
from models_engine.questions.value import Value

Prediction = Mapping[str, float] | float
"""Probabilities by option value, or a number."""

DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


class QuestionType:
    """One way in which the editor, and the `type` column of a table, offer a format."""

    name: str
    summary: str
    other_names: tuple[str, ...] = ()
    """That a table may use."""
    fields: tuple[str, ...] = ()
    """Those of the format's own that a researcher sets. The form takes their titles and descriptions."""
    fixed: Mapping[str, Any] = {}
    """Those whose values make it this type."""
    initial: Mapping[str, Any] = {}
    """In a new question's form, where the format has no default."""
    help: Mapping[str, str] = {}
    """By field, in place of its description. `right` is added to that of the right answer."""
    numbers_its_options = False
    """Whether options that are typed without codes are stored as 1, 2, 3…"""

    def from_row(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Its fields, from the filled cells among a table's `options` (a list), `minimum` and `maximum`."""
        return cells

    def complete(self, settings: dict[str, Any]) -> dict[str, Any]:
        """With values for those that were left out, if the format's defaults will not do."""
        return settings


class Format(Value):
    """A subclass fixes `kind`, which also names its widget in the player."""

    kind: str
    question_types: ClassVar[tuple[QuestionType, ...]]
    seconds_to_answer: ClassVar[float]
    """For the checklist's estimate."""
    is_numeric: ClassVar[bool] = False
    """Whether a typed right answer is read as a number, with a decimal comma if it has one."""

    def clean(self, answer: str) -> str:
        """The one spelling in which the answer is stored. Raises InputError if it is not a valid one."""
        raise NotImplementedError

    def is_correct(self, answer: str, truth: str) -> bool:
        return answer == truth

    def credit(self, answer: str, truth: str) -> float:
        """From 0 to 1, for a block's points."""
        return float(self.is_correct(answer, truth))

    def error_deg(self, answer: str, truth: str) -> float | None:
        """For the exports' `error_deg`."""
        return None

    def in_words(self, answer: str) -> str:
        """As a participant sees it."""
        return answer

    def reworded(self, reword: Callable[[str, str], str]) -> Self:
        """With its labels translated, and its values as they are. `reword` takes a label's name and its words."""
        return self

    def describe_values(self) -> str:
        """For the codebook."""
        raise NotImplementedError

    @property
    def scored_as(self) -> str:
        """Its `format` in the exports and the report, which picks the scale that scores it."""
        return self.kind

    @property
    def rating_range(self) -> tuple[float, float] | None:
        """The ends of a rating that lists no points. The report scores each range apart."""
        return None

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        """A model's prediction as it is stored. The error completes "The prediction …"."""
        raise InputError(f"cannot be scored, as its format is {self.kind}")

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        """The answer of a simulated participant who follows the prediction."""
        raise NotImplementedError

    def guess(self, rng: np.random.Generator) -> str:
        """That of one who has no prediction to follow."""
        raise NotImplementedError


def finite_prediction(prediction: Prediction) -> float:
    if isinstance(prediction, Mapping | str) or not math.isfinite(prediction):
        raise InputError(f"must be a finite number, not {prediction!r}")
    return float(prediction)


def read_number(answer: str) -> float:
    if not DECIMAL.fullmatch(answer.strip()):
        raise InputError("the answer must be a number")
    return float(answer)


def format_number(number: float) -> str:
    return str(int(number)) if float(number).is_integer() else repr(float(number))
