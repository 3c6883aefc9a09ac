"""Django behind an asynchronous server, so that a slow client holds no thread.

A request gets a thread once all of it has arrived, and a reply has one only while its next piece is made. Django's
own ASGI handler starts a thread, and so a database connection, for each request, and gathers a whole export in memory.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

from observer_site.middleware import may_upload
from studies.disk import DISK_FULL, is_disk_full

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

IN_MEMORY_BYTES = 2**16
PIECE_BYTES = 2**16
PLAIN_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
SILENCE_S = 120
"""After this long without taking or giving a byte, a client is dropped."""


class _Body(SpooledTemporaryFile):
    def read(self, *size: Any) -> bytes:
        """Read, and free the disk space once Django has its own copy."""
        data = super().read(*size)
        if self.tell() == self.length:
            self.truncate(0)
        return data

    length = 0


class _Rest(NamedTuple):
    pieces: Iterator[bytes]
    close: Callable[[], None]


async def answer(
    django: WSGIHandler, threads: Executor, scope: Message, receive: Receive, send: Send
) -> None:
    def in_thread(work: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
        return asyncio.get_running_loop().run_in_executor(threads, work, *arguments)

    environ = _environ(scope)
    stated = int(environ.get("CONTENT_LENGTH", 0))
    limit = max(stated, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    with _Body(IN_MEMORY_BYTES, dir=str(settings.FILE_UPLOAD_TEMP_DIR)) as body:
        # One that is too large is not read. Django is told its size, and refuses it.
        try:
            if not await is_too_large(scope, threads) and not await _has_arrived(receive, body, limit):
                return None
        except OSError as error:
            if not is_disk_full(error):
                raise
            # Closing the file would otherwise try once more to write what is left.
            with suppress(OSError):
                body.close()
            return await reply(send, 507, f"{DISK_FULL}\n".encode(), b"text/plain; charset=utf-8")
        body.length = body.tell()
        body.seek(0)
        environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(max(stated, body.length))}
        start, piece, rest = await in_thread(_begin, django, environ)
    await send(start)
    if rest is None:
        await send({"type": "http.response.body", "body": piece})
        return None
    has_left = asyncio.ensure_future(wait_for_disconnect(receive))
    try:
        while piece and not has_left.done():
            async with asyncio.timeout(SILENCE_S):
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            piece = await in_thread(_next_piece, rest.pieces)
        await send({"type": "http.response.body"})
    except TimeoutError:
        pass
    finally:
        has_left.cancel()
        await in_thread(rest.close)


async def reply(send: Send, status: int, body: bytes, media_type: bytes = b"application/json") -> None:
    """Send a whole reply that Django has no part in."""
    headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body)), *PLAIN_HEADERS]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def small_json(scope: Message, receive: Receive) -> tuple[bytes | None, Receive]:
    """Return the body of a short JSON request, or None for any other, and a `receive` that gives it all again."""
    headers = dict(scope["headers"])
    is_short = int(headers.get(b"content-length", IN_MEMORY_BYTES)) < IN_MEMORY_BYTES
    is_secure_enough = not settings.SECURE_SSL_REDIRECT or headers.get(b"x-forwarded-proto") == b"https"
    is_json = headers.get(b"content-type") == b"application/json"
    if not (scope["method"] == "POST" and is_short and is_secure_enough and is_json):
        return None, receive
    body = BytesIO()
    is_whole = await _has_arrived(receive, body, IN_MEMORY_BYTES)
    unread: list[Message] = [
        {"type": "http.request" if is_whole else "http.disconnect", "body": body.getvalue()}
    ]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return body.getvalue() if is_whole else None, again


async def is_too_large(scope: Message, threads: Executor) -> bool:
    """Return whether a request states a larger size than its sender may upload."""
    stated = next((int(value) for name, value in scope["headers"] if name == b"content-length"), 0)
    if stated <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return False
    return not await asyncio.get_running_loop().run_in_executor(threads, may_upload, _environ(scope))


async def _has_arrived(receive: Receive, body: IO[bytes], limit: int) -> bool:
    """Write the request into `body`, and return whether all of it came, or more than the limit."""
    try:
        while True:
            async with asyncio.timeout(SILENCE_S):
                message = await receive()
            if message["type"] == "http.disconnect":
                return False
            try:
                body.write(message.get("body", b""))
            except OSError:
                # A client hears no reply until it has sent all that it has.
                while message.get("more_body"):
                    async with asyncio.timeout(SILENCE_S):
                        message = await receive()
                raise
            if not message.get("more_body") or body.tell() > limit:
                body.flush()
                return True
    except TimeoutError:
        return False


async def wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _begin(django: WSGIHandler, environ: dict[str, Any]) -> tuple[Message, bytes, _Rest | None]:
    """Return the reply's head, its first piece and, if it is streamed, the rest."""
    start: Message = {"type": "http.response.start"}

    def start_response(status: str, headers: list[tuple[str, str]], error: Any = None) -> Any:
        start["status"] = int(status[:3])
        start["headers"] = [
            (name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers
        ]

    response: Any = django(environ, start_response)
    if response.streaming:
        pieces = iter(response)
        return start, _next_piece(pieces), _Rest(pieces, response.close)
    response.close()
    return start, response.content, None


def _next_piece(pieces: Iterator[bytes]) -> bytes:
    """Return the next piece of a streamed reply, which is empty at its end."""
    gathered = bytearray()
    for piece in pieces:
        gathered += piece
        if len(gathered) >= PIECE_BYTES:
            break
    return bytes(gathered)


def _environ(scope: Message) -> dict[str, Any]:
    host, port = scope["server"]
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "wsgi.url_scheme": "http",
        "wsgi.input": BytesIO(),
        "wsgi.errors": sys.stderr,
    }
    for raw_name, raw_value in scope["headers"]:
        # With an underscore, a header could pass for one that the proxy sets.
        if b"_" not in raw_name:
            name, value = raw_name.decode("latin-1").upper().replace("-", "_"), raw_value.decode("latin-1")
            key = name if name in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{name}"
            if key in environ:
                separator = "; " if name == "COOKIE" else ","
                value = environ[key] + separator + value
            environ[key] = value
    return environ
