"""A step's Markdown as HTML, and the pictures that it shows. Raw HTML stays text, and nothing is fetched."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from models_engine.pictures import encoding_of, open_picture
from studies.models import Picture, Study

MAX_PICTURE_BYTES = 10 * 2**20
MEDIA_TYPES = {"png": "image/png", "jpeg": "image/jpeg", "gif": "image/gif", "webp": "image/webp"}
_PICTURE = re.compile(r"picture:([0-9a-f]{16})")
# Text cannot spell this, since its quotation marks are escaped.
_SOURCE = '<img src="'


def add_picture(study: Study, data: bytes, name: str) -> Picture:
    found = {"data": data, "media_type": media_type_of(data, name)}
    return study.pictures.get_or_create(hash=hash_of(data), defaults=found)[0]


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def media_type_of(data: bytes, name: str) -> str:
    """Return the picture's media type, or raise InputError if it may not be shown."""
    with open_picture(data, name, MAX_PICTURE_BYTES) as picture:
        picture.load()
        return MEDIA_TYPES[encoding_of(picture)]


def _image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    words = escape(renderer.renderInlineAsText(tokens[index].children, options, env))
    stored = _PICTURE.fullmatch(str(tokens[index].attrs["src"]))
    return f'{_SOURCE}{stored[1]}" alt="{words}">' if stored else words


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.add_render_rule("image", _image)
_render = lru_cache(maxsize=256)(_MARKDOWN.render)


def as_html(text: str, pictures_url: str) -> str:
    return _render(text).replace(_SOURCE, _SOURCE + pictures_url)


def image_sources(text: str) -> list[str]:
    """Return the address of each image in the text, as it was typed."""
    if "![" not in text:
        return []
    inline = (child for token in _MARKDOWN.parse(text) for child in token.children or ())
    return [str(token.attrs["src"]) for token in inline if token.type == "image"]


def pictures_in(text: str) -> set[str]:
    """Return the hashes of the stored pictures that the text shows."""
    return {stored[1] for source in image_sources(text) if (stored := _PICTURE.fullmatch(source))}
