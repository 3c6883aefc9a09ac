"""What the formats with a list of options share."""

from collections.abc import Callable, Mapping
from typing import Self

from pydantic import Field, field_validator, model_validator

from models_engine.errors import InputError
from models_engine.questions.formats.base import Format, Prediction
from models_engine.questions.value import Value

MAX_OPTIONS = 500
MAX_LABEL = 2000


class Option(Value):
    value: str = Field(min_length=1, max_length=MAX_LABEL)
    label: str
    """The words that people see. It is empty for an unlabelled point of a scale."""
    symbol: str = ""
    """A drawing from the player's set, such as `arrow-up` or `object-blue`."""
    picture: str = Field("", pattern=r"^([0-9a-f]{16})?$")
    """The hash of one of the study's pictures, which is shown in place of the label. The label describes it."""

    @property
    def words(self) -> str:
        return self.label or f"point {self.value}"

    @field_validator("value")
    @classmethod
    def _exports_unchanged(cls, value: str) -> str:
        if value != value.strip():
            raise ValueError("an option's value cannot have spaces around it")
        return value


class Options(Format):
    options: tuple[Option, ...] = Field(
        min_length=2,
        max_length=MAX_OPTIONS,
        description="One to a line. To store a code in place of the words, write it first: 3 = Often.",
    )
    shuffle: bool = Field(False, title="Shuffle the options")
    """Whether each participant gets their own order."""

    @model_validator(mode="after")
    def _options_differ(self) -> Self:
        if len(set(self.values)) < len(self.options):
            raise ValueError("two options have the same value")
        return self

    @property
    def values(self) -> tuple[str, ...]:
        return tuple(option.value for option in self.options)

    def reworded(self, reword: Callable[[str, str], str]) -> Self:
        options = [
            option.model_dump() | {"label": reword(f"option {number}", option.label)}
            for number, option in enumerate(self.options, 1)
        ]
        return self.read(self.model_dump() | {"options": options})

    def chosen(self, answer: str) -> list[Option]:
        return [option for option in self.options if option.value == answer]

    def exchanged(self, answer: str, others: Mapping[str, str]) -> str:
        """Return the answer with other options in place of those that `others` names, by value."""
        return self.clean("|".join(others.get(option.value, option.value) for option in self.chosen(answer)))

    def mirrored(self, answer: str) -> str:
        return self.exchanged(answer, dict(zip(self.values, reversed(self.values), strict=True)))

    def in_words(self, answer: str) -> str:
        return ", ".join(option.words for option in self.chosen(answer))

    def describe_values(self) -> str:
        return "; ".join(f"{option.value} = {option.words}" for option in self.options)

    def _probabilities(self, prediction: Prediction) -> dict[str, float]:
        if not isinstance(prediction, Mapping):
            raise InputError("must be a dict of probabilities by option")
        if unknown := set(prediction) - set(self.values):
            raise InputError(f"names {min(map(repr, unknown))}, which is no option")
        return {value: float(prediction.get(value, 0.0)) for value in self.values}

    def _shares(self, prediction: Prediction) -> dict[str, float]:
        shares = self._probabilities(prediction)
        if not all(share >= 0 for share in shares.values()) or abs(sum(shares.values()) - 1) > 1e-6:
            raise InputError(f"must be probabilities that sum to 1, not {shares}")
        return shares


class SeveralOptions(Options):
    """A format whose answer may name several options, with | between them."""

    @model_validator(mode="after")
    def _values_can_be_joined(self) -> Self:
        if any("|" in value for value in self.values):
            raise ValueError("an option's value cannot hold a |")
        return self
