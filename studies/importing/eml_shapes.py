"""The shapes in which EML files hold the answers to one query of one trial.

Each reader returns answers only if it is plain which option or slider each belongs to, and otherwise raises
MisfitError.
"""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from models_engine.errors import InputError
from models_engine.questions import Choice, Question
from models_engine.questions.formats.options import Options
from models_engine.questions.formats.weights import Weights
from models_engine.questions.names import plain_name
from models_engine.scoring.inputs.other_tools import NONE_TICKED
from studies.importing.answer_tables import clean_mean
from studies.importing.eml_screens import ONE_SLIDER, Asked
from studies.importing.eml_text import plain, storable

ROUNDING = 0.02
NOT_ANSWERS = ("", "na", "n/a", "nan")

Counting = Callable[[Asked, float], int | None]
"""Returns the index of the option that a bare number stands for, or None if it stands for none."""


class MisfitError(InputError):
    """A list of answers cannot be matched to its question. The message completes the name of the list."""


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def is_missing(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:60]


def number_in(name: str, tag: str) -> int | None:
    """Return the number at the end of a name such as TAG_2, or None if the name is not of that form."""
    found = re.fullmatch(rf"{re.escape(plain_name(tag))}_([0-9]{{1,4}})", plain_name(name))
    return int(found[1]) if found else None


class Names:
    """Finds one of a query's options by its words, or by the tag and its number from 1."""

    def __init__(self, asked: Asked) -> None:
        self.tag, self.count = asked.tag, len(asked.query.options)
        self.typed = asked.query.options
        answer_format = asked.questions[0].format
        if isinstance(answer_format, Options):
            self.words = [option.label for option in answer_format.options]
        else:
            self.words = [plain(option) for option in self.typed]

    def by_words(self, name: str) -> int | None:
        for options, wanted in ((self.typed, name), (self.words, plain(name))):
            found = [index for index, option in enumerate(options) if wanted and option == wanted]
            if found:
                return found[0] if len(found) == 1 else None
        found = [index for index, words in enumerate(self.words) if _folded(words) == _folded(plain(name))]
        return found[0] if len(found) == 1 else None

    def index(self, name: str) -> int:
        if (index := self.by_words(name)) is not None:
            return index
        number = number_in(name, self.tag)
        if number is None or not 1 <= number <= self.count:
            raise MisfitError(f"names {shown(name)}, which is none of its options")
        return number - 1

    def of_entry(self, entry: dict[str, Any]) -> int:
        """Return the option of {"idx", "option_text"}. Where options were shuffled, only the words are sure."""
        words, index = entry.get("option_text"), entry.get("idx", -1)
        if isinstance(words, str) and words.strip():
            if index in range(self.count) and self.typed[int(index)] == words:
                return int(index)
            return self.index(words)
        if is_number(index) and index in range(self.count):
            return int(index)
        raise MisfitError(f"holds {shown(entry)}, which is none of its options")

    def keyed(self, given: dict[str, Any]) -> dict[int, Any]:
        """Return an object's values by the indices of the options that its keys name."""
        by_index = {self.index(name): value for name, value in given.items()}
        if len(by_index) < len(given):
            raise MisfitError("names an option twice")
        return by_index


def _folded(words: str) -> str:
    return unicodedata.normalize("NFC", words).casefold()


COUNTINGS: dict[str, Counting] = {
    "count the options from 0": lambda asked, number: _within(asked, number),
    "count the options from 1": lambda asked, number: _within(asked, number - 1),
    "be the options’ own words": lambda asked, number: _index_of_numeral(asked, number),
}


def _within(asked: Asked, index: float) -> int | None:
    return int(index) if index in range(len(asked.query.options)) else None


def _index_of_numeral(asked: Asked, number: float) -> int | None:
    return Names(asked).by_words(f"{number:g}")


