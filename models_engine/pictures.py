"""A user's picture, whether it is a stimulus or stands in a text: checking it, and copying it as a browser shows it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from models_engine.errors import InputError

# No SVG, which can hold a script.
FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF"]
FORMATS_IN_WORDS = "PNG, JPEG, GIF, WebP, AVIF, BMP or TIFF"
MAX_PIXELS = 50_000_000
# The player's page is about 1,000 pixels wide, and a sharp screen draws each of those twice over.
WEB_PIXELS = 2048**2
WEB_BYTES = 2 * 2**20
LONGEST_WEBP_SIDE_PX = 16_383
# Browsers take a shorter time for a frame to mean that none was given.
SHORTEST_FRAME_MS, USUAL_FRAME_MS = 11, 100

CopyFormat = Literal["png", "jpeg", "webp"]


class NotAPictureError(InputError):
    """The file does not begin as any kind of picture does."""


@contextmanager
def open_picture(source: Path | bytes, name: str, max_bytes: int) -> Iterator[Image.Image]:
    """Yield the picture, which is decoded only when it is used. Damage that shows then raises InputError too."""
    size = len(source) if isinstance(source, bytes) else source.stat().st_size
    too_many_pixels = f"{name} is too large: a picture may have {MAX_PIXELS // 10**6} million pixels."
    not_whole = f"{name} is not a whole {FORMATS_IN_WORDS} picture."
    too_many_bytes = f"{name} is too large: a picture may be {max_bytes // 2**20} MB."
    # Bytes may be only the start of an upload that was too large to read.
    if isinstance(source, bytes) and size > max_bytes:
        raise InputError(too_many_bytes)
    try:
        with Image.open(
            io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS
        ) as picture:
            if size > max_bytes:
                raise InputError(too_many_bytes)
            if picture.width * picture.height > MAX_PIXELS:
                raise InputError(too_many_pixels)
            _require_one_meaning(picture, name)
            yield picture
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(too_many_pixels) from error
    except UnidentifiedImageError as error:
        raise NotAPictureError(not_whole) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(not_whole) from error


def _require_one_meaning(picture: Image.Image, name: str) -> None:
    """Raise InputError for a TIFF that viewers show in different ways."""
    if picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1:
        raise InputError(f"{name} has several pages. Save the one to be shown as a PNG.")
    if picture.mode in ("I", "F"):
        raise InputError(f"{name} holds numbers with no fixed black and white. Save it as a PNG.")


def encoding_of(picture: Image.Image) -> str:
    """Return the picture's format, such as "png"."""
    # Phones save JPEGs with a second frame, which Pillow calls MPO.
    return "jpeg" if picture.format == "MPO" else str(picture.format).lower()


def is_animated(picture: Image.Image) -> bool:
    return encoding_of(picture) != "jpeg" and getattr(picture, "is_animated", False)


def frame_times_ms(animation: Image.Image) -> Iterator[tuple[int, float]]:
    """Yield the number of each frame that a browser plays, and how long it stays."""
    # An animated PNG may begin with a poster, which is only for viewers that cannot play it.
    first = 1 if animation.info.get("default_image") else 0
    for number in range(first, getattr(animation, "n_frames", 1)):
        animation.seek(number)
        # WebP gives a frame's time only once the frame is read.
        animation.load()
        stated = animation.info.get("duration") or 0
        yield number, stated if stated >= SHORTEST_FRAME_MS else USUAL_FRAME_MS


def on_white(picture: Image.Image) -> Image.Image:
    """Return the picture as a participant sees it: upright, in sRGB, and with white behind what is transparent."""
    coloured = _in_srgb(ImageOps.exif_transpose(picture)).convert("RGBA")
    white = Image.new("RGB", coloured.size, "white")
    white.paste(coloured, mask=coloured)
    return white


def copy_format(picture: Image.Image, file_bytes: int) -> CopyFormat:
    """Return the format for a still picture's copy. Only WebP can keep a large one small without losing its alpha."""
    encoding = encoding_of(picture)
    if encoding == "jpeg":
        return "jpeg"
    is_small = picture.width * picture.height <= WEB_PIXELS and file_bytes <= WEB_BYTES
    return "png" if is_small and encoding in ("png", "gif", "bmp") else "webp"


def web_copy(picture: Image.Image, encoding: CopyFormat) -> bytes:
    """Return a still picture as a file that is fit for the web. It has no title, comments or camera's notes."""
    # A profile for RGB stays, so that a screen with more colours than sRGB can show them.
    profile = picture.info.get("icc_profile") if picture.mode in ("RGB", "RGBA") else None
    scale = min(
        (WEB_PIXELS / (picture.width * picture.height)) ** 0.5, LONGEST_WEBP_SIDE_PX / max(picture.size)
    )
    is_upright = picture.getexif().get(ExifTags.Base.Orientation, 1) == 1
    if picture.format == "JPEG" and picture.mode == "RGB" and is_upright and scale >= 1:
        # Compressing it again by its own tables changes it least.
        kept = _saved(picture, "jpeg", quality="keep", icc_profile=profile, comment=b"", xmp=b"")
        if len(kept) <= WEB_BYTES:
            return kept
    upright = ImageOps.exif_transpose(picture)
    plain = _in_8_bits(upright) if profile else _in_srgb(upright)
    if scale < 1:
        width, height = (max(1, int(side * scale)) for side in plain.size)
        plain = plain.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    plain.info = {}
    if encoding == "png":
        return _saved(plain, "png", icc_profile=profile)
    best: dict[str, Any] = {"lossless": True, "quality": 0, "method": 1}
    if encoding == "jpeg":
        best = {"quality": 95, "subsampling": "4:4:4"}
    faithful = _saved(plain, encoding, icc_profile=profile, **best)
    if len(faithful) <= WEB_BYTES:
        return faithful
    return _saved(plain, encoding, icc_profile=profile, quality=90, method=2)


