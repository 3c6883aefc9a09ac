"""What an answer would have been, had a trial's two sides not been swapped."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from models_engine.errors import InputError
from models_engine.questions.formats.options import Options
from models_engine.questions.trial import Question

LEFT_AND_RIGHT = ("left", "right")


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
    namings = [_Naming(pair) for pair in (labels, LEFT_AND_RIGHT) if len(pair) == 2]
    return tuple(_counterpart(slot, questions, namings) for slot in range(len(questions)))


class _Naming:
    """Two names for the sides, and where they stand in a text."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        # The longer goes first, so that "Agent 2" is not read as "Agent".
        sides = sorted((0, 1), key=lambda side: -len(names[side]))
        self._pattern = re.compile("|".join(f"(?P<side{side}>{_as_a_word(names[side])})" for side in sides))

    def sides_in(self, words: str) -> set[str | None]:
        return {found.lastgroup for found in self._pattern.finditer(words)}

    def are_opposite(self, one: str, other: str) -> bool:
        """Return whether the texts say the same of different sides."""
        turned = self._pattern.sub(lambda found: self.names[found.lastgroup == "side0"], one)
        return one.casefold() != turned.casefold() == other.casefold()

    def are_at_the_ends(self, low: str, high: str) -> bool:
        at_low, at_high = self.sides_in(low), self.sides_in(high)
        return (len(at_low) == len(at_high) == 1 and at_low != at_high) or self.are_opposite(low, high)


def _as_a_word(name: str) -> str:
    # The label A must not match the word "a". Scripts without spaces have no edges to their words.
    word = re.escape(name) if len(name) == 1 else f"(?i:{re.escape(name)})"
    return rf"(?<![A-Za-z0-9]){word}(?![A-Za-z0-9])"


def _counterpart(slot: int, questions: Sequence[Question], namings: Sequence[_Naming]) -> Counterpart:
    question = questions[slot]
    ends = question.format.ends
    if question.mirror and not question.format.can_be_mirrored:
        raise InputError(f"“{question.prompt}” has an answer that cannot be mirrored")
    twin = _twin(slot, questions, namings) if question.mirror is None else slot
    if question.mirror is False:
        return Counterpart(question, slot)
    if ends and any(naming.are_at_the_ends(*ends) for naming in namings):
        return Counterpart(question, twin, is_mirrored=True)
    if not ends and (options := _opposite_options(question, namings)):
        return Counterpart(question, twin, options=options)
    if question.mirror or twin != slot or not question.format.can_be_mirrored:
        return Counterpart(question, twin, is_mirrored=bool(question.mirror))
    one, other = namings[0].names
    raise InputError(
        f"it is not plain whether the answer to “{question.prompt}” depends on the sides. Name {one} and {other} "
        "in its ends or options. Or set mirror: to yes if it runs from one side to the other, and to no if it is "
        "the same either way, as confidence is"
    )


def _twin(slot: int, questions: Sequence[Question], namings: Sequence[_Naming]) -> int:
    """Return the slot of the one question that asks the same of the other side, or else this slot."""
    question = questions[slot]
    alike = {
        at: other
        for at, other in enumerate(questions)
        if (other.format, other.required, other.mirror) == (question.format, question.required, None)
    }
    if sum(other.prompt.casefold() == question.prompt.casefold() for other in alike.values()) > 1:
        return slot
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