def option_answers(asked: Asked, given: Any, counting: Counting | None) -> list[str]:
    """Return each person's answer to a question with options, as it is stored."""
    answer_format, names = asked.questions[0].format, Names(asked)
    assert isinstance(answer_format, Options)
    entries = _rows_of_columns(names, given) if isinstance(given, dict) else as_list(given)
    answers = []
    # Long lists repeat a few answers, and reading one may mean parsing its HTML.
    known: dict[str, str] = {}
    for entry in entries:
        if not is_missing(entry):
            if repr(entry) not in known:
                known[repr(entry)] = _stored(answer_format, _weights(asked, names, entry, counting))
            answers.append(known[repr(entry)])
    return list(filter(None, answers))


def _rows_of_columns(names: Names, given: dict[str, Any]) -> list[Any]:
    """Return a row for each person, from a list for each option."""
    columns = {index: as_list(column) for index, column in names.keyed(given).items()}
    if len(columns) < names.count:
        raise MisfitError(f"has lists for {len(columns)} of its {names.count} options")
    if len(set(map(len, columns.values()))) > 1:
        raise MisfitError("has lists for its options that differ in length, so they cannot be lined up")
    rows = zip(*(columns[index] for index in range(names.count)), strict=True)
    return [list(row) for row in rows if not all(map(is_missing, row))]


def _weights(asked: Asked, names: Names, entry: Any, counting: Counting | None) -> dict[int, float]:
    """Return the weight of each option in one person's answer. A tick is 1."""
    if isinstance(entry, list) and entry and all(isinstance(each, bool) or is_number(each) for each in entry):
        if len(entry) != names.count or min(entry) < 0 or max(entry) > 1:
            raise MisfitError(
                f"holds {shown(entry)}, where each of its {names.count} options needs a 0 or a 1"
            )
        return {index: float(weight) for index, weight in enumerate(entry) if weight}
    return {_index(asked, names, each, counting): 1 for each in as_list(entry)}


def _index(asked: Asked, names: Names, entry: Any, counting: Counting | None) -> int:
    if isinstance(entry, dict):
        return names.of_entry(entry)
    if isinstance(entry, str):
        return names.index(entry)
    if not is_number(entry):
        raise MisfitError(f"holds {shown(entry)}, which is none of its options")
    index = counting(asked, entry) if counting else None
    if index is None:
        raise MisfitError("holds bare numbers, and nothing shows which option each stands for")
    return index


def _stored(answer_format: Options, weights: dict[int, float]) -> str:
    """Return the answer as it is stored, or "" if it is none."""
    by_value = {answer_format.values[index]: weight for index, weight in weights.items()}
    if isinstance(answer_format, Weights):
        typed = "|".join(f"{value}={weight:.9f}" for value, weight in by_value.items())
        return answer_format.clean(typed) if max(by_value.values(), default=0) > 1e-6 else ""
    if any(weight != 1 for weight in weights.values()):
        raise MisfitError("holds shares, where its question has ticks")
    if not isinstance(answer_format, Choice):
        return answer_format.clean("|".join(by_value)) if by_value else NONE_TICKED
    if len(by_value) > 1:
        raise MisfitError("holds several options as one answer, where its question takes one")
    return next(iter(by_value), "")


def option_means(asked: Asked, given: Any) -> list[float]:
    """Return each option's share. An option that the object leaves out was never chosen."""
    names = Names(asked)
    given = as_list(given)[0] if len(as_list(given)) == 1 else given
    if not isinstance(given, dict):
        raise MisfitError(f"is {shown(given)}, where each option needs a mean")
    stated = {index: mean for index, mean in names.keyed(given).items() if not is_missing(mean)}
    if not all(is_number(mean) and mean >= 0 for mean in stated.values()) or not any(stated.values()):
        raise MisfitError("needs a number of 0 or more for each option, and one above 0")
    means, total = [stated.get(index, 0) for index in range(names.count)], sum(stated.values())
    if not isinstance(asked.questions[0].format, Choice):
        if max(means) > 1:
            raise MisfitError("holds counts of ticks, and does not say of how many people")
        return means
    if math.isclose(total, 1, abs_tol=ROUNDING):
        return means
    if len(stated) < names.count and any(mean % 1 for mean in means):
        raise MisfitError("leaves out an option, and the others’ shares do not sum to 1")
    return [mean / total for mean in means]


