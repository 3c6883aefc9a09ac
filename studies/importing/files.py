"""The files of a folder or a zip, by the names that a table gives them."""

import json
import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZipFile

from models_engine.errors import InputError
from models_engine.tables.text import decode_text
from models_engine.tables.upload import MAX_BYTES
from models_engine.tables.zips import MAX_FILES, DamagedZipError, open_zip, path_inside
from studies.scratch import ScratchFolder

TABLE_SUFFIXES = (".csv", ".xlsx", ".tsv")
EML_CONFIG = "config.json"

Files = dict[str, Path | None]
"""Where each file lies, by its path from the top of its folder. None stands for a link, which is never followed."""


class Folder:
    """A study's files. It remembers which of them have been read."""

    def __init__(self, name: str, files: Files) -> None:
        self.name, self.files = name, files
        self._read: set[str] = set()
        self._folded = defaultdict(list)
        for path in files:
            self._folded[path.casefold()].append(path)

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._folded

    def name_of(self, typed: str) -> str:
        """Return a file's name as the folder has it. Letter case and the direction of slashes do not matter."""
        name = path_inside(typed)
        if not name:
            raise InputError(f"{typed} is outside the folder. Copy the file in, and name it from there")
        found = [name] if name in self.files else self._folded.get(name.casefold(), [])
        if len(found) > 1:
            raise InputError(f"{typed} could be {found[0]} or {found[1]}")
        if not found:
            elsewhere = self.namesakes(name)
            hint = f". Is it {elsewhere[0]}?" if elsewhere else ""
            raise InputError(f"there is no file {typed}{hint}")
        return found[0]

    def path(self, typed: str) -> Path:
        """Return where a file lies."""
        name = self.name_of(typed)
        path = self.files[name]
        if path is None:
            raise InputError(f"{typed} is a link. Put the file itself in the folder")
        self._read.add(name)
        return path

    def unread(self) -> list[str]:
        """Return the files that nothing has read. Those nearest the top, such as a misnamed table, come first."""
        return sorted(self.files.keys() - self._read, key=lambda name: (name.count("/"), name))

    def namesakes(self, typed: str) -> list[str]:
        """Return the files that have the same name, in any subfolder."""
        last = PurePosixPath(typed).name.casefold()
        return [name for name in self.files if name.rpartition("/")[2].casefold() == last]

    def read(self, typed: str, limit: int = MAX_BYTES) -> bytes:
        path = self.path(typed)
        if path.stat().st_size > limit:
            raise InputError(f"{typed} is larger than the limit of {limit:,} bytes")
        return path.read_bytes()

    def text(self, typed: str, limit: int = MAX_BYTES) -> str:
        return decode_text(self.read(typed, limit), typed).replace("\r\n", "\n")

    def json(self, typed: str, limit: int = MAX_BYTES) -> Any:
        return parse_json(self.text(typed, limit), typed)

    def table(self, stem: str) -> str:
        """Return the name of the table with this stem, such as trials.xlsx, or "" if there is none."""
        found = [stem + suffix for suffix in TABLE_SUFFIXES if stem + suffix in self]
        if len(found) > 1:
            raise InputError(f"There are both {found[0]} and {found[1]}. Keep the one that is meant.")
        return found[0] if found else ""


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from error


@contextmanager
def opened(source: Path | IO[bytes], name: str) -> Iterator[Folder]:
    """Yield the study in a folder or a zip. It may lie in a subfolder."""
    if isinstance(source, Path) and source.is_dir():
        yield _study_in(_listed(source), name)
        return
    with ScratchFolder() as scratch:
        try:
            with open_zip(source, name) as archive:
                files = _unpacked(archive, scratch)
        except DamagedZipError as error:
            raise InputError(f"{name} is neither a folder nor a whole zip.") from error
        yield _study_in(files, name)


def _study_in(files: Files, name: str) -> Folder:
    """Return the outermost folder that holds a table of trials or EML's config.json."""
    signs = {EML_CONFIG, *(f"trials{suffix}" for suffix in TABLE_SUFFIXES)}
    holders = {path.parent for path in map(PurePosixPath, files) if path.name.casefold() in signs}
    outermost = sorted(folder for folder in holders if holders.isdisjoint(folder.parents))
    if not outermost:
        raise InputError(f"{name} holds no trials.csv or trials.xlsx.")
    if len(outermost) > 1:
        raise InputError(f"{name} holds several studies: {', '.join(map(str, outermost[:5]))}. Choose one.")
    prefix = f"{outermost[0]}/" if outermost[0].parts else ""
    inside = {path.removeprefix(prefix): file for path, file in files.items() if path.startswith(prefix)}
    return Folder(name, inside)


def _listed(top: Path) -> Files:
    files: Files = {}
    for place, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not _is_litter(name)]
        for path in (Path(place, name) for name in names if not _is_litter(name)):
            is_plain_file = path.is_file() and not path.is_symlink()
            files[path_inside(path.relative_to(top).as_posix())] = path if is_plain_file else None
        if len(files) > MAX_FILES:
            raise InputError(f"{top.name} holds more than {MAX_FILES:,} files.")
    return files


def _unpacked(archive: ZipFile, scratch: Path) -> Files:
    """Write each file under a number, so that no name in the zip decides where a file is written."""
    files: Files = {}
    for number, entry in enumerate(archive.infolist()):
        name, copy = path_inside(entry.filename), scratch / str(number)
        if entry.filename.endswith(("/", "\\")) or _is_litter(name):
            continue
        files[name] = None if stat.S_ISLNK(entry.external_attr >> 16) else copy
        with archive.open(entry) as packed, copy.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    return files


def _is_litter(path: str) -> bool:
    """Return whether it is a file that an operating system or a spreadsheet leaves behind."""
    return any(
        part in ("__MACOSX", "Thumbs.db", "desktop.ini") or part.startswith((".", "~$"))
        for part in path.split("/")
    )
