"""Who believes what, worked out from who saw what."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from models_engine.questions import Choice, Option, Question


@dataclass(frozen=True)
class Event:
    """A fact takes a new value. Those present see each other; those unnoticed see them, unseen."""

    value: str
    present: tuple[str, ...]
    unnoticed: tuple[str, ...] = ()

    def is_known_along(self, chain: Sequence[str]) -> bool:
        """Whether the first person knows that the second knows (and so on) of this event."""
        witnessed = not chain or chain[0] in self.present + self.unnoticed
        return witnessed and all(inner in self.present for _, inner in pairwise(chain))


def belief(events: Sequence[Event], chain: Sequence[str]) -> str:
    """The value in "A thinks that B thinks that ... it is VALUE". An empty chain gives reality."""
    return next(event.value for event in reversed(events) if event.is_known_along(chain))


@dataclass(frozen=True)
class Probe:
    """A choice between a true statement about nested beliefs and a foil that differs in one word."""

    chain: tuple[str, ...]
    values: tuple[str, str]
    """In the order shown."""
    key: str

    @property
    def name(self) -> str:
        return {2: "second_order", 3: "third_order"}[len(self.chain)]

    def question(self, fact: str) -> Question:
        thinkers = "".join(f"{person} thinks that " for person in self.chain)
        options = tuple(Option(value=value, label=f"{thinkers}{fact} {value}.") for value in self.values)
        return Question(key=self.name, prompt="At the end, which is true?", format=Choice(options=options))
