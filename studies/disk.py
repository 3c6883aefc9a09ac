"""Saying that the disk is full, wherever a request meets that."""

import errno
import shutil
import sqlite3
import sys

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views import defaults

DISK_FULL = (
    "The server’s disk is full. Nothing that was saved is lost. Free some space, and try again: participants go on "
    "by themselves."
)
POSTGRESQL_DISK_FULL = "53100"
LEAST_FREE_BYTES = 2**20


def has_no_room() -> bool:
    """Return whether the data folder's disk is as good as full."""
    return shutil.disk_usage(settings.ONLOOKER_HOME).free < LEAST_FREE_BYTES


def is_disk_full(error: BaseException | None) -> bool:
    """Return whether the error, or one that led to it, came from a full disk."""
    while error:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(error, "pgcode", None) == POSTGRESQL_DISK_FULL
            # SQLite gives no cause when it is one of its side files that cannot be made or grown.
            or (isinstance(error, sqlite3.OperationalError) and has_no_room())
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


def server_error(request: HttpRequest) -> HttpResponse:
    if is_disk_full(sys.exception()):
        return HttpResponse(f"{DISK_FULL}\n", content_type="text/plain; charset=utf-8", status=507)
    return defaults.server_error(request)
