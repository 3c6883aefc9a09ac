"""Turns one question into requests to a language model, and its replies into a prediction.

Models favour a position in a list. So the options are asked in every rotation, and a scale in both
directions.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, count, groupby, islice, product
from typing import NamedTuple

import numpy as np

from models_engine.llm.dialect import Dialect
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import MOST_PROBABILITIES, Picture, Prompt, Reply, as_text
from models_engine.llm.reading import by_probabilities, number_given, option_chosen
from models_engine.questions import Angle, Number, Prediction, Question, fingerprint
from models_engine.questions.formats.base import format_number
from models_engine.questions.formats.options import Option, Options
from models_engine.questions.formats.slider import Slider

# The letter I is left out, because it is also how a sentence begins.
LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
CONSONANTS = "BCDFGHJKLMNPQRSTVWXZ"
SLIDER_POINTS = 7
IMAGINED_SAMPLES = 1
"""Sampled shares are smoothed as if this many more replies had been spread evenly over the options."""
PROBABILITIES = 0
"""The number of the request for a wording's token probabilities. Those for its samples count from 1."""

Replies = Mapping[str, Mapping[int, Reply]]
"""Replies, by the digest of their wording and then by the number of their request."""


@dataclass(frozen=True, eq=False)
class Wording:
    """One way of putting a question to the model."""

    prompt: Prompt
    parameters: LanguageParameters
    seed: int
    samples: int
    """How many replies are needed if there are no token probabilities to read."""
    order: Sequence[int] = ()
    """The option at each position. Empty where a number is asked for."""
    marks: Sequence[str] = ()
    labels: Sequence[str] = ()

    @cached_property
    def digest(self) -> str:
        """A hash of all that bears on the replies of one server. People who saw the same things share it."""
        may_think = bool(self.parameters.reasoning_tokens)
        return fingerprint([self.parameters.model, may_think, self.seed, as_text(self.prompt)])

    def wanted(self, replies: Replies, dialect: Dialect) -> list[tuple[int, int]]:
        """Return the number of each request to send next, with the samples that it asks for.

        Token probabilities are asked for first. Samples are needed only if those cannot be read.
        """
        if self.is_blocked(replies) or self.probabilities(replies) is not None:
            return []
        own = replies.get(self.digest, {})
        if dialect.probabilities and self._can_use_probabilities and not own:
            return [(PROBABILITIES, 1)]
        missing = self.samples - len(self.texts(replies))
        sizes = [min(left, dialect.samples) for left in range(missing, 0, -dialect.samples)]
        return list(zip((number for number in count(1) if number not in own), sizes, strict=False))

    def is_blocked(self, replies: Replies) -> bool:
        own = replies.get(self.digest, {})
        return bool(own) and all(reply.blocked for reply in own.values())

    def probabilities(self, replies: Replies) -> np.ndarray | None:
        """Return the share of the option at each position, or None if the probabilities do not give them."""
        reply = replies.get(self.digest, {}).get(PROBABILITIES)
        if reply is None or not self._can_use_probabilities:
            return None
        return by_probabilities(reply.first_token, self.marks, self.labels)

    def texts(self, replies: Replies) -> list[str]:
        """Return the samples. One that the server's filter blocked is empty."""
        own = replies.get(self.digest, {})
        sampled = (own[number].texts or ("",) for number in sorted(own) if number != PROBABILITIES)
        return list(islice(chain(*sampled), self.samples))

    @property
    def _can_use_probabilities(self) -> bool:
        has_letters = bool(self.marks) and all(len(mark) == 1 for mark in self.marks)
        return has_letters and self.parameters.probabilities


class Answer(NamedTuple):
    prediction: Prediction | None
    replies: int
    """The number of samples, and of lists of token probabilities, that it rests on."""
    unread: int
    """How many of those gave no answer that could be read."""
    abstention: str = ""
    """Why there is no prediction. It completes "It abstained on items with …"."""


