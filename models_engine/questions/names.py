"""A lab's names for its conditions, blocks, trials, questions and factors. They are kept as typed, in any script."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field

from models_engine.errors import InputError

MAX_NAME = 200
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[\s_-]+(?=[^\W_])")
_FULL_WIDTH_AS_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def typed_name(typed: str) -> str:
    """Return a name as it looks, on one line and with single spaces. It is empty if none was typed."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if len(name) > MAX_NAME:
        raise InputError(f"The name “{name[:40]}…” has more than {MAX_NAME} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"The name {name!r} holds a control character. Type it again.")
    return name


def plain_name(name: str) -> str:
    """Return a name in lower case, with _ between its words. Signs stay, so CS+ and CS- still differ."""
    return _BETWEEN_WORDS.sub("_", name.strip().casefold())


def without_slips(name: str) -> str:
    """Return what is left of a name once all that a slip could change is gone."""
    return plain_name(_tidy(name))


def has_usual_case(name: str) -> bool:
    return name in (name.lower(), name.upper(), name.capitalize(), name.title())


def could_be_one_name(name: str, other: str) -> bool:
    """Return whether two names differ only as a slip would make them, as Control, control and Control. do.

    Ab and aB do not, and nor do AA and aa: letter case is then the point.
    """

    def is_ordinary(words: str) -> bool:
        return has_usual_case(words) and sum(map(str.isalpha, words)) >= 3

    name, other = _tidy(name), _tidy(other)
    return name == other or (
        plain_name(name) == plain_name(other) and is_ordinary(name) and is_ordinary(other)
    )


def _tidy(name: str) -> str:
    """Return the name without a stray stop at its end, or the wide letters of an East Asian keyboard."""
    return name.translate(_FULL_WIDTH_AS_ASCII).rstrip(".,;")


def _as_typed(name: str) -> str:
    if typed_name(name) != name:
        raise ValueError(f"the name {name!r} must be on one line, with single spaces between its words")
    return name


Name = Annotated[str, Field(min_length=1), AfterValidator(_as_typed)]
