"""Files that designs name by hash. Each researcher has a folder, so a hash opens nobody else's."""

import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from models_engine.errors import InputError
from models_engine.tables.upload import MAX_BYTES, Upload

MADE_FOLDERS = ("clips",)
"""The folders whose files can be made again from the others, so that an archive leaves them out."""
MAX_RECORDING_BYTES = 16 * 2**30
CHUNK_BYTES = 2**20
_NAME = re.compile(r"[0-9a-f]{64}(\.(mp4|vtt|m4a|png|jpg|webp))?")


def folder_path(owner_id: int, folder_name: str) -> Path:
    return settings.ONLOOKER_HOME / "media" / str(owner_id) / folder_name


def path_of(owner_id: int, folder_name: str, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name[:80]!r} does not name a stored file.")
    return folder_path(owner_id, folder_name) / name


@contextmanager
def scratch_file(owner_id: int, folder_name: str) -> Iterator[Path]:
    """Yield a temporary path to write and then give to `settle`, so that a crash leaves no partial file in use."""
    folder = folder_path(owner_id, folder_name)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{uuid.uuid4().hex}.part"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def settle(scratch: Path, name: str) -> None:
    """Flush a finished scratch file to disk, and give it its real name."""
    with scratch.open("r+b") as file:
        os.fsync(file.fileno())
    scratch.replace(scratch.with_name(name))


def keep(owner_id: int, folder_name: str, chunks: Iterable[bytes]) -> str:
    """Store a file under its SHA-256, and return that hash. Only one chunk is in memory at a time."""
    digest = hashlib.sha256()
    with scratch_file(owner_id, folder_name) as scratch:
        with scratch.open("wb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        settle(scratch, digest.hexdigest())
    return digest.hexdigest()


def keep_file(owner_id: int, folder_name: str, path: Path) -> str:
    with path.open("rb") as file:
        return keep(owner_id, folder_name, iter(lambda: file.read(CHUNK_BYTES), b""))


def stored_path(owner_id: int, folder_name: str, name: str) -> Path:
    path = path_of(owner_id, folder_name, name)
    if not path.is_file():
        noun = folder_name.removesuffix("s")
        raise InputError(f"The {noun} {name[:12]} is not among the files of this study's owner.")
    return path


def keep_table(owner_id: int, upload: Upload) -> str:
    """Store a table, and return how a recipe names it: its hash, a space, and the name that messages use."""
    if upload.size > MAX_BYTES:
        raise InputError(f"{upload.name} is larger than the limit of {MAX_BYTES:,} bytes.")
    return f"{keep(owner_id, 'tables', [upload.read()])} {upload.name[-100:]}"


def change_table(owner_id: int, reference: str, change: Callable[[bytes], bytes]) -> str:
    """Store a changed copy of a kept table, and return how a recipe names the copy."""
    table = kept_table(owner_id, reference)
    return keep_table(owner_id, Upload(change(table.read()), table.name))


def kept_table(owner_id: int, reference: str) -> Upload:
    digest, _, name = reference.partition(" ")
    path = path_of(owner_id, "tables", digest)
    if not path.is_file():
        raise InputError(
            f"{name or 'The table'} is not among the files of this study's owner. Upload it again."
        )
    return Upload(path, name)
