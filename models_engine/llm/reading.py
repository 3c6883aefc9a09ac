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
_DRESSING = re.compile(r"</?answer>|\\text\w*|\\math\w*|\\[()\[\]]|[*`$\"“”„«»「」{}]")
_THINKING = r"(?:think|thinking|thought|THINK)"
_THINKING_BEGINS = re.compile(rf"[<\[]{_THINKING}[>\]]")
_THINKING_ENDS = re.compile(rf"[<\[]/{_THINKING}[>\]]")
# Only these words may lead up to it, since "the worst choice is" and "I doubt the answer is" announce no answer.
_ANSWER_IS = re.compile(
    r"(?:^|[.!?\n,;:]|\b(?:so|therefore|thus|hence|I think|I believe)\b)[ #>-]*"
    r"(?:(?:the|my|final|correct|right|best|most likely) +)*"
    r"(?:answer|choice)(?:\s+(?:is|would be)\b\s*:?|\s*:)",
    re.IGNORECASE,
)
_SUPPOSITION = re.compile(r"\b(?:if|unless|suppose)\b[^.!?\n]*", re.IGNORECASE)
_HEADING = re.compile(
    r"(?:(?:my|meine|ma|mi) )?(?:response|prediction|guess|estimate|option|letter|antwort|réponse|respuesta"
    r"|resposta|risposta|antwoord|svar|odpowiedź|cevap|ответ|答案|回答|答え|정답) ?[:是]",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(
    r"[.!?\n…]\s*(?:(?:no|but|oh),? )?(?:wait|actually|correction|on second thought)\b", re.IGNORECASE
)
# An explanation may end with the answer alone, as a paragraph of its own.
_LAST_WORD = re.compile(r"[^\W\d_]{2}[.:。]\n\n+(\S+)$")
_SAYING = r"(?:I(?: would|['’]d)? (?:choose|pick|select|say|think|guess|estimate)|it(?: is|['’]s))\s+"
_LEAD_IN = re.compile(rf"[\s(\[']*(?:{_SAYING})?(?:(?:option|letter)\s+)?[(\[']*", re.IGNORECASE)
_REASON = re.compile(r"[\s,;(]+(?:because|since|as)\s")
# A reason such as "she did not see it" rejects nothing. To abstain on those would drop mainly the answers that
# allow for a false belief.
_REJECTION = re.compile(
    r"^(?:(?:it|this|that) )?(?:(?:is|was|would|can|could) ?)?(?:no|not|never|n['’]t)\b|^can['’]t\b|^(?:or|and)\b|^/"
    r"|(?:^|\b(?:is|was|seems|be) (?:\w+ )?)(?:wrong|incorrect|unlikely)\b"
    r"|(?:\bnot|n['’]t) (?:be )?(?:right|correct|likely|it|the (?:right |correct )?answer)$"
    r"|\b(?:except|nicht|falsch|pas)\b|不",
    re.IGNORECASE,
)
_AFTER_A_MARK = re.compile(r"\s*$|\s*[).:\]'\n。!]|\s+[-–—(]|\s+is (?:the )?(?:correct|right|answer|best)\b")
_ARTICLE = re.compile(r"\bA(?= (?!(?:is|or|and|but|was|seems|would|could)\b)[a-z])")

_MINUS = re.compile(r"[−‐‑‒–]|—(?=\d)|\b(?:minus|negative)\s+(?=\d)", re.IGNORECASE)
_NUMBER = re.compile(
    r"-?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?"
    r"|-?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_BEFORE_A_NUMBER = re.compile(
    rf"(?:{_SAYING}|there (?:are|were)\s+)?(?:(?:about|around|roughly|approximately|probably)\s+)?[~≈£€¥(+]? ?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[ %°)]*(?:[^\W\d_]+(?: [^\W\d_]+)?)?")
_CHANGES_A_NUMBER = re.compile(
    r"^[a-z]|^\s*[万萬千百亿億]|\b(?:k|(?-i:[MB])|mil|mille|mio|mrd|hundred|thousand|dozen|[mb]illi?[oó]n|milliard|tausend"
    r"|and|or|plus|is|was|not|left|(?:counter|anti)\w*)\b",
    re.IGNORECASE,
)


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


def opens_with_a_false_mark(reply: str, marks: Sequence[str]) -> bool:
    """Return whether the reply's first token is a mark that chooses nothing: the article A, or the head of a list."""
    text = _plain(reply)
    listed = set(re.findall(r"^\(?([A-Z])[).:] ", text, re.MULTILINE)) & set(marks)
    return ("A" in marks and bool(_ARTICLE.match(text))) or (len(listed) > 1 and text[0] in marks)


def shows_thinking(reply: str) -> bool:
    return bool(_THINKING_BEGINS.search(reply) or _THINKING_ENDS.search(reply))


def after_thinking(reply: str) -> str:
    """Return the reply's text after a section such as <think>, or nothing if that section never ends."""
    text = _THINKING_ENDS.split(reply)[-1]
    return "" if _THINKING_BEGINS.search(text) else text.strip()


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
    asserted = _SUPPOSITION.sub(lambda supposed: "_" * len(supposed[0]), text)
    if announced := list(_ANSWER_IS.finditer(asserted)):
        statements = [text[announced[-1].end() :].strip(), text]
    elif last_word := _LAST_WORD.search(text):
        statements = [text, last_word[1]]
    elif heading := _HEADING.match(text):
        statements = [text, text[heading.end() :].strip()]
    else:
        statements = [text]
    return [statement for statement in statements if not _SECOND_THOUGHT.search(statement)]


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
    first_sentence = re.split(r"[.!\n]", rest.lstrip(" ).:],-–—("), maxsplit=1)[0]
    return None if names_another_label or other_marks or _REJECTION.search(first_sentence) else place


def _only_number(statement: str) -> float | None:
    text = _MINUS.sub("-", statement).replace("٫", ".").replace("٬", ",")
    # A number that stands alone as the first paragraph is the answer, whatever numbers the reasons then hold.
    first, *others = (paragraph.strip() for paragraph in text.split("\n\n"))
    if _NUMBER.fullmatch(first) and not any(_NUMBER.fullmatch(each.rstrip(".")) for each in others):
        text = first
    found = list(_NUMBER.finditer(text))
    if len({each[0] for each in found}) != 1:
        return None
    before, after = text[: found[0].start()], text[found[0].end() :]
    is_list_item = re.match(r"[.)] +\w", after) and not before
    unit = re.split(r"[.!。\n]", _REASON.split(after)[0])[0].rstrip()
    # A number within a sentence, as in "seven out of 10" or "I cannot see picture 1", is often not the answer.
    stands_alone = _BEFORE_A_NUMBER.fullmatch(before) and _UNIT.fullmatch(unit)
    if is_list_item or not stands_alone or _CHANGES_A_NUMBER.search(unit):
        return None
    without_thousands = re.sub(r"(?<!\b0),(?=[0-9]{3}\b)", "", found[0][0])
    return float(without_thousands.replace(",", "."))
