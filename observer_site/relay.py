"""Passing a researcher's request on to the process that serves researchers, a piece at a time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

import httpx

from observer_site.buffering import SILENCE_S, Message, Receive, Send, wait_for_disconnect

HOP_BY_HOP_HEADERS = {b"connection", b"keep-alive", b"transfer-encoding", b"expect", b"upgrade", b"date"}
RESTARTING = b"The researchers' pages are restarting. Participants are not affected. Reload in a moment.\n"


class ClientLeftError(Exception):
    pass


async def relay(
    to: httpx.AsyncHTTPTransport, port: int, scope: Message, receive: Receive, send: Send
) -> None:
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
        f"http://127.0.0.1:{port}/",
        headers=[(name, value) for name, value in scope["headers"] if name not in HOP_BY_HOP_HEADERS],
        content=body() if has_body else None,
        extensions={"target": target},
    )
    try:
        reply = await to.handle_async_request(request)
    except (ClientLeftError, TimeoutError):
        return
    except httpx.TransportError:
        await send(
            {"type": "http.response.start", "status": 503, "headers": [(b"content-type", b"text/plain")]}
        )
        await send({"type": "http.response.body", "body": RESTARTING})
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
