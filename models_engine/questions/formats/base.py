"""The interface of answer formats, through which the rest of the program uses them all alike."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from models_engine.errors import InputError
from models_engine.questions.value import Value

Prediction = Mapping[str, float] | float
"""A model's answer: probabilities by option value, or a number."""

DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


class QuestionType:
    """One way in which the editor, and the `type` column of a table, offer a format."""

    name: str
    summary: str
    other_names: tuple[str, ...] = ()
    """Other spellings of `name` that a table's `type` column may use."""
    fields: tuple[str, ...] = ()
    """The format's fields that a researcher sets. The form takes their titles and descriptions."""
    fixed: Mapping[str, Any] = {}
    """Values of the format's fields that define this type, such as `sliders=True`."""
    initial: Mapping[str, Any] = {}
    """The values that a new question's form starts with, for fields that have no default."""
    help: Mapping[str, str] = {}
    """Help text by field, in place of its description. The key `right` adds to the right answer's help."""
    numbers_its_options = False
    """Whether options that are typed without codes are stored as 1, 2, 3…"""

    def from_row(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Return the format's fields, given a table row's `options` (a list), `minimum` and `maximum`."""
        return cells

    def complete(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Return the settings, with values added for required fields that were left out."""
        return settings


class Format(Value):
    """The kind of answer that a question takes. A subclass fixes `kind`, which names its widget in the player."""

    kind: str
    question_types: ClassVar[tuple[QuestionType, ...]]
    seconds_to_answer: ClassVar[float]
    """How long an answer takes, for the checklist's estimate of a study's length."""
    is_numeric: ClassVar[bool] = False
    """Whether a typed right answer is read as a number, with a decimal comma if it has one."""
    can_be_mirrored: ClassVar[bool] = True

    def clean(self, answer: str) -> str:
        """Return the answer in the one spelling that is stored, or raise InputError if it is not valid."""
        raise NotImplementedError

    def as_given(self, answer: str) -> str:
        """Return what `clean` would lose of a valid answer, for the exports, or "" if it loses nothing."""
        return ""

    @property
    def ends(self) -> tuple[str, str] | None:
        """The words at the two ends, if it is a scale."""
        return None

    def mirrored(self, answer: str) -> str:
        """Return the stored answer that lies as far from the other end."""
        raise NotImplementedError

    def is_correct(self, answer: str, truth: str) -> bool:
        return answer == truth

    def credit(self, answer: str, truth: str) -> float:
        """Return the share of a question's points that the answer earns, from 0 to 1."""
        return float(self.is_correct(answer, truth))

    def error_deg(self, answer: str, truth: str) -> float | None:
        """Return the answer's error in degrees, for the exports, or None if it is not an angle."""
        return None

    def in_words(self, answer: str) -> str:
        """Return a stored answer in the words that the participant saw."""
        return answer

    def reworded(self, reword: Callable[[str, str], str]) -> Self:
        """Return a copy with its labels translated by `reword(name, words)`. Stored values do not change."""
        return self

    def describe_values(self) -> str:
        """Return a description of the possible answers, for the codebook."""
        raise NotImplementedError

    @property
    def scored_as(self) -> str:
        """The value of the `format` column in exports, which decides how the report scores the answers."""
        return self.kind

    @property
    def rating_range(self) -> tuple[float, float] | None:
        """The ends of a rating that lists no points. The report scores each range apart."""
        return None

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        """Return a model's prediction as it is stored, or raise an InputError that completes "The prediction …"."""
        raise InputError(f"cannot be scored, as its format is {self.kind}")

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        """Return the answer of a simulated participant who follows the prediction."""
        raise NotImplementedError

    def guess(self, rng: np.random.Generator) -> str:
        """Return the random answer of a simulated participant who has no prediction to follow."""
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
