"""Pictures as labs hand them in, and the copies that observers get."""

import io
import struct
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from models_engine.media.files import read_part, write_part
from models_engine.media.stimulus import Media

INPUTS = Path(__file__).parent / "inputs"
ADOBE_RGB = (0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)


def copy_of(path, folder, cut=None):
    (part,) = Media(parts=(read_part(path, path.name),)).until(cut).parts
    write_part(part, path, out := folder / part.made_name)
    return out


def saved(picture, encoding, **options):
    picture.save(file := io.BytesIO(), encoding, **options)
    return file.getvalue()


def ramps():
    across, down = np.meshgrid(np.linspace(20, 235, 64), np.linspace(20, 235, 48))
    return Image.fromarray(np.dstack([across, down, np.full_like(down, 90)]).astype(np.uint8))


def camera_notes(orientation=6):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: orientation, ExifTags.Base.ImageDescription: "secret"})
    return exif


def _with_gamma(picture, gamma, chromaticity=()):
    chunks = PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(1e5 * gamma)))
    if chromaticity:
        chunks.add(b"cHRM", struct.pack(">8I", *(round(1e5 * each) for each in chromaticity)))
    return saved(picture, "PNG", pnginfo=chunks)


def _red_for_green():
    """Return sRGB's profile with two primaries swapped, so that no reader can ignore it unnoticed."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"____", 1).replace(b"gXYZ", b"rXYZ", 1).replace(b"____", b"gXYZ", 1)


def stills():
    """Return awkward pictures that Chromium can show, by name."""
    faded = ramps()
    faded.putalpha(ramps().getchannel("R"))
    deep = Image.fromarray(np.tile(np.arange(64, dtype=np.uint16) * 1000, (48, 1)))
    handed_in = ("sixteen-bit/ramp.png", "gamma/gamma.png", "kinds/face.BMP", "kinds/saved.jfif")
    return {name: (INPUTS / name).read_bytes() for name in handed_in} | {
        "sideways": saved(ramps(), "JPEG", exif=camera_notes(), quality=95),
        "grey JPEG": saved(ramps().convert("L"), "JPEG"),
        "CMYK": saved(ramps().convert("CMYK"), "JPEG", quality=95),
        "profile": saved(ramps(), "PNG", icc_profile=_red_for_green()),
        "profile of a palette": saved(ramps().quantize(), "PNG", icc_profile=_red_for_green()),
        "profile of a WebP": saved(ramps(), "WEBP", icc_profile=_red_for_green(), lossless=True),
        "usual gamma": _with_gamma(ramps(), 0.45455),
        "old Mac's gamma": _with_gamma(faded, 1 / 1.8),
        "primaries": _with_gamma(ramps(), 0.45455, ADOBE_RGB),
        "alpha": saved(faded, "WEBP"),
        "16 bits with a clear grey": saved(deep, "PNG", transparency=30_000),
        "AVIF": saved(ramps(), "AVIF", subsampling="4:4:4"),
    }


def animations():
    """Return awkward animations, by name."""
    first, *rest = (
        Image.new("RGB", (64, 48), colour) for colour in ("#c83232", "#32c864", "#3264c8", "#888")
    )
    greys = [Image.new("RGB", (64, 48), (level,) * 3) for level in (40, 200, 90, 150)]
    uneven = {"save_all": True, "append_images": rest, "duration": [11, 19, 333, 25]}
    return {path.name: path.read_bytes() for path in sorted((INPUTS / "animation").glob("*.[pw]*"))} | {
        "uneven.webp": saved(first, "WEBP", lossless=True, **uneven),
        # Chromium's decoder of single frames takes every AVIF for BT.709 of limited range, so this one suits that.
        "uneven.avif": saved(greys[0], "AVIF", range="limited", **uneven | {"append_images": greys[1:]}),
        "uneven.gif": saved(first, "GIF", **uneven | {"duration": [20, 30, 330, 70]}),
    }
