"""Reads questions, options and right answers as researchers type them, in a form or in a table's cells.

What was typed is kept. Where it could mean two things, the error names both.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from models_engine.errors import InputError
from models_engine.questions import Choice, Option, Question
from models_engine.questions.formats import QUESTION_TYPES
from models_engine.questions.formats.base import DECIMAL
from models_engine.questions.formats.options import MAX_LABEL, MAX_OPTIONS, Options, SeveralOptions
from models_engine.questions.formats.weights import Weights

MAX_PROMPT = 2000

# 3.142 is plainly a decimal, but nobody who means 10 types 10.000.
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3}|\.\d\d0)")
_LEADING_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_CODE_AND_LABEL = re.compile(r"(\S+) = (.+)")
_NUMBER = re.compile(r"[+−-]?[.,]?\d[\d.,]*\s?%?")
_CODE = re.compile(r"[\w.-]+")
_CODE_AMONG_WORDS = re.compile(r"\w{1,3}|\w*[_\d]\w*")
_WHOLE = re.compile(r"-?[0-9]{1,9}")
_PICTURE = re.compile(r"!\[(?P<words>(?:\\.|[^\]\\])*)\]\((?P<address>[^\n]*)\)")
_STORED_PICTURE = re.compile(r"picture:([0-9a-f]{16})")
_MATHS = re.compile(r"[+*×÷^²³<>=]|\s[−/-]\s")


def read_options(
    typed: Sequence[str], *, codes: bool | None, is_scale: bool, joined_by: str = ""
) -> list[Option]:
    """Return the options for typed lines, each of which is an option's words or `code = words`.

    `codes` says whether the text before a = is a code. If it is None, the lines must make that plain. On a
    scale, an empty line is a point with no words. A picture in Markdown stands for its description.
    """
    lines = "\n".join(line.strip() for line in typed).strip().split("\n")
    lines = lines if is_scale else list(filter(None, lines))
    if not 2 <= len(lines) <= MAX_OPTIONS:
        raise InputError(f"A choice needs at least two options, and may have {MAX_OPTIONS}.")
    if max(map(len, lines)) > MAX_LABEL:
        raise InputError(f"An option may be {MAX_LABEL:,} characters long.")
    lines, pictures = map(list, zip(*map(_without_picture, lines), strict=True))
    has_codes = _plainly_coded(lines) if codes is None else codes
    is_numbered = is_scale and not all(_WHOLE.fullmatch(line) for line in lines)
    options: list[Option] = []
    for place, line in enumerate(lines, 1):
        pair = _CODE_AND_LABEL.fullmatch(line)
        if has_codes and pair:
            value, label = pair[1], pair[2].strip()
        elif not line:
            before = options[-1].value
            value, label = str(int(before) + 1 if _WHOLE.fullmatch(before) else place), ""
        elif is_numbered:
            value, label = str(place), line
        else:
            value, label = f"option_{place}" if joined_by and joined_by in line else line, line
        options.append(Option(value=value, label=label, picture=pictures[place - 1]))
    _require_distinct(options)
    return options


def _without_picture(line: str) -> tuple[str, str]:
    """Return an option's line with any picture replaced by its description, and the picture's hash."""
    found = _PICTURE.search(line)
    if found is None:
        return line, ""
    before, words = line[: found.start()], re.sub(r"\\(.)", r"\1", found["words"]).strip()
    if found.end() < len(line) or not (before == "" or _CODE_AND_LABEL.fullmatch(before + "x")):
        raise InputError(f"An option is words or one picture, and “{line[:80]}” is more than that.")
    stored = _STORED_PICTURE.fullmatch(found["address"])
    if stored is None:
        raise InputError(f"The option’s picture {found['address'][:80]} is not one of the study’s pictures.")
    if not words:
        raise InputError(
            "An option’s picture needs a description, as in ![a red key](key.png). "
            "It is stored as the answer, and read out to people who cannot see."
        )
    return before + words, stored[1]


def _typed_label(option: Option) -> str:
    if not option.picture:
        return option.label
    words = re.sub(r"[\\\]]", r"\\\g<0>", option.label)
    return f"![{words}](picture:{option.picture})"


def option_lines(options: Sequence[Option], *, is_scale: bool) -> tuple[list[str], bool | None]:
    """Return the simplest lines, and the `codes`, from which `read_options` makes these options again."""
    bare = [option.model_copy(update={"symbol": ""}) for option in options]
    words = [_typed_label(option) for option in options]
    coded = [
        f"{option.value} = {line}" if line and (is_scale or option.value != option.label) else line
        for option, line in zip(options, words, strict=True)
    ]
    for lines, codes in ((words, None), (words, False), (coded, None)):
        with suppress(InputError):
            if read_options(lines, codes=codes, is_scale=is_scale) == bare:
                return lines, codes
    return coded, True


def as_line(option: Option) -> str:
    return f"{option.value} = {option.label}"


def _plainly_coded(lines: Sequence[str]) -> bool:
    """Return whether the lines are of the form `code = words`. Raise InputError if that is unclear."""
    pairs = [pair for line in lines if (pair := _CODE_AND_LABEL.fullmatch(line))]
    if pairs and all(_NUMBER.fullmatch(pair[1]) for pair in pairs):
        return True
    if len({pair[1] for pair in pairs}) < len(pairs) or all(_NUMBER.fullmatch(pair[2]) for pair in pairs):
        return False
    for pair in pairs:
        looks_like_a_code = (_CODE if len(pairs) == len(lines) else _CODE_AMONG_WORDS).fullmatch(pair[1])
        if not looks_like_a_code or _NUMBER.fullmatch(pair[2]) or _MATHS.search(pair[2]):
            raise InputError(
                f"“{pair[0]}” could be an option’s words, or the code {pair[1]} for the option “{pair[2]}”. "
                "Set codes to no for the first, or to yes for the second."
            )
    return True


def _require_distinct(options: Sequence[Option]) -> None:
    for place, option in enumerate(options):
        for earlier in options[:place]:
            if option.label and earlier.label == option.label:
                raise InputError(f"Two options would read “{option.label}”. Reword or remove one.")
            if earlier.value == option.value:
                raise InputError(
                    f"“{earlier.words}” and “{option.words}” would both be stored as {option.value}. "
                    "Give each a code of its own, as in 3 = Often."
                )


def typed_question(
    type_name: str, settings: dict[str, Any], like: Question | None = None, **fields: Any
) -> Question:
    """Return the question that a form or a table's row describes.

    `settings` are the format's fields, with `options` as typed lines and their `codes`. `fields` are the
    question's own. Anything that a form has no field for, such as the options' symbols, is kept from `like`.
    """
    if len(fields["prompt"]) > MAX_PROMPT:
        raise InputError(f"A question may be {MAX_PROMPT:,} characters long.")
    answer_format, question_type = QUESTION_TYPES[type_name]
    given = question_type.complete(
        {name: settings[name] for name in question_type.fields if name in settings}
    )
    if "options" in question_type.fields:
        given["options"] = _options(type_name, given.get("options", []), settings.get("codes"), like)
    kept = like.model_dump() if like else {"format": {"kind": answer_format.model_fields["kind"].default}}
    try:
        return Question.read(kept | fields | {"format": kept["format"] | given | dict(question_type.fixed)})
    except InputError as error:
        raise InputError(re.sub(r"format\.\w+(: |\.options[.\w]*: |\.)", "", str(error))) from error


def _options(type_name: str, lines: list[str], codes: bool | None, like: Question | None) -> list[Option]:
    answer_format, question_type = QUESTION_TYPES[type_name]
    is_scale = question_type.numbers_its_options
    before = like.format.options if like and isinstance(like.format, Options) else ()
    if before and (lines, codes) == option_lines(before, is_scale=is_scale):
        return list(before)
    symbols = {option.value: option.symbol for option in before}
    joined_by = "|" if issubclass(answer_format, SeveralOptions) else ""
    return [
        option.model_copy(update={"symbol": symbols.get(option.value, "")})
        for option in read_options(lines, codes=codes, is_scale=is_scale, joined_by=joined_by)
    ]


def type_of(question: Question) -> str:
    settings = dict(question.format).items()
    return next(each.name for each in question.format.question_types if each.fixed.items() <= settings)


def as_typed(question: Question) -> dict[str, Any]:
    """Return the fields and settings from which `typed_question` makes this question again."""
    typed = dict(question) | dict(question.format)
    if isinstance(question.format, Options):
        is_scale = QUESTION_TYPES[type_of(question)][1].numbers_its_options
        typed["options"], typed["codes"] = option_lines(question.format.options, is_scale=is_scale)
    return typed


def typed_number(typed: str) -> str:
    """Return a typed number with a decimal point and no % sign (50% is 50). Other text comes back as it is."""
    plain = unicodedata.normalize("NFKC", typed).replace("−", "-").strip().removesuffix("%").strip()
    number = plain.replace(",", ".")
    if _THOUSANDS_OR_DECIMAL.fullmatch(plain):
        raise InputError(
            f"“{plain}” could mean {number.replace('.', '')} or {float(number):g}. Write one of those."
        )
    return number if DECIMAL.fullmatch(number) else typed.strip()


def read_answer(question: Question, typed: str) -> str:
    """Return a typed answer as it would be stored. An option is named by its words, its code or both."""
    answer_format, typed = question.format, typed.strip()
    if isinstance(answer_format, Options):
        is_several = isinstance(answer_format, SeveralOptions) and not any(
            typed == option.label for option in answer_format.options
        )
        names = typed.split("|") if is_several else [typed]
        return answer_format.clean("|".join(_part_named(name.strip(), answer_format) for name in names))
    answer = typed_number(typed) if answer_format.is_numeric else typed
    try:
        return answer_format.clean(answer)
    except InputError as error:
        raise InputError(f"{typed!r} cannot be the answer: {error}.") from error


def cell_for(question: Question, shown: str, value: str) -> str:
    """Return which reading of a workbook's cell answers the question: $0.50 as it is shown, or its value, 0.5."""
    answer_format = question.format
    if isinstance(answer_format, Options):
        is_option = any(shown in (option.label, option.value) for option in answer_format.options)
        return shown if is_option else value
    return value if answer_format.is_numeric else shown


