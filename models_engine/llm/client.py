"""One exchange with a language model's server: a reply to keep, or a failure and what to do about it."""

import json
import math
import re
import time
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import PureWindowsPath
from typing import Any

import httpx

from models_engine.errors import InputError
from models_engine.llm.budget import Usage
from models_engine.llm.protocol import Reply
from models_engine.llm.reading import after_thinking, shows_thinking
from models_engine.proxies import trusts_environment
from models_engine.questions import fingerprint

LONGEST_REPLY = 400_000
LONGEST_WAIT_S = 120
SHORTEST_SECRET = 8
"""A shorter key, such as x or 1 for a local server, may be part of an answer by chance."""
LISTING_TIMEOUT_S, LISTING_RETRIES = 10, 2
_CUT_OFF = ("length", "max_tokens", "model_length")
_FILTERS = ("content_filter", "content_policy_violation", "invalid_prompt", "refusal")
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long|token count.*exceeds", re.IGNORECASE)
_WEIGHTS_FACTS = ("n_vocab", "n_embd", "n_params", "size")
LARGER_CONTEXT = (
    "Give the model a larger context (OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp, "
    "--max-model-len for vLLM), or choose a model that has one."
)


@dataclass(frozen=True)
class Server:
    url: str
    key: str = field(repr=False)
    concurrency: int = 4
    timeout_s: float = 120
    retries: int = 6


class Fault(Enum):
    PASSING = auto()
    """The same request may succeed after a wait."""
    CUT_OFF = auto()
    """The model reached the limit on its tokens."""
    INVALID = auto()
    """The server does not take the request as it is."""
    LASTING = auto()
    """No request will succeed until someone acts."""


@dataclass(frozen=True)
class Outcome:
    """What came of one request: a reply, or else a fault."""

    reply: Reply | None = None
    fault: Fault | None = None
    cause: str = ""
    """Sentences on the fault, for the researcher."""
    said: str = ""
    """The server's own words on the fault."""
    usage: Usage = field(default_factory=Usage)
    choices: int = 0
    """How many samples came back, finished or not."""
    opening: str = ""
    """The text of the first sample, finished or not."""
    has_thought: bool = False
    wait_s: float | None = None
    """How long the server asks to be left alone."""


