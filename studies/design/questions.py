"""Questions as researchers type them, in a form or in a table's cells."""

import re
from collections.abc import Sequence
from typing import Any

from django.utils.text import slugify

from models_engine.errors import InputError
from models_engine.formulas import looks_like_a_formula
from models_engine.questions import MultipleChoice, Option, Question
from models_engine.questions.formats import QUESTION_TYPES, QuestionType
from models_engine.questions.formats.options import MAX_OPTIONS, Options

MAX_PROMPT = 2000

_VALUE_AND_LABEL = re.compile(r"(\S+) = (.+)")


def typed_question(
    type_name: str, settings: dict[str, Any], like: Question | None = None, **fields: Any
) -> Question:
    """`settings` are the format's, with its `options` as lines. `fields` are the question's own.

    What a form has no field for, such as the options' symbols, is kept from `like`.
    """
    if len(fields["prompt"]) > MAX_PROMPT:
        raise InputError(f"A question may be {MAX_PROMPT:,} characters long.")
    answer_format, question_type = QUESTION_TYPES[type_name]
    given = question_type.complete(
        {name: settings[name] for name in question_type.fields if name in settings}
    )
    if "options" in question_type.fields:
        given["options"] = _options(given.get("options", ()), question_type, like)
    kept = like.model_dump() if like else {"format": {"kind": answer_format.model_fields["kind"].default}}
    try:
        return Question.read(kept | fields | {"format": kept["format"] | given | dict(question_type.fixed)})
    except InputError as error:
        raise InputError(re.sub(r"format\.\w+(: |\.options[.\w]*: |\.)", "", str(error))) from error


def _options(typed: Sequence[str], question_type: QuestionType, like: Question | None) -> list[Option]:
    """Each line is a label, or `value = label`."""
    lines = [line.strip() for line in typed if line.strip()]
    before = like.format.options if like and isinstance(like.format, Options) else ()
    if before and lines == option_lines(before):
        return list(before)
    if len(lines) > MAX_OPTIONS:
        raise InputError(f"A choice may have {MAX_OPTIONS} options.")
    if len(lines) < 2:
        raise InputError("A choice needs at least two options.")
    symbols = {option.value: option.symbol for option in before}
    is_numbered = question_type.numbers_its_options and not all(
        re.fullmatch(r"-?[0-9]+", line) for line in lines
    )
    options = []
    for number, line in enumerate(lines, 1):
        pair = _VALUE_AND_LABEL.fullmatch(line)
        value, label = (
            pair.groups() if pair else (str(number) if is_numbered else _value_for(line, number), line)
        )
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
    settings = dict(question.format).items()
    return next(each.name for each in question.format.question_types if each.fixed.items() <= settings)


def option_lines(options: Sequence[Option]) -> list[str]:
    return [
        option.label if option.value == option.label else f"{option.value} = {option.label}"
        for option in options
    ]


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
    for fold in (str, str.casefold):
        by_value = [option.value for option in options if fold(option.value) == fold(name)]
        by_label = [option.value for option in options if fold(option.label) == fold(name)]
        if len(found := by_value or by_label) == 1:
            return found[0]
    raise InputError(f"{name!r} is not one of the options ({', '.join(option.label for option in options)}).")
