"""Every refusal has one shape: {"code": ..., "detail": ...}."""

import logging
from typing import Any, cast

from django.db import InterfaceError, OperationalError
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response

from studies.disk import is_disk_full
from studies.participation.requests import RefusalError

logger = logging.getLogger(__name__)

STATUSES = {
    "parse_error": 400,
    "invalid_request": 400,
    "invalid_answer": 400,
    "bad_link": 400,
    "no_such_visit": 401,
    "bad_token": 401,
    "bad_pass": 403,
    "not_open": 403,
    "paused": 403,
    "not_accepted": 403,
    "already_taken": 403,
    "ineligible": 403,
    "unsuitable_device": 403,
    "study_full": 403,
    "no_such_study": 404,
    "no_such_table": 404,
    "not_ready": 409,
    "already_answered": 409,
    "answers_missing": 409,
    "out_of_order": 409,
    "visit_ended": 409,
    "too_many_arrivals": 429,
}


def as_response(error: Exception, context: Any) -> Response | None:
    if isinstance(error, RefusalError):
        refusal = _refusal(error.code, str(error), STATUSES[error.code])
        if error.end:
            refusal.data["end"] = error.end
        return refusal
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database failed: %s", error)
        cause = "The server’s disk is full" if is_disk_full(error) else "The database cannot be used just now"
        return _refusal("unavailable", f"{cause}. Send this again.", 503)
    if isinstance(error, ValidationError):
        # Only a query's flags go through a serializer, so the detail is a flat list for each.
        by_flag = cast(dict[str, list[str]], error.detail)
        findings = (f"{flag}: {finding}" for flag, own in by_flag.items() for finding in own)
        return _refusal("invalid_request", " ".join(findings), 400)
    if isinstance(error, APIException):
        return _refusal(error.default_code, str(error.detail), error.status_code)
    return None


def _refusal(code: str, detail: str, status: int) -> Response:
    headers = {"WWW-Authenticate": "Bearer" if code == "bad_token" else "Visit"} if status == 401 else None
    return Response({"code": code, "detail": detail}, status=status, headers=headers)


class AnyAccept(BaseContentNegotiation):
    """Each route has one kind of reply, so the Accept header is not read."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
