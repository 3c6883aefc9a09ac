"""Turns one question into requests to a language model, and its replies into a prediction.

Models favour a position in a list. So the options are asked in every rotation, and a scale in both
directions.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import MOST_PROBABILITIES, Prompt, Reply, Request
from models_engine.questions import Angle, Number, Prediction, Question
from models_engine.questions.formats.base import format_number
from models_engine.questions.formats.options import Options
from models_engine.questions.formats.slider import Slider
from models_engine.seeds import subseed

LEAST_ON_OPTIONS = 0.5
"""Token probabilities are used only if the options' letters together have at least this much of them."""
_OPENING = re.compile(
    r"[\W_]*(?:(?:(?:the|my)\s+)?(?:answer|choice|option)\b(?:\s+is)?[\W_]*)*", re.IGNORECASE
)
_AFTER_A_MARK = r"\s*[).:*\]\n]|\s+[-–—]\s|,\s+(?:because|as|since)\b"
_NUMBER = re.compile(
    r"[-−]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?|[-−]?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)"
)


def by_probabilities(reply: Reply, marks: Sequence[str]) -> np.ndarray | None:
    """Return each option's share of the first token's probability, or None if the marks get too little."""
    weights = np.zeros(len(marks))
    for token, probability in reply.first_token.items():
        mark = token.strip(" \n.:()*")
        if mark in marks:
            weights[marks.index(mark)] += probability
    return weights / weights.sum() if weights.sum() >= LEAST_ON_OPTIONS else None


def option_chosen(reply: Reply, marks: Sequence[str], labels: Sequence[str]) -> int | None:
    """Return the position of the option that the reply chooses, or None if it cannot be read.

    The reply must be an option's mark (its letter or number), alone or before its label, or the label itself.
    """
    answer = _answer(reply)
    opening = _OPENING.match(answer)
    named = answer[opening.end() :] if opening else answer
    for place, (mark, label) in enumerate(zip(marks, labels, strict=True)):
        if re.match(rf"(?i:{mark})[\s.)]*$|{mark}(?:{_AFTER_A_MARK}|\s+{re.escape(label[:12])})", named):
            return place
    plain = [label.strip(" .").casefold() for label in labels]
    words = named.strip(" .*\n").casefold()
    return plain.index(words) if plain.count(words) == 1 else None


def number_given(reply: Reply, low: float, high: float) -> float | None:
    """Return the number in the reply, or None unless it holds exactly one, from `low` to `high`."""
    found = _NUMBER.findall(_answer(reply))
    if len(set(found)) != 1:
        return None
    without_thousands = re.sub(r"(?<!\b0),(?=[0-9]{3}\b)", "", found[0])
    number = float(without_thousands.replace(",", ".").replace("−", "-"))
    return number if low <= number <= high else None


def _answer(reply: Reply) -> str:
    """Return the reply's text after its <think> section, or nothing if that section never ends."""
    text = reply.text.rpartition("</think>")[2]
    return "" if "<think>" in text else text.strip()


# The letter I is left out, because it is also how a sentence begins.
LETTERS = "ABCDEFGHJKLMNOPQRSTU"
SLIDER_POINTS = 7

Replies = Mapping[str, Reply]
"""Replies, keyed by the hash of their request."""


@dataclass(frozen=True)
class Wording:
    """One way of putting the question, with the requests that may be needed for it."""

    requests: list[Request]
    order: Sequence[int]
    """The option at each position. Empty where a number is asked for."""
    marks: Sequence[str] = ()
    labels: Sequence[str] = ()

    def used(self, replies: Replies) -> list[Request]:
        """Return the requests that are needed, given the replies so far.

        A first request that asks for token probabilities is sent alone. The other samples are needed only if
        its probabilities cannot be read.
        """
        first = self.requests[0]
        is_enough = first.wants_probabilities and (
            first.hash not in replies or self._by_token(replies) is not None
        )
        return [first] if is_enough else self.requests

    def readings(self, replies: Replies) -> list[np.ndarray | None]:
        """Return each reply's shares of the options, in the question's order, or None if it is unreadable."""
        found = [self._by_token(replies)]
        if found[0] is None:
            chosen = (option_chosen(replies[each.hash], self.marks, self.labels) for each in self.requests)
            found = [None if place is None else np.eye(len(self.order))[place] for place in chosen]
        return [None if shares is None else shares[np.argsort(self.order)] for shares in found]

    def _by_token(self, replies: Replies) -> np.ndarray | None:
        first = self.requests[0]
        return by_probabilities(replies[first.hash], self.marks) if first.wants_probabilities else None


