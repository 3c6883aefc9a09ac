"""The line in which newcomers wait while the site is full. They are let in one at a time, in the order they came."""

import asyncio
import time
from bisect import bisect_left, insort
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import count
from typing import NamedTuple

FIRST_HOLD_S = 2.0
"""After this, a newcomer is told that they are waiting."""
HOLD_S = 10.0
"""Their browser asks again at once, and is held for this long, which is less than its patience."""
NUMBER_KEPT_S = 120.0
LOOK_AGAIN_S = 0.05


class _Turn(NamedTuple):
    number: int
    request: int
    begun: asyncio.Event
    ended: asyncio.Event


class Door:
    def __init__(self, is_full: Callable[[], bool]) -> None:
        self._is_full = is_full
        self._counter = count()
        self._numbers: dict[str, tuple[int, float]] = {}
        """The number of each newcomer who was told to wait, and when. The one told last comes last."""
        self._line: list[_Turn] = []
        self._keeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def turn(self, key: str) -> AsyncIterator[int | None]:
        """Yield None if this newcomer may enter now, and otherwise how many are ahead. They then keep their place."""
        request, known = next(self._counter), self._numbers.pop(key, None)
        turn = _Turn(known[0] if known else request, request, asyncio.Event(), asyncio.Event())
        insort(self._line, turn)
        if self._keeper is None or self._keeper.done():
            self._keeper = asyncio.create_task(self._let_in())
        try:
            try:
                await asyncio.wait_for(turn.begun.wait(), HOLD_S if known else FIRST_HOLD_S)
            except TimeoutError:
                self._remember(key, turn.number)
            yield None if turn.begun.is_set() else self._leave(turn)
        finally:
            self._leave(turn)
            turn.ended.set()

    def _leave(self, turn: _Turn) -> int:
        """Take the request out of the line, and return how many were ahead of it."""
        ahead = bisect_left(self._line, turn)
        if self._line[ahead : ahead + 1] == [turn]:
            del self._line[ahead]
        return ahead

    def _remember(self, key: str, number: int) -> None:
        now_s = time.monotonic()
        self._numbers[key] = number, now_s
        while now_s - self._numbers[oldest := next(iter(self._numbers))][1] > NUMBER_KEPT_S:
            del self._numbers[oldest]

    async def _let_in(self) -> None:
        while self._line:
            if self._is_full():
                await asyncio.sleep(LOOK_AGAIN_S)
                continue
            turn = self._line.pop(0)
            turn.begun.set()
            await turn.ended.wait()
