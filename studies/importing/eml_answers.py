"""An EML folder's answers: lists by trial and tag, which do not say who gave which."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from models_engine.errors import InputError
from models_engine.questions import Choice, Question
from models_engine.questions.formats.options import Options
from models_engine.questions.formats.slider import Slider
from models_engine.questions.formats.weights import Weights
from models_engine.questions.names import plain_name, typed_name
from studies.design.problems import Problems
from studies.document import Design, Role, Step
from studies.importing.answer_tables import clean_answer, clean_mean
from studies.importing.files import Folder
from studies.modelling.imported_people import Answers, Layout, Person

SINGLE, MEANS = "human_data_ind.json", "human_data_mean.json"
MAX_IN_A_LIST = 20_000


class Lists(NamedTuple):
    file: str
    by_trial: dict[str, dict[str, list[Any]]]
    """By tag, which ends in _1, _2… where a question has several sliders or options."""


def read_lists(folder: Folder) -> Lists:
    name = next((name for name in (SINGLE, MEANS) if name in folder), "")
    document = folder.json(name) if name else {}
    if not isinstance(document, dict):
        raise InputError(f"{name} must be a JSON object, with the answers of each trial under its id.")
    by_trial = {
        trial: {typed_name(tag): given if isinstance(given, list) else [given] for tag, given in tags.items()}
        for trial, tags in document.items()
        if isinstance(tags, dict) and trial != "participants_info"
    }
    return Lists(name, by_trial)


def are_shares(lists: Lists, key: str) -> bool:
    """Return whether a select-all question's ticks were stored as equal shares of 1, which makes them weights."""
    of_an_option = re.compile(rf"{re.escape(plain_name(key))}[_-]\d+")
    answers = [
        answer
        for tags in lists.by_trial.values()
        for answer in zip(
            *(given for tag, given in tags.items() if of_an_option.fullmatch(plain_name(tag))), strict=False
        )
        if all(map(_is_number, answer))
    ]
    return any(0 < share < 1 for answer in answers for share in answer) and all(
        math.isclose(sum(answer), 1, abs_tol=0.02) or not any(answer) for answer in answers
    )


def eml_answers(lists: Lists, design: Design, problems: Problems) -> Answers | None:
    """Return the lists as answers of nobody in particular, or None if no list fits a question."""
    steps = {step.name: step for _, step in design.steps(Role.TASK)}
    filed, notes = _under_their_screens(lists, design)
    unread = {(trial, tag) for trial, tags in filed.items() for tag in tags}
    given: list[tuple[Step, int, list[Any]]] = []
    for trial, step in steps.items():
        for slot, question in enumerate(step.questions):
            with problems.at(f"{lists.file}, trial {trial}"):
                tags, values = _values_for(question, filed.get(trial, {}), are_means=lists.file == MEANS)
                given.append((step, slot, values))
                unread -= {(trial, tag) for tag in tags}

    stretched, answers = _stored_from_0_to_1(given), []
    clean = clean_mean if lists.file == MEANS else clean_answer
    for step, slot, values in given:
        question = step.questions[slot]
        with problems.at(f"{lists.file}, trial {step.name}, {question.name}"):
            for value in values:
                line = question.format
                if isinstance(line, Slider) and question.key in stretched:
                    value = line.minimum + value * (line.maximum - line.minimum)
                typed = value if isinstance(value, str) else json.dumps(value)
                answers.append(
                    (step.item_ids[slot], clean(question, typed, value if _is_number(value) else math.nan))
                )
    notes += [
        f"The answers to {key} run from 0 to 1, and were stretched to its slider."
        for key in sorted(stretched)
    ]
    if unread:
        example = "/".join(min(unread))
        notes.append(f"Left out: {len(unread):,} lists of answers that fit no question, such as {example}.")
    if not answers:
        if unread:
            problems.append(f"{lists.file}: {notes[-1]}")
        return None
    layout: Layout = "means" if lists.file == MEANS else "unattributed"
    return Answers(layout=layout, people=(Person(answers=tuple(answers)),), notes=tuple(notes))


def _under_their_screens(lists: Lists, design: Design) -> tuple[dict[str, dict[str, list[Any]]], list[str]]:
    """Return the lists by the screen that they answer, and a note if any was moved.

    Some files number a scenario's answers by the screens that ask, and so name one that asks nothing.
    """
    filed, moved = dict(lists.by_trial), []
    for block in design.blocks:
        for scenario in block.scenarios:
            for step, after in pairwise(block.steps[index] for index in scenario):
                if step.name in filed and not step.questions and after.questions and after.name not in filed:
                    filed[after.name] = filed.pop(step.name)
                    moved.append(f"{step.name} for {after.name}")
    if not moved:
        return filed, []
    note = (
        f"The answers of {len(moved)} trials are filed under a screen that asks nothing. They were taken for those of "
        f"the next screen, which asks and has none, such as {moved[0]}."
    )
    return filed, [note]


def _values_for(
    question: Question, tags: dict[str, list[Any]], *, are_means: bool
) -> tuple[list[str], list[Any]]:
    """Return the tags that hold a question's answers, and those answers."""
    spellings = {plain_name(tag): tag for tag in tags}

    def as_filed(tag: str) -> str:
        return tag if tag in tags else spellings.get(plain_name(tag), tag)

    own = as_filed(f"{question.key}_{question.subject}" if question.subject else question.key)
    if any(len(given) > MAX_IN_A_LIST for given in tags.values()):
        raise InputError(f"a list may have {MAX_IN_A_LIST:,} answers")
    answer_format = question.format
    if not isinstance(answer_format, Options):
        return [own], [value for value in tags.get(own, ()) if value is not None and value != ""]
    by_option = [as_filed(f"{own}_{number}") for number in range(1, len(answer_format.options) + 1)]
    if all(tag in tags for tag in by_option):
        if len({len(tags[tag]) for tag in by_option}) > 1:
            raise InputError(
                f"the lists of the options of {own} differ in length, so they cannot be lined up"
            )
        rows = zip(*(tags[tag] for tag in by_option), strict=True)
        return by_option, list(_spread(answer_format, rows, are_means))
    # A number could count the options from 0 or from 1, so only words are read.
    words = tags.get(own, [])
    return ([own], words) if all(isinstance(word, str) for word in words) else ([], [])


def _spread(answer_format: Options, rows: Iterator[tuple[Any, ...]], are_means: bool) -> Iterator[Any]:
    """Yield each row of numbers as an answer: the options that were ticked, or a share for each."""
    for row in rows:
        if not all(map(_is_number, row)):
            raise InputError("each option's list must hold numbers")
        shares = dict(zip(answer_format.values, row, strict=True))
        is_ticks = set(row) <= {0, 1} and not (isinstance(answer_format, Choice) and sum(row) > 1)
        if any(row):
            is_spread = are_means or isinstance(answer_format, Weights) or not is_ticks
            yield shares if is_spread else "|".join(value for value, share in shares.items() if share)


def _stored_from_0_to_1(given: list[tuple[Step, int, list[Any]]]) -> set[str]:
    """Return the names of the sliders whose answers all lie from 0 to 1, and not all on the slider."""
    by_key: dict[str, list[tuple[Any, Slider]]] = defaultdict(list)
    for step, slot, values in given:
        question = step.questions[slot]
        if isinstance(question.format, Slider):
            by_key[question.key] += [(value, question.format) for value in values]
    return {
        key
        for key, pairs in by_key.items()
        if all(_is_number(value) and 0 <= value <= 1 for value, _ in pairs)
        and any(not line.minimum <= value <= line.maximum for value, line in pairs)
    }


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
