"""Stand-ins for the servers that labs use. Each refuses, ignores and answers what its docs or its source say.

Behind each is the same simulated model, which takes the option Basket three times in four, and else the first other.
"""

import json
import math
import re
import threading
from collections import Counter

THOUGHT_TOKENS = 700


class RefusedError(Exception):
    def __init__(self, message, status=400, **details):
        self.message, self.status, self.details = message, status, details


class Provider:
    """A server with the whole of OpenAI's protocol."""

    gives_probabilities = gives_samples = follows_schema = True
    limits = ("max_completion_tokens", "max_tokens")
    """The names of the limit on tokens that it obeys."""
    pages = {"/v1/models": {"data": [{"id": "m", "created": 1700000000, "owned_by": "system"}]}}

    def __init__(self):
        self.drawn, self.lock = Counter(), threading.Lock()
        self.tokens_in = self.tokens_out = 0

    def serve(self, server):
        server.answer, server.pages = self.answer, self.pages
        return self

    def check(self, body):
        """Raises RefusedError."""

    def thinks(self, body):
        return False

    def tokens_read(self, tokens):
        return tokens

    def error(self, refusal):
        return {"error": {"message": refusal.message, "type": "invalid_request_error", **refusal.details}}

    def answer(self, body):
        try:
            self.check(body)
        except RefusedError as refusal:
            return refusal.status, self.error(refusal)
        samples = body.get("n", 1) if self.gives_samples else 1
        choices = [self.choice(body) | {"index": index} for index in range(samples)]
        thought = min(THOUGHT_TOKENS, self.limit(body)) * samples if self.thinks(body) else 0
        read = self.tokens_read(tokens_in(body))
        with self.lock:
            self.tokens_in += read
            self.tokens_out += samples + thought
        return {"model": "m-1", "choices": choices, "usage": self.usage(read, samples, thought)}

    def usage(self, read, written, thought):
        return {
            "prompt_tokens": read,
            "completion_tokens": written + thought,
            "total_tokens": read + written + thought,
            "completion_tokens_details": {"reasoning_tokens": thought},
        }

    def limit(self, body):
        return next((body[name] for name in self.limits if name in body), math.inf)

    def choice(self, body):
        if self.thinks(body) and self.limit(body) <= THOUGHT_TOKENS:
            return {"message": self.message(body, None), "finish_reason": "length"}
        prompt = body["messages"][0]["content"]
        options = dict(re.findall(r"^([A-Z]+)\) (.*)$", prompt, re.MULTILINE))
        likely, other, *_ = sorted(options, key=lambda mark: options[mark] != "Basket") or (30, 10)
        with self.lock:
            self.drawn[prompt] += 1
            drawn = other if self.drawn[prompt] % 4 == 0 else likely
        is_structured = self.follows_schema and "response_format" in body
        text = json.dumps({"answer": drawn}) if is_structured else str(drawn)
        choice = {"message": self.message(body, text), "finish_reason": "stop", "logprobs": None}
        if self.gives_probabilities and body.get("logprobs"):
            shares = {'{"': 1} if is_structured else {likely: 0.75, other: 0.25}
            top = [{"token": token, "logprob": math.log(share)} for token, share in shares.items()]
            choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return choice

    def message(self, body, text):
        """The text is None if the limit was reached while it thought."""
        return {"role": "assistant", "content": text or ""}


def tokens_in(body):
    return len(re.findall(r"\w{1,4}|[^\w\s]", body["messages"][0]["content"])) + 8


def refuse_above(body, name, most, message):
    if body.get(name, 0) > most:
        raise RefusedError(message)


class OpenAIPlain(Provider):
    """Such as gpt-4.1."""

    def check(self, body):
        if "reasoning_effort" in body:
            raise RefusedError("Unrecognized request argument supplied: reasoning_effort")
        refuse_above(body, "n", 128, "Invalid 'n': integer above maximum value.")


class OpenAIReasoning(Provider):
    """Such as o3 or gpt-5, which always think."""

    efforts = ("low", "medium", "high")
    limits = ("max_completion_tokens",)

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"

    def check(self, body):
        if "max_tokens" in body:
            advice = "Use 'max_completion_tokens' instead."
            raise RefusedError(f"Unsupported parameter: 'max_tokens'. {advice}", param="max_tokens")
        if body.get("reasoning_effort", "medium") not in self.efforts:
            raise RefusedError(
                "Unsupported value: 'reasoning_effort' cannot be 'none'.", param="reasoning_effort"
            )
        refuse_above(body, "n", 8, "Invalid 'n': integer above maximum value. Expected a value <= 8.")
        if self.thinks(body) and "top_p" in body:
            raise RefusedError("Unsupported parameter: 'top_p'.", param="top_p")
        if self.thinks(body) and body.get("logprobs"):
            raise RefusedError("You are not allowed to request logprobs from this model", 403)
        refuse_above(body, "top_logprobs", 5, "Invalid value for 'top_logprobs': must be at most 5.")