class Connection:
    """Nothing that leaves this class holds the key, even if the server quotes it."""

    def __init__(self, server: Server) -> None:
        self.server = server
        try:
            self._http = httpx.Client(
                base_url=server.url,
                headers={"Authorization": f"Bearer {server.key or 'none'}"},
                timeout=httpx.Timeout(server.timeout_s, connect=LISTING_TIMEOUT_S),
                limits=httpx.Limits(max_connections=None),
                follow_redirects=True,
                trust_env=trusts_environment(server.url),
            )
        except httpx.InvalidURL:
            raise InputError("ONLOOKER_LLM_URL is no valid address. Ask the operator to check it.") from None

    def close(self) -> None:
        self._http.close()

    def identity(self, model: str) -> str:
        """Return a hash of the server's address and of what it says of the model's weights. That costs nothing."""
        listed = self._get("models").get("data")
        entries = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
        named = (each for each in entries if each.get("id") in (model, f"{model}:latest"))
        # llama.cpp answers with its one model, whatever name it is asked for.
        entry = next(named, entries[0] if len(entries) == 1 else {})
        weights: list[Any] = [entry.get("root")]
        if entry.get("owned_by") == "llamacpp":
            path = self._get("../props").get("model_path")
            facts = entry["meta"] if isinstance(entry.get("meta"), dict) else {}
            weights += [PureWindowsPath(str(path)).name, *map(facts.get, _WEIGHTS_FACTS)]
        elif entry.get("owned_by") == "library":
            # Ollama gives the time at which the model last changed. Other servers give the present time.
            weights.append(entry.get("created"))
        address = self._http.base_url
        return fingerprint([address.host, address.port, address.path, weights])

    def _get(self, path: str) -> dict[str, Any]:
        """Return the JSON object at the path, or an empty one if the server has none there."""
        for attempt in range(min(self.server.retries, LISTING_RETRIES) + 1):
            time.sleep(attempt / 4)
            try:
                response = self._http.get(self._http.base_url.join(path), timeout=LISTING_TIMEOUT_S)
            except httpx.RequestError:
                cause = self._unreachable()
                continue
            outcome = self._refused(response.status_code, _json(response), response.text)
            if response.is_success or outcome.fault is not Fault.PASSING:
                return _json(response) if response.is_success else {}
            cause = outcome.cause
        raise InputError(cause)

    def post(self, body: dict[str, Any]) -> Outcome:
        try:
            response = self._http.post("chat/completions", json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.UnsupportedProtocol):
            return Outcome(fault=Fault.PASSING, cause=self._unreachable())
        except httpx.TimeoutException:
            cause = f"The server did not answer within {self.server.timeout_s:g} s, which ONLOOKER_LLM_TIMEOUT_S sets."
            return Outcome(fault=Fault.PASSING, cause=cause, usage=Usage(requests=1))
        except httpx.RequestError:
            cause = "The connection to the server broke before it had answered."
            return Outcome(fault=Fault.PASSING, cause=cause, usage=Usage(requests=1))
        document = _json(response)
        if not response.is_success:
            outcome = self._refused(response.status_code, document, response.text)
        else:
            try:
                outcome = self._read(document, wants_probabilities="logprobs" in body)
            except (ValueError, LookupError, TypeError, AttributeError):
                cause = (
                    f"The server’s reply is no chat completion: “{self._quoted(response.text)[:100]}”. Ask the "
                    "operator to check ONLOOKER_LLM_URL, which usually ends in /v1."
                )
                outcome = Outcome(fault=Fault.LASTING, cause=cause, usage=Usage(requests=1))
        return replace(outcome, wait_s=_wait_s(response.headers))

    def _unreachable(self) -> str:
        cause = "The server cannot be reached. Ask the operator to check that it is running, and ONLOOKER_LLM_URL."
        if self._http.base_url.host in ("localhost", "127.0.0.1", "::1"):
            cause += (
                " Under Docker, that address is the container itself, and the host is host.docker.internal."
            )
        return cause

    def _refused(self, status: int, document: dict[str, Any], text: str) -> Outcome:
        error = document.get("error", document)
        error = error if isinstance(error, dict) else {"message": error}
        details = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
        words = (error.get("message") or text, details.get("raw"))
        said = self._quoted(" ".join(str(each) for each in words if each))
        kinds = (error.get("code"), error.get("type"))
        if "reasons" in details or any(kind in _FILTERS for kind in kinds):
            return Outcome(reply=Reply(blocked=said[:300] or str(status)))
        if "output limit was reached" in said:
            return Outcome(fault=Fault.CUT_OFF, usage=Usage(requests=1), has_thought=True)
        fault, advice = Fault.LASTING, ""
        if status == 401 or (status in (400, 403) and re.search(r"api.key", said, re.IGNORECASE)):
            advice = "It refused the key. Ask the operator to check ONLOOKER_LLM_KEY."
        elif status == 402 or "insufficient_quota" in kinds or "credit balance" in said:
            advice = "The account has no credit left. Ask the operator to add some."
        elif status == 404:
            advice = "Check the model’s name, and ask the operator to check ONLOOKER_LLM_URL."
        elif status in (400, 403, 413, 422):
            fault, advice = Fault.INVALID, LARGER_CONTEXT if _TOO_LONG.search(said) else ""
        elif status == 429:
            fault, advice = Fault.PASSING, "Try later, or ask the operator to lower ONLOOKER_LLM_CONCURRENCY."
        elif status in (408, 409) or (status >= 500 and status != 501):
            fault, advice = Fault.PASSING, "Try again when it is well."
        cause = f"The server answered {status}: “{said[:300]}”. {advice}".strip()
        return Outcome(fault=fault, cause=cause, said=f"{said} {error.get('param') or ''}")

    def _read(self, document: dict[str, Any], *, wants_probabilities: bool) -> Outcome:
        counts = document.get("usage") or {}
        usage = _usage(counts)
        # OpenRouter has sent its 200 before the model begins, so a later error comes in the body.
        for holder in (document, *(document.get("choices") or ())):
            if error := holder.get("error"):
                code = error.get("code") if isinstance(error, dict) else None
                status = code if isinstance(code, int) and code >= 400 else 502
                return replace(self._refused(status, {"error": error}, ""), usage=usage)

        choices = document["choices"]
        endings = [str(choice.get("finish_reason")).lower() for choice in choices]
        messages = [choice.get("message") or {} for choice in choices]
        texts = [self._clean(_text_of(message))[-LONGEST_REPLY:] for message in messages]
        has_thought = (
            bool((counts.get("completion_tokens_details") or {}).get("reasoning_tokens"))
            or usage.output_tokens > (counts.get("completion_tokens") or math.inf)
            or any(each.get("reasoning") or each.get("reasoning_content") for each in messages)
            or any(map(shows_thinking, texts))
            or any(ending in _CUT_OFF and not text for ending, text in zip(endings, texts, strict=True))
        )
        finished = tuple(
            text
            for ending, text in zip(endings, texts, strict=True)
            if after_thinking(text) and not ending.startswith((*_CUT_OFF, *_FILTERS, "error", "abort"))
        )
        is_sound = endings[0] not in ("error", "abort") and not has_thought
        first_token = self._first_token(choices[0]) if wants_probabilities and is_sound else {}
        is_blocked = all(ending.startswith(_FILTERS) for ending in endings)
        outcome = Outcome(usage=usage, choices=len(choices), opening=texts[0], has_thought=has_thought)
        if finished or first_token or is_blocked:
            reply = Reply(
                texts=finished,
                first_token=first_token,
                blocked=self._clean(endings[0])[:300] if is_blocked else "",
                has_thought=has_thought,
                served_as=self._clean(document.get("model") or "")[:200],
                input_tokens=usage.input_tokens,
                output_tokens=usage.output_tokens,
            )
            return replace(outcome, reply=reply)
        if any(ending in _CUT_OFF for ending in endings):
            return replace(outcome, fault=Fault.CUT_OFF)
        cause = "The server’s reply was empty or broken off. Try again when it is well."
        return replace(outcome, fault=Fault.PASSING, cause=cause)

    def _first_token(self, choice: dict[str, Any]) -> dict[str, float]:
        tokens = (choice.get("logprobs") or {}).get("content") or [{}]
        first_token: dict[str, float] = {}
        for each in tokens[0].get("top_logprobs") or ():
            if isinstance(each["logprob"], int | float) and each["logprob"] <= 1e-6:
                token = self._clean(each["token"])[:100]
                first_token[token] = first_token.get(token, 0) + math.exp(each["logprob"])
        return first_token

    def _clean(self, text: Any) -> str:
        key = self.server.key
        text = str(text).replace(key, "[the key]") if len(key) >= SHORTEST_SECRET else str(text)
        return text.replace("\0", "").encode(errors="replace").decode()

    def _quoted(self, text: str) -> str:
        """Return the start of the server's own words, in which even a short key is hidden."""
        text = self._clean(text)
        if self.server.key:
            text = re.sub(rf"(?<!\w){re.escape(self.server.key)}(?!\w)", "[the key]", text)
        return " ".join(text[:2000].split()).removesuffix(".")


def _json(response: httpx.Response) -> dict[str, Any]:
    try:
        document = json.loads(response.content)
    except (ValueError, RecursionError):
        return {}
    # Gemini puts its errors in a list.
    if isinstance(document, list) and document:
        document = document[0]
    return document if isinstance(document, dict) else {}


def _text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content


def _usage(counts: dict[str, Any]) -> Usage:
    read, written, total = (
        tokens if isinstance(tokens, int) and 0 < tokens < 2**31 else 0
        for tokens in map(counts.get, ("prompt_tokens", "completion_tokens", "total_tokens"))
    )
    # Gemini counts the model's thinking only in the total.
    return Usage(requests=1, input_tokens=read, output_tokens=max(written, total - read if read else 0))


def _wait_s(headers: httpx.Headers) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", headers.get(name, "")):
            return min(float(headers[name]) * unit_s, LONGEST_WAIT_S)
    return None
