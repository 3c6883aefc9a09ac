"""Files that designs name by hash. Each researcher has a folder, so a hash opens nobody else's."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Literal

from django.conf import settings

from models_engine import usar
from models_engine.errors import InputError
from models_engine.tables.limits import MAX_BYTES

Shelf = Literal["recordings", "missions", "tables", "clips"]
_NAME = re.compile(r"[0-9a-f]{64}(\.mp4|\.vtt)?")


def shelf_of(owner_id: int, shelf: Shelf) -> Path:
    return settings.ONLOOKER_HOME / "media" / str(owner_id) / shelf


def path_of(owner_id: int, shelf: Shelf, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name[:80]!r} does not name a stored file.")
    return shelf_of(owner_id, shelf) / name


@contextmanager
def scratch_file(owner_id: int, shelf: Shelf) -> Iterator[Path]:
    """To be written, and then given to `settle`. A crash leaves no half of a file under a real name."""
    folder = shelf_of(owner_id, shelf)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{uuid.uuid4().hex}.part"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def settle(scratch: Path, name: str) -> None:
    with scratch.open("r+b") as file:
        os.fsync(file.fileno())
    scratch.replace(scratch.with_name(name))


def keep(owner_id: int, shelf: Shelf, chunks: Iterable[bytes]) -> str:
    """Stores a file under its SHA-256, which it returns. It holds one chunk in memory."""
    digest = hashlib.sha256()
    with scratch_file(owner_id, shelf) as scratch:
        with scratch.open("wb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        settle(scratch, digest.hexdigest())
    return digest.hexdigest()


def keep_mission(owner_id: int, mission: usar.Mission) -> str:
    """A copy that stays as it is, whatever becomes of the mission's row."""
    return keep(owner_id, "missions", [mission.model_dump_json().encode()])


def kept_mission(owner_id: int, digest: str) -> usar.Mission:
    path = path_of(owner_id, "missions", digest)
    if not path.is_file():
        raise InputError(f"The mission {digest[:12]} is not among the files of this study's owner.")
    return _read_mission(path)


def keep_table(owner_id: int, upload: usar.Upload) -> str:
    """Returns how a recipe names it: its hash, a space, and the name that messages use."""
    if upload.size > MAX_BYTES:
        raise InputError(f"{upload.name} is larger than the limit of {MAX_BYTES:,} bytes.")
    return f"{keep(owner_id, 'tables', [upload.read()])} {upload.name[-100:]}"


def kept_table(owner_id: int, reference: str) -> usar.Upload:
    digest, _, name = reference.partition(" ")
    path = path_of(owner_id, "tables", digest)
    if not path.is_file():
        raise InputError(
            f"{name or 'The table'} is not among the files of this study's owner. Upload it again."
        )
    return usar.Upload(path, name)


@lru_cache(maxsize=4)
def _read_mission(path: Path) -> usar.Mission:
    return usar.Mission.model_validate_json(path.read_bytes())