class OpenAIOptionalReasoning(OpenAIReasoning):
    """From gpt-5.1, whose thinking can be turned off."""

    efforts = ("none", *OpenAIReasoning.efforts)


class Anthropic(Provider):
    """Its layer for OpenAI's protocol ignores most settings, and its newer models take only one way to sample."""

    gives_probabilities = follows_schema = False
    pages = {}

    def check(self, body):
        refuse_above(body, "n", 1, "n: Input should be 1")
        if "temperature" in body and "top_p" in body:
            raise RefusedError("`temperature` and `top_p` cannot both be specified for this model.")

    def usage(self, read, written, thought):
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


class Gemini(Provider):
    """A Pro model, which always thinks. It counts its thinking only in the total, and puts an error in a list."""

    def thinks(self, body):
        return True

    def check(self, body):
        if unknown := [name for name in ("seed", "logprobs", "top_logprobs") if name in body]:
            raise RefusedError("\n".join(f'Invalid JSON payload. Unknown name "{name}".' for name in unknown))
        if body.get("reasoning_effort") == "none":
            raise RefusedError("Budget 0 is invalid. This model only works in thinking mode.")
        refuse_above(body, "n", 1, "Multiple candidates is not enabled for this model")

    def error(self, refusal):
        return [{"error": {"code": refusal.status, "message": refusal.message, "status": "INVALID_ARGUMENT"}}]

    def message(self, body, text):
        return {"role": "assistant"} | ({"content": text} if text else {})

    def usage(self, read, written, thought):
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written + thought}


class OpenRouter(Provider):
    """It drops the settings that a model lacks. Once it has begun to answer, an error comes with the status 200."""

    gives_probabilities = gives_samples = False
    flags = None
    """A prompt with this word is stopped by its moderation."""
    is_down = False

    def check(self, body):
        if self.flags and self.flags in body["messages"][0]["content"]:
            flagged = {"reasons": ["violence"], "flagged_input": self.flags}
            raise RefusedError("m requires moderation, and your input was flagged", 403, metadata=flagged)

    def error(self, refusal):
        return {"error": {"code": refusal.status, "message": refusal.message, **refusal.details}}

    def choice(self, body):
        if not self.is_down:
            return super().choice(body)
        error = {"code": 502, "message": "Provider disconnected"}
        return {"message": {"role": "assistant", "content": "A"}, "finish_reason": "error", "error": error}


class Ollama(Provider):
    """It refuses no setting, knows only max_tokens, and drops the start of a prompt that its context cannot hold."""

    gives_samples = False
    limits = ("max_tokens",)
    context = 4096
    keeps_half = False
    """Its newer releases keep half a context of a prompt that is too long, and the older ones a whole one."""
    pages = {"/v1/models": {"data": [{"id": "m:latest", "created": 1700000000, "owned_by": "library"}]}}

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"

    def message(self, body, text):
        return super().message(body, text) | ({"reasoning": "Well…"} if self.thinks(body) else {})

    def tokens_read(self, tokens):
        if tokens <= self.context:
            return tokens
        return self.context // 2 + 2 if self.keeps_half else self.context

    def usage(self, read, written, thought):
        return {"prompt_tokens": read, "completion_tokens": written + thought}


class VLLM(Provider):
    """It refuses a request whose prompt and limit together overflow the context."""

    context = 8192
    pages = {"/v1/models": {"data": [{"id": "m", "root": "lab/first", "owned_by": "vllm"}]}}

    def check(self, body):
        if body.get("reasoning_effort", "low") not in ("low", "medium", "high"):
            raise RefusedError("body.reasoning_effort: Input should be 'low', 'medium' or 'high'")
        if tokens_in(body) + self.limit(body) > self.context:
            raise RefusedError(
                "'max_tokens' or 'max_completion_tokens' is too large. "
                f"This model's maximum context length is {self.context} tokens"
            )

    def error(self, refusal):
        return {"object": "error", "message": refusal.message, "type": "BadRequestError", "code": 400}


class VLLMThinking(VLLM):
    """With no parser for reasoning, a model's thoughts come in its text, and a schema is not applied."""

    follows_schema = False

    def thinks(self, body):
        return True

    def message(self, body, text):
        return super().message(body, f"<think>A, or B?</think>\n{text}" if text else "<think>A, or")

    usage = Ollama.usage


class LlamaCpp(Provider):
    """It gives no more samples than it has slots, and refuses a prompt that its context cannot hold."""

    slots, context = 4, 4096
    pages = {
        "/v1/models": {"data": [{"id": "alias", "owned_by": "llamacpp", "meta": {"n_params": 7, "size": 9}}]},
        "/props": {"model_path": "/models/first.gguf"},
    }

    def check(self, body):
        refuse_above(body, "n", self.slots, "n_cmpl cannot be greater than the number of slots")
        if tokens_in(body) > self.context:
            raise RefusedError("request exceeds the available context size", type="exceed_context_size_error")
