"""A step's Markdown, as HTML. Raw HTML stays text, and the only images are the study's own."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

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
