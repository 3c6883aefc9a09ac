"""A step's Markdown as HTML, and the pictures that it shows. Raw HTML stays text, and nothing is fetched."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

from django.db.models import QuerySet
from markdown_it.token import Token

from models_engine.pictures import (
    animation_without_notes,
    copy_format,
    encoding_of,
    frame_times_ms,
    is_animated,
    open_picture,
    web_copy,
)
from models_engine.questions.formats.options import Options
from models_engine.questions.markdown import commonmark, typed_markdown
from studies.document import Design, Step
from studies.models import Picture, Study

MAX_PICTURE_BYTES = 10 * 2**20
_PICTURE = re.compile(r"picture:([0-9a-f]{16})")
# Text cannot spell this, since its quotation marks are escaped.
_SOURCE = '<img src="'


def add_picture(study: Study, data: bytes, name: str) -> Picture:
    """Keep a picture with the study, and beside it the copy that observers get."""
    known = study.pictures.filter(hash=hash_of(data))
    if copied := known.exclude(copy_type="").first():
        return copied
    with open_picture(data, name, MAX_PICTURE_BYTES) as picture:
        found: dict[str, Any] = {"data": data, "media_type": f"image/{encoding_of(picture)}"}
        if is_animated(picture):
            copy, encoding = animation_without_notes(picture, data)
        else:
            encoding = still = copy_format(picture, len(data))
            copy = web_copy(picture, still)
    if copy != data:
        found |= {"copy": copy, "copy_type": f"image/{encoding}"}
        # A stored picture with no copy would go on giving its camera's notes away. The copy looks the same.
        QuerySet(Picture).filter(pk__in=known.values("pk")).update(copy=copy, copy_type=found["copy_type"])
    return study.pictures.get_or_create(hash=hash_of(data), defaults=found)[0]


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def media_type_of(data: bytes, name: str) -> str:
    """Return the picture's media type, or raise InputError if it may not be shown."""
    with open_picture(data, name, MAX_PICTURE_BYTES) as picture:
        picture.load()
        if is_animated(picture):
            # This decodes every frame, so that damage shows before anything is stored.
            list(frame_times_ms(picture))
        return f"image/{encoding_of(picture)}"


def _image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    words = escape(renderer.renderInlineAsText(tokens[index].children, options, env))
    stored = _PICTURE.fullmatch(str(tokens[index].attrs["src"]))
    return f'{_SOURCE}{stored[1]}" alt="{words}">' if stored else words


_COMMONMARK, _TYPED = commonmark(), typed_markdown()
_COMMONMARK.add_render_rule("image", _image)
_TYPED.add_render_rule("image", _image)


@lru_cache(maxsize=256)
def _render(text: str, is_commonmark: bool) -> str:
    return (_COMMONMARK if is_commonmark else _TYPED).render(text)


def as_html(step: Step, pictures_url: str | None, text: str | None = None) -> str:
    """Return the step's text, or another of its texts, as HTML. With no address, each picture is left as its words."""
    text = step.text if text is None else text
    if pictures_url is None:
        text = text.replace("](picture:", "](")
    return text and _render(text, step.is_commonmark).replace(_SOURCE, _SOURCE + (pictures_url or ""))


def image_sources(text: str) -> list[str]:
    """Return the address of each image in the text, as it was typed."""
    if "![" not in text:
        return []
    inline = (child for token in _COMMONMARK.parse(text) for child in token.children or ())
    return [str(token.attrs["src"]) for token in inline if token.type == "image"]


def pictures_of_design(design: Design) -> set[str]:
    return {name for _, step in design.steps() for name in pictures_of(step)}


def pictures_of(step: Step) -> set[str]:
    """Return the hashes of the stored pictures that the step shows, in its texts and as options."""
    texts = [step.text_above, step.text, *(question.text_above for question in step.questions)]
    formats = (question.format for question in step.questions)
    options = (option for each in formats if isinstance(each, Options) for option in each.options)
    return {option.picture for option in options if option.picture}.union(*map(pictures_in, texts))


def pictures_in(text: str) -> set[str]:
    """Return the hashes of the stored pictures that the text shows."""
    return {stored[1] for source in image_sources(text) if (stored := _PICTURE.fullmatch(source))}
