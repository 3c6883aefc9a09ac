"""A step's Markdown, as HTML. Raw HTML stays text, and the only images are the study's own.

Pictures for a study's Markdown.
"""

import hashlib
import io
import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from PIL import Image

from models_engine.errors import InputError
from studies.models import Picture, Study

MAX_BYTES = 10 * 2**20
MAX_PIXELS = 50_000_000
# No SVG, which can hold scripts.
MEDIA_TYPES = {"PNG": "image/png", "JPEG": "image/jpeg", "GIF": "image/gif", "WEBP": "image/webp"}


def add_picture(study: Study, data: bytes, name: str) -> Picture:
    found = {"data": data, "media_type": media_type_of(data, name)}
    return study.pictures.get_or_create(hash=hash_of(data), defaults=found)[0]


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def media_type_of(data: bytes, name: str) -> str:
    """Raises InputError unless it is a picture that may be shown."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is too large: a picture may be {MAX_BYTES // 2**20} MB.")
    try:
        with Image.open(io.BytesIO(data), formats=list(MEDIA_TYPES)) as image:
            is_too_large = image.width * image.height > MAX_PIXELS
            if not is_too_large:
                image.load()
            # Phones save JPEGs with a second frame, which Pillow calls MPO.
            media_type = MEDIA_TYPES.get(str(image.format), "image/jpeg")
    except Image.DecompressionBombError:
        is_too_large = True
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name} is not a whole PNG, JPEG, GIF or WebP picture.") from error
    if is_too_large:
        raise InputError(f"{name} is too large: a picture may have {MAX_PIXELS // 10**6} million pixels.")
    return media_type


_PICTURE = re.compile(r"picture:([0-9a-f]{16})")
# Text cannot spell this, since its quotation marks are escaped.
_SOURCE = '<img src="'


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
    if "![" not in text:
        return []
    inline = (child for token in _MARKDOWN.parse(text) for child in token.children or ())
    return [str(token.attrs["src"]) for token in inline if token.type == "image"]


def pictures_in(text: str) -> set[str]:
    return {stored[1] for source in image_sources(text) if (stored := _PICTURE.fullmatch(source))}
