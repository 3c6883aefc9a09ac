"""The one check of a user's picture, whether it is a stimulus or stands in a text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from models_engine.errors import InputError

# No SVG, which can hold a script.
FORMATS = ["PNG", "JPEG", "GIF", "WEBP"]
MAX_PIXELS = 50_000_000


@contextmanager
def open_picture(source: Path | bytes, name: str, max_bytes: int) -> Iterator[Image.Image]:
    """Yield the picture, which is decoded only when it is used. Damage that shows then raises InputError too."""
    size = len(source) if isinstance(source, bytes) else source.stat().st_size
    if size > max_bytes:
        raise InputError(f"{name} is too large: a picture may be {max_bytes // 2**20} MB.")
    too_many_pixels = f"{name} is too large: a picture may have {MAX_PIXELS // 10**6} million pixels."
    try:
        with Image.open(
            io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS
        ) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise InputError(too_many_pixels)
            yield picture
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(too_many_pixels) from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{name} is not a whole PNG, JPEG, GIF or WebP picture.") from error


def encoding_of(picture: Image.Image) -> str:
    """Return "png", "jpeg", "gif" or "webp"."""
    # Phones save JPEGs with a second frame, which Pillow calls MPO.
    return "jpeg" if picture.format == "MPO" else str(picture.format).lower()


def on_white(picture: Image.Image) -> Image.Image:
    """Return the picture as RGB, with white behind whatever is transparent."""
    white, coloured = Image.new("RGB", picture.size, "white"), picture.convert("RGBA")
    white.paste(coloured, mask=coloured)
    return white
