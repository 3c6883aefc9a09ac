"""The site's middleware, which limits requests' sizes, speeds up participants' and counts a resent form once."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import get_user
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.handlers.wsgi import WSGIRequest
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect
from django.urls import resolve
from django.utils.crypto import salted_hmac
from filelock import FileLock

MAX_UPLOAD_BYTES = 64 * 2**30

Handler = Callable[[HttpRequest], HttpResponseBase]


def is_staff(request: HttpRequest) -> bool:
    return hasattr(request, "user") and request.user.is_staff


def may_upload(environ: dict[str, Any]) -> bool:
    """Return whether a large request is a researcher's form. This is asked before any of the body is read."""
    request = WSGIRequest(environ)
    if request.content_type != "multipart/form-data" or int(environ["CONTENT_LENGTH"]) > MAX_UPLOAD_BYTES:
        return False
    close_old_connections()
    SessionMiddleware(HttpResponse).process_request(request)
    return get_user(request).is_staff


def limit_request_size(get_response: Handler) -> Handler:
    """Refuse large requests from all but researchers.

    Django's own limit leaves files out, so a stranger could fill the disk through the login form.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        stated = request.META.get("CONTENT_LENGTH") or "0"
        size, limit = int(stated) if stated.isdecimal() else 0, settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if size > limit and request.content_type == "multipart/form-data" and is_staff(request):
            limit = MAX_UPLOAD_BYTES
        if size <= limit:
            return get_response(request)
        detail = f"A request may be {limit} bytes at most."
        if request.path.startswith("/api/"):
            return JsonResponse({"code": "too_large", "detail": detail}, status=413)
        return HttpResponse(
            f"{detail} To upload more, log in first.\n", content_type="text/plain", status=413
        )

    return middleware


def straight_to_the_visit(get_response: Handler) -> Handler:
    """Skip the later middleware for a participant's requests, which have no use for sessions or messages."""

    def answer(request: HttpRequest) -> HttpResponseBase:
        match = request.resolver_match = resolve(request.path_info)
        response = match.func(request, *match.args, **match.kwargs).render()
        response.headers["Content-Length"] = len(response.content)
        return response

    limited = limit_request_size(answer)

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith("/api/v1/visit/"):
            return limited(request)
        return get_response(request)

    return middleware


REMEMBERED_S = 24 * 3600


def count_forms_once(get_response: Handler) -> Handler:
    """Act once on a researcher's form that is sent twice.

    Each showing of a page has its own CSRF token, so the same token with the same entries is a resending.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not (request.method == "POST" and is_staff(request) and "csrfmiddlewaretoken" in request.POST):
            return get_response(request)
        receipt = _receipts() / _fingerprint(request)
        # The second sending may come while the first is still at work.
        with FileLock(receipt.with_suffix(".lock")):
            if receipt.exists() and receipt.read_text():
                messages.info(request, "That form was sent twice, and has counted once.")
                return redirect(receipt.read_text())
            response = get_response(request)
            if response.status_code == 302 and not _was_refused(request):
                # The form has been acted on, so a disk that is full by now must not make it look failed.
                with suppress(OSError):
                    receipt.write_text(response["Location"])
            return response

    return middleware


def _fingerprint(request: HttpRequest) -> str:
    files = [(name, file.name, file.size) for name in request.FILES for file in request.FILES.getlist(name)]
    sent = json.dumps([request.user.pk, request.get_full_path(), list(request.POST.lists()), files])
    return salted_hmac("onlooker.resending", sent, algorithm="sha256").hexdigest()


def _was_refused(request: HttpRequest) -> bool:
    waiting = messages.get_messages(request)
    was_refused = any(message.level == messages.ERROR for message in waiting)
    waiting.used = False  # type: ignore[union-attr]
    return was_refused


def _receipts() -> Path:
    folder = Path(settings.FILE_UPLOAD_TEMP_DIR) / "receipts"
    folder.mkdir(exist_ok=True)
    for old in folder.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - old.stat().st_mtime > REMEMBERED_S:
                old.unlink()
    return folder
