"""Reads the answer in a language model's reply. Where that is in any doubt, the reply is an abstention."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

LEAST_ON_OPTIONS = 0.5
"""Token probabilities are used only if the options' marks together have at least this much of them."""
LONGEST_READ = 2000
"""Only this many characters of a reply's end are read."""

_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
_DRESSING = re.compile(r"\\text\w*|\\math\w*|\\[()\[\]]|[*`$\"“”„«»「」{}]")
_ANSWER_IS = re.compile(r"\b(?:answer|choice)(?:\s+(?:is|would be)\b\s*:?|\s*:)", re.IGNORECASE)
# A few words and a colon, such as "Antwort:", introduce an answer in any language.
_HEADING = re.compile(r"(?:[^\W\d_]+ ){0,3}[^\W\d_]{2,} ?:")
# An explanation may end with the answer alone, as a paragraph of its own.
_LAST_WORD = re.compile(r"[^\W\d_]{2}[.:。]\n\n+(\S+)$")
_LEAD_IN = re.compile(
    r"[\s(\[']*(?:I (?:would )?(?:choose|pick|select|say)\s+)?(?:(?:option|letter)\s+)?[(\[']*", re.IGNORECASE
)
_REASON = re.compile(r"[\s,;(]+(?:because|since|as)\s")
_DENIAL = re.compile(
    r"\b(?:not|never|wrong|incorrect|unlikely|except|nicht|falsch|pas)\b|n['’]t\b|不", re.IGNORECASE
)
_AFTER_A_MARK = re.compile(r"\s*$|\s*[).:\]'\n。!]|\s+[-–—(]|\s+is (?:the )?(?:correct|right|answer|best)\b")
_ARTICLE = re.compile(r"\bA(?= (?!(?:is|or|and|but|was|seems|would|could)\b)[a-z])")

_MINUS = re.compile(r"[−‐‑‒–]|—(?=\d)|\b(?:minus|negative)\s+(?=\d)", re.IGNORECASE)
_NUMBER = re.compile(
    r"-?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?"
    r"|-?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_CHANGES_A_NUMBER = re.compile(
    r"[a-z]|\s*[:^万萬千百亿億]|\s*(?:k|mil|mille|mio|mrd)\b"
    r"|\s*(?:hundred|thousand|dozen|[mb]illi?[oó]n|milliard|tausend|and a half)",
    re.IGNORECASE,
)
_BOUND = re.compile(r"\b(?:than|least|most|over|under|step)\s*$|[<>≤≥]\s*$|-\s+$", re.IGNORECASE)


def by_probabilities(
    first_token: Mapping[str, float], marks: Sequence[str], labels: Sequence[str]
) -> np.ndarray | None:
    """Return each option's share of the first token's probability, or None if the marks get too little."""
    # Asked for a letter, a model may give the option's own, if that is a goal named B.
    places = {label: place for place, label in enumerate(labels) if len(label) == 1 and label.isalpha()}
    places |= {mark: place for place, mark in enumerate(marks)}
    weights = np.zeros(len(marks))
    for token, probability in first_token.items():
        mark = token.strip(" \n.:()*")
        if mark in places:
            weights[places[mark]] += probability
    if weights.sum() < LEAST_ON_OPTIONS:
        return None
    # A server may list as few as five tokens. The marks that it left out share the rest of the probability.
    unlisted = weights == 0
    if unlisted.any():
        rest = max(1 - sum(first_token.values()), 0)
        weights[unlisted] = min(rest / unlisted.sum(), *first_token.values())
    return weights / weights.sum()


def option_chosen(reply: str, marks: Sequence[str], labels: Sequence[str]) -> int | None:
    """Return the position of the one option that the reply chooses, by its mark or its label, or else None."""
    plain_labels = [_plain(label) for label in labels]
    folded = [label.strip(" .。").casefold() for label in plain_labels]
    for statement in _statements(reply):
        words = statement.strip(" .。\n").casefold()
        if folded.count(words) == 1:
            return folded.index(words)
        place = _marked(statement, marks, plain_labels)
        if place is not None:
            return place
    return None


