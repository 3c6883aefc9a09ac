"""Storing all the steps that are waiting in one transaction, on one thread.

The busier the site, the more steps share each commit and each hand-over to the thread. Only a step that is simply
stored is answered here. Any other is left to Django, which words the refusals.
"""

import asyncio
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from django.db import Error as DatabaseError
from django.db import connection
from pydantic import ValidationError

from studies.load import Load
from studies.participation.requests import RefusalError, Submission
from studies.participation.responses import SentStep, submit_together

logger = logging.getLogger(__name__)

MOST_AT_ONCE = 32


class _Waiting(NamedTuple):
    step: SentStep
    since_s: float
    reply: "asyncio.Future[bytes | None]"


class StepQueue:
    def __init__(self, load: Load) -> None:
        self._load = load
        self._waiting: list[_Waiting] = []
        self._thread = ThreadPoolExecutor(1, "steps")
        self._storing: asyncio.Task[None] | None = None

    async def store(self, token: str, position: int, body: bytes) -> bytes | None:
        """Return the next screen as JSON once the step is committed, or None if it has not been stored here."""
        try:
            step = SentStep(token, position, Submission.model_validate_json(body))
        except ValidationError:
            return None
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(step, time.monotonic(), reply))
        if self._storing is None or self._storing.done():
            self._storing = asyncio.create_task(self._store_all())
        return await reply

    async def _store_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:MOST_AT_ONCE], self._waiting[MOST_AT_ONCE:]
            self._load.record([time.monotonic() - each.since_s for each in batch])
            steps = [each.step for each in batch]
            replies = await asyncio.get_running_loop().run_in_executor(self._thread, _stored, steps)
            for each, reply in zip(batch, replies, strict=True):
                if not each.reply.cancelled():
                    each.reply.set_result(reply)


def _stored(steps: list[SentStep]) -> list[bytes | None]:
    try:
        return [
            json.dumps(screen, ensure_ascii=False, separators=(",", ":")).encode() if screen else None
            for screen in submit_together(steps)
        ]
    except (DatabaseError, RefusalError):
        # Each step is tried again by itself, and whichever fails then says why.
        connection.close()
    except Exception:
        logger.exception("Some steps could not be stored together")
    return [None] * len(steps)
