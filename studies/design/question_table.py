"""Steps from a table with one question to a row."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.tables import fault, flags, numbers, read_table
from studies.design.parts import MAX_TEXT, changed, free_key, key_from, with_questions
from studies.design.questions import TYPES, TypedQuestion, read_answer
from studies.document import Step

COLUMNS = (
    *("question", "type", "options", "right_answer", "required", "shuffle"),
    *("minimum", "maximum", "whole", "name", "page", "text"),
)
OTHER_NAMES = {
    **{"prompt": "question", "format": "type", "choices": "options", "key": "name"},
    **{"truth": "right_answer", "correct_answer": "right_answer", "min": "minimum", "max": "maximum"},
}
MAX_ROWS = 1000
_TYPES = {name.casefold(): name for name in TYPES} | {"multiple": "multiple choice", "scale": "Likert"}


def read_questions(data: bytes, name: str, title: str, *, pooled: bool) -> tuple[list[Step], list[str]]:
    """The steps, and the columns that were not used. Rows with the same `page` share a step.

    If `pooled`, the same words on another page get the same name, and so are scored together.
    """
    table = read_table(data, name, expected=[*COLUMNS, *OTHER_NAMES])
    for theirs, ours in OTHER_NAMES.items():
        if theirs in table and ours not in table:
            table = table.rename(columns={theirs: ours})
    if "question" not in table:
        raise InputError(f"{name} has no column named question. Its columns are {', '.join(table.columns)}.")
    if not 1 <= len(table) <= MAX_ROWS:
        raise InputError(f"{name} must hold from 1 to {MAX_ROWS:,} questions, not {len(table):,}.")
    unused = [column for column in table.columns if column not in COLUMNS]
    table = table.reindex(columns=COLUMNS, fill_value="")
    parsed = {column: flags(table, column) for column in ("required", "shuffle", "whole")}
    parsed |= {column: _limits(table, column) for column in ("minimum", "maximum")}

    steps: dict[str, Step] = {}
    taken: set[str] = set()
    for position, row in enumerate(table.to_dict("records")):
        try:
            typed = _typed(row, {column: values[position] for column, values in parsed.items()})
            page = re.sub(r"^(\d+)[.,]0+$", r"\1", row["page"])
            if page.casefold() not in steps:
                heading = title if not page or page.isdigit() else page
                steps[page.casefold()] = Step(key=key_from(page or title, "page"), title=heading)
            step = _with_text(steps[page.casefold()], row["text"])
            if not row["name"]:
                rivals = [asked.key for asked in step.questions] if pooled else taken
                typed = replace(typed, key=free_key(typed.key, rivals))
            taken.add(typed.key)
            steps[page.casefold()] = _with_question(step, typed, row["right_answer"], table, position)
        except InputError as error:
            raise (
                error if str(error).startswith(f"{name}, row") else fault(table, position, str(error))
            ) from None
    return list(steps.values()), unused


def _limits(table: pd.DataFrame, column: str) -> np.ndarray:
    values = numbers(table, column)
    if (wrong := np.isnan(values) & (table[column] != "").to_numpy()).any():
        raise fault(
            table, wrong.argmax(), f"the {column} {table[column].iloc[wrong.argmax()]!r} is no number."
        )
    return values


def _typed(row: dict[str, str], parsed: dict[str, float]) -> TypedQuestion:
    if not row["question"]:
        raise InputError("the question is empty.")
    spelt = re.sub(r"[\s_-]+", " ", row["type"].casefold()) or _implied_type(row)
    if spelt not in _TYPES:
        raise InputError(f"the type must be one of {', '.join(TYPES)}, not {row['type']!r}.")
    options = re.split(r"[|\n]", row["options"])
    if row["options"] and len(options) < 2:
        raise InputError(f"put a | between the options, which {row['options']!r} lacks.")
    if row["options"] and _TYPES[spelt] in ("number", "text", "angle"):
        raise InputError(f"a question of type {spelt} has no options.")
    low, high = (None if np.isnan(parsed[end]) else float(parsed[end]) for end in ("minimum", "maximum"))
    if _TYPES[spelt] == "Likert" and (low, high) != (None, None):
        options = _scale(low, high, [own.strip() for own in options if own.strip()])
    elif (low, high) != (None, None) and _TYPES[spelt] != "number":
        raise InputError(f"a question of type {spelt} has no minimum or maximum.")
    name = re.sub(r"[\s-]+", "_", row["name"].casefold())
    if name and not re.fullmatch(r"[a-z][a-z0-9_]{0,49}", name):
        raise InputError(f"a name is a letter and then letters, digits or _, unlike {row['name']!r}.")
    return TypedQuestion(
        type=_TYPES[spelt],
        key=name or key_from(row["question"], "question"),
        prompt=row["question"],
        required=bool(parsed["required"] != 0),
        options=options,
        shuffle=bool(parsed["shuffle"] == 1),
        minimum=low,
        maximum=high,
        whole=bool(parsed["whole"] == 1),
    )


def _implied_type(row: dict[str, str]) -> str:
    return "choice" if row["options"] else "number" if row["minimum"] or row["maximum"] else "text"


def _scale(low: float | None, high: float | None, labels: list[str]) -> list[str]:
    """Its points, with a label for none, for each end or for each."""
    if low is None or high is None or not (low.is_integer() and high.is_integer() and 0 < high - low <= 20):
        raise InputError("a scale of numbers needs a whole minimum and maximum, at most 20 apart.")
    points = [str(point) for point in range(int(low), int(high) + 1)]
    if len(labels) == len(points):
        return [f"{point} = {label}" for point, label in zip(points, labels, strict=True)]
    if len(labels) not in (0, 2):
        raise InputError(f"a scale of {len(points)} points takes that many options, or one for each end.")
    ends = dict(zip((points[0], points[-1]), labels, strict=False))
    return [f"{point} = {point} {ends.get(point, '')}".strip() for point in points]


def _with_text(step: Step, text: str) -> Step:
    text = text.replace("\r\n", "\n")
    if len(text) > MAX_TEXT:
        raise InputError(f"a page's text may be {MAX_TEXT:,} characters long.")
    if text and step.text not in ("", text):
        raise InputError("its page already has another text. Give it a page of its own.")
    return changed(step, text=text) if text else step


def _with_question(step: Step, typed: TypedQuestion, right: str, table: pd.DataFrame, position: int) -> Step:
    question = typed.build()
    if right and typed.type in ("number", "angle"):
        number = numbers(table.iloc[[position]], "right_answer")[0]
        right = right if np.isnan(number) else repr(float(number))
    truth = {question.name: read_answer(question, right)} if right else {}
    return with_questions(step, [*step.questions, question], truths=step.truths | truth)