class _Shares(NamedTuple):
    shares: np.ndarray | None
    replies: int
    unread: int


class Interview:
    """All the requests that put one question to the model, and the prediction that their replies give."""

    def __init__(
        self,
        evidence: Prompt,
        question: Question,
        parameters: LanguageParameters,
        seed: int,
        pictures: Mapping[str, Picture] | None = None,
    ) -> None:
        """`pictures` has the options' pictures by their names, for a model that sees."""
        self._pictures = pictures or {}
        self._evidence, self._question, self._parameters, self._seed = evidence, question, parameters, seed
        self._parts = list(self._make_wordings())
        """A list of wordings for the question, or one for each option if it is a select-all question."""

    @property
    def wordings(self) -> list[Wording]:
        return [wording for part in self._parts for wording in part]

    @property
    def digest(self) -> str:
        return fingerprint([wording.digest for wording in self.wordings])

    def answer(self, replies: Replies) -> Answer:
        """Return the prediction. There is none unless every order of the options got an answer."""
        if any(wording.is_blocked(replies) for wording in self.wordings):
            return Answer(None, 0, 0, "a prompt that the server’s content filter blocked")
        shape = self._question.format
        if isinstance(shape, Number | Angle):
            answer = self._number(shape, replies)
        else:
            # Smoothing would only pull a slider's mean towards its middle.
            imagined = 0 if isinstance(shape, Slider) else IMAGINED_SAMPLES
            parts = [_shares(part, replies, imagined) for part in self._parts]
            found = [part.shares for part in parts if part.shares is not None]
            prediction = self._prediction(found) if len(found) == len(parts) else None
            answer = Answer(
                prediction, sum(part.replies for part in parts), sum(part.unread for part in parts)
            )
        if answer.prediction is None:
            return answer._replace(abstention="replies that could not be read")
        return answer

    def _prediction(self, parts: list[np.ndarray]) -> Prediction:
        shape = self._question.format
        if isinstance(shape, Slider):
            return float(parts[0] @ np.linspace(shape.minimum, shape.maximum, len(parts[0])))
        assert isinstance(shape, Options)
        shares = [yes for yes, _ in parts] if shape.scored_as == "multiple" else parts[0]
        return dict(zip(shape.values, np.clip(shares, 0, 1).tolist(), strict=True))

    def _number(self, shape: Number | Angle, replies: Replies) -> Answer:
        low, high = (0, 360) if isinstance(shape, Angle) else (shape.minimum, shape.maximum)
        read = [number_given(text, low, high) for text in self.wordings[0].texts(replies)]
        given = np.array([number for number in read if number is not None])
        if not len(given):
            mean = None
        elif isinstance(shape, Angle):
            mean = float(np.angle(np.exp(1j * np.radians(given)).sum(), deg=True))
        else:
            mean = float(given.mean())
        return Answer(mean, len(read), read.count(None))

    def _make_wordings(self) -> Iterator[list[Wording]]:
        shape, prompt = self._question.format, self._question.prompt
        if isinstance(shape, Number | Angle):
            ask = f"{prompt}\nReply with only a number{_range_of(shape)}."
            yield [Wording((*self._evidence, ask), self._parameters, self._seed, self._parameters.samples)]
        elif isinstance(shape, Slider):
            if shape.middle_label:
                middle = format_number((shape.minimum + shape.maximum) / 2)
                prompt += f"\nThe middle of the scale, {middle}, is labelled “{shape.middle_label}”."
            yield self._lettered_wordings(prompt, _points_of(shape), is_scale=True)
        elif isinstance(shape, Options) and shape.scored_as == "multiple":
            listed = "; ".join(sorted(map(_words_of, shape.options)))
            for option in shape.options:
                yield self._lettered_wordings(
                    f"{prompt}\nAny of these may be ticked: {listed}.\nDo you tick “{_words_of(option)}”?",
                    ["Yes", "No"],
                    about=self._pictures.get(option.picture),
                )
        elif isinstance(shape, Options):
            yield self._lettered_wordings(
                prompt,
                list(map(_words_of, shape.options)),
                is_scale=shape.scored_as == "rating",
                pictures=[self._pictures.get(option.picture) for option in shape.options],
            )

    def _lettered_wordings(
        self,
        prompt: str,
        labels: list[str],
        *,
        is_scale: bool = False,
        about: Picture | None = None,
        pictures: Sequence[Picture | None] = (),
    ) -> list[Wording]:
        """Return a wording for each order. `about` follows the question, and each of `pictures` its option."""
        places, marks = list(range(len(labels))), marks_for(prompt, labels, self._evidence)
        orders = [places, places[::-1]] if is_scale else [places[turn:] + places[:turn] for turn in places]
        instruction = f"Reply with only the {'letter' if len(marks[0]) == 1 else 'letters'} of your answer."
        samples = math.ceil(self._parameters.samples / len(orders))
        wordings = []
        for order in orders:
            lines: list[str | Picture | None] = [prompt, about]
            for mark, option in zip(marks, order, strict=True):
                lines += [f"{mark}) {labels[option]}", pictures[option] if pictures else None]
            asked = (*self._evidence, *_joined([*lines, instruction]))
            shown = [labels[option] for option in order]
            wordings.append(Wording(asked, self._parameters, self._seed, samples, order, marks, shown))
        return wordings


