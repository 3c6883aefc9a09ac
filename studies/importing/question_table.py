"""Steps from a table with one question to a row."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.formats import QUESTION_TYPES
from models_engine.questions.typed import typed_name, typed_number, typed_question
from models_engine.tables import fault, flags, numbers, read_table, source
from studies.design.parts import MAX_TEXT, changed, key_from, name_for, with_question
from studies.document import Step

COLUMNS = (
    *("question", "type", "options", "right_answer", "required", "shuffle"),
    *("minimum", "maximum", "whole", "steps", "codes", "name", "subject", "page", "text"),
)
OTHER_NAMES = {
    **{"prompt": "question", "format": "type", "choices": "options", "key": "name"},
    **{"truth": "right_answer", "correct_answer": "right_answer", "min": "minimum", "max": "maximum"},
}
MAX_ROWS = 1000
_TYPES = {
    spelling.casefold(): name
    for name, (_, question_type) in QUESTION_TYPES.items()
    for spelling in (name, *question_type.other_names)
}


def read_questions(
    data: bytes, name: str, title: str, *, pooled: bool, rivals: Sequence[Question] = ()
) -> tuple[list[Step], list[str]]:
    """The steps, and the columns that were not used. Rows with the same `page` share a step.

    If `pooled`, the same words on another page get the same name, and so are scored together. `rivals` are the
    questions whose names are taken already.
    """
    table = with_our_names(read_table(data, name, expected=[*COLUMNS, *OTHER_NAMES]))
    if not 1 <= len(table) <= MAX_ROWS:
        raise InputError(f"{name} must hold from 1 to {MAX_ROWS:,} questions, not {len(table):,}.")
    unused = [column for column in table.columns if column not in COLUMNS]
    table = table.reindex(columns=COLUMNS, fill_value="")
    parsed = parsed_cells(table)

    steps: dict[str, Step] = {}
    named, page = list(rivals), ""
    for position, row in enumerate(table.to_dict("records")):
        try:
            question = question_in(row, parsed[position])
            page = re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(row["page"].split())) or page
            if page.casefold() not in steps:
                heading = title if not page or page.isdigit() else page
                steps[page.casefold()] = Step(key=key_from(page or title, "page"), title=heading)
            step = _with_text(steps[page.casefold()], row["text"])
            if not row["name"]:
                question = changed(question, key=name_for(question, named, step.questions, pooled=pooled))
            named.append(question)
            steps[page.casefold()] = with_question(
                step, len(step.questions), question, right=row["right_answer"]
            )
        except InputError as error:
            raise fault(table, position, str(error)) from None
    return list(steps.values()), unused


def with_our_names(table: pd.DataFrame) -> pd.DataFrame:
    """Beside a `prompt` column, `question` is the name. Otherwise it is the wording."""
    if {"prompt", "question"} <= set(table) and not {"name", "key"} & set(table):
        table = table.rename(columns={"question": "name"})
    for theirs, ours in OTHER_NAMES.items():
        if theirs in table and ours not in table:
            table = table.rename(columns={theirs: ours})
    if "question" not in table:
        raise InputError(
            f"{source(table)} has no column named question. Its columns are {', '.join(table.columns)}."
        )
    return table.replace(r"\r\n?", "\n", regex=True)


def parsed_cells(table: pd.DataFrame) -> list[dict[str, float]]:
    """Each row's flags and numbers, which are read by the ways of their whole column."""
    parsed = {column: flags(table, column) for column in ("required", "shuffle", "whole", "codes")}
    parsed |= {column: _limits(table, column) for column in ("minimum", "maximum", "steps")}
    return [dict(zip(parsed, cells, strict=True)) for cells in zip(*parsed.values(), strict=True)]


def _limits(table: pd.DataFrame, column: str) -> np.ndarray:
    values = numbers(table, column, percent_of=100)
    if (wrong := np.isnan(values) & (table[column] != "").to_numpy()).any():
        raise fault(
            table, wrong.argmax(), f"the {column} {table[column].iloc[wrong.argmax()]!r} is no number."
        )
    return values


def question_in(row: dict[str, str], parsed: dict[str, float]) -> Question:
    if not row["question"]:
        raise InputError("the question is empty.")
    stated = re.sub(r"[\s_-]+", " ", row["type"].casefold()) or _implied_type(row)
    if stated not in _TYPES:
        raise InputError(f"the type must be one of {', '.join(QUESTION_TYPES)}, not {row['type']!r}.")
    settings = _settings(row, parsed, _TYPES[stated])
    key, required = typed_name(row["name"]) or "question", bool(parsed["required"] != 0)
    return typed_question(
        _TYPES[stated], settings, key=key, subject=row["subject"], prompt=row["question"], required=required
    )


def _settings(row: dict[str, str], parsed: dict[str, float], type_name: str) -> dict[str, Any]:
    cells: dict[str, Any] = {end: float(parsed[end]) for end in ("minimum", "maximum", "steps") if row[end]}
    for end in cells:
        if "." in row[end]:
            typed_number(row[end])  # It refuses 10.000, which the table's reader takes for 10.
    if row["options"]:
        options = [
            option.strip().replace(r"\|", "|") for option in re.split(r"\n?(?<!\\)\|\n?|\n", row["options"])
        ]
        if len(options) < 2:
            raise InputError(f"put a | between the options, which {row['options']!r} lacks.")
        cells["options"] = options
    question_type = QUESTION_TYPES[type_name][1]
    settings = question_type.from_row(cells)
    if unwanted := set(settings) - {*question_type.fields, "codes"}:
        lacks = (
            "options" if "options" in unwanted else "steps" if "steps" in unwanted else "minimum or maximum"
        )
        raise InputError(f"a question of type {type_name} has no {lacks}.")
    codes = None if np.isnan(parsed["codes"]) else bool(parsed["codes"])
    return {"codes": codes} | settings | {flag: bool(parsed[flag] == 1) for flag in ("shuffle", "whole")}


def _implied_type(row: dict[str, str]) -> str:
    return "choice" if row["options"] else "number" if row["minimum"] or row["maximum"] else "text"


def _with_text(step: Step, text: str) -> Step:
    if len(text) > MAX_TEXT:
        raise InputError(f"a page's text may be {MAX_TEXT:,} characters long.")
    if text and step.text not in ("", text):
        raise InputError("its page already has another text. Give it a page of its own.")
    return changed(step, text=text) if text else step
