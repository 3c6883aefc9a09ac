"""Copy method 1, by which a published version's lost copies are made again just as its participants got them."""

from collections.abc import Iterator
from pathlib import Path

from PIL import ExifTags, Image, ImageOps, ImageSequence

ENCODINGS = ("png", "gif", "webp")
"""The kinds of animation that it takes."""
SHORTEST_FRAME_MS, USUAL_FRAME_MS = 20, 100
TICK_MS = 10


def frame_times_ms(animation: Image.Image) -> Iterator[tuple[int, float]]:
    """Yield each frame's number and how long it stays. Quick frames are slowed, and a poster is played."""
    for number, frame in enumerate(ImageSequence.Iterator(animation)):
        frame.load()
        stated = round(frame.info.get("duration") or 0)
        yield number, stated if stated >= SHORTEST_FRAME_MS else USUAL_FRAME_MS


def on_white(picture: Image.Image) -> Image.Image:
    """Return the frame's own values as RGB, whatever its colour profile."""
    white, coloured = Image.new("RGB", picture.size, "white"), picture.convert("RGBA")
    white.paste(coloured, mask=coloured)
    return white


def write_picture(picture: Image.Image, encoding: str, out: Path) -> None:
    """Write the picture upright and at its full size, with its colour profile and nothing else."""
    profile = picture.info.get("icc_profile")
    is_as_stored = picture.format == "JPEG" and picture.getexif().get(ExifTags.Base.Orientation, 1) == 1
    upright = picture if is_as_stored else ImageOps.exif_transpose(picture)
    upright.info = {name: upright.info[name] for name in ("transparency",) if name in upright.info}
    if encoding == "jpeg":
        upright.save(out, "JPEG", quality="keep" if is_as_stored else 95, icc_profile=profile)
    else:
        upright.save(out, "PNG", icc_profile=profile)
