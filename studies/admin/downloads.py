"""Files going out of the admin, and coming in."""

import mimetypes
from collections.abc import Iterable

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from models_engine.tables.limits import MAX_BYTES

TEXT_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}


def attachment(chunks: Iterable[str] | Iterable[bytes], name: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(chunks, headers=_headers(name))


def file_response(data: bytes, name: str) -> HttpResponse:
    """A link downloads it, and an <img> shows it."""
    return HttpResponse(data, headers=_headers(name))


def read_upload(file: UploadedFile) -> tuple[bytes, str]:
    """One byte past the limit is enough for the table reader to refuse it."""
    return file.read(MAX_BYTES + 1), file.name or "the file"


def _headers(name: str) -> dict[str, str]:
    return {
        "Content-Type": TEXT_TYPES.get(name.rpartition(".")[2])
        or mimetypes.guess_type(name)[0]
        or "application/octet-stream",
        "Content-Disposition": str(content_disposition_header(True, name)),
    }