def _words_of(option: Option) -> str:
    return "this picture" if option.picture and not option.label else option.words


def _joined(lines: Sequence[str | Picture | None]) -> Iterator[str | Picture]:
    """Yield the pictures, with the lines between them joined into one text."""
    for is_text, run in groupby(filter(None, lines), lambda line: isinstance(line, str)):
        if is_text:
            yield "\n".join(map(str, run))
        else:
            yield from run


def marks_for(prompt: str, labels: Sequence[str], evidence: Prompt = ()) -> list[str]:
    """Return a mark for each option. None is a word of the question or of an option, such as a goal named B.

    As far as the alphabet allows, none is a name in the evidence either, such as a map's B for the blue square.
    """
    taken = set(re.findall(r"(?<![A-Za-z])[A-Z]+(?![A-Za-z])", " ".join([prompt, *labels])))
    taken |= {label.strip().upper() for label in labels}
    letters = [letter for letter in LETTERS if letter not in taken]
    if len(labels) <= min(len(letters), MOST_PROBABILITIES):
        named = {name for part in evidence if isinstance(part, str) for name in _lone_letters(part)}
        return sorted(sorted(letters, key=lambda letter: letter in named)[: len(labels)])
    longer = ("".join(mark) for length in count(2) for mark in product(CONSONANTS, repeat=length))
    return list(islice((mark for mark in longer if mark not in taken), len(labels)))


@lru_cache(maxsize=1024)
def _lone_letters(text: str) -> frozenset[str]:
    """Return the capitals that stand alone in the text, but for the article A. With history, texts recur often."""
    return frozenset(re.findall(r"(?<![A-Za-z])(?:[B-Z]|A(?! [A-Za-z]{2}))(?![A-Za-z])", text))


def _shares(wordings: Sequence[Wording], replies: Replies, imagined: float) -> _Shares:
    """Return the options' shares, averaged over the orders, or None for them if an order got no answer."""
    by_order, used, unread = [], 0, 0
    for wording in wordings:
        shares = wording.probabilities(replies)
        if shares is None:
            chosen = [option_chosen(text, wording.marks, wording.labels) for text in wording.texts(replies)]
            places = [place for place in chosen if place is not None]
            used, unread = used + len(chosen), unread + chosen.count(None)
            if not places:
                continue
            options = len(wording.order)
            counts = np.bincount(places, minlength=options) + imagined / len(wordings) / options
            shares = counts / counts.sum()
        else:
            used += 1
        by_order.append(shares[np.argsort(wording.order)])
    return _Shares(np.mean(by_order, axis=0) if len(by_order) == len(wordings) else None, used, unread)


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
