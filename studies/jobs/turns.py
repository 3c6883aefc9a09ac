"""Work that only one process of the site may do at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from filelock import FileLock, Timeout

from models_engine.progress import Progress


@contextmanager
def turn(name: str, progress: Progress) -> Iterator[None]:
    """Hold the site-wide lock of this name during the block. A job that waits for it can still be cancelled."""
    lock = FileLock(settings.ONLOOKER_HOME / f"{name}.lock")
    while not lock.is_locked:
        progress(0, 1)
        with suppress(Timeout):
            lock.acquire(timeout=1)
    try:
        yield
    finally:
        lock.release()
