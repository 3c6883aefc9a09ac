"""The line in which newcomers wait while the site is full. They are let in one at a time, in the order they came."""

import asyncio
import time
from bisect import bisect_left, insort
from collections import OrderedDict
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
    begun: "asyncio.Future[None]"
    ended: asyncio.Event


class _Ticket(NamedTuple):
    number: int
    seen_s: float
    is_told: bool
    """Whether the page that they have open says that they are waiting."""


class Door:
    def __init__(self, is_full: Callable[[], bool]) -> None:
        self._is_full = is_full
        self._counter = count()
        self._tickets: OrderedDict[str, _Ticket] = OrderedDict()
        """By each newcomer's key. The one seen last comes last."""
        self._line: list[_Turn] = []
        self._keeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def turn(self, key: str, left: "asyncio.Future[None]") -> AsyncIterator[int | None]:
        """Yield None if this newcomer may enter now, and otherwise how many are ahead. They keep their place.

        `left` is done once their connection has closed, after which nobody enters for them.
        """
        request, known = next(self._counter), self._tickets.get(key)
        number, begun = known.number if known else request, asyncio.get_running_loop().create_future()
        turn = _Turn(number, request, begun, asyncio.Event())
        # Until this request is answered, another from them can only be a new page's.
        self._remember(key, number, is_told=False)
        insort(self._line, turn)
        if self._keeper is None or self._keeper.done():
            self._keeper = asyncio.create_task(self._let_in())
        try:
            hold_s = HOLD_S if known and known.is_told else FIRST_HOLD_S
            await asyncio.wait([begun, left], timeout=hold_s, return_when=asyncio.FIRST_COMPLETED)
            self._leave(turn)
            if begun.done() and not left.done():
                yield None
            else:
                self._remember(key, number, is_told=not left.done())
                yield bisect_left(self._line, (number,))
        finally:
            self._leave(turn)
            turn.ended.set()

    def _leave(self, turn: _Turn) -> None:
        place = bisect_left(self._line, turn)
        if self._line[place : place + 1] == [turn]:
            del self._line[place]

    def _remember(self, key: str, number: int, is_told: bool) -> None:
        now_s = time.monotonic()
        self._tickets[key] = _Ticket(number, now_s, is_told)
        self._tickets.move_to_end(key)
        while now_s - next(iter(self._tickets.values())).seen_s > NUMBER_KEPT_S:
            self._tickets.popitem(last=False)

    async def _let_in(self) -> None:
        while self._line:
            if self._is_full():
                await asyncio.sleep(LOOK_AGAIN_S)
                continue
            turn = self._line.pop(0)
            turn.begun.set_result(None)
            await turn.ended.wait()
