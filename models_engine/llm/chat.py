"""One request to a server with OpenAI's chat completions protocol, and its reply."""

import base64
import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from models_engine.llm.parameters import LanguageParameters
from models_engine.questions import Value, fingerprint

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE_PX = 768
ANSWER_TOKENS = 12
MOST_PROBABILITIES = 20
"""The protocol's limit, for one token."""


class Picture(NamedTuple):
    digest: str
    url: str

    @classmethod
    def of(cls, image: "Image") -> "Picture":
        """A new file of its pixels alone."""
        small, file = image.convert("RGB"), io.BytesIO()
        small.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
        small.save(file, "JPEG", quality=90)
        encoded = base64.b64encode(file.getvalue()).decode()
        return cls(hashlib.sha256(small.tobytes()).hexdigest()[:16], f"data:image/jpeg;base64,{encoded}")


Prompt = tuple[str | Picture, ...]


def as_text(prompt: Prompt) -> str:
    return "\n\n".join(part if isinstance(part, str) else f"[picture {part.digest}]" for part in prompt)


@dataclass(frozen=True, eq=False)
class Request:
    prompt: Prompt
    parameters: LanguageParameters
    seed: int
    """Each sample of one prompt has its own."""
    wants_probabilities: bool

    @property
    def settings(self) -> dict[str, Any]:
        thinking = self.parameters.reasoning_tokens
        length = (
            {"max_completion_tokens": thinking + ANSWER_TOKENS} if thinking else {"max_tokens": ANSWER_TOKENS}
        )
        probabilities = (
            {"logprobs": True, "top_logprobs": MOST_PROBABILITIES} if self.wants_probabilities else {}
        )
        return {
            "model": self.parameters.model,
            "temperature": 1,
            "seed": self.seed,
            **length,
            **probabilities,
        }

    @cached_property
    def hash(self) -> str:
        return fingerprint([self.settings, as_text(self.prompt)])

    def body(self) -> dict[str, Any]:
        """Text alone goes as a string, which every server takes."""
        parts = [
            {"type": "text", "text": f"{part}\n\n"}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": part.url}}
            for part in self.prompt
        ]
        content = parts if any(isinstance(part, Picture) for part in self.prompt) else as_text(self.prompt)
        return self.settings | {"messages": [{"role": "user", "content": content}]}


class Reply(Value):
    text: str
    first_token: dict[str, float] = {}
    """The probabilities of its likeliest values, if the server gave them."""
    served_as: str = ""
