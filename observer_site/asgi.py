"""What `serve` runs. Participants and researchers each have processes of their own, so neither slows the other."""

import gc
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from observer_site.buffering import Message, Receive, Send, answer, is_too_large
from observer_site.relay import relay

django = get_wsgi_application()

from studies.backup.site_lock import present  # noqa: E402

# Each thread keeps one database connection. Newcomers take their places in turn, so more threads would only wait.
STEPS, ENTRIES, FILES, RESEARCHERS = (ThreadPoolExecutor(count) for count in (4, 1, 2, 4))
PARTICIPANTS_PATHS = (
    (re.compile(r"/api/v1/visit/"), STEPS),
    (re.compile(r"/api/v1/studies/[^/]+/visits/"), ENTRIES),
    (re.compile(r"/(s|static|api/v1/media)/|/healthz$"), FILES),
)
# The researchers' process starts later than this one. Seven tries to connect wait half a minute for it.
_to_researchers = httpx.AsyncHTTPTransport(
    limits=httpx.Limits(max_connections=None, max_keepalive_connections=0), retries=7
)


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        return await _lifespan(receive, send)
    for path, threads in PARTICIPANTS_PATHS:
        if path.match(scope["path"]):
            return await answer(django, threads, scope, receive, send)
    if not settings.RESEARCHERS_PORT:
        return await answer(django, RESEARCHERS, scope, receive, send)
    # The refusal is made here, since a relayed one would come only after the whole body.
    if await is_too_large(scope, FILES):
        return await answer(django, FILES, scope, receive, send)
    return await relay(_to_researchers, settings.RESEARCHERS_PORT, scope, receive, send)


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
