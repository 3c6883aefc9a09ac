"""The files of a folder or a zip, by the names that a table gives them."""

import os
import shutil
import stat
import tempfile
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from django.conf import settings

from models_engine.errors import InputError
from models_engine.tables.limits import MAX_BYTES

MAX_FILES = 20_000
MAX_UNPACKED_BYTES = 64 * 2**30
MAX_EXPANSION = 200
"""Times the zip's own size, past the first 100 MB."""
TABLE_SUFFIXES = (".csv", ".xlsx", ".tsv")
EML_CONFIG = "config.json"
_NAME_IS_UTF_8 = 0x800


class Folder:
    def __init__(self, name: str, files: dict[str, Path | None]) -> None:
        """By their paths from its top. None stands for a link, which is never followed."""
        self.name, self.files = name, files
        self._read: set[str] = set()
        self._folded = defaultdict(list)
        for path in files:
            self._folded[path.casefold()].append(path)

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._folded

    def path(self, typed: str) -> Path:
        """Letter case and the direction of slashes do not matter, as on the systems that labs write them on."""
        if not (name := _inside(typed)):
            raise InputError(f"{typed} is outside the folder. Copy the file in, and name it from there")
        found = [name] if name in self.files else self._folded.get(name.casefold(), [])
        if len(found) > 1:
            raise InputError(f"{typed} could be {found[0]} or {found[1]}")
        if not found:
            hint = "".join(f". Is it {other}?" for other in self.namesakes(name)[:1])
            raise InputError(f"there is no file {typed}{hint}")
        if (path := self.files[found[0]]) is None:
            raise InputError(f"{typed} is a link. Put the file itself in the folder")
        self._read.add(found[0])
        return path

    def unread(self) -> list[str]:
        """Those nearest the top first, where a misnamed table would be."""
        return sorted(self.files.keys() - self._read, key=lambda name: (name.count("/"), name))

    def namesakes(self, typed: str) -> list[str]:
        last = PurePosixPath(typed).name.casefold()
        return [name for name in self.files if name.rpartition("/")[2].casefold() == last]

    def read(self, typed: str, limit: int = MAX_BYTES) -> bytes:
        if (path := self.path(typed)).stat().st_size > limit:
            raise InputError(f"{typed} is larger than the limit of {limit:,} bytes")
        return path.read_bytes()

    def text(self, typed: str, limit: int = MAX_BYTES) -> str:
        try:
            return self.read(typed, limit).decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            raise InputError(f"{typed} is not UTF-8 text. Save it as that") from error

    def table(self, stem: str) -> str:
        """The name of its table of that name, in whichever form. Empty if it has none."""
        found = [stem + suffix for suffix in TABLE_SUFFIXES if stem + suffix in self]
        if len(found) > 1:
            raise InputError(f"There are both {found[0]} and {found[1]}. Keep the one that is meant.")
        return next(iter(found), "")


@contextmanager
def opened(source: Path | IO[bytes], name: str) -> Iterator[Folder]:
    """The study may lie in an enclosing folder."""
    if isinstance(source, Path) and source.is_dir():
        yield _study_in(_listed(source), name)
        return
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch:
        try:
            with ZipFile(source) as archive:
                files = _unpacked(archive, name, Path(scratch))
        except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{name} is neither a folder nor a whole zip without a password.") from error
        yield _study_in(files, name)


def _study_in(files: dict[str, Path | None], name: str) -> Folder:
    signs = {EML_CONFIG, *(f"trials{suffix}" for suffix in TABLE_SUFFIXES)}
    tops = {path.rpartition("/")[0] for path in files if path.rpartition("/")[2].casefold() in signs}
    tops = {
        top
        for top in tops
        if not any(other != top and f"/{top}".startswith(f"/{other}/" if other else "/") for other in tops)
    }
    if len(tops) != 1:
        found = (
            f"several studies: {', '.join(sorted(tops)[:5])}. Choose one"
            if tops
            else "no trials.csv or trials.xlsx"
        )
        raise InputError(f"{name} holds {found}.")
    prefix = f"{tops.pop()}/".lstrip("/")
    return Folder(
        name, {path.removeprefix(prefix): file for path, file in files.items() if path.startswith(prefix)}
    )


def _listed(top: Path) -> dict[str, Path | None]:
    files: dict[str, Path | None] = {}
    for place, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not _is_litter(name)]
        for path in (Path(place, name) for name in names if not _is_litter(name)):
            files[_inside(path.relative_to(top).as_posix())] = (
                path if path.is_file() and not path.is_symlink() else None
            )
        if len(files) > MAX_FILES:
            raise InputError(f"{top.name} holds more than {MAX_FILES:,} files.")
    return files


def _unpacked(archive: ZipFile, name: str, scratch: Path) -> dict[str, Path | None]:
    """Under numbers, so that no name in the zip decides where a file is written."""
    entries = [(_name_of(entry), entry) for entry in archive.infolist()]
    entries = [(path, entry) for path, entry in entries if not (path.endswith("/") or _is_litter(path))]
    limit = min(MAX_UNPACKED_BYTES, MAX_EXPANSION * sum(entry.compress_size for _, entry in entries) + 10**8)
    if len(entries) > MAX_FILES or sum(entry.file_size for _, entry in entries) > limit:
        raise InputError(f"{name} would unpack to more than {MAX_FILES:,} files or {limit:,} bytes.")
    files: dict[str, Path | None] = {}
    for number, (path, entry) in enumerate(entries):
        if not _inside(path) or _inside(path) in files:
            raise InputError(f"{name} holds {path[:100]}, which is outside its folder or is there twice.")
        files[_inside(path)] = None if stat.S_ISLNK(entry.external_attr >> 16) else scratch / str(number)
        with archive.open(entry) as packed, (scratch / str(number)).open("wb") as copy:
            shutil.copyfileobj(packed, copy)
    return files


def _name_of(entry: ZipInfo) -> str:
    """macOS writes UTF-8 without saying so, and Python then takes it for the code page that Windows uses."""
    name = entry.filename
    if not entry.flag_bits & _NAME_IS_UTF_8 and "\ufffd" not in (
        as_utf_8 := name.encode("cp437").decode(errors="replace")
    ):
        name = as_utf_8
    return name.replace("\\", "/")


def _inside(typed: str) -> str:
    """In one spelling. Empty if it leads out of the folder."""
    path = PurePosixPath(unicodedata.normalize("NFC", typed.strip()).replace("\\", "/"))
    is_outside = path.is_absolute() or ".." in path.parts or not path.parts or path.parts[0].endswith(":")
    return "" if is_outside else str(path)


def _is_litter(path: str) -> bool:
    return any(
        part in ("__MACOSX", "Thumbs.db", "desktop.ini") or (part.startswith((".", "~$")) and part.strip("."))
        for part in path.split("/")
    )
