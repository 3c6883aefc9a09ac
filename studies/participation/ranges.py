"""Sending a file, or the part that a Range header asks for. Browsers cannot play video well without it."""

import re
from collections.abc import Iterator
from pathlib import Path

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase

OPEN_RANGE_BYTES = 2 * 2**20
PIECE_BYTES = 2**17
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})", re.ASCII)


def ranged_response(request: HttpRequest, path: Path, content_type: str) -> HttpResponseBase:
    """Send the file or the range asked for. A range with no end gets one part, and the browser asks for the next."""
    if not path.is_file():
        raise Http404
    size, headers = path.stat().st_size, {"Content-Type": content_type, "Accept-Ranges": "bytes"}
    asked = _RANGE.fullmatch(request.headers.get("Range", "").strip())
    start, stop, status = 0, size, 200
    if asked and any(asked.groups()):
        first, last = asked.groups()
        status = 206
        if first:
            start = int(first)
            stop = min(size, int(last) + 1 if last else start + OPEN_RANGE_BYTES)
        else:
            start = max(size - int(last), 0)
        if start >= stop:
            return HttpResponse(status=416, headers=headers | {"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
    headers["Content-Length"] = str(stop - start)
    if request.method == "HEAD":
        return HttpResponse(status=status, headers=headers)
    if stop - start <= PIECE_BYTES:
        return HttpResponse(b"".join(_pieces(path, start, stop)), status=status, headers=headers)
    return StreamingHttpResponse(_pieces(path, start, stop), status=status, headers=headers)


def _pieces(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        for place in range(start, stop, PIECE_BYTES):
            yield file.read(min(PIECE_BYTES, stop - place))