class Interview:
    """All the requests that put one question to the model, and the prediction that their replies give."""

    def __init__(
        self, evidence: Prompt, question: Question, parameters: LanguageParameters, seed: int
    ) -> None:
        self._evidence, self._question, self._parameters, self._seed = evidence, question, parameters, seed
        self._parts = list(self._make_wordings())
        """A list of wordings for the question, or one for each option if it is a select-all question."""

    @property
    def wordings(self) -> list[Wording]:
        return [wording for part in self._parts for wording in part]

    def used(self, replies: Replies) -> list[Request]:
        return [request for wording in self.wordings for request in wording.used(replies)]

    def answer(self, replies: Replies) -> tuple[Prediction | None, int]:
        """Return the prediction, and the number of replies that could not be read.

        The prediction is None unless every order of the options got an answer, since position would bias it.
        """
        shape = self._question.format
        if isinstance(shape, Number | Angle):
            return self._number(shape, replies)
        means, unread, is_complete = [], 0, True
        for part in self._parts:
            by_order = []
            for wording in part:
                readings = wording.readings(replies)
                readable = [shares for shares in readings if shares is not None]
                unread += len(readings) - len(readable)
                if readable:
                    by_order.append(np.mean(readable, axis=0))
                else:
                    is_complete = False
            if is_complete:
                means.append(np.mean(by_order, axis=0))
        if not is_complete:
            return None, unread
        if isinstance(shape, Slider):
            return float(means[0] @ np.linspace(shape.minimum, shape.maximum, len(means[0]))), unread
        assert isinstance(shape, Options)
        shares = [yes for yes, _ in means] if shape.scored_as == "multiple" else means[0]
        return dict(zip(shape.values, np.clip(shares, 0, 1).tolist(), strict=True)), unread

    def _number(self, shape: Number | Angle, replies: Replies) -> tuple[float | None, int]:
        low, high = (0, 360) if isinstance(shape, Angle) else (shape.minimum, shape.maximum)
        read = [number_given(replies[request.hash], low, high) for request in self.used(replies)]
        given, unread = np.array([number for number in read if number is not None]), read.count(None)
        if not len(given):
            return None, unread
        if isinstance(shape, Angle):
            return float(np.angle(np.exp(1j * np.radians(given)).sum(), deg=True)), unread
        return float(given.mean()), unread

    def _make_wordings(self) -> Iterator[list[Wording]]:
        shape, prompt = self._question.format, self._question.prompt
        if isinstance(shape, Number | Angle):
            ask = f"{prompt}\nReply with only a number{_range_of(shape)}."
            yield [Wording(self._requests(ask, self._parameters.samples, by_token=False), ())]
        elif isinstance(shape, Slider):
            yield self._lettered_wordings(prompt, _points_of(shape), is_scale=True)
        elif isinstance(shape, Options) and shape.scored_as == "multiple":
            listed = "; ".join(sorted(option.words for option in shape.options))
            for option in shape.options:
                yield self._lettered_wordings(
                    f"{prompt}\nAny of these may be ticked: {listed}.\nDo you tick “{option.words}”?",
                    ["Yes", "No"],
                )
        elif isinstance(shape, Options):
            yield self._lettered_wordings(
                prompt, [option.words for option in shape.options], shape.scored_as == "rating"
            )

    def _lettered_wordings(self, prompt: str, labels: list[str], is_scale: bool = False) -> list[Wording]:
        places, has_letters = list(range(len(labels))), len(labels) <= MOST_PROBABILITIES
        orders = [places, places[::-1]] if is_scale else [places[turn:] + places[:turn] for turn in places]
        marks = list(LETTERS[: len(labels)]) if has_letters else [str(place + 1) for place in places]
        instruction = f"Reply with only the {'letter' if has_letters else 'number'} of your answer."
        wordings = []
        for order in orders:
            shown = [labels[option] for option in order]
            lines = (f"{mark}) {label}" for mark, label in zip(marks, shown, strict=True))
            ask = "\n".join([prompt, *lines, instruction])
            requests = self._requests(ask, math.ceil(self._parameters.samples / len(orders)), has_letters)
            wordings.append(Wording(requests, order, marks, shown))
        return wordings

    def _requests(self, ask: str, samples: int, by_token: bool) -> list[Request]:
        parameters, prompt = self._parameters, (*self._evidence, ask)
        by_token = by_token and parameters.probabilities and not parameters.reasoning_tokens
        return [
            Request(prompt, parameters, subseed(self._seed, ask, sample) % 2**31, by_token and sample == 0)
            for sample in range(samples)
        ]


def _range_of(shape: Number | Angle) -> str:
    if isinstance(shape, Angle):
        return ": the degrees clockwise from straight ahead, from 0 to 360"
    return f" from {format_number(shape.minimum)} to {format_number(shape.maximum)}"


def _points_of(slider: Slider) -> list[str]:
    points = [
        f"{point:.3g}" if abs(point) < 1000 else f"{point:.0f}"
        for point in np.linspace(slider.minimum, slider.maximum, min(slider.steps + 1, SLIDER_POINTS))
    ]
    for end, label in ((0, slider.low_label), (-1, slider.high_label)):
        if label:
            points[end] += f" ({label})"
    return points
