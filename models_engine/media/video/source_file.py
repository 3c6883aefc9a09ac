"""The one way in which a user's video is opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import av
from av.container import InputContainer

from models_engine.errors import InputError

MATROSKA_SIGNATURE = b"\x1a\x45\xdf\xa3"
SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm")


@contextmanager
def opened(path: Path, name: str, sound_format: str = "") -> Iterator[InputContainer]:
    """The decoder gets an open file and a fixed format, and may open nothing itself.

    Left to guess, it would follow a playlist to other files and addresses.
    """
    with path.open("rb") as file:
        container_format = sound_format or ("matroska" if file.read(4) == MATROSKA_SIGNATURE else "mov")
        file.seek(0)
        try:
            container = av.open(
                file,
                "r",
                format=container_format,
                container_options={"protocol_whitelist": "none"},
                io_open=_refuse,
                metadata_errors="replace",
            )
        except (av.FFmpegError, OSError) as error:
            what = (
                "the kind of sound that its name says" if sound_format else "an MP4, MOV, MKV or WebM video"
            )
            raise InputError(f"{name} is not {what}, or its recording was not finished.") from error
        with container:
            yield container


@contextmanager
def decoding(name: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{name} is damaged, and cannot be decoded: {error.strerror}.") from error


def picture_stream(container: InputContainer, name: str) -> av.VideoStream:
    for stream in container.streams.video:
        if not stream.disposition & av.stream.Disposition.attached_pic:
            if stream.codec_context is None:
                raise InputError(f"{name} uses a codec that cannot be read here. Save it as H.264.")
            return stream
    raise InputError(f"{name} has no video track.")


def sound_streams(container: InputContainer) -> list[av.AudioStream]:
    return [stream for stream in container.streams.audio if stream.codec_context]


def origin_s(container: InputContainer) -> float:
    """The timestamp that a video player shows as 0:00."""
    return max(container.start_time or 0, 0) / av.time_base


def _refuse(*_: object) -> NoReturn:
    raise PermissionError("A recording may not refer to another file.")