def stored_means(question: Question, means: list[float]) -> str:
    assert isinstance(question.format, Options)
    return clean_mean(question, json.dumps(dict(zip(question.format.values, means, strict=True))), math.nan)


def slider_answers(asked: Asked, given: Any, *, are_means: bool) -> Iterator[tuple[Question, float]]:
    """Yield each answer to a query's sliders, with the question of its slider and its click."""
    for index, entries in sorted(_by_slider(asked, given).items()):
        row = asked.rows[index]
        for entry in entries:
            clicks = as_list(entry)
            if are_means and len(clicks) == 1:
                # One mean is of all the clicks, which come in no order that means anything.
                clicks = [clicks[0] for _ in row]
            if len(clicks) > len(row):
                raise MisfitError(f"holds {shown(entry)} as one answer, where its slider takes {len(row)}")
            for question, click in zip(row, clicks, strict=False):
                if (number := _number(click)) is not None:
                    yield question, number


def _by_slider(asked: Asked, given: Any) -> dict[int, list[Any]]:
    """Return the list of each of a query's sliders, by the slider's index."""
    if asked.query.type in ONE_SLIDER:
        if not isinstance(given, dict):
            return {0: as_list(given)}
        own = {plain_name(name) for name in (f"{asked.tag}_1", f"{asked.tag}_response", "mean")}
        if len(given) != 1 or plain_name(next(iter(given))) not in own:
            raise MisfitError(f"has {', '.join(given)[:60]}, where its one slider needs one list")
        return {0: as_list(*given.values())}
    names = Names(asked)
    lists: dict[int, list[Any]] = {}
    for entry in (entry for entry in as_list(given) if not is_missing(entry)):
        if isinstance(entry, dict):
            by_index = names.keyed(entry)
        elif asked.query.type == "ranking" and isinstance(entry, list):
            by_index = _ranks(names, entry)
        else:
            raise MisfitError(f"holds {shown(entry)}, which does not say to which slider it belongs")
        for index, values in by_index.items():
            lists.setdefault(index, []).extend(as_list(values))
    return lists


def _ranks(names: Names, entry: list[Any]) -> dict[int, Any]:
    """Return the rank that one person gave to each option, by the option's index."""
    if not all(isinstance(each, dict) and each.get("rank") in range(1, names.count + 1) for each in entry):
        raise MisfitError(f"holds {shown(entry)}, where each option needs a rank from 1 to {names.count}")
    ranks = {names.of_entry(each): each["rank"] for each in entry}
    if len(ranks) < len(entry):
        raise MisfitError("ranks an option twice")
    return ranks


def _number(value: Any) -> float | None:
    if is_missing(value) or (isinstance(value, str) and value.strip().casefold() in NOT_ANSWERS):
        return None
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,15}(\.[0-9]+)?\s*", value):
        return float(value)
    if not is_number(value):
        raise MisfitError(f"holds {shown(value)}, which is no number")
    return value


def text_answers(question: Question, given: Any) -> list[str]:
    entries = [entry for entry in as_list(given) if not is_missing(entry)]
    for entry in entries:
        if not (isinstance(entry, str) or is_number(entry)):
            raise MisfitError(f"holds {shown(entry)}, which is no text")
    texts = (storable(str(entry)).strip() for entry in entries)
    try:
        return [question.format.clean(text) for text in texts if text]
    except InputError as error:
        raise MisfitError(f"holds a text that is too long, as {error}") from error
