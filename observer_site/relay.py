"""Passing a researcher's request on to the process that serves researchers, a piece at a time."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

import httpx
from django.conf import settings

from observer_site.buffering import SILENCE_S, Message, Receive, Send, wait_for_disconnect
from observer_site.buffering import reply as send_reply

HOP_BY_HOP_HEADERS = {b"connection", b"keep-alive", b"transfer-encoding", b"expect", b"upgrade", b"date"}
RESTARTING = b"The researchers' pages are restarting. Participants are not affected. Reload in a moment.\n"
ORPHANED = (
    b"`onlooker serve` was killed, and only the participants' web server is left. Participants are not affected. "
    b"End that process, which is named uvicorn, and run `onlooker serve` again.\n"
)
START_WITHIN_S = 60
KNOCK_EVERY_S = 5

# It speaks plain HTTP on loopback, so it loads no certificates.
_transport = httpx.AsyncHTTPTransport(
    verify=False, limits=httpx.Limits(max_connections=None, max_keepalive_connections=0)
)


class ClientLeftError(Exception):
    pass


async def relay(scope: Message, receive: Receive, send: Send) -> None:
    knocking = asyncio.create_task(_keep_knocking())
    try:
        await _pass_on(scope, receive, send)
    finally:
        knocking.cancel()


async def _keep_knocking() -> None:
    """Tell `serve` that the researchers' process is wanted. It starts it on a knock, and stops it when none come."""
    with socket.socket(type=socket.SOCK_DGRAM) as knocker:
        while True:
            with suppress(OSError):
                knocker.sendto(b"knock", ("127.0.0.1", settings.SUPERVISOR_PORT))
            await asyncio.sleep(KNOCK_EVERY_S)


def _is_orphaned() -> bool:
    """Return whether `serve` has gone, which frees the port on which it hears knocks."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.bind(("127.0.0.1", settings.SUPERVISOR_PORT))
        return True
    return False


async def _once_started(request: httpx.Request) -> httpx.Response:
    deadline_s = time.monotonic() + START_WITHIN_S
    while time.monotonic() < deadline_s:
        with suppress(httpx.ConnectError):
            return await _transport.handle_async_request(request)
        if _is_orphaned():
            break
        await asyncio.sleep(0.1)
    raise httpx.ConnectError("The researchers' process did not start.")


async def _pass_on(scope: Message, receive: Receive, send: Send) -> None:
    async def body() -> AsyncIterator[bytes]:
        while True:
            async with asyncio.timeout(SILENCE_S):
                message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientLeftError
            yield message.get("body", b"")
            if not message.get("more_body"):
                return

    target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
    has_body = any(name in (b"content-length", b"transfer-encoding") for name, _ in scope["headers"])
    request = httpx.Request(
        scope["method"],
        f"http://127.0.0.1:{settings.RESEARCHERS_PORT}/",
        headers=[(name, value) for name, value in scope["headers"] if name not in HOP_BY_HOP_HEADERS],
        content=body() if has_body else None,
        extensions={"target": target},
    )
    try:
        reply = await _once_started(request)
    except (ClientLeftError, TimeoutError):
        return
    except httpx.TransportError:
        await send_reply(send, 503, ORPHANED if _is_orphaned() else RESTARTING, b"text/plain")
        return
    headers = [(name, value) for name, value in reply.headers.raw if name.lower() not in HOP_BY_HOP_HEADERS]
    has_left = asyncio.ensure_future(wait_for_disconnect(receive))
    # A reply that breaks off is left unfinished, so that half an export cannot pass for a whole one.
    with suppress(TimeoutError, httpx.TransportError):
        async with aclosing(reply):
            await send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
            async for piece in reply.aiter_raw():
                if has_left.done():
                    return
                async with asyncio.timeout(SILENCE_S):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body"})
    has_left.cancel()
