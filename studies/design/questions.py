"""Questions as researchers type them, in a form or in a table's cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.text import slugify

from models_engine.errors import InputError
from models_engine.questions import MultipleChoice, Option, Question
from models_engine.questions.formats import MAX_OPTIONS, Options, looks_like_a_formula

TYPES = {
    "choice": "One answer from a list.",
    "multiple choice": "Any number of answers from a list.",
    "Likert": "One point on an ordered scale, stored as its number.",
    "number": "A number within a range.",
    "text": "A few words or sentences.",
    "angle": "A direction on a dial, in degrees clockwise from straight ahead.",
}
AGREEMENT = ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree")
WIDEST_RANGE = 10**9
MAX_PROMPT = 2000

_VALUE_AND_LABEL = re.compile(r"(\S+) = (.+)")


@dataclass(frozen=True)
class TypedQuestion:
    type: str
    key: str
    prompt: str
    required: bool = True
    options: Sequence[str] = ()
    """Each a label, or `value = label`."""
    shuffle: bool = False
    minimum: float | None = None
    maximum: float | None = None
    whole: bool = False
    max_length: int = 2000
    tolerance_deg: float = 22.5

    def build(self, like: Question | None = None) -> Question:
        """What a form has no field for, such as the options' symbols, is kept from `like`."""
        if len(self.prompt) > MAX_PROMPT:
            raise InputError(f"A question may be {MAX_PROMPT:,} characters long.")
        kept = like.model_dump() if like else {"format": {}}
        own = {"key": self.key, "prompt": self.prompt, "required": self.required}
        try:
            return Question.read(kept | own | {"format": kept["format"] | self._format(like)})
        except InputError as error:
            raise InputError(re.sub(r"format\.\w+[.\w]*: ", "", str(error))) from error

    def _format(self, like: Question | None) -> dict[str, Any]:
        if self.type == "number":
            low = -WIDEST_RANGE if self.minimum is None else self.minimum
            high = WIDEST_RANGE if self.maximum is None else self.maximum
            if max(abs(low), abs(high)) > WIDEST_RANGE:
                raise InputError(f"A number’s range must lie within ±{WIDEST_RANGE:,}.")
            return {"kind": "number", "minimum": low, "maximum": high, "whole": self.whole}
        if self.type == "text":
            return {"kind": "text", "max_length": self.max_length}
        if self.type == "angle":
            return {"kind": "angle", "tolerance_deg": self.tolerance_deg}
        listed = {"options": self._options(like), "shuffle": self.shuffle and self.type != "Likert"}
        if self.type == "multiple choice":
            return {"kind": "multiple", **listed}
        return {"kind": "choice", "scale": self.type == "Likert", **listed}

    def _options(self, like: Question | None) -> list[Option]:
        lines = [line.strip() for line in self.options if line.strip()]
        before = like.format.options if like and isinstance(like.format, Options) else ()
        if before and lines == spell_options(before):
            return list(before)
        if not lines and self.type == "Likert":
            lines = list(AGREEMENT)
        if len(lines) > MAX_OPTIONS:
            raise InputError(f"A choice may have {MAX_OPTIONS} options.")
        if len(lines) < 2:
            raise InputError("A choice needs at least two options.")
        symbols = {option.value: option.symbol for option in before}
        are_numbers = all(re.fullmatch(r"-?[0-9]+", line) for line in lines)
        options = []
        for number, line in enumerate(lines, 1):
            pair = _VALUE_AND_LABEL.fullmatch(line)
            code = str(number) if self.type == "Likert" and not are_numbers else _value_for(line, number)
            value, label = pair.groups() if pair else (code, line)
            options.append(Option.read({"value": value, "label": label, "symbol": symbols.get(value, "")}))
        labels = [option.label for option in options]
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise InputError(
                f"Two options would read “{twice[0]}”. For words that hold a =, put a code first: 1 = x = 3."
            )
        return options


def _value_for(label: str, number: int) -> str:
    is_plain = len(label) <= 100 and "|" not in label and not looks_like_a_formula(label)
    return label if is_plain else slugify(label)[:90].strip("-") or f"option_{number}"


def type_of(question: Question) -> str:
    if getattr(question.format, "scale", False):
        return "Likert"
    return "multiple choice" if isinstance(question.format, MultipleChoice) else question.format.kind


def spell_options(options: Sequence[Option]) -> list[str]:
    return [own.label if own.value == own.label else f"{own.value} = {own.label}" for own in options]


def read_answer(question: Question, typed: str) -> str:
    """An answer as it would be stored. An option may be named by its value or its label, in any case."""
    if not isinstance(question.format, Options):
        try:
            return question.format.clean(typed.strip())
        except InputError as error:
            raise InputError(f"{typed!r} cannot be the answer: {error}.") from error
    parts = typed.split("|") if isinstance(question.format, MultipleChoice) else [typed]
    options = question.format.options
    return question.format.clean("|".join(_value_named(part.strip(), options) for part in parts))


def _value_named(name: str, options: Sequence[Option]) -> str:
    for spell in (str, str.casefold):
        by_value = [own.value for own in options if spell(own.value) == spell(name)]
        by_label = [own.value for own in options if spell(own.label) == spell(name)]
        if len(found := by_value or by_label) == 1:
            return found[0]
    raise InputError(f"{name!r} is not one of the options ({', '.join(own.label for own in options)}).")
