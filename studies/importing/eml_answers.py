"""An EML folder's answers: lists by trial and tag, which do not say who gave which."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from models_engine.errors import InputError
from models_engine.questions import Question
from models_engine.questions.formats.options import Options
from models_engine.questions.formats.slider import Slider
from models_engine.questions.names import plain_name
from studies.design.problems import Problems, first_few
from studies.document import Design, Role
from studies.importing.answer_tables import clean_answer, clean_mean
from studies.importing.eml_screens import Asked
from studies.importing.eml_shapes import (
    COUNTINGS,
    ROUNDING,
    Counting,
    MisfitError,
    as_list,
    is_number,
    number_in,
    option_answers,
    option_means,
    slider_answers,
    stored_means,
    text_answers,
)
from studies.importing.eml_text import storable
from studies.importing.files import Folder
from studies.modelling.imported_people import Answers, Layout, Person

SINGLE, MEANS = "human_data_ind.json", "human_data_mean.json"
MAX_IN_A_LIST = 20_000
# Means may be of fewer people than the single answers, so only a share that is this far off contradicts them.
CONTRADICTION = 0.25

ByTrial = dict[str, dict[str, Any]]
"""What a file holds under each trial's id and each tag."""
Reading = dict[tuple[str, float], int]
"""The index of the option that each bare number of each trial stands for."""


class Given(NamedTuple):
    trial: str
    question: Question
    answer: str | float
    """As it is stored, or a slider's number, which may still be on another scale."""


class Found(NamedTuple):
    file: str
    answers: list[Given]
    notes: list[str]


class Matched(NamedTuple):
    """A query of a trial, with what a file holds for it."""

    trial: str
    asked: Asked
    given: Any


class HumanData:
    """The folder's two files of answers. Each is read when it is first needed, and neither if a table replaces them."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._shares: dict[str, bool] = {}
        self.files = [] if folder.table("responses") else [name for name in (SINGLE, MEANS) if name in folder]
        self._read: dict[str, ByTrial] = {}
        self.first = self.of(self.files[0]) if self.files else {}

    def of(self, name: str) -> ByTrial:
        if name in self.files and name not in self._read:
            document = self._folder.json(name)
            if not isinstance(document, dict):
                raise InputError(
                    f"{name} must be a JSON object, with the answers of each trial under its id."
                )
            if _longest_list(document) > MAX_IN_A_LIST:
                raise InputError(f"{name}: a list may have {MAX_IN_A_LIST:,} answers.")
            self._read[name] = {
                trial: tags
                for trial, tags in document.items()
                if isinstance(tags, dict) and trial != "participants_info"
            }
        return self._read.get(name, {})

    def are_shares(self, tag: str) -> bool:
        """Return whether a select-all question's ticks were stored as equal shares of 1, which makes them weights."""
        if tag not in self._shares:
            rows = [
                row for tags in self.first.values() for row in _rows(tags, tag) if all(map(is_number, row))
            ]
            self._shares[tag] = any(0 < share < 1 for row in rows for share in row) and all(
                math.isclose(sum(row), 1, abs_tol=ROUNDING) or not any(row) for row in rows
            )
        return self._shares[tag]


def _longest_list(document: Any) -> int:
    longest, waiting = 0, [document]
    while waiting:
        part = waiting.pop()
        longest = max(longest, len(part)) if isinstance(part, list) else longest
        inside = part.values() if isinstance(part, dict) else part
        waiting += [each for each in inside if isinstance(each, dict | list)]
    return longest


def _rows(tags: dict[str, Any], tag: str) -> Iterator[Any]:
    """Yield each person's row of numbers, whether a trial holds the rows or a list for each option."""
    yield from (row for row in as_list(tags.get(tag)) if isinstance(row, list))
    columns = (as_list(given) for name, given in tags.items() if number_in(name, tag) is not None)
    yield from zip(*columns, strict=False)


def find_answers(data: HumanData, design: Design, asked: dict[str, list[Asked]]) -> Found | None:
    """Return the answers that fit the task, or None if the folder has none. Means stand in if no single answer fits."""
    found = None
    notes: list[str] = []
    for name in data.files:
        reader = _Reader(data, name, design, asked)
        answers = reader.answers()
        notes += map(storable, reader.notes)
        found = Found(name, answers, notes)
        if answers:
            break
    return found


