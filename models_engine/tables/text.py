"""How a user's file becomes text: as UTF-8, or as its byte-order mark says. No code page is guessed."""

import codecs
import re

from models_engine.errors import InputError

# The little-endian mark of UTF-32 starts with that of UTF-16, so it comes first.
_ENCODING_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def decode_text(data: bytes, name: str, *, save_as: str = "UTF-8") -> str:
    """Return the file's text, or raise an InputError that names the first line that cannot be decoded."""
    encoding = next((each for mark, each in _ENCODING_BY_MARK.items() if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = _last_line(error.object[: error.start].decode(encoding, errors="replace"))
        raise InputError(
            f"{name}, line {line}: the text is not UTF-8. Save the file as {save_as}."
        ) from error
    if "\0" in text:
        raise InputError(
            f"{name}, line {_last_line(text.partition(chr(0))[0])}: there is a NUL character, so the file is "
            f"damaged or is not UTF-8. Save it as {save_as}."
        )
    return text


def _last_line(text: str) -> int:
    return len(re.findall(r"\r\n?|\n", text)) + 1
