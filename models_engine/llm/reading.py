"""Finding the answer in a reply. None stands for a reply that cannot be read."""

import re
from collections.abc import Sequence

import numpy as np

from models_engine.llm.chat import Reply

LEAST_ON_OPTIONS = 0.5
"""If the first token is less likely than this to be an option's letter, its probabilities are about something else."""
_OPENING = re.compile(
    r"[\W_]*(?:(?:(?:the|my)\s+)?(?:answer|choice|option)\b(?:\s+is)?[\W_]*)*", re.IGNORECASE
)
_AFTER_A_MARK = r"\s*[).:*\]\n]|\s+[-–—]\s|,\s+(?:because|as|since)\b"
_NUMBER = re.compile(
    r"[-−]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?|[-−]?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)"
)


def by_probabilities(reply: Reply, marks: Sequence[str]) -> np.ndarray | None:
    weights = np.zeros(len(marks))
    for token, probability in reply.first_token.items():
        if (mark := token.strip(" \n.:()*")) in marks:
            weights[marks.index(mark)] += probability
    return weights / weights.sum() if weights.sum() >= LEAST_ON_OPTIONS else None


def option_chosen(reply: Reply, marks: Sequence[str], labels: Sequence[str]) -> int | None:
    """By its mark, which must stand on its own or before its label, or by its very words."""
    answer = _answer(reply)
    named = answer[found.end() :] if (found := _OPENING.match(answer)) else answer
    for place, (mark, label) in enumerate(zip(marks, labels, strict=True)):
        if re.match(rf"(?i:{mark})[\s.)]*$|{mark}(?:{_AFTER_A_MARK}|\s+{re.escape(label[:12])})", named):
            return place
    plain = [label.strip(" .").casefold() for label in labels]
    words = named.strip(" .*\n").casefold()
    return plain.index(words) if plain.count(words) == 1 else None


def number_given(reply: Reply, low: float, high: float) -> float | None:
    """If it holds just one, and that is in range."""
    found = _NUMBER.findall(_answer(reply))
    if len(set(found)) != 1:
        return None
    number = float(re.sub(r"(?<!\b0),(?=[0-9]{3}\b)", "", found[0]).replace(",", ".").replace("−", "-"))
    return number if low <= number <= high else None


def _answer(reply: Reply) -> str:
    """Without any reasoning that came first."""
    text = reply.text.rpartition("</think>")[2]
    return "" if "<think>" in text else text.strip()
