"""A log's lines, streamed, from a plain or a gzipped file."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.upload import Upload

GZIP_SIGNATURE = b"\x1f\x8b"
# Real logs hold 70 to 100 MB, and their longest line, the map, under 1 MB.
MAX_LOG_BYTES = 2_000_000_000
MAX_LINE_BYTES = 20_000_000
MAX_LINES = 3_000_000
CHUNK_BYTES = 1 << 20


def numbered_lines(log: Upload, progress: Progress) -> Iterator[tuple[int, bytes]]:
    size, number, unpacked, rest = log.size, 0, 0, b""
    with log.open() as file:
        gzipped = file.read(2) == GZIP_SIGNATURE
        file.seek(0)
        stream = gzip.GzipFile(fileobj=file) if gzipped else file
        while chunk := _next_chunk(stream, log.name, number):
            if not unpacked:
                chunk = chunk.removeprefix(codecs.BOM_UTF8)
            unpacked += len(chunk)
            *lines, rest = (rest + chunk).split(b"\n")
            if max(size, unpacked) > MAX_LOG_BYTES or number + len(lines) > MAX_LINES:
                limit = f"{MAX_LOG_BYTES:,} bytes unpacked, or {MAX_LINES:,} lines"
                raise InputError(f"{log.name} is too large: the limit is {limit}.")
            yield from enumerate(lines, number + 1)
            number += len(lines)
            if len(rest) > MAX_LINE_BYTES:
                raise InputError(f"{log.name}, line {number + 1}: it is over {MAX_LINE_BYTES:,} bytes long.")
            progress(file.tell(), size)
        if rest:
            yield number + 1, rest


def _next_chunk(stream: BinaryIO | gzip.GzipFile, name: str, lines_read: int) -> bytes:
    try:
        return stream.read(CHUNK_BYTES)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{name} is a damaged or incomplete gzip file, from line {lines_read + 1} or later."
        ) from error
