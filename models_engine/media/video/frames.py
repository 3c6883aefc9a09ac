"""A decoded frame as a video player would show it: upright, in its own colours, on an ordinary screen."""

import struct
from functools import cache
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image

# As ITU-T H.273 numbers them.
UNSPECIFIED, BT2020_PRIMARIES, PQ, HLG = 2, 9, 16, 18
FEWEST_HD_LINES = 720
WHITE_NITS, HLG_PEAK_NITS, HLG_GAMMA = 203, 1000, 1.2
# Light up to this share of white is kept as it is. What is brighter is squeezed into the rest.
KNEE = 0.6
SCREEN_GAMMA = 2.2
BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


class Orientation(NamedTuple):
    """In the order in which they are applied."""

    swaps_sides: bool = False
    mirrors: bool = False
    flips: bool = False


def orientation_of(frame: av.VideoFrame) -> Orientation:
    """Its display matrix takes (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def as_shown(frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter) -> Image.Image:
    orientation, is_hdr = orientation_of(frame), frame.color_trc in (PQ, HLG)
    width, height = size[::-1] if orientation.swaps_sides else size
    scaled = scaler.reformat(
        frame, width, height, "rgb48le" if is_hdr else "rgb24", _assumed_colours(frame), interpolation="AREA"
    )
    picture = Image.fromarray(_as_sdr(scaled.to_ndarray(), frame)) if is_hdr else scaled.to_image()
    ways = Image.Transpose.TRANSPOSE, Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM
    for way, applies in zip(ways, orientation, strict=True):
        picture = picture.transpose(way) if applies else picture
    return picture


def _assumed_colours(frame: av.VideoFrame) -> Colorspace | None:
    if frame.colorspace != UNSPECIFIED:
        return None
    return Colorspace.ITU709 if frame.height >= FEWEST_HD_LINES else Colorspace.ITU601


def _as_sdr(signal: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    """[height, width, 3], from 16 bits to 8. Each pixel is dimmed as a whole, which keeps its hue."""
    light = _light_by_signal(frame.color_trc)[signal]
    if frame.color_trc == HLG:
        light *= (HLG_PEAK_NITS / WHITE_NITS * (light @ BT2020_LUMINANCE) ** (HLG_GAMMA - 1))[..., None]
    if frame.color_primaries in (BT2020_PRIMARIES, UNSPECIFIED):
        light = np.maximum(light @ BT2020_TO_BT709.T, 0)
    brightest = np.maximum(light.max(axis=-1, keepdims=True), KNEE)
    over = brightest - KNEE
    light *= (KNEE + over / (1 + over / (1 - KNEE))) / brightest
    return (255 * light ** (1 / SCREEN_GAMMA) + 0.5).astype(np.uint8)


@cache
def _light_by_signal(transfer: int) -> np.ndarray:
    """By ITU-R BT.2100. For PQ, the screen's light with white at 1; for HLG, the scene's with its peak at 1."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
    root = signal ** (1 / 78.84375)
    nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return (nits / WHITE_NITS).astype(np.float32)
