"""The language of a folder's study, and the lab's own phrases for the player."""

import re
from collections.abc import Mapping

from django.conf.locale import LANG_INFO

from models_engine.errors import InputError
from models_engine.tables import read_shown_table, refuse_error_cells, require_named
from models_engine.tables.formulas import unguarded
from studies.design.drafts import draft_of
from studies.design.problems import Problems
from studies.design.translation import correct_phrases, in_its_language, set_language, text_name, texts_of
from studies.document import Design
from studies.languages import LANGUAGE_CODE, check_phrase
from studies.models import Study

MAX_PHRASES = 2000
PHRASE_COLUMNS = ("text", "translation")


def language_code(typed: str) -> str:
    """Return the code of a language that is given by its code, its English name or its own name."""
    words = typed.strip().casefold()
    for code, known in LANG_INFO.items():
        if words in (str(known.get(name, code)).casefold() for name in ("name", "name_local")):
            return code
    code = words.replace("_", "-")
    if code and not re.match(LANGUAGE_CODE, code):
        raise ValueError(
            f"“{typed[:40]}” is no language that is known by name. Write a code such as de or es-mx"
        )
    return {"zh": "zh-hans", "zh-cn": "zh-hans"}.get(code, code)


def read_phrases(data: bytes, name: str, problems: Problems) -> dict[str, str]:
    table = read_shown_table(data, name, expected=PHRASE_COLUMNS).shown.map(unguarded)
    require_named(table, PHRASE_COLUMNS)
    refuse_error_cells(table, PHRASE_COLUMNS)
    if len(table) > MAX_PHRASES:
        raise InputError(f"{name} has {len(table):,} phrases. The limit is {MAX_PHRASES:,}.")
    phrases = {}
    for row, english, phrase in table[list(PHRASE_COLUMNS)].itertuples():
        with problems.at(f"{name}, row {row}"):
            if phrase:
                check_phrase(english, phrase)
                phrases[english] = phrase
    return phrases


def use_language(study: Study, code: str, phrases: Mapping[str, str], frame: Design, stock: set[str]) -> None:
    """Give the study its folder's language, in which the draft's texts count as written.

    The texts of Onlooker's own `frame`, and its `stock` words, count as English, so the checklist points them out.
    """
    if study.language != code:
        set_language(study, code)
    texts = set(texts_of(draft_of(study)).values())
    in_english = stock.union(texts_of(frame).values())
    study.text_languages |= in_its_language(study, texts)
    study.text_languages |= dict.fromkeys(map(text_name, texts & in_english), "en")
    study.save(update_fields=["text_languages"])
    correct_phrases(study, phrases)
