"""What an answer would have been, had a trial's two sides not been swapped."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from models_engine.errors import InputError
from models_engine.questions.formats.options import Options
from models_engine.questions.trial import Question

LEFT_AND_RIGHT = ("left", "right")
# These scripts put no space beside a name: Thai, Lao, Burmese, Khmer, Chinese, Japanese and Korean.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff"
# Python does not count accents and Indic vowel signs as letters.
_LETTER = rf"[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff]"
_ASCII_LETTER = "[A-Za-z0-9]"


@dataclass(frozen=True)
class Counterpart:
    """How a question and its answers change with the sides. Applied twice, it changes nothing."""

    question: Question
    slot: int
    """The slot of the question that asks the same of the other side, or its own."""
    is_mirrored: bool = False
    options: Mapping[str, str] = field(default_factory=dict)
    """By its value, the option that says of the other side what this one says."""

    def answer(self, answer: str) -> str:
        answer_format = self.question.format
        if answer and self.is_mirrored:
            return answer_format.mirrored(answer)
        if answer and self.options and isinstance(answer_format, Options):
            return answer_format.exchanged(answer, self.options)
        return answer


def counterparts(questions: Sequence[Question], labels: Sequence[str]) -> tuple[Counterpart, ...]:
    """Return each question's counterpart, or raise InputError where its words leave that open.

    Nothing is guessed, since a rating of confidence or similarity that was mirrored would be stored wrongly.
    """
    namings = _namings(labels)
    twins = [_twin(slot, questions, labels) for slot in range(len(questions))]
    # Only a pair changes places, or two answers would be stored under one question.
    twins = [twin if twins[twin] == slot else slot for slot, twin in enumerate(twins)]
    return tuple(_counterpart(each, slot, twins[slot], namings) for slot, each in enumerate(questions))


def follows_the_places(question: Question, labels: Sequence[str]) -> bool:
    """Return whether the question's ends or options name two places in their order, from left to right."""
    options = question.format.options if isinstance(question.format, Options) else ()
    marks = question.format.ends or [option.label for option in options]
    for naming in _namings(labels):
        named = [sides for sides in map(naming.sides_in, marks) if sides]
        if len(named) > 1 and named[0][0] != named[-1][0]:
            return named[0][0] == 0
    return bool(question.mirror)


class _Naming:
    """Two names for the sides, and where they stand in a text."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.are_directions = {name.casefold() for name in names} == set(LEFT_AND_RIGHT)
        self._as_words = _pattern(names, _LETTER)
        # Arabic and Hebrew join an article to its word. That is safe to match where two whole texts must agree.
        self._with_affixes = _pattern(names, _ASCII_LETTER)

    def sides_in(self, words: str) -> list[int]:
        """Return the sides that the words name, in the order in which they first do."""
        return list(dict.fromkeys(map(_side_of, self._as_words.finditer(words))))

    def are_opposite(self, one: str, other: str) -> bool:
        """Return whether the texts say the same of different sides."""
        turned = (
            pattern.sub(lambda found: self.names[1 - _side_of(found)], one)
            for pattern in (self._as_words, self._with_affixes)
        )
        return any(one.casefold() != each.casefold() == other.casefold() for each in turned)

    def are_at_the_ends(self, low: str, high: str) -> bool:
        at_low, at_high = self.sides_in(low), self.sides_in(high)
        return (len(at_low) == len(at_high) == 1 and at_low != at_high) or self.are_opposite(low, high)


def _namings(labels: Sequence[str]) -> list[_Naming]:
    return [_Naming(pair) for pair in (labels, LEFT_AND_RIGHT) if len(pair) == 2]


def _pattern(names: Sequence[str], letter: str) -> re.Pattern[str]:
    """Return a pattern for either name, with no `letter` beside it."""
    groups = []
    # The longer goes first, so that "Agent 2" is not read as "Agent".
    for side in sorted((0, 1), key=lambda side: -len(names[side])):
        # The label A must not match the word "a".
        word = re.escape(names[side]) if len(names[side]) == 1 else f"(?i:{re.escape(names[side])})"
        groups.append(f"(?P<side{side}>(?<!{letter}){word}(?!{letter}))")
    return re.compile("|".join(groups))


def _side_of(found: re.Match[str]) -> int:
    return 0 if found.lastgroup == "side0" else 1


def _counterpart(question: Question, slot: int, twin: int, namings: Sequence[_Naming]) -> Counterpart:
    ends = question.format.ends
    if question.mirror and not question.format.can_be_mirrored:
        raise InputError(f"“{question.prompt}” has an answer that cannot be mirrored")
    if question.mirror is False:
        return Counterpart(question, twin)
    (one, other), named = namings[0].names, namings[0].sides_in(question.prompt)
    is_about_one_side = twin != slot or (len(named) == 1 and not question.mirror)
    # In "Which way does A turn?", left and right are within the scene, and stay when it moves.
    usable = [naming for naming in namings if not (is_about_one_side and naming.are_directions)]
    if ends and any(naming.are_at_the_ends(*ends) for naming in usable):
        return Counterpart(question, twin, is_mirrored=True)
    if not ends and (options := _opposite_options(question, usable)):
        return Counterpart(question, twin, options=options)
    if question.mirror or twin != slot or not question.format.can_be_mirrored:
        return Counterpart(question, twin, is_mirrored=bool(question.mirror))
    of_one_side = (
        f"If it is about {namings[0].names[named[0]]} alone, ask the same of {namings[0].names[1 - named[0]]} "
        "too, since either file may stand there. "
        if is_about_one_side
        else ""
    )
    raise InputError(
        f"it is not plain whether the answer to “{question.prompt}” depends on the sides. {of_one_side}"
        f"Name {one} and {other} in its ends or options. Or set mirror: to yes if it runs from one side to the "
        "other, and to no if it is the same either way, as confidence is"
    )


def _twin(slot: int, questions: Sequence[Question], labels: Sequence[str]) -> int:
    """Return the slot of the one question that asks the same of the other side, or else this slot."""
    question = questions[slot]
    if question.mirror:
        return slot
    namings = _namings(labels)
    if question.mirror is False or (labels and namings[0].sides_in(question.prompt)):
        # Left and right may be within the scene, as in "Does A turn left?", so only the labels name the sides.
        namings = namings[:-1]
    alike = {at: other for at, other in enumerate(questions) if other.format == question.format}
    for naming in namings:
        twins = [at for at, other in alike.items() if naming.are_opposite(question.prompt, other.prompt)]
        if len(twins) == 1:
            return twins[0]
    return slot


def _opposite_options(question: Question, namings: Sequence[_Naming]) -> dict[str, str]:
    """Return each option's opposite by value, if all the options that name one side have one."""
    if not isinstance(question.format, Options):
        return {}
    options = question.format.options
    for naming in namings:
        opposites = {
            one.value: other.value
            for one in options
            for other in options
            if naming.are_opposite(one.label, other.label)
        }
        one_sided = {option.value for option in options if len(naming.sides_in(option.label)) == 1}
        if opposites and one_sided <= opposites.keys():
            return opposites
    return {}
