"""The player's own words in a study's language: a shipped catalog, under the lab's corrections."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polib
from django.conf import global_settings
from django.utils.translation import to_locale

from models_engine.errors import InputError
from models_engine.questions import fingerprint

CATALOGS = Path(__file__).with_name("locale")
SHIPPED = {"de": "German", "es": "Spanish", "fr": "French", "zh-hans": "Simplified Chinese", "ar": "Arabic"}
"""The languages that have a catalog. They are model-translated, and checked by no native speaker."""
LANGUAGE_CODE = r"^[a-z]{2,3}(-[a-z]{4})?(-([a-z]{2}|[0-9]{3}))?\Z"
RIGHT_TO_LEFT = {*global_settings.LANGUAGES_BIDI, "dv", "ps", "sd", "yi", "arab", "hebr"}
MAX_PHRASE = 2000
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Wording:
    language: str
    corrections: Mapping[str, str]

    @property
    def name(self) -> str:
        """A fingerprint, by which a visit's browser asks for the player's page in this wording."""
        return fingerprint([self.language, sorted(self.corrections.items())])[:16]

    @property
    def shipped(self) -> Mapping[str, str]:
        """The shipped phrases, by their English. A regional code, such as es-mx, gets its language's."""
        nearest = (self.language, self.language.rpartition("-")[0])
        return next((_catalog(code) for code in nearest if code in SHIPPED), {})

    @property
    def phrases(self) -> dict[str, str]:
        """The shipped and the corrected phrases, by their English. A phrase that is absent stays in English."""
        return {**self.shipped, **self.corrections}

    @property
    def is_right_to_left(self) -> bool:
        return bool(RIGHT_TO_LEFT.intersection(self.language.split("-")))

    @property
    def untranslated(self) -> list[str]:
        phrases = self.phrases
        is_english = base_language(self.language) == "en"
        return [] if is_english else [english for english in all_phrases() if english not in phrases]

    def say(self, english: str, **values: object) -> str:
        phrase = self.corrections.get(english) or self.shipped.get(english) or english
        return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), phrase)


def base_language(code: str) -> str:
    """Return the code without its script or region: es for es-mx."""
    return code.partition("-")[0]


def language_name(code: str) -> str:
    return dict(global_settings.LANGUAGES).get(code, code)


def all_phrases() -> list[str]:
    """Return the English of all the player's phrases. Every shipped catalog has them all."""
    return list(_catalog("de"))


def check_phrase(english: str, phrase: str) -> None:
    needed, given = (sorted({*_PLACEHOLDER.findall(text)}) for text in (english, phrase))
    if needed != given:
        wanted = " and ".join(f"{{{name}}}" for name in needed)
        raise InputError(
            f"It must hold {wanted}, and no other word in braces."
            if needed
            else "It can hold no word in braces."
        )
    if len(phrase) > MAX_PHRASE:
        raise InputError(f"It may have {MAX_PHRASE:,} characters.")


@cache
def _catalog(language: str) -> dict[str, str]:
    """Read a language's translations, by their English, from its .po files. That spares a compile step."""
    files = sorted((CATALOGS / to_locale(language) / "LC_MESSAGES").glob("*.po"))
    return {entry.msgid: entry.msgstr for file in files for entry in polib.pofile(file).translated_entries()}
