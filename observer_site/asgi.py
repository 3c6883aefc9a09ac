"""What `serve` runs. Participants and researchers each have processes of their own, so neither slows the other."""

import asyncio
import gc
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from pydantic import ValidationError

from observer_site.buffering import (
    Message,
    Receive,
    Send,
    answer,
    is_too_large,
    reply,
    small_json,
    wait_for_disconnect,
)
from observer_site.door import Door
from observer_site.player_files import send_player_file
from observer_site.relay import relay

django = get_wsgi_application()

from observer_site.step_queue import StepQueue  # noqa: E402
from studies.backup import present  # noqa: E402
from studies.load import Load  # noqa: E402
from studies.participation.requests import Arrival  # noqa: E402

# Each thread keeps one database connection. Newcomers take their places in turn, so more threads would only wait.
VISITS, ENTRIES, FILES, RESEARCHERS = (ThreadPoolExecutor(count) for count in (3, 1, 2, 4))
STEP_PATH = re.compile(r"/api/v1/visit/steps/([0-9]{1,9})/")
ENTRY_PATH = re.compile(r"/api/v1/studies/[^/]+/visits/")
FILE_PATH = re.compile(r"/(s|static|api/v1/media)/|/healthz$")
VISIT_HEADER = re.compile(rb"Visit ([\w-]{1,64})")
WAITING = "The site is full just now. Send this again at once, to keep your place in the line."

load = Load()
steps, door = StepQueue(load), Door(lambda: load.is_full)


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        return await _lifespan(receive, send)
    path = scope["path"]
    if step := STEP_PATH.fullmatch(path):
        return await _step(int(step[1]), scope, receive, send)
    if path.startswith("/api/v1/visit/"):
        return await answer(django, VISITS, scope, receive, send)
    if ENTRY_PATH.match(path):
        return await _entry(scope, receive, send)
    if path.startswith("/static/player/") and not settings.DEBUG:
        return await send_player_file(scope, send, partial(answer, django, FILES, scope, receive))
    if FILE_PATH.match(path):
        return await answer(django, FILES, scope, receive, send)
    if not settings.RESEARCHERS_PORT:
        return await answer(django, RESEARCHERS, scope, receive, send)
    # The refusal is made here, since a relayed one would come only after the whole body.
    if await is_too_large(scope, FILES):
        return await answer(django, FILES, scope, receive, send)
    return await relay(scope, receive, send)


async def _step(position: int, scope: Message, receive: Receive, send: Send) -> None:
    body, receive = await small_json(scope, receive)
    token = VISIT_HEADER.fullmatch(dict(scope["headers"]).get(b"authorization", b""))
    if body and token and (screen := await steps.store(token[1].decode(), position, body)):
        return await reply(send, 200, screen)
    return await answer(django, VISITS, scope, receive, send)


async def _entry(scope: Message, receive: Receive, send: Send) -> None:
    """Let a newcomer in when their turn comes. Someone who only asks for their visit, or has a pass, does not wait."""
    body, again = await small_json(scope, receive)
    try:
        arrival = Arrival.model_validate_json(body or b"")
    except ValidationError:
        arrival = None
    if arrival is None or arrival.entry_pass or not arrival.begin:
        return await answer(django, ENTRIES, scope, again, send)
    left = asyncio.ensure_future(wait_for_disconnect(receive))
    async with door.turn(arrival.entry_key, left) as ahead:
        left.cancel()
        if ahead is None:
            return await answer(django, ENTRIES, scope, again, send)
    return await reply(send, 429, json.dumps({"code": "waiting", "detail": WAITING, "ahead": ahead}).encode())


async def _lifespan(receive: Receive, send: Send) -> None:
    """Handle startup and shutdown. The process holds the site's lock itself, since it may outlive `serve`."""
    await receive()
    get_resolver().check()
    # What has been loaded stays, and going through it again and again would pause every request.
    gc.freeze()
    with present():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})