class _Reader:
    """Matches one file's lists to the task's questions, and notes what it changes or leaves out."""

    def __init__(self, data: HumanData, file: str, design: Design, asked: dict[str, list[Asked]]) -> None:
        self.data, self.file, self.design = data, file, design
        self.asked = {step.name: asked.get(step.name, []) for _, step in design.steps(Role.TASK)}
        self.notes: list[str] = []

    def answers(self) -> list[Given]:
        filed, moved = _under_their_screens(self.data.of(self.file), self.design)
        if moved:
            self.notes.append(
                f"The answers of {len(moved)} trials are filed under a screen that asks nothing. They were taken for "
                f"those of the next screen, which asks and has none, such as {moved[0]}."
            )
        matched, unread = _matched(filed, self.asked)
        countings = self._countings(matched)
        answers, misfits = [], []
        for each in matched:
            try:
                answers += list(self._read(each, countings.get(each.asked.tag)))
            except MisfitError as error:
                misfits.append(f"{each.trial}/{each.asked.tag} {error}")
        if unread:
            self.notes.append(self._on_unread(unread))
        if misfits:
            self.notes.append(
                f"Left out of {self.file}, for a shape that does not fit the question: {_lists(len(misfits))}. "
                + " ".join(f"{misfit}." for misfit in misfits[:3])
            )
        if answers and self.file == MEANS and SINGLE in self.data.files:
            self.notes.append(f"Nothing in {SINGLE} fits a question, so the means are used.")
        return answers

    def _read(self, matched: Matched, counting: Counting | None) -> Iterator[Given]:
        trial, asked, given = matched
        question, are_means = asked.questions[0], self.file == MEANS
        if isinstance(question.format, Slider):
            yield from (Given(trial, *pair) for pair in slider_answers(asked, given, are_means=are_means))
        elif isinstance(question.format, Options) and are_means:
            yield Given(trial, question, stored_means(question, option_means(asked, given)))
        elif isinstance(question.format, Options):
            yield from (Given(trial, question, answer) for answer in option_answers(asked, given, counting))
        elif are_means:
            raise MisfitError("is a summary of texts")
        else:
            yield from (Given(trial, question, answer) for answer in text_answers(question, given))

    def _countings(self, matched: list[Matched]) -> dict[str, Counting]:
        """Return how each tag's bare numbers name options, where the files leave one way to read them."""
        by_tag = defaultdict(list)
        for each in matched:
            has_options = isinstance(each.asked.questions[0].format, Options)
            if self.file == SINGLE and has_options and _numbers(each.given):
                by_tag[each.asked.tag].append(each)
        chosen, tags_by_way = {}, defaultdict(list)
        for tag, lists in by_tag.items():
            if way := self._only_way(lists):
                chosen[tag] = COUNTINGS[way]
                tags_by_way[way].append(tag)
        self.notes += [
            f"The answers to {first_few(tags)} are bare numbers. They were taken to {way}, as no other reading fits."
            for way, tags in tags_by_way.items()
        ]
        return chosen

    def _only_way(self, lists: list[Matched]) -> str | None:
        """Return the one way of counting by which each number is an option, and that the means do not contradict."""
        readings = {
            way: reading for way, counting in COUNTINGS.items() if (reading := _reading(lists, counting))
        }
        is_contested = _differ(readings)
        fitting = {}
        for way, reading in readings.items():
            gap = self._gap_to_means(lists, reading)
            if gap is None or gap <= (ROUNDING if is_contested else CONTRADICTION):
                fitting[way] = reading
        return None if _differ(fitting) else next(iter(fitting), None)

    @cached_property
    def _means(self) -> dict[tuple[str, str], list[float]]:
        """Each option's share in the file of means, by trial and tag."""
        means = {}
        filed, _ = _under_their_screens(self.data.of(MEANS), self.design)
        for trial, asked, given in _matched(filed, self.asked)[0]:
            if isinstance(asked.questions[0].format, Options):
                with suppress(MisfitError):
                    means[trial, asked.tag] = option_means(asked, given)
        return means

    def _gap_to_means(self, lists: list[Matched], reading: Reading) -> float | None:
        """Return the largest gap between an option's share by this reading and its stated mean, if any is stated."""
        gaps = []
        for trial, asked, given in lists:
            chosen = Counter(reading[trial, number] for number in _numbers(given))
            means = self._means.get((trial, asked.tag), ())
            gaps += [abs(chosen[index] / chosen.total() - mean) for index, mean in enumerate(means)]
        return max(gaps, default=None)

    def _on_unread(self, unread: list[tuple[str, str]]) -> str:
        trial, tag = unread[0]
        practice = {step.name for _, step in self.design.steps(Role.PRACTICE, Role.QUIZ)}
        tags = [each.tag for each in self.asked.get(trial, ())]
        if trial in practice:
            expected = "Practice and quizzes are never scored."
        elif trial not in self.asked:
            expected = f"The task has no trial {trial[:60]}. Its trials are {first_few(list(self.asked))}."
        elif tags.count(tag) > 1:
            expected = "Two questions of that trial have the tag."
        elif tags:
            expected = f"The tags that were expected for {trial} are {', '.join(tags)[:500]}."
        else:
            expected = "That trial asks nothing."
        return (
            f"Left out of {self.file}, for fitting no question: {_lists(len(unread))}, such as "
            f"{trial[:60]}/{tag[:60]}. {expected}"
        )


