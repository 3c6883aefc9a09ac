"""Sends requests to a language model, several at once. The library retries after 429, 5xx and time-outs."""

import json
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import openai

from models_engine.errors import InputError
from models_engine.llm.protocol import Reply, Request
from models_engine.progress import Progress
from models_engine.proxies import trusts_environment

LONGEST_REPLY = 400_000
RESUME = "The replies so far are kept, and Run again sends only the rest."


@dataclass(frozen=True)
class Server:
    url: str
    key: str = field(repr=False)
    concurrency: int = 4
    timeout_s: float = 120
    retries: int = 6


def send(
    server: Server, requests: Sequence[Request], keep: Callable[[Request, Reply], None], progress: Progress
) -> None:
    """Send the requests, and pass each reply to `keep`.

    Replies that are under way are kept even if the run fails or is cancelled. Only the calling thread calls
    `keep` and `progress`.
    """
    stopped = threading.Event()

    def unless_stopped(request: object) -> None:
        """Refuse a retry once the run has stopped. The library would otherwise use up all its retries."""
        if stopped.is_set():
            raise openai.OpenAIError("The run has stopped.")

    client = openai.OpenAI(
        http_client=openai.DefaultHttpxClient(
            event_hooks={"request": [unless_stopped]}, trust_env=trusts_environment(server.url)
        ),
        base_url=server.url,
        api_key=server.key or "none",
        timeout=server.timeout_s,
        max_retries=server.retries,
    )
    waiting, done = iter(requests), 0
    sent: dict[Future[Reply], Request] = {}
    with client, ThreadPoolExecutor(server.concurrency) as pool:
        try:
            while done < len(requests):
                progress(done, len(requests))
                for request in islice(waiting, server.concurrency - len(sent)):
                    sent[pool.submit(_ask, client, server, request)] = request
                for future in wait(sent, 0.5, FIRST_COMPLETED).done:
                    keep(sent.pop(future), future.result())
                    done += 1
        finally:
            stopped.set()
            for future, request in sent.items():
                if future.exception() is None:
                    keep(request, future.result())


def _ask(client: openai.OpenAI, server: Server, request: Request) -> Reply:
    """Send one request and return its reply, or raise InputError.

    The library's error is not chained, because it quotes the server, which may quote the key.
    """

    def clean(text: Any) -> str:
        text = str(text).replace(server.key, "[the key]") if server.key else str(text)
        return text.replace("\0", "").encode(errors="replace").decode()

    try:
        sent_back = client.chat.completions.with_raw_response.create(**request.body()).http_response.content
    except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
        cause = (
            f"The server refused the key ({error.status_code}). Ask the operator to check ONLOOKER_LLM_KEY."
        )
    except openai.APIStatusError as error:
        cause = (
            f"The server answered {error.status_code}: {' '.join(clean(error.response.text).split())[:300]}"
        )
    except openai.APITimeoutError:
        cause = f"The server did not answer within {server.timeout_s:g} s, which ONLOOKER_LLM_TIMEOUT_S sets."
    except openai.APIConnectionError:
        cause = "The server cannot be reached. Ask the operator to check ONLOOKER_LLM_URL."
    else:
        try:
            return _read(json.loads(sent_back), clean)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = (
                f"The server’s reply is no chat completion: {' '.join(clean(sent_back[:2000]).split())[:100]}"
            )
    raise InputError(f"{cause} {RESUME}")


def _read(completion: dict[str, Any], clean: Callable[[Any], str]) -> Reply:
    choice = completion["choices"][0]
    tokens = (choice.get("logprobs") or {}).get("content") or [{}]
    first_token: dict[str, float] = {}
    for each in tokens[0].get("top_logprobs") or ():
        if isinstance(each["logprob"], int | float) and each["logprob"] <= 1e-6:
            token = clean(each["token"])[:100]
            first_token[token] = first_token.get(token, 0) + math.exp(each["logprob"])
    text = clean(choice["message"].get("content") or "")[-LONGEST_REPLY:]
    return Reply(text=text, first_token=first_token, served_as=clean(completion.get("model") or "")[:200])
