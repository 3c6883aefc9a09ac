"""All that participants read, as a table that goes to a translator and comes back."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping

from django.db import transaction

from models_engine.errors import InputError
from models_engine.questions import Question, fingerprint
from models_engine.tables import fault, read_shown_table, refuse_error_cells, require_named
from models_engine.tables.formulas import unguarded
from studies.design.drafts import change_draft, draft_of
from studies.design.markdown import pictures_in
from studies.design.parts import MAX_TEXT, changed
from studies.document import Block, Design, Step
from studies.languages import LANGUAGE_CODE, all_phrases, base_language, check_phrase, language_name
from studies.models import Study, User

NEEDED = ("where", "text", "translation")
COLUMNS = (*NEEDED, "phrase_now")
PLAYER = "player"
"""The `where` of the player's own phrases, which are known by their English."""
_WORD = re.compile(r"[^\W\d_]{2}")

Reword = Callable[[str, str], str]
"""A function that takes a text's place and its words, and returns new words."""


def text_rows(study: Study) -> Iterator[tuple[str, str, str, str]]:
    """Yield the rows of the translator's table: each text once, at its first place, and then the player's phrases."""
    first: dict[tuple[str, str], str] = {}
    for place, text in texts_of(draft_of(study)).items():
        first.setdefault(_sharing_key(place, text), place)
    yield from ((place, text, "", "") for (_, text), place in first.items())
    phrases = study.wording.phrases
    yield from ((PLAYER, english, "", phrases.get(english, "")) for english in phrases_of(study))


def phrases_of(study: Study) -> list[str]:
    """Return the English of the names that the study's stimuli show, and of the player's own phrases."""
    names = _names_shown(draft_of(study)) if study.draft_id else []
    return list(dict.fromkeys([*names, *all_phrases()]))


def _names_shown(design: Design) -> list[str]:
    names = (name for _, step in design.steps() if step.stimulus for name in step.stimulus.names_shown())
    return list(dict.fromkeys(names))


def _names_left(study: Study, design: Design) -> list[str]:
    """Return the names that stimuli show, and for which the study's language has no phrase."""
    phrases = study.wording.phrases
    return [name for name in _names_shown(design) if _WORD.search(name) and name not in phrases]


def untranslated_texts(study: Study, design: Design) -> list[str]:
    """Return the design's texts and names that were written under another language, and are not yet translated."""
    if not study.text_languages:
        return []
    language = base_language(study.language)
    texts = dict.fromkeys([*texts_of(design).values(), *_names_left(study, design)])
    return [
        text
        for text in texts
        if _WORD.search(text) and study.text_languages.get(text_name(text), language) != language
    ]


def text_name(text: str) -> str:
    return fingerprint(text)[:12]


