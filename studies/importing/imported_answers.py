"""Answers that were collected elsewhere, checked against a study's items."""

import json
import math
import re
from collections import defaultdict
from typing import Literal

import numpy as np

from models_engine.errors import InputError
from models_engine.questions import Choice, Question, Value
from models_engine.questions.formats.base import format_number
from models_engine.questions.formats.options import Options
from models_engine.questions.formats.slider import DECIMALS, Slider
from models_engine.questions.formats.weights import Weights
from models_engine.questions.typed import option_named, read_answer
from models_engine.scoring import read_responses
from models_engine.scoring.inputs.columns import read_json
from models_engine.scoring.inputs.dataset import MAX_PARTICIPANTS
from models_engine.scoring.inputs.files import KNOWN
from models_engine.scoring.inputs.responses import Responses, check_responses, holds_means
from models_engine.tables import numbers, read_table, require_named
from studies.design.problems import Problems
from studies.modelling.item_names import ItemNames

MAX_ANSWERS = 500_000
Layout = Literal["people", "means", "unattributed"]


class Person(Value):
    name: str = ""
    condition: str = ""
    answers: tuple[tuple[str, str], ...]
    """Each item's id with its answer, in order."""


class Answers(Value):
    format_version: Literal[1] = 1
    layout: Layout
    """Unless it is "people", one `Person` holds all the answers."""
    has_order: bool = False
    people: tuple[Person, ...]
    notes: tuple[str, ...] = ()


def read_answers(data: bytes, name: str, items: ItemNames, problems: Problems) -> Answers:
    """Return the answers in a table of the kind that `compare` takes. What is wrong with a row goes into `problems`."""
    checked = _checked(data, name)
    rows = checked.tasks
    if checked.simulated:
        raise InputError(f"{name} holds simulated answers, which cannot be imported as people's.")
    if not 0 < len(rows) <= MAX_ANSWERS or checked.participation.counted > MAX_PARTICIPANTS:
        raise InputError(
            f"{name} must hold 1 to {MAX_ANSWERS:,} answers, of {MAX_PARTICIPANTS:,} people at most."
        )
    position = numbers(rows, "position", thousands=False)
    has_people = not (checked.means_only or checked.unattributed)
    has_order = has_people and not np.isnan(position).any()
    rows = rows.iloc[np.lexsort([rows.index, position] if has_order else [rows.index])]

    answers: dict[str, list[tuple[str, str]]] = defaultdict(list)
    conditions, cleaned, seen = {}, {}, set()
    cells = rows[["participant", "item", "block", "condition", "answer"]]
    cells = cells.assign(number=numbers(rows, "answer", percent_of=100))
    clean = clean_mean if checked.means_only else clean_answer
    for row, participant, typed_item, block, condition, typed_answer, number in cells.itertuples():
        who = participant[:200] if has_people else ""
        with problems.at(f"{name}, row {row}"):
            # Many rows are alike, and each distinct one is checked once.
            typed = typed_item, block, condition, typed_answer
            if typed not in cleaned:
                item = items.id_of(typed_item, block, condition)
                cleaned[typed] = item, clean(items.questions[item], typed_answer, number)
            item, answer = cleaned[typed]
            if (who, item) in seen and not checked.unattributed:
                raise InputError(f"an earlier row already has this answer to {items.name_of[item]}")
            seen.add((who, item))
            answers[who].append((item, answer))
            conditions[who] = condition if has_people else ""
    return Answers(
        layout=_layout(checked),
        has_order=has_order,
        people=tuple(
            Person(name=who, condition=conditions[who], answers=tuple(own)) for who, own in answers.items()
        ),
        notes=_left_out(checked, name),
    )


def _layout(checked: Responses) -> Layout:
    if checked.means_only:
        return "means"
    return "unattributed" if checked.unattributed else "people"


def clean_answer(question: Question, answer: str, number: float) -> str:
    """Return the answer as it is stored. `number` is its value, or NaN if it is not a number."""
    answer_format = question.format
    if isinstance(answer_format, Slider):
        # Another tool's slider may stop between our points, so only the range is checked.
        if not answer_format.minimum <= number <= answer_format.maximum:
            hint = " Leave the cell empty if there is no answer." if math.isnan(number) else ""
            raise InputError(
                f"the answer {answer!r} is not on its slider ({answer_format.describe_values()}).{hint}"
            )
        return format_number(round(number, DECIMALS))
    if isinstance(answer_format, Weights) and isinstance(weights := read_json(answer), dict):
        answer = "|".join(f"{option}={weight}" for option, weight in weights.items())
    elif not np.isnan(number) and answer_format.scored_as in ("rating", "number", "angle"):
        answer = format_number(number)
    elif isinstance(answer_format, Options) and answer not in answer_format.values:
        # As pandas writes a column of whole numbers that has gaps.
        answer = re.sub(r"^(-?\d+)\.0$", r"\1", answer)
    return read_answer(question, answer)


def clean_mean(question: Question, mean: str, number: float) -> str:
    """Return a mean as it is stored. `mean` is a number, or a JSON object that has one for each option."""
    answer_format = question.format
    if not isinstance(answer_format, Options) or (isinstance(answer_format, Choice) and answer_format.scale):
        if mean.startswith("{") or answer_format.scored_as == "text":
            raise InputError("its question has one mean at most, and none for an option")
        if isinstance(answer_format, Choice):
            low, high = min(answer_format.points.values()), max(answer_format.points.values())
        else:
            low = getattr(answer_format, "minimum", -math.inf)
            high = getattr(answer_format, "maximum", math.inf)
        if not low <= number <= high:
            raise InputError(f"the mean {mean} is not from {low:g} to {high:g}")
        return repr(number)
    given = json.loads(mean) if mean.startswith("{") else {}
    means = {option_named(option, answer_format).value: value for option, value in given.items()}
    if len(means) < len(answer_format.values) or min(means.values()) < 0 or not any(means.values()):
        raise InputError(f"it needs a mean of 0 or more for each option ({', '.join(answer_format.values)})")
    if isinstance(answer_format, Weights):
        return "|".join(f"{option}={value!r}" for option, value in means.items())
    return json.dumps(means)


def _checked(data: bytes, name: str) -> Responses:
    table = read_table(data, name, expected=(*KNOWN, "item_name"))
    by_name = {"item": "item_name"} if "item_name" in table and "item" not in table else {}
    if not holds_means(table):
        return check_responses(read_responses(data, name, by_name), with_factors=False)
    table = table.rename(columns={theirs: ours for ours, theirs in by_name.items()})
    require_named(table, ["item"])
    means = table.reindex(columns=["item", "block", "condition", "option", "mean"], fill_value="")
    # The share of an option is out of 1, but a rating of 50% is 50, as the ends of its slider are read.
    means["mean"] = means["mean"].mask(means["option"] == "", means["mean"].str.removesuffix("%"))
    means["question"] = means["item"] + means["condition"]
    means.attrs = table.attrs
    return check_responses(means, with_factors=False)


def _left_out(checked: Responses, name: str) -> tuple[str, ...]:
    people = checked.participation
    counts = {"unfinished people": people.unfinished, "excluded people": people.excluded}
    counts |= {"empty answers": people.skipped, "later answers to the same item": people.repeats}
    listed = ", ".join(f"{what} ({count:,})" for what, count in counts.items() if count)
    others = ", ".join(column for column in checked.other_columns if column not in ("mean", "option"))
    notes = []
    if listed:
        notes.append(f"Left out of {name}: {listed}.")
    if others:
        notes.append(f"These columns of {name} are not kept: {others[:300]}.")
    return tuple(notes)
