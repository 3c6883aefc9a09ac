"""Reading a table of answers that were collected elsewhere. Each cell is read by the format of its item."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from models_engine.errors import InputError, without_advice
from models_engine.questions import Choice, Question
from models_engine.questions.formats.base import format_number
from models_engine.questions.formats.options import Options, SeveralOptions
from models_engine.questions.formats.slider import DECIMALS, Slider
from models_engine.questions.formats.weights import Weights
from models_engine.questions.typed import cell_for, option_named, read_answer, typed_number
from models_engine.scoring.inputs.dataset import MAX_PARTICIPANTS
from models_engine.scoring.inputs.files import EXPECTED, KNOWN, as_long_table, unpacked
from models_engine.scoring.inputs.other_tools import NONE_TICKED
from models_engine.scoring.inputs.responses import Responses, check_responses, is_table_of_means
from models_engine.tables import numbers, read_shown_table, refuse_error_cells, require_named
from models_engine.tables.formulas import unguarded
from studies.design.problems import Problems, first_few
from studies.modelling.imported_people import Answers, Layout, Person
from studies.modelling.item_names import ItemNames
from studies.modelling.typed_options import options_named

MAX_ANSWERS = 500_000
MAX_PARTICIPANT_NAME = 200


def read_answers(data: bytes, name: str, items: ItemNames, problems: Problems) -> Answers:
    """Return the answers in a table of the kind that `compare` takes. What is wrong with a row goes into `problems`."""
    with without_advice():
        checked = check_responses(_long_table(data, name, items), with_factors=False)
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
    notes = _left_out(checked, name)
    if has_people and not has_order and not np.isnan(position).all():
        row = rows.index[np.isnan(position)].min()
        notes += (f"{name}, row {row}: the position is not a number, so nobody's order is used.",)
    rows = rows.iloc[np.lexsort([rows.index, position] if has_order else [rows.index])]

    blocks, conditions = (
        items.blocks_meant(rows["block"].unique()),
        items.conditions_meant(rows["condition"].unique()),
    )
    people: dict[str, _Answerer] = {}
    cleaned = {}
    cells = rows[["participant", "item", "question", "block", "condition", "answer"]]
    cells = cells.assign(number=numbers(rows, "answer", percent_of=100))
    clean = clean_mean if checked.means_only else clean_answer
    for row, participant, typed_item, question, block, condition, typed_answer, number in cells.itertuples():
        with problems.at(f"{name}, row {row}"):
            # Many rows are alike, and each distinct one is checked once.
            typed = typed_item, question, block, condition, typed_answer
            if typed not in cleaned:
                item = items.id_of(typed_item, blocks[block], conditions[condition], question)
                cleaned[typed] = item, clean(items.questions[item], typed_answer, number)
            # The answers of nobody in particular are kept together by condition.
            who = participant if has_people else conditions[condition]
            if who not in people:
                people[who] = _Answerer(participant if has_people else "", row, items)
            people[who].say_condition(condition, conditions[condition])
            people[who].add(*cleaned[typed], may_repeat=checked.unattributed)
    for person in people.values():
        with problems.at(f"{name}, row {person.row}"):
            person.check_condition()
    return Answers(
        layout=_layout(checked),
        has_order=has_order,
        people=tuple(person.finished() for person in people.values()),
        notes=notes,
    )


class _Answerer:
    """One person's answers while they are read, each checked against the condition that they were in."""

    def __init__(self, name: str, row: int, items: ItemNames) -> None:
        if len(name) > MAX_PARTICIPANT_NAME:
            raise InputError(f"a participant's name may have {MAX_PARTICIPANT_NAME} characters")
        self.name, self.row, self.items = name, row, items
        self.condition, self.unknown_condition = "", ""
        self.answers: list[tuple[str, str]] = []
        self.answered: set[str] = set()

    def say_condition(self, typed: str, meant: str) -> None:
        if meant and self.condition not in ("", meant):
            raise InputError(
                f"{self.name} is in the condition {meant} here, and in {self.condition} in another row. "
                "Each person has one condition. What varies within a person is a factor of the trials"
            )
        self.condition = meant or self.condition
        if typed and not meant:
            self.unknown_condition = typed

    def add(self, item: str, answer: str, *, may_repeat: bool) -> None:
        if item in self.answered and not may_repeat:
            raise InputError(f"an earlier row already has this answer to {self.items.name_of[item]}")
        self.answers.append((item, answer))
        self.answered.add(item)

    def check_condition(self) -> None:
        """Raise InputError unless the answers can all be filed under the right condition."""
        asked_in, who = self.items.asked_in, self.name or "this row"
        if self.condition:
            if others := self.answered - asked_in[self.condition]:
                names = first_few(sorted(self.items.name_of[item] for item in others))
                raise InputError(f"{who} is in the condition {self.condition}, which is not asked {names}")
            return
        fitting = [condition for condition, items in asked_in.items() if self.answered <= items]
        if self.name and not fitting:
            raise InputError(f"no one condition is asked all the items that {who} answered")
        if self.unknown_condition and len(fitting) > 1:
            raise InputError(
                f"the study has no condition {self.unknown_condition!r}, and the answers would fit several. "
                f"It has {first_few(self.items.conditions)}"
            )

    def finished(self) -> Person:
        condition = self.condition or (self.unknown_condition if self.name else "")
        return Person(name=self.name, condition=condition, answers=tuple(self.answers))


