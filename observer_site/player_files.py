"""The player's own files, sent from memory. Each newcomer asks for dozens, which would cost more than their entry."""

from collections.abc import Awaitable, Callable

from observer_site.buffering import Message, Send

_replies: dict[str, tuple[Message, bytes]] = {}
"""Django's first whole reply for each path. The files change only with an upgrade, which starts the server anew."""


async def send_player_file(
    scope: Message, send: Send, from_django: Callable[[Send], Awaitable[None]]
) -> None:
    path, asked = scope["path"], dict(scope["headers"])
    if scope["method"] != "GET" or b"range" in asked:
        return await from_django(send)
    if path not in _replies:
        return await _pass_on_and_keep(path, send, from_django)
    start, body = _replies[path]
    stated = {name.lower(): value for name, value in start["headers"]}
    if asked.get(b"if-none-match") == stated[b"etag"]:
        start, body = (
            start
            | {"status": 304, "headers": [(name, stated[name]) for name in (b"etag", b"cache-control")]},
            b"",
        )
    await send(start)
    return await send({"type": "http.response.body", "body": body})


async def _pass_on_and_keep(path: str, send: Send, from_django: Callable[[Send], Awaitable[None]]) -> None:
    messages: list[Message] = []

    async def keep(message: Message) -> None:
        messages.append(message)
        await send(message)

    await from_django(keep)
    if messages and messages[0]["status"] == 200:
        body = b"".join(message.get("body", b"") for message in messages)
        # A client that left early was not sent all of it.
        if (b"Content-Length", b"%d" % len(body)) in messages[0]["headers"]:
            _replies[path] = messages[0], body
