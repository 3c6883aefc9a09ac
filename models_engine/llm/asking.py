"""Gets the replies that some wordings lack, within the accepted number of requests.

A trial request comes first, to learn the server's dialect. The longest prompt comes next, by itself, so that a
run that cannot work stops before much is spent.
"""

import math
import random
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from models_engine.errors import InputError
from models_engine.llm.budget import Ledger, NotAcceptedError, Usage
from models_engine.llm.client import LARGER_CONTEXT, Connection, Fault, Outcome, Server
from models_engine.llm.dialect import Dialect
from models_engine.llm.interview import PROBABILITIES, Replies, Wording
from models_engine.llm.protocol import Picture, Reply, as_content, as_text, fewest_tokens
from models_engine.llm.reading import opens_with_a_false_mark
from models_engine.progress import Progress
from models_engine.seeds import subseed

FIRST_FEW = 5
"""A run stops once it has paid for this many failures without one reply."""
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 30
TRIAL = -1
"""The number of the trial request."""
TRIAL_PROMPT = "Which of these is a fruit?\nA) Apple\nB) Hammer\nReply with only the letter of your answer."
SMALLEST_CONTEXT = 1000
"""A prompt that a server counts as fewer tokens is checked only against its number of words."""
PADDING = "These sixteen words at the very end are here only to make the prompt slightly longer."
LEAST_GROWTH = 4
LEAST_DENSITY = 0.75
"""A prompt may have been halved if its tokens for each character are below this share of any checked prompt's."""
CHARACTERS_PER_PICTURE = 1000


@dataclass(frozen=True)
class Request:
    wording: Wording
    number: int
    samples: int
    dialect: Dialect
    failures: int = 0
    cut_offs: int = 0
    wait_s: float = 0

    @property
    def settings(self) -> dict[str, Any]:
        wording = self.wording
        # With the same seed, a reply that was cut off would be cut off again.
        seed = subseed(wording.seed, wording.digest, self.number, self.cut_offs) % 2**31
        if self.number == TRIAL:
            settings = self.dialect.for_trial(seed, wording.marks)
        elif self.number == PROBABILITIES:
            settings = self.dialect.for_probabilities(seed)
        else:
            settings = self.dialect.for_samples(seed, self.samples, wording.marks)
        return {"model": wording.parameters.model} | settings

    def body(self) -> dict[str, Any]:
        return self.settings | {"messages": [{"role": "user", "content": as_content(self.wording.prompt)}]}


Take = Callable[[Request, Outcome], Request | None]
"""Deals with a request's outcome, and returns any request to send in its place."""


def ask(wordings: Mapping[str, Wording], server: Server, ledger: Ledger, progress: Progress) -> Replies:
    """Return the replies to the wordings, after sending the requests for those that the ledger lacks.

    Replies that are under way are kept even if the run fails or is cancelled. Only the calling thread uses the
    ledger and `progress`.
    """
    with closing(Connection(server)) as connection, ThreadPoolExecutor(server.concurrency) as pool:
        return _Session(connection, pool, ledger, progress).complete(wordings)