def answer_as_typed(question: Question, answer: str) -> str:
    """Return the simplest text that `read_answer` turns into this stored answer."""
    answer_format = question.format
    if not (answer and isinstance(answer_format, Options)):
        return answer
    chosen = answer_format.chosen(answer)
    spellings = [
        "|".join(spell(option) for option in chosen) for spell in (lambda option: option.label, as_line)
    ]
    for typed in spellings:
        try:
            if typed and read_answer(question, typed) == answer:
                return typed
        except InputError:
            continue
    return answer


def _part_named(typed: str, answer_format: Options) -> str:
    name, _, weight = (part.strip() for part in typed.rpartition("="))
    is_option = any(typed in (option.value, option.label) for option in answer_format.options)
    if (
        isinstance(answer_format, Weights)
        and name
        and not is_option
        and DECIMAL.fullmatch(typed_number(weight))
    ):
        return f"{option_named(name, answer_format).value}={typed_number(weight)}"
    return option_named(typed, answer_format).value


def option_named(name: str, answer_format: Options) -> Option:
    options = answer_format.options
    # Codes that are only the points' places were never typed, so words that read like one are the words.
    has_typed_codes = not (
        isinstance(answer_format, Choice)
        and answer_format.scale
        and answer_format.values == tuple(str(place) for place in range(1, len(options) + 1))
    )
    for fold in (str, str.casefold):
        by_words, by_code, by_line = (
            [option for option in options if fold(spell(option)) == fold(name)]
            for spell in (lambda option: option.label, lambda option: option.value, as_line)
        )
        if by_code and not by_words and not has_typed_codes:
            by_words = [each for each in options if _leading_number(each.label) == int(name)]
        elif by_words and not has_typed_codes:
            by_code = []
        found = list(dict.fromkeys(by_words + by_code)) or by_line
        if len(found) > 1:
            first, second = found[:2]
            raise InputError(
                f"“{name}” could mean the option “{first.words}” or “{second.words}”. "
                f"Write {as_line(first)} or {as_line(second)}."
            )
        if found:
            return found[0]
    raise InputError(f"{name!r} is not one of the options ({', '.join(option.words for option in options)}).")


def _leading_number(label: str) -> float | None:
    number = _LEADING_NUMBER.match(label)
    return float(number[0]) if number else None