def number_given(reply: str, low: float, high: float) -> float | None:
    """Return the one number that the reply gives, or None unless that is plain and from `low` to `high`."""
    for statement in _statements(reply):
        number = _only_number(statement)
        if number is not None:
            return number if low <= number <= high else None
    return None


def after_thinking(reply: str) -> str:
    """Return the reply's text after its <think> section, or nothing if that section never ends."""
    text = reply.rpartition("</think>")[2]
    return "" if "<think>" in text else text.strip()


def _statements(reply: str) -> list[str]:
    """Return the parts of the reply that may state its answer, the likeliest first."""
    text = after_thinking(reply)[-LONGEST_READ:]
    try:
        return [_plain(str(json.loads(text.strip("`").removeprefix("json"))["answer"]))]
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    if boxed := _BOXED.findall(text):
        return [_plain(boxed[0])] if len(set(boxed)) == 1 else []
    text = _plain(text)
    if announced := list(_ANSWER_IS.finditer(text)):
        return [text[announced[-1].end() :].strip(), text]
    if last_word := _LAST_WORD.search(text):
        return [text, last_word[1]]
    heading = _HEADING.match(text)
    if heading and not _DENIAL.search(heading[0]):
        return [text, text[heading.end() :].strip()]
    return [text]


def _plain(text: str) -> str:
    """Return the text without Markdown, TeX or quotation marks, and with ordinary letters and digits."""
    # Normalising would otherwise turn 10² into 102.
    text = unicodedata.normalize("NFKC", re.sub("(?=[⁰¹²³⁴-⁹])", "^", text))
    return re.sub(r"\d", lambda digit: str(int(digit[0])), _DRESSING.sub("", text)).strip()


def _marked(statement: str, marks: Sequence[str], labels: Sequence[str]) -> int | None:
    """Return the position of the mark that opens the statement, unless the rest takes it back or names another."""
    lead_in = _LEAD_IN.match(statement)
    claim = _REASON.split(statement[lead_in.end() if lead_in else 0 :], maxsplit=1)[0]
    alone = claim.strip(" .)]'。\n").upper()
    if alone in marks:
        return marks.index(alone)
    opening = re.match(r"[A-Z]+\b", claim, re.ASCII)
    if not opening or opening[0] not in marks:
        return None
    place, rest = marks.index(opening[0]), claim[opening.end() :]
    # A label may itself hold a word such as "not", so it is set aside first.
    own_label = re.match(rf"[\s).:\]\-–—(]*{re.escape(labels[place])}(?!\w)", rest, re.IGNORECASE)
    if own_label:
        rest = rest[own_label.end() :]
    elif not _AFTER_A_MARK.match(rest):
        return None
    words = rest.strip(" ).:]-–—(\n").casefold()
    names_another_label = not own_label and words in (label.casefold() for label in labels)
    other_marks = set(re.findall(r"\b[A-Z]+\b", _ARTICLE.sub("", rest), re.ASCII)) & set(marks) - {
        marks[place]
    }
    first_sentence = re.split(r"[.!\n]", rest.lstrip(" ).:]"), maxsplit=1)[0]
    return None if names_another_label or other_marks or _DENIAL.search(first_sentence) else place


def _only_number(statement: str) -> float | None:
    text = _MINUS.sub("-", statement).replace("٫", ".").replace("٬", ",")
    found = list(_NUMBER.finditer(text))
    if len({each[0] for each in found}) != 1:
        return None
    before, after = text[: found[0].start()], text[found[0].end() :]
    is_list_item = re.match(r"[.)] +\w", after) and not before
    if is_list_item or _CHANGES_A_NUMBER.match(after) or _BOUND.search(before) or _DENIAL.search(before):
        return None
    without_thousands = re.sub(r"(?<!\b0),(?=[0-9]{3}\b)", "", found[0][0])
    return float(without_thousands.replace(",", "."))