def _lists(count: int) -> str:
    return "1 list of answers" if count == 1 else f"{count:,} lists of answers"


def _numbers(given: Any) -> list[float]:
    return list(filter(is_number, as_list(given)))


def _reading(lists: list[Matched], counting: Counting) -> Reading:
    """Return the options that the numbers stand for by this counting, or nothing if a number is no option."""
    reading = {}
    for trial, asked, given in lists:
        for number in set(_numbers(given)):
            index = counting(asked, number)
            if index is None:
                return {}
            reading[trial, number] = index
    return reading


def _differ(readings: dict[str, Reading]) -> bool:
    return any(one != other for one, other in pairwise(readings.values()))


def _matched(filed: ByTrial, asked: dict[str, list[Asked]]) -> tuple[list[Matched], list[tuple[str, str]]]:
    """Return each query that has answers, and the trial and tag of all that belongs to no query."""
    matched = []
    read: set[tuple[str, str]] = set()
    for trial, queries in asked.items():
        held = filed.get(trial, {})
        owners = {name: _owner(name, queries) for name in held}
        for query in queries:
            names = [name for name, owner in owners.items() if owner is query]
            whole = [name for name in names if plain_name(name) == plain_name(query.tag)]
            if whole:
                names = [query.tag if query.tag in whole else whole[0]]
                matched.append(Matched(trial, query, held[names[0]]))
            elif names:
                matched.append(Matched(trial, query, {name: held[name] for name in names}))
            read.update((trial, name) for name in names)
    unread = [(trial, tag) for trial, tags in filed.items() for tag in tags if (trial, tag) not in read]
    return matched, unread


def _owner(name: str, queries: list[Asked]) -> Asked | None:
    """Return the one query that a name in the file belongs to: by its tag, its tag's spelling, or as TAG_2."""
    for candidates in (
        [query for query in queries if query.tag == name],
        [query for query in queries if plain_name(query.tag) == plain_name(name)],
        [query for query in queries if number_in(name, query.tag) is not None],
    ):
        if candidates:
            return candidates[0] if len(candidates) == 1 else None
    return None


def _under_their_screens(by_trial: ByTrial, design: Design) -> tuple[ByTrial, list[str]]:
    """Return the lists by the screen that they answer, and the moves that this took.

    Some files number a scenario's answers by the screens that ask, and so name one that asks nothing.
    """
    filed, moved = dict(by_trial), []
    for block in design.blocks:
        for scenario in block.scenarios:
            for step, after in pairwise(block.steps[index] for index in scenario):
                if step.name in filed and not step.questions and after.questions and after.name not in filed:
                    filed[after.name] = filed.pop(step.name)
                    moved.append(f"{step.name} for {after.name}")
    return filed, moved


def eml_answers(found: Found, design: Design, problems: Problems) -> Answers:
    """Return what was found as answers of nobody in particular, by the design's item ids."""
    ids = {
        (step.name, question.name): item
        for _, step in design.steps(Role.TASK)
        for item, question in step.items()
    }
    stretched, answers = _stored_from_0_to_1(found.answers), []
    clean = clean_mean if found.file == MEANS else clean_answer
    for trial, question, answer in found.answers:
        item, line = ids[trial, question.name], question.format
        if isinstance(answer, str):
            answers.append((item, answer))
            continue
        assert isinstance(line, Slider)
        number = (
            line.minimum + answer * (line.maximum - line.minimum) if question.key in stretched else answer
        )
        # A number off its slider puts the scale of all the others in doubt, so it is a fault.
        with problems.at(f"{found.file}, trial {trial}, {question.name}"):
            answers.append((item, clean(question, json.dumps(number), number)))
    notes = [
        f"The answers to {key} run from 0 to 1, and were stretched to its slider."
        for key in sorted(stretched)
    ]
    layout: Layout = "means" if found.file == MEANS else "unattributed"
    return Answers(layout=layout, people=(Person(answers=tuple(answers)),), notes=(*found.notes, *notes))


def _stored_from_0_to_1(answers: list[Given]) -> set[str]:
    """Return the names of the sliders whose answers all lie from 0 to 1, and not all on the slider."""
    by_key: dict[str, list[tuple[float, Slider]]] = defaultdict(list)
    for _, question, answer in answers:
        if isinstance(question.format, Slider) and not isinstance(answer, str):
            by_key[question.key].append((answer, question.format))
    return {
        key
        for key, pairs in by_key.items()
        if all(0 <= number <= 1 for number, _ in pairs)
        and any(not line.minimum <= number <= line.maximum for number, line in pairs)
    }