def animation_without_notes(animation: Image.Image, data: bytes) -> tuple[bytes, str]:
    """Return an animation that the browser itself plays, with no title or camera's notes, and its format."""
    encoding = encoding_of(animation)
    if encoding == "png":
        return _png_without_notes(data), "png"
    times_ms, has_notes = [], False
    for _, time_ms in frame_times_ms(animation):
        times_ms.append(round(time_ms))
        has_notes |= any(animation.info.get(key) for key in ("exif", "xmp", "comment"))
    if encoding != "avif" and not has_notes and b"XMP Data" not in data:
        return data, encoding
    animation.seek(0)
    plays = animation.info.get("loop", 1 if encoding == "gif" else 0)
    # A GIF counts its repeats, and a WebP its plays.
    if encoding == "gif" and animation.info.get("loop"):
        plays += 1
    options = {"duration": times_ms, "loop": plays, "lossless": encoding == "gif", "quality": 90, "method": 1}
    profile = animation.info.get("icc_profile")
    return _saved(
        animation, "webp", save_all=True, icc_profile=profile, background=(0,) * 4, **options
    ), "webp"


def _png_without_notes(data: bytes) -> bytes:
    """Return the PNG without its chunks of words. Pillow cannot write an animation back with its timing whole."""
    kept, start = [data[:8]], 8
    while start < len(data):
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if data[start + 4 : start + 8] not in (b"tEXt", b"zTXt", b"iTXt", b"eXIf", b"tIME"):
            kept.append(data[start:end])
        start = end
    return b"".join(kept)


def _saved(picture: Image.Image, encoding: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, encoding, **options)
    return file.getvalue()


def _in_8_bits(picture: Image.Image) -> Image.Image:
    """Return the picture's own values as RGB, or as RGBA if any of it can be transparent."""
    if not picture.mode.startswith("I;16"):
        return picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    # Pillow would take every value above 255 for white.
    values = np.asarray(picture)
    plain = Image.fromarray((values >> 8).astype(np.uint8)).convert("RGB")
    if "transparency" in picture.info:
        plain.putalpha(Image.fromarray(values != picture.info["transparency"]))
    return plain


def _in_srgb(picture: Image.Image) -> Image.Image:
    """Return the picture as RGB or RGBA, with its colour profile applied, or else a PNG's gamma."""
    plain, info = _in_8_bits(picture), picture.info
    if info.get("icc_profile"):
        shown = _by_profile(picture if picture.mode == "CMYK" else plain, info["icc_profile"])
    elif info.get("gamma") and "srgb" not in info:
        shown = _by_gamma(plain, info["gamma"], info.get("chromaticity"))
    else:
        return plain
    if plain.mode == "RGBA":
        shown.putalpha(plain.getchannel("A"))
    return shown


def _by_profile(picture: Image.Image, icc: bytes) -> Image.Image:
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc))
        mode = {"GRAY": "L", "CMYK": picture.mode}.get(profile.profile.xcolor_space.strip(), "RGB")
        srgb = ImageCms.createProfile("sRGB")
        shown = ImageCms.profileToProfile(picture.convert(mode), profile, srgb, outputMode="RGB")
    except (OSError, ImageCms.PyCMSError):
        # Browsers pass over a damaged profile too.
        return picture.convert("RGB")
    assert shown
    return shown


# The x and y of white, red, green and blue.
SRGB_CHROMATICITY = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def _by_gamma(picture: Image.Image, gamma: float, chromaticity: tuple[float, ...] | None) -> Image.Image:
    """Return the picture in sRGB, given that its light is value^(1 / gamma) in those primaries."""
    rgb = picture.convert("RGB")
    has_primaries = chromaticity is not None and len(chromaticity) == 8 and all(chromaticity[1::2])
    # Programs write a gamma of about 1 / 2.2 to mean sRGB, and browsers take it so.
    if not has_primaries and abs(gamma * 2.2 - 1) < 0.05:
        return rgb
    light = (np.arange(256, dtype=np.float32) / 255) ** (1 / gamma)
    if not (chromaticity and has_primaries):
        return rgb.point(3 * _srgb_values(light).tolist())
    to_srgb = np.linalg.solve(_to_cones(SRGB_CHROMATICITY), _to_cones(chromaticity)).astype(np.float32)
    # A band at a time, since a large picture's light would fill the memory.
    bands = np.array_split(np.asarray(rgb), 1 + rgb.height // 256)
    return Image.fromarray(np.vstack([_srgb_values(light[band] @ to_srgb.T) for band in bands]))


def _to_cones(chromaticity: tuple[float, ...]) -> np.ndarray:
    """Return the matrix [3, 3] from linear RGB to Bradford's cone responses, with white at (1, 1, 1)."""
    x, y = np.reshape(chromaticity, (4, 2)).T
    cones = BRADFORD @ np.array([x / y, np.ones(4), (1 - x - y) / y])
    primaries = cones[:, 1:] / cones[:, :1]
    return primaries * np.linalg.solve(primaries, np.ones(3))


def _srgb_values(light: np.ndarray) -> np.ndarray:
    light = light.clip(0, 1)
    values = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * values + 0.5).astype(np.uint8)
