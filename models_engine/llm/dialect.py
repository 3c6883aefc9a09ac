"""What one server takes and gives for one model. It is learnt from a trial request, and no model is known by name."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self

from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import MOST_PROBABILITIES
from models_engine.questions import Value

FIRST_TOKENS = 16
"""The limit of a request for probabilities. Only its first token is read, but some servers take no less."""
ANSWER_TOKENS = 400
THINKING_TOKENS = 8000
"""The room for a model that thinks although it was asked not to."""
FEW_PROBABILITIES = 5
MOST_SAMPLES = 32

_NAMED_BY = {
    "max_tokens": r"max_(completion_)?tokens",
    "top_p": r"top_?p\b",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "logprobs": r"log_?probs",
    "n": r"(?<![\w\\-])n(?![\w/])|n_cmpl|candidate|completion choice",
    "response_format": r"response_?format|schema|json mode|structured|grammar",
    "reasoning_effort": r"reasoning|think",
}
"""How a refusal may name each setting. If it names several, the first here is given up."""
_LEAST_MISSED_FIRST = ("seed", "reasoning_effort", "response_format", "n", "logprobs", "top_p", "temperature")


class Dialect(Value):
    limit_name: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """Some servers refuse the first, and others silently ignore the second."""
    left_out: tuple[str, ...] = ()
    """The settings that are not sent."""
    probabilities: int = MOST_PROBABILITIES
    """How many of the first token's probabilities it gives, if any."""
    samples: int = MOST_SAMPLES
    """How many samples it gives for one request."""
    effort: Literal["none", "medium"] = "none"
    thinking_tokens: int = 0

    @classmethod
    def hoped_for(cls, parameters: LanguageParameters) -> Self:
        """Return the dialect to try first, which needs the fewest requests."""
        samples = min(parameters.samples, MOST_SAMPLES)
        if parameters.reasoning_tokens:
            # On some servers a schema would leave the model no room to think.
            return cls(
                left_out=("response_format",),
                probabilities=0,
                samples=samples,
                effort="medium",
                thinking_tokens=parameters.reasoning_tokens,
            )
        return cls(probabilities=MOST_PROBABILITIES if parameters.probabilities else 0, samples=samples)

    @property
    def most_tokens(self) -> int:
        return self.thinking_tokens + ANSWER_TOKENS

    def for_probabilities(self, seed: int) -> dict[str, Any]:
        asked = {"logprobs": True, "top_logprobs": self.probabilities}
        return self._settings(seed, {self.limit_name: FIRST_TOKENS} | asked)

    def for_samples(self, seed: int, samples: int, marks: Sequence[str]) -> dict[str, Any]:
        """Return the settings that ask for samples, each of which is one of the marks or, with none, a number."""
        answer = {"type": "string", "enum": list(marks)} if marks else {"type": "number"}
        schema = {
            "type": "object",
            "properties": {"answer": answer},
            "required": ["answer"],
            "additionalProperties": False,
        }
        shape = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        several = {"n": samples} if samples > 1 else {}
        return self._settings(seed, {self.limit_name: self.most_tokens, "response_format": shape} | several)

    def for_trial(self, seed: int, marks: Sequence[str]) -> dict[str, Any]:
        """Return all the settings that either kind of request would have."""
        probabilities = self.for_probabilities(seed) if self.probabilities else {}
        return probabilities | self.for_samples(seed, self.samples, marks)

    def _settings(self, seed: int, more: dict[str, Any]) -> dict[str, Any]:
        # Any other temperature or top_p would sample from something other than the model's probabilities.
        settings = {"temperature": 1, "top_p": 1, "seed": seed, "reasoning_effort": self.effort} | more
        return {name: value for name, value in settings.items() if name not in self.left_out}

    def with_room_to_think(self) -> Self:
        """Return the dialect of a model that thinks first, so that its first token is not its answer."""
        return self._with(probabilities=0, thinking_tokens=self.thinking_tokens or THINKING_TOKENS)

    def with_less_room(self, refusal: str) -> Self | None:
        """Return the dialect with half the room to think, if the server refuses the room that was given unasked."""
        is_given_unasked = self.effort == "none" and self.thinking_tokens > ANSWER_TOKENS
        if is_given_unasked and re.search(_NAMED_BY["max_tokens"], refusal):
            return self._with(thinking_tokens=self.thinking_tokens // 2)
        return None

    def without_what_is_named(self, refusal: str) -> Self | None:
        """Return the dialect that asks for less of the setting that the refusal names, if it names one."""
        named = (name for name, pattern in _NAMED_BY.items() if re.search(pattern, refusal, re.IGNORECASE))
        return next(filter(None, map(self._with_less, named)), None)

    def plainer(self) -> Self | None:
        """Return the dialect with one setting fewer, for a refusal that names none, or None if none is left."""
        return next(filter(None, map(self._without, _LEAST_MISSED_FIRST)), None)

    def _with_less(self, name: str) -> Self | None:
        if name == "max_tokens":
            return self._with(limit_name="max_completion_tokens") if self.limit_name == name else None
        if name == "n" and self.samples > 1:
            return self._with(samples=self.samples // 2)
        if name == "logprobs" and self.probabilities > FEW_PROBABILITIES:
            return self._with(probabilities=FEW_PROBABILITIES)
        return self._without(name)

    def _without(self, name: str) -> Self | None:
        if name == "n":
            return self._with(samples=1) if self.samples > 1 else None
        if name == "logprobs":
            return self._with(probabilities=0) if self.probabilities else None
        return None if name in self.left_out else self._with(left_out=(*self.left_out, name))

    def _with(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