def _long_table(data: bytes, name: str, items: ItemNames) -> pd.DataFrame:
    """Return the table with a row for each answer or mean. JSON is unpacked only where it cannot be the answer."""
    both = read_shown_table(data, name, expected=(*EXPECTED, "item_name"))
    by_name = {"item": "item_name"} if "item_name" in both.shown and "item" not in both.shown else {}
    table, values = (as_long_table(frame, by_name, {})[0] for frame in (both.shown, both.values))
    require_named(table, ["item"] if is_table_of_means(table) else ["participant", "item", "answer"])
    quantities = values.filter(["mean", "position", "attempt", "finished", "excluded", "simulated"])
    table = table.assign(**{column: quantities[column].to_numpy() for column in quantities})
    if is_table_of_means(table):
        refuse_error_cells(table, KNOWN)
        return _means(table, items)

    questions = list(_questions_asked(table, items))
    # As an answer in words, someone may have typed #N/A.
    refuse_error_cells(table[[not (each and each.format.scored_as == "text") for each in questions]], KNOWN)
    table["answer"] = [
        cell_for(question, shown, value) if question and shown != value else value
        for question, shown, value in zip(questions, table["answer"], values["answer"], strict=True)
    ]
    places = defaultdict(list)
    for place, question in enumerate(questions):
        places[question.format.scored_as if question else ""].append(place)
    parts = [unpacked(table.iloc[own].assign(format=""), kind) for kind, own in places.items()]
    joined = pd.concat(parts or [table]).fillna("").sort_index(kind="stable")
    joined.attrs = table.attrs
    return joined


def _questions_asked(table: pd.DataFrame, items: ItemNames) -> Iterator[Question | None]:
    """Yield each row's question, or None if its item is unknown. That is a fault only if the row counts."""
    cells = table.reindex(columns=["item", "block", "condition", "question"], fill_value="").map(unguarded)
    blocks, conditions = items.blocks_meant(cells["block"]), items.conditions_meant(cells["condition"])
    found: dict[tuple[str, ...], Question | None] = {}
    for key in cells.itertuples(index=False, name=None):
        if key not in found:
            item, block, condition, question = key
            found[key] = None
            with suppress(InputError):
                found[key] = items.questions[
                    items.id_of(item, blocks[block], conditions[condition], question)
                ]
        yield found[key]


def _means(table: pd.DataFrame, items: ItemNames) -> pd.DataFrame:
    means = table.reindex(columns=["item", "question", "block", "condition", "option", "mean"], fill_value="")
    # The share of an option is out of 1, but a rating of 50% is 50, as the ends of its slider are read.
    means["mean"] = means["mean"].mask(means["option"] == "", means["mean"].str.removesuffix("%"))
    means["item"] = [items.full_name(*cells) for cells in zip(means["item"], means["question"], strict=True)]
    # Each mean stands alone, since some of a question's items may have options and others none.
    means["question"] = means["item"] + " in " + means["condition"]
    means.attrs = table.attrs
    return means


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
    if isinstance(answer_format, SeveralOptions):
        parts = options_named(answer, answer_format)
        if isinstance(answer_format, Weights):
            return answer_format.clean("|".join(f"{value}={typed_number(weight)}" for value, weight in parts))
        return answer_format.clean("|".join(value for value, _ in parts)) if parts else NONE_TICKED
    if not np.isnan(number) and answer_format.scored_as in ("rating", "number", "angle"):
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
