"""The rare fields of a trial or a question that have no column of their own. Each set is one JSON cell."""

import json
from typing import Any

from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.formats.options import Options
from models_engine.questions.formats.text import MAX_TEXT_LENGTH, Text
from studies.design.parts import changed
from studies.document import Step
from studies.importing.files import parse_json

TRIAL_DETAILS = (
    *("reveal", "view", "declines", "is_commonmark", "has_study_direction"),
    *("key", "name", "name_counts", "title_counts"),
)
FORMAT_DETAILS = ("max_length", "tolerance_deg", "centre_label", "ahead_label", "decline")


def read_details(column: str, cell: str, known: tuple[str, ...]) -> dict[str, Any]:
    details = parse_json(cell or "{}", column)
    if not isinstance(details, dict) or not details.keys() <= set(known):
        raise InputError(f"{column} must be a JSON object, with names among {', '.join(known)}")
    return details


def with_question_details(question: Question, cell: str) -> Question:
    if not cell:
        return question
    answer_format = question.format
    details = read_details("question_details", cell, (*FORMAT_DETAILS, "symbols"))
    if "symbols" in details and isinstance(answer_format, Options):
        symbols = details.pop("symbols")
        if not isinstance(symbols, dict) or not symbols.keys() <= set(answer_format.values):
            raise InputError("the symbols in question_details must be an object, with options for names")
        details["options"] = [
            changed(each, symbol=symbols.get(each.value, "")) for each in answer_format.options
        ]
    if foreign := details.keys() - type(answer_format).model_fields.keys():
        raise InputError(f"a question of this type has no {min(foreign)}, which question_details gives")
    return changed(question, format=changed(answer_format, **details))


def holds_json(question: Question, step: Step) -> bool:
    """Return whether a lab's own page answers the question with text, which then has all the room there is."""
    return isinstance(question.format, Text) and step.stimulus is not None and step.stimulus.gives_answers


def question_details(question: Question, step: Step) -> str:
    if holds_json(question, step):
        length = question.format.model_dump(include={"max_length"})
        return "" if length == {"max_length": MAX_TEXT_LENGTH} else _as_cell(length)
    details = question.format.model_dump(mode="json", include=set(FORMAT_DETAILS), exclude_defaults=True)
    options = question.format.options if isinstance(question.format, Options) else ()
    if symbols := {option.value: option.symbol for option in options if option.symbol}:
        details["symbols"] = symbols
    return _as_cell(details)


def trial_details(step: Step, trial: str) -> str:
    """Return the cell that a step needs, in a row that names it `trial`."""
    details = step.model_dump(
        mode="json", include=set(TRIAL_DETAILS) - {"key", "name"}, exclude_defaults=True
    )
    return _as_cell(
        details | {name: own for name, own in (("key", step.key), ("name", step.name)) if own != trial}
    )


def _as_cell(details: dict[str, Any]) -> str:
    return json.dumps(details, ensure_ascii=False) if details else ""