def in_its_language(study: Study, texts: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(map(text_name, texts), base_language(study.language))


def set_language(study: Study, code: str, by: User | None = None) -> None:
    """Choose the draft's language. Participants see no change until it is published."""
    language = code.strip().casefold().replace("_", "-")
    if not re.match(LANGUAGE_CODE, language):
        raise InputError(f"“{code}” is no code of a language. Write one such as de, am or es-mx.")
    study.refresh_from_db(fields=["draft", "language", "text_languages"])
    texts = [*texts_of(draft_of(study)).values(), *_names_shown(draft_of(study))] if study.draft_id else []
    study.text_languages = in_its_language(study, texts) | study.text_languages
    study.language = {"zh": "zh-hans", "zh-cn": "zh-hans"}.get(language, language)
    study.save(update_fields=["language", "text_languages"])
    study.audit.create(actor=by, action=f"Set the language to {study.language}")


@transaction.atomic
def correct_phrases(study: Study, phrases: Mapping[str, str], by: User | None = None) -> None:
    """Save the lab's phrases for the draft's language. An empty phrase goes back to the shipped one."""
    stored, shipped = study.locked().phrases, study.wording.shipped
    merged = stored.get(study.language, {}) | dict(phrases)
    own = {english: phrase for english, phrase in merged.items() if phrase not in ("", shipped.get(english))}
    study.phrases = stored | {study.language: own}
    study.save(update_fields=["phrases"])
    if study.phrases != stored and phrases:
        study.audit.create(actor=by, action=f"Set {len(phrases)} of the player’s phrases in {study.language}")


def translate(
    study: Study, data: bytes, name: str, *, overwrite: bool = False, by: User | None = None
) -> str:
    """Reword the draft from a translator's table, and return a summary. A fault in the table changes nothing.

    Names, values and right answers stay as they are.
    """
    table = read_shown_table(data, name, expected=COLUMNS).shown
    require_named(table, NEEDED)
    refuse_error_cells(table, NEEDED)
    texts = texts_of(draft_of(study))
    places = {place.casefold(): place for place in texts}
    known = {_plain(english): english for english in phrases_of(study)}
    new: dict[tuple[str, str], str] = {}
    for position, cells in enumerate(table[list(NEEDED)].itertuples(index=False)):
        where, text, translation = (_plain(unguarded(cell)) for cell in cells)
        try:
            if not translation:
                continue
            if where.casefold() == PLAYER:
                key = PLAYER, _phrase(known, text, translation)
            elif place := places.get(where.casefold()):
                _check_text(texts[place], text, translation, overwrite)
                key = _sharing_key(place, texts[place])
            else:
                raise InputError(
                    f"The draft has no text at “{where}”. Download the table again, or delete the row."
                )
            if new.setdefault(key, translation) != translation:
                raise InputError("An earlier row translates the same text in another way.")
        except InputError as error:
            raise fault(table, position, str(error)) from error
    if not new:
        raise InputError(f"The column translation of {name} is empty, so nothing was changed.")
    phrases = {english: phrase for (kind, english), phrase in new.items() if kind == PLAYER}
    if study.language == "en" and phrases and len(phrases) > len(known) / 2:
        raise InputError("The study’s language is English. Choose the language of this translation first.")
    _check_options_differ(texts, new)
    if len(new) > len(phrases):
        change_draft(
            study,
            "Upload a translation",
            lambda design: reworded(design, lambda place, text: new.get(_sharing_key(place, text), text)),
        )
        # A translator may give a word, such as a name, back as it was.
        study.text_languages |= in_its_language(study, new.values())
        study.save(update_fields=["text_languages"])
    correct_phrases(study, phrases, by)
    left = {_sharing_key(place, text) for place, text in texts.items()} - set(new)
    study.refresh_from_db(fields=["draft"])
    names = [] if base_language(study.language) == "en" else _names_left(study, draft_of(study))
    texts_left = len(left) + len(names)
    summary = f"Translated {len(new) - len(phrases)} texts of the draft, and left {texts_left} as they were. "
    if names:
        summary += (
            f"{len(names)} of those are names that stimuli show, such as “{names[0]}”. Their rows have {PLAYER} in "
            "the column where. "
        )
    if phrases:
        summary += f"Set {len(phrases)} of the player’s phrases in {language_name(study.language)}. "
    return summary + "Participants see them once it is published."


def reworded(design: Design, reword: Reword) -> Design:
    taken: set[str] = set()

    def under(parent: Reword, name: str) -> Reword:
        return lambda place, text: text and parent(f"{name}/{place}", text)

    def own_name(name: str) -> str:
        own, number = name, 1
        while own.casefold() in taken:
            number += 1
            own = f"{name}#{number}"
        taken.add(own.casefold())
        return own

    def question(asked: Question, say: Reword) -> Question:
        words = {"text_above": say("text before", asked.text_above), "prompt": say("prompt", asked.prompt)}
        return changed(asked, **words, format=asked.format.reworded(say))

    def step(shown: Step, name: str) -> Step:
        say = under(reword, name)
        return changed(
            shown,
            title=say("title", shown.title),
            text_above=say("text above", shown.text_above),
            labels=[say(f"label {number}", label) for number, label in enumerate(shown.labels, 1)],
            text=say("text", shown.text),
            stimulus=shown.stimulus and shown.stimulus.reworded(say),
            questions=[
                question(asked, under(reword, own_name(f"{name}/{asked.name}"))) for asked in shown.questions
            ],
        )

    def block(part: Block) -> Block:
        name = own_name(f"{part.key}@{part.condition}" if part.condition else part.key)
        title = under(reword, name)("title", part.title)
        return changed(
            part, title=title, steps=[step(each, own_name(f"{name}/{each.key}")) for each in part.steps]
        )

    return changed(
        design, title=reword("title", design.title), blocks=[block(each) for each in design.blocks]
    )


def texts_of(design: Design) -> dict[str, str]:
    found: dict[str, str] = {}
    reworded(design, found.setdefault)
    return found


def _sharing_key(place: str, text: str) -> tuple[str, str]:
    """Return a text's role, such as title or option, and its words. Texts with the same key share a translation."""
    return place.rpartition("/")[2].rstrip(" 0123456789"), text


def _plain(text: str) -> str:
    """Return the text in one Unicode form, with plain line ends and no outer spaces, as spreadsheets vary these."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()


def _phrase(known: Mapping[str, str], text: str, translation: str) -> str:
    if text not in known:
        raise InputError(
            f"The player has no phrase “{text}”. Leave the column text as it was, or delete the row."
        )
    check_phrase(text, translation)
    return known[text]


def _check_text(now: str, text: str, translation: str, overwrite: bool) -> None:
    if not overwrite and _plain(now) not in (text, translation):
        raise InputError(
            f"The draft now says “{now[:80]}” here, which is not this row’s text. Download the table again, or choose "
            "to overwrite what has changed."
        )
    if pictures_in(now) != pictures_in(translation):
        raise InputError("The translation must show the same pictures. Copy each ![…](picture:…) into it.")
    if len(translation) > MAX_TEXT:
        raise InputError(f"A text may have {MAX_TEXT:,} characters.")


def _check_options_differ(texts: Mapping[str, str], new: Mapping[tuple[str, str], str]) -> None:
    originals: dict[tuple[str, str], str] = {}
    for place, text in texts.items():
        question, key = place.rpartition("/")[0], _sharing_key(place, text)
        label = new.get(key, text)
        if key[0] == "option" and (other := originals.setdefault((question, label), text)) != text:
            raise InputError(f"“{other}” and “{text}”, two options of {question}, would both read “{label}”.")
