"""Whether a site is running, told by locks in the data folder that the system lets go of when a process dies."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from filelock import FileLock, Timeout


@contextmanager
def present() -> Iterator[None]:
    """Mark this process as a running part of the site during the block."""
    path = settings.ONLOOKER_HOME / "running" / f"{os.getpid()}@{socket.gethostname()}"
    try:
        with FileLock(path):
            yield
    finally:
        path.unlink(missing_ok=True)


def running_processes() -> list[str]:
    running = []
    for path in sorted((settings.ONLOOKER_HOME / "running").glob("*")):
        try:
            with FileLock(path, timeout=0):
                pass
        except Timeout:
            running.append(path.name)
    return running
