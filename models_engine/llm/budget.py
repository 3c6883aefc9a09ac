"""Counting the requests that questions need, and keeping within the number that a researcher has accepted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from models_engine.errors import InputError
from models_engine.llm.dialect import Dialect
from models_engine.llm.interview import PROBABILITIES, Interview, Replies, Wording
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import Reply, as_text
from models_engine.scoring.presentation.wording import count

SPARE_REQUESTS, SPARE_SHARE = 10, 0.05
CHARACTERS_PER_TOKEN = 3


class Usage(NamedTuple):
    requests: int = 0
    """Those that a server may charge for, which are all that it did not turn away with an error."""
    failures: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def plus(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def in_words(self) -> str:
        tokens = f"{self.input_tokens:,} input and {self.output_tokens:,} output tokens"
        used = f"{count(self.requests, 'request')}, with {tokens}"
        return f"{used}, and {count(self.failures, 'failure')}" if self.failures else used


class Need(NamedTuple):
    """The new requests that some questions need. It is a range, since servers and replies differ."""

    least: int = 0
    most: int = 0
    tokens_each: int = 0
    """A rough number of tokens in a request's text."""

    @property
    def with_spare(self) -> int:
        """A number to accept, which leaves room for the trial request and for some failures."""
        if not self.most:
            return 0
        return math.ceil((self.most * (1 + SPARE_SHARE) + SPARE_REQUESTS) / 10) * 10

    def may_fit(self, accepted: int) -> bool:
        """Return whether the accepted number could be enough, with the trial request."""
        return not self.least or self.least < accepted

    def require_within(self, accepted: int, offered: int) -> None:
        """Refuse, in a command's words, a number that cannot be enough."""
        if accepted < 0:
            raise InputError("The number of requests cannot be below 0.")
        if not self.may_fit(accepted):
            raise InputError(
                f"It needs {self.in_words()}, and one to try the server. Nothing was sent. To accept that, with "
                f"some to spare for failures, give --requests {offered}."
            )

    def in_words(self) -> str:
        if not self.least:
            return "no new requests"
        size = f"of roughly {self.tokens_each:,} tokens each"
        if self.most == self.least:
            return f"{count(self.least, 'new request')}, {size}"
        return f"{self.least:,} to {self.most:,} new requests, {size}"


class NotAcceptedError(InputError):
    def __init__(self, needed: int, left: int) -> None:
        super().__init__(
            f"It needs at least {count(needed, 'more request')}, and has {max(left, 0):,} left of those accepted."
        )


class Ledger(ABC):
    """Where one model's replies are kept, and what it spends is recorded. A study has one kind, and `bench` another."""

    dialect: Dialect | None = None

    @abstractmethod
    def left(self) -> int:
        """Return how many more requests may be sent."""

    @abstractmethod
    def add(self, usage: Usage) -> None: ...

    @abstractmethod
    def stored(self, digests: Collection[str]) -> dict[str, dict[int, Reply]]:
        """Return the replies that are kept for these wordings."""

    @abstractmethod
    def keep(self, wording: Wording, number: int, sent: dict[str, Any], reply: Reply) -> None:
        """Store the reply to the wording's request of this number, which was sent with these settings."""

    def learn(self, dialect: Dialect | None) -> None:
        self.dialect = dialect


def on_output(parameters: LanguageParameters) -> str:
    """Return sentences on the output tokens, of which a number of requests says little."""
    dialect = Dialect.hoped_for(parameters).with_room_to_think()
    return (
        f"Output is paid for too. A question that is sampled takes {count(parameters.samples, 'sample')}, with up to "
        f"{dialect.samples} in one request. A model that thinks may write {dialect.most_tokens:,} tokens for each "
        "sample, which can cost far more than the prompts."
    )


def wordings_of(interviews: Iterable[Interview | str]) -> dict[str, Wording]:
    """Return the distinct wordings of the interviews, by digest. A string stands for an abstention."""
    asked = (each for each in interviews if isinstance(each, Interview))
    return {wording.digest: wording for interview in asked for wording in interview.wordings}


def need_of(wordings: Iterable[Wording], replies: Replies, dialect: Dialect | None) -> Need:
    """Count the new requests. Until the dialect is known, the most allows for one request for each sample."""
    least = most = characters = 0
    for wording in wordings:
        at_best = dialect or Dialect.hoped_for(wording.parameters)
        at_worst = (dialect or Dialect(samples=1)).model_copy(update={"probabilities": 0})
        first = wording.wanted(replies, at_best)
        is_for_probabilities = any(number == PROBABILITIES for number, _ in first)
        least += len(first)
        most += len(wording.wanted(replies, at_worst)) + int(is_for_probabilities)
        characters += len(first) * len(as_text(wording.prompt))
    tokens = math.ceil(characters / max(least, 1) / CHARACTERS_PER_TOKEN)
    return Need(least, most, round(tokens, 2 - len(str(tokens))))
