"""Opening a user's video, and drawing it at any moment as a video player would: upright, and in its own colours."""

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple, NoReturn

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image, ImageDraw

from models_engine.errors import InputError
from models_engine.media.video.clip import Source
from models_engine.media.video.text_images import lettering

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm")
# As FFmpeg names them. The first is MP4 too, and the second WebM.
VIDEO_FORMATS = ("mov", "matroska")
SOUND_FORMATS = ("wav", "mp3", "ogg", "flac", "aac", "aiff", "caf")


class UnknownFormatError(InputError):
    """The file is of none of the formats that were asked for."""


@contextmanager
def opened(path: Path, name: str, formats: Sequence[str] = VIDEO_FORMATS) -> Iterator[InputContainer]:
    """Open a user's video or sound, which its content must show to be of one of the formats.

    The decoder may open nothing itself. Left free, it would follow a playlist to other files and addresses.
    """
    with path.open("rb") as file:
        try:
            container = av.open(
                # Without the file's name, by which the decoder would guess.
                SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell),
                "r",
                format=formats[0] if len(formats) == 1 else None,
                container_options={"protocol_whitelist": "none", "format_whitelist": ",".join(formats)},
                io_open=_refuse,
                metadata_errors="replace",
            )
        except (av.FFmpegError, OSError) as error:
            raise UnknownFormatError(
                f"{name} is not an MP4, MOV, MKV or WebM video, or its recording was not finished."
            ) from error
        assert isinstance(container, InputContainer)
        with container:
            yield container


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn the decoder's errors within the block into an InputError that names the file."""
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{name} is damaged, and cannot be decoded: {error.strerror}.") from error


def moving_streams(container: InputContainer) -> list[av.VideoStream]:
    """Return the video tracks, without a sound's cover picture."""
    return [
        stream
        for stream in container.streams.video
        if not stream.disposition & av.stream.Disposition.attached_pic
    ]


def picture_stream(container: InputContainer, name: str) -> av.VideoStream:
    streams = moving_streams(container)
    if not streams:
        raise InputError(f"{name} has no video track.")
    if streams[0].codec_context is None:
        raise InputError(f"{name} uses a codec that cannot be read here. Save it as H.264.")
    return streams[0]


def sound_streams(container: InputContainer) -> list[av.AudioStream]:
    return [stream for stream in container.streams.audio if stream.codec_context]


def origin_s(container: InputContainer) -> float:
    """Return the timestamp that a video player shows as 0:00."""
    return max(container.start_time or 0, 0) / av.time_base


def _refuse(*_: object) -> NoReturn:
    raise PermissionError("A recording may not refer to another file.")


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
    """How a frame is turned to be shown. The steps are applied in this order."""

    swaps_sides: bool = False
    mirrors: bool = False
    flips: bool = False


def orientation_of(frame: av.VideoFrame) -> Orientation:
    """Return the orientation in the frame's display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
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
    """Return a 16-bit HDR picture [height, width, 3] in 8 bits. A pixel is dimmed as a whole, to keep its hue."""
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
    """Return the light that each 16-bit signal stands for, by ITU-R BT.2100.

    For PQ it is the screen's light, with white at 1. For HLG it is the scene's, with its peak at 1.
    """
    signal = np.linspace(0, 1, 2**16)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
    root = signal ** (1 / 78.84375)
    nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return (nits / WHITE_NITS).astype(np.float32)


# Matroska rounds timestamps to the millisecond.
SLACK_S = 0.00075
SEEK_BEYOND_S = 5.0
# Scaling smears a masked region's edge into its neighbours.
MASK_MARGIN_PX = 2


class Playhead:
    """Draws a recording at any moment, with its masks and label. It holds two frames in memory."""

    def __init__(self, container: InputContainer, name: str, source: Source, size: tuple[int, int]) -> None:
        self.size, self._container, self._name, self._source = size, container, name, source
        self._stream, self._origin_s = picture_stream(container, name), origin_s(container)
        self._stream.thread_type = "AUTO"
        self._scaler = VideoReformatter()
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._ahead: av.VideoFrame | None = None
        self._time_s = math.inf
        self._picture = self._drawn(None)

    def at(self, time_s: float) -> Image.Image:
        """Return the last frame that begins before this time on the clip's clock, or black if there is none."""
        stamp_s = time_s + self._source.offset_s + self._origin_s - SLACK_S
        with decoding(self._name):
            if not 0 <= stamp_s - self._time_s <= SEEK_BEYOND_S:
                self._seek(stamp_s)
            self._time_s, latest = stamp_s, None
            while self._ahead is not None and self._ahead.time < stamp_s:
                latest, self._ahead = self._ahead, next(self._frames, None)
        if latest is not None:
            self._picture = self._drawn(latest)
        return self._picture

    def _seek(self, stamp_s: float) -> None:
        assert self._stream.time_base
        self._picture = self._drawn(None)
        # An index can point at a key frame that is shown after the time asked for, so earlier times are tried too.
        for target_s in (stamp_s, stamp_s - SEEK_BEYOND_S, 0.0):
            self._container.seek(int(max(target_s, 0) / self._stream.time_base), stream=self._stream)
            self._frames = (frame for frame in self._container.decode(self._stream) if frame.pts is not None)
            self._ahead = next(self._frames, None)
            if self._ahead is not None and self._ahead.time < stamp_s:
                return

    def _drawn(self, frame: av.VideoFrame | None) -> Image.Image:
        if frame is None:
            return Image.new("RGB", self.size)
        picture = as_shown(frame, self.size, self._scaler)
        across, down = picture.width / 100, picture.height / 100
        for mask in self._source.masks:
            near = mask.left * across - MASK_MARGIN_PX, mask.top * down - MASK_MARGIN_PX
            far = (
                (mask.left + mask.width) * across + MASK_MARGIN_PX,
                (mask.top + mask.height) * down + MASK_MARGIN_PX,
            )
            ImageDraw.Draw(picture).rectangle((*near, *far), "black")
        if self._source.label:
            picture.paste(lettering(f" {self._source.label} ", 18, "white", "black"), (0, 0))
        return picture