class _Session:
    def __init__(
        self, connection: Connection, pool: ThreadPoolExecutor, ledger: Ledger, progress: Progress
    ) -> None:
        self._connection, self._pool, self._ledger, self._progress = connection, pool, ledger, progress
        self._stopped = threading.Event()
        self._replies: dict[str, dict[int, Reply]] = {}
        self._kept = self._planned = self._paid_failures = 0
        # The largest prompts that the server is known to read whole.
        self._whole_size = self._whole_tokens = 0
        self._whole_density = math.inf

    def complete(self, wordings: Mapping[str, Wording]) -> Replies:
        self._replies = self._ledger.stored(wordings.keys())
        longest_first = sorted(wordings.values(), key=_size, reverse=True)
        # Probabilities that cannot be read, and samples that are cut off, lead to further rounds.
        while requests := self._wanted(longest_first):
            needed = len(requests) + int(self._ledger.dialect is None)
            if needed > self._ledger.left():
                raise NotAcceptedError(needed, self._ledger.left())
            self._planned = self._kept + len(requests)
            if self._ledger.dialect is None:
                example = requests[0].wording
                trial = Wording((TRIAL_PROMPT,), example.parameters, example.seed, 1, marks=("A", "B"))
                self._send([Request(trial, TRIAL, 1, requests[0].dialect)], self._take_trial)
            else:
                self._send(requests, self._take)
        return self._replies

    def _wanted(self, wordings: Iterable[Wording]) -> list[Request]:
        requests = []
        for wording in wordings:
            dialect = self._ledger.dialect or Dialect.hoped_for(wording.parameters)
            wanted = wording.wanted(self._replies, dialect)
            requests += [Request(wording, number, samples, dialect) for number, samples in wanted]
        return requests

    def _send(self, requests: Iterable[Request], take: Take) -> None:
        waiting = deque(requests)
        sent: dict[Future[Outcome], Request] = {}
        try:
            while waiting or sent:
                self._progress(self._kept, self._planned)
                at_once = self._connection.server.concurrency if self._kept else 1
                while waiting and len(sent) < at_once and self._ledger.left() > 0:
                    request = waiting.popleft()
                    # If the dialect has changed, the next round plans this request anew.
                    if self._ledger.dialect in (None, request.dialect):
                        # It is counted before it leaves, so that not even a crash loses count.
                        self._ledger.add(Usage(requests=1))
                        sent[self._pool.submit(self._post, request)] = request
                if waiting and not sent:
                    raise NotAcceptedError(len(waiting), 0)
                for future in wait(sent, 0.5, FIRST_COMPLETED).done:
                    if again := take(sent.pop(future), self._recorded(future.result())):
                        waiting.appendleft(again)
        finally:
            if sent:
                self._stopped.set()
            for future, request in sent.items():
                outcome = self._recorded(future.result())
                is_wanted = take == self._take and not _lacked_room(request, outcome)
                if is_wanted and outcome.reply and self._is_surely_whole(request, outcome.reply):
                    self._keep(request, outcome.reply, outcome.opening)

    def _post(self, request: Request) -> Outcome:
        if self._stopped.wait(request.wait_s):
            return Outcome(fault=Fault.PASSING)
        return self._connection.post(request.body())

    def _recorded(self, outcome: Outcome) -> Outcome:
        """Record the outcome's tokens, and take its request off the count if the server turned it away."""
        self._ledger.add(outcome.usage.plus(Usage(requests=-1)))
        return outcome

    def _take_trial(self, request: Request, outcome: Outcome) -> Request | None:
        dialect = request.dialect
        if _lacked_room(request, outcome):
            return replace(request, dialect=dialect.with_room_to_think())
        # A model that merely talks too long has still shown what its server takes.
        if outcome.reply or (outcome.fault is Fault.CUT_OFF and not outcome.has_thought):
            has_probabilities = outcome.reply and outcome.reply.first_token
            given = {
                "probabilities": dialect.probabilities if has_probabilities else 0,
                "samples": max(min(outcome.choices, dialect.samples), 1),
            }
            self._ledger.learn(dialect.model_copy(update=given))
            return None
        if outcome.fault is Fault.INVALID:
            named = dialect.with_less_room(outcome.said) or dialect.without_what_is_named(outcome.said)
            if plainer := named or dialect.plainer():
                return replace(request, dialect=plainer)
        return self._again(request, outcome)

    def _take(self, request: Request, outcome: Outcome) -> Request | None:
        if _lacked_room(request, outcome):
            # Some models think only about questions that are harder than the trial's.
            self._ledger.add(Usage(failures=1))
            self._ledger.learn(request.dialect.with_room_to_think())
        elif outcome.reply:
            self._require_whole(request, outcome.reply)
            self._keep(request, outcome.reply, outcome.opening)
        elif outcome.fault is Fault.INVALID and (less := request.dialect.with_less_room(outcome.said)):
            # A long prompt leaves less of the context than the trial's did.
            self._ledger.learn(less)
        else:
            return self._again(request, outcome)
        return None

    def _keep(self, request: Request, reply: Reply, opening: str) -> None:
        if reply.first_token and opens_with_a_false_mark(opening, request.wording.marks):
            # Its first token was no answer. Without its probabilities, the wording is sampled.
            reply = reply.model_copy(update={"first_token": {}})
        self._ledger.keep(request.wording, request.number, request.settings, reply)
        self._replies.setdefault(request.wording.digest, {})[request.number] = reply
        self._kept += 1

    def _again(self, request: Request, outcome: Outcome) -> Request:
        """Return the request to send after a failure, or raise InputError if there is no hope in that."""
        self._ledger.add(Usage(failures=1))
        self._paid_failures += outcome.usage.requests
        cause = _on_cut_off(request.dialect) if outcome.fault is Fault.CUT_OFF else outcome.cause
        if outcome.fault is Fault.INVALID:
            # The server may have changed since the trial, so the next run begins with a new one.
            self._ledger.learn(None)
        if outcome.fault in (Fault.INVALID, Fault.LASTING):
            raise InputError(cause)
        if not self._kept and self._paid_failures >= FIRST_FEW:
            raise InputError(f"Its first {FIRST_FEW} replies all failed, so no more was asked. {cause}")
        if request.failures >= self._connection.server.retries:
            raise InputError(cause)
        again = replace(request, failures=request.failures + 1)
        if outcome.fault is Fault.CUT_OFF:
            return replace(again, cut_offs=request.cut_offs + 1, wait_s=0)
        backoff_s = min(FIRST_WAIT_S * 2 ** min(request.failures, 10), LONGEST_WAIT_S) * random.uniform(
            0.75, 1
        )
        return replace(again, wait_s=backoff_s if outcome.wait_s is None else outcome.wait_s)

    def _is_surely_whole(self, request: Request, reply: Reply) -> bool:
        """Return whether the reply needs no further check that the server read all of its prompt."""
        tokens = reply.input_tokens
        if not tokens:
            return True
        if tokens < fewest_tokens(request.wording.prompt):
            return False
        size = _size(request.wording)
        is_within_known = tokens <= self._whole_tokens and size <= self._whole_size
        is_dense_enough = tokens / size >= LEAST_DENSITY * self._whole_density
        return tokens < SMALLEST_CONTEXT or (is_within_known and is_dense_enough)

    def _require_whole(self, request: Request, reply: Reply) -> None:
        """Raise InputError if the server cut the prompt short, as Ollama does without a word."""
        if self._is_surely_whole(request, reply):
            return
        tokens = reply.input_tokens
        if tokens < fewest_tokens(request.wording.prompt) or self._stays_the_same_when_padded(
            request, tokens
        ):
            self._ledger.add(Usage(failures=1))
            raise InputError(
                f"The server cut a prompt short: it read only {tokens:,} tokens of a prompt of "
                f"{len(as_text(request.wording.prompt)):,} characters. That reply was not kept. {LARGER_CONTEXT}"
            )
        self._whole_tokens = max(self._whole_tokens, tokens)
        self._whole_size = max(self._whole_size, _size(request.wording))
        self._whole_density = min(self._whole_density, tokens / _size(request.wording))

    def _stays_the_same_when_padded(self, request: Request, tokens: int) -> bool:
        """Send the prompt with a few more words. A server that cuts it short counts as many tokens as before."""
        counted = []

        def take(padded: Request, outcome: Outcome) -> Request | None:
            # A server that refuses the longer prompt is one that does not cut prompts short.
            if outcome.fault in (Fault.PASSING, Fault.LASTING):
                return self._again(padded, outcome)
            counted.append(outcome.usage.input_tokens)
            return None

        longer = replace(request.wording, prompt=(*request.wording.prompt, PADDING))
        assert self._ledger.dialect
        number = request.number if request.dialect == self._ledger.dialect else 1
        self._send([Request(longer, number, request.samples, self._ledger.dialect)], take)
        return abs(counted[0] - tokens) < LEAST_GROWTH


def _lacked_room(request: Request, outcome: Outcome) -> bool:
    """Return whether the model thought first, although the request left no tokens for that."""
    return outcome.has_thought and not request.dialect.thinking_tokens


def _size(wording: Wording) -> int:
    return sum(CHARACTERS_PER_PICTURE if isinstance(part, Picture) else len(part) for part in wording.prompt)


def _on_cut_off(dialect: Dialect) -> str:
    return (
        f"The model was cut off before it had answered, at its limit of {dialect.most_tokens:,} tokens. Add it "
        f"again with more tokens for thinking, such as reasoning_tokens={min(4 * dialect.most_tokens, 100_000)}."
    )
