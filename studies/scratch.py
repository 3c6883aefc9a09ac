"""Temporary files in the data folder, and clearing away those that a killed process left there."""

import glob
import shutil
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

KEPT_S = 24 * 3600
"""How long a form's files wait for it to be sent again."""
SILENT_S = 3600
"""An upload that has not grown for this long has no process any more."""


class ScratchFolder:
    """A temporary folder. Its process holds a lock on it, which ends with the process however that ends."""

    def __init__(self) -> None:
        self.path = Path(settings.FILE_UPLOAD_TEMP_DIR) / f"scratch-{uuid.uuid4().hex}"
        # A download may be begun on one thread and finished on another.
        lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        lock.acquire()
        self.path.mkdir(mode=0o700)
        self._remove = weakref.finalize(self, _remove, self.path, lock)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *error: object) -> None:
        self._remove()


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def kept_folder() -> Path:
    """Return the folder in which a form's files wait while it is shown again."""
    folder = Path(settings.FILE_UPLOAD_TEMP_DIR) / "kept"
    folder.mkdir(exist_ok=True)
    return folder


def made_from_upload(upload: Path, ticket: str) -> Path:
    """Return the file in which a job leaves what it found in a kept upload."""
    return upload.with_name(f"{upload.name}.{ticket}.json")


def delete_upload(upload: Path) -> None:
    """Delete a waiting upload, and then what jobs have found in it."""
    upload.unlink(missing_ok=True)
    for made in upload.parent.glob(f"{glob.escape(upload.name)}.*.json"):
        made.unlink(missing_ok=True)


def dataset_path(study_id: int, pool: str, ticket: str) -> Path:
    """Return the file in which a finished data set waits to be downloaded."""
    return kept_folder() / f"dataset-{study_id}-{pool}-{ticket}.zip"


def delete_datasets(study_id: int, pool: str = "*") -> None:
    for path in kept_folder().glob(dataset_path(study_id, pool, "*").name):
        # Windows cannot delete a file that is being downloaded. It is cleared away within a day.
        with suppress(OSError):
            path.unlink()


def waiting_uploads() -> Iterator[Path]:
    """Yield the uploaded files that have been neither accepted nor cleared away."""
    yield from kept_folder().iterdir()
    yield from filter(Path.is_file, Path(settings.FILE_UPLOAD_TEMP_DIR).glob("tmp*"))


def clear_abandoned() -> None:
    """Delete the temporary files that no process will come back to."""
    for folder in filter(Path.is_dir, Path(settings.FILE_UPLOAD_TEMP_DIR).glob("scratch-*")):
        lock = FileLock(folder.with_suffix(".lock"))
        with suppress(Timeout):
            lock.acquire(blocking=False)
            _remove(folder, lock)
    for path in waiting_uploads():
        longest_s = KEPT_S if path.parent.name == "kept" else SILENT_S
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > longest_s:
                path.unlink()
