"""Opening a zip that a user hands in: a study folder, a workbook, a study's archive or a backup."""

import lzma
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA, ZIP_STORED, BadZipFile, ZipFile

from models_engine.errors import InputError

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_FILES = 20_000
MAX_UNPACKED_BYTES = 64 * 2**30
# A zip may unpack to this many times its own size, and this many bytes more. A design packs about 30 to 1.
MAX_EXPANSION, SPARE_BYTES = 200, 10**8
_HAS_PASSWORD = 0x1


class DamagedZipError(InputError):
    """The file is no zip, or a part of it is missing or changed."""


@contextmanager
def open_zip(source: Path | IO[bytes], name: str, *, any_size: bool = False) -> Iterator[ZipFile]:
    """Yield the zip once its list of files has passed every check. Nothing has been unpacked by then.

    Damage that shows only while a file is read, within the block, is raised as an InputError too.
    `any_size` lifts MAX_FILES and MAX_UNPACKED_BYTES, which the backup of a whole site may pass.
    """
    size = source.stat().st_size if isinstance(source, Path) else source.seek(0, 2)
    try:
        with _opened(source, name) as archive:
            _check_size(archive, name, size, any_size=any_size)
            _check_files(archive, name)
            yield archive
    except (BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise DamagedZipError(f"{name} is damaged, or is not a zip.") from error


def path_inside(typed: str) -> str:
    """Return a relative path in its one spelling, or "" if it leads out of its folder."""
    path = PurePosixPath(unicodedata.normalize("NFC", typed.strip()).replace("\\", "/"))
    is_outside = path.is_absolute() or ".." in path.parts or not path.parts or path.parts[0].endswith(":")
    return "" if is_outside else str(path)


def _opened(source: Path | IO[bytes], name: str) -> ZipFile:
    try:
        # macOS writes names as UTF-8 without saying so. Windows may write them in any code page.
        return ZipFile(source, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        shown = error.object.decode(errors="replace")[:100]
        raise InputError(
            f"{name} holds a file whose name is not UTF-8: {shown}. Rename such files with the letters a to z, "
            "or make the zip with a program that writes names as UTF-8."
        ) from error
    except NotImplementedError as error:
        raise BadZipFile("Its list of files names an unknown version of the format.") from error


def _check_size(archive: ZipFile, name: str, size: int, *, any_size: bool) -> None:
    """Check the sizes that the zip states. Python's reader stops at those, whatever the data would unpack to."""
    entries = archive.infolist()
    limit = MAX_EXPANSION * size + SPARE_BYTES
    if not any_size:
        limit = min(limit, MAX_UNPACKED_BYTES)
        if sum(not entry.is_dir() for entry in entries if entry.filename) > MAX_FILES:
            raise InputError(f"{name} holds more than {MAX_FILES:,} files.")
    if sum(entry.file_size for entry in entries) > limit:
        raise InputError(f"{name} would unpack to more than {limit:,} bytes.")


def _check_files(archive: ZipFile, name: str) -> None:
    seen = set()
    for entry in archive.infolist():
        if entry.filename.endswith(("/", "\\")):
            continue
        path, shown = path_inside(entry.filename), entry.filename[:100]
        if not path:
            raise InputError(f"{name} holds {shown}, which is outside its folder.")
        if path in seen:
            raise InputError(f"{name} holds {shown} twice.")
        seen.add(path)
        if entry.flag_bits & _HAS_PASSWORD:
            raise InputError(f"{name} has a password. Make the zip again without one.")
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA):
            raise InputError(
                f"{name} is packed by a method that cannot be read here, such as Deflate64, which Windows "
                "Explorer uses above 2 GB. Make the zip with another program, and choose Deflate."
            )
