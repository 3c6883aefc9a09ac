"""Finding participants' pseudonyms and ids in what researchers type and upload."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from models_engine.tables.upload import MAX_BYTES
from models_engine.tables.zips import ZIP_SIGNATURE, open_zip

REMOVED = "[id removed]"
SHORTEST_ID = 3
UNMISTAKABLE_ID = 8
"""A shorter id could be part of an ordinary word or number."""
PLATFORM_ID = re.compile(r"[0-9a-fA-F]{32}|[0-9a-f]{24}|A(?=[A-Z]*\d)[A-Z0-9]{10,20}")
"""The shapes of Connect's, Prolific's and MTurk's ids, each of which means one person wherever it is found."""
_PSEUDONYM = re.compile(rb"(?<![a-z0-9])p[a-z2-9]{11}(?![a-z0-9])")


def without_ids(text: str, ids: Iterable[str]) -> str:
    """Return the text without these ids, and without anything that has the shape of a platform's id."""
    folded = text.casefold()
    present = [name for name in ids if len(name) >= SHORTEST_ID and name.casefold() in folded]
    for name in sorted(present, key=len, reverse=True):
        text = re.sub(_pattern(name), REMOVED, text, flags=re.IGNORECASE)
    return re.sub(rf"\b(?:{PLATFORM_ID.pattern})\b", REMOVED, text)


def holds_id(file: bytes, name: str) -> bool:
    """Return whether a table, as text or as a workbook, holds this id."""
    if len(name) < SHORTEST_ID:
        return False
    pattern = re.compile(_pattern(name), re.IGNORECASE)
    return any(pattern.search(part.decode(errors="replace")) for part in _parts(file))


def pseudonyms_in(file: bytes) -> set[str]:
    """Return the words of a table that have the shape of a pseudonym."""
    return {word.decode() for part in _parts(file) for word in _PSEUDONYM.findall(part)}


def _pattern(name: str) -> str:
    return re.escape(name) if len(name) >= UNMISTAKABLE_ID else rf"(?<!\w){re.escape(name)}(?!\w)"


def file_holds_id(path: Path, name: str) -> bool:
    """Return whether a file holds this id, or a zip's tables do. What is too large for a table is not read."""
    with path.open("rb") as file:
        is_zip = file.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE
    if not is_zip:
        return path.stat().st_size <= MAX_BYTES and holds_id(path.read_bytes(), name)
    with open_zip(path, path.name) as archive:
        small = (entry for entry in archive.infolist() if entry.file_size <= MAX_BYTES)
        return any(holds_id(archive.read(entry), name) for entry in small if _may_be_a_table(entry.filename))


def _may_be_a_table(name: str) -> bool:
    return Path(name).suffix.lower() in ("", ".csv", ".tsv", ".txt", ".xlsx", ".xml", ".json")


def _parts(file: bytes) -> Iterator[bytes]:
    """Yield the parts of a workbook, or any other file whole."""
    if file.startswith(ZIP_SIGNATURE):
        with open_zip(io.BytesIO(file), "The workbook") as workbook:
            yield from (workbook.read(entry) for entry in workbook.infolist())
    else:
        # Without its zeros, UTF-16 spells an id as UTF-8 does.
        yield file.replace(b"\0", b"")
