"""One request to a server with OpenAI's chat completions protocol, and its reply."""

import base64
import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from PIL import Image

from models_engine.llm.parameters import LanguageParameters
from models_engine.pictures import frame_times_ms, is_animated, on_white
from models_engine.questions import Value, fingerprint

LONGEST_SIDE_PX = 768
ANSWER_TOKENS = 12
MOST_PROBABILITIES = 20
"""The most token probabilities that the protocol returns for one position."""


class Picture(NamedTuple):
    digest: str
    url: str

    @classmethod
    def of(cls, image: Image.Image) -> "Picture":
        """Return the image as a small JPEG data URL that holds its pixels and no metadata."""
        small, file = image.convert("RGB"), io.BytesIO()
        small.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
        small.save(file, "JPEG", quality=90)
        encoded = base64.b64encode(file.getvalue()).decode()
        return cls(hashlib.sha256(small.tobytes()).hexdigest()[:16], f"data:image/jpeg;base64,{encoded}")

    @classmethod
    def of_file(cls, data: bytes) -> "Picture":
        """Return the picture in a file, or its first frame, as it is on the participant's page."""
        with Image.open(io.BytesIO(data)) as picture:
            if is_animated(picture):
                picture.seek(next(frame_times_ms(picture))[0])
            return cls.of(on_white(picture))


Prompt = tuple[str | Picture, ...]


def as_text(prompt: Prompt) -> str:
    return "\n\n".join(part if isinstance(part, str) else f"[picture {part.digest}]" for part in prompt)


@dataclass(frozen=True, eq=False)
class Request:
    prompt: Prompt
    parameters: LanguageParameters
    seed: int
    """The seed sent to the server. It differs between the samples of one prompt."""
    wants_probabilities: bool

    @property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"model": self.parameters.model, "temperature": 1, "seed": self.seed}
        if self.parameters.reasoning_tokens:
            settings["max_completion_tokens"] = self.parameters.reasoning_tokens + ANSWER_TOKENS
        else:
            settings["max_tokens"] = ANSWER_TOKENS
        if self.wants_probabilities:
            settings |= {"logprobs": True, "top_logprobs": MOST_PROBABILITIES}
        return settings

    @cached_property
    def hash(self) -> str:
        return fingerprint([self.settings, as_text(self.prompt)])

    def body(self) -> dict[str, Any]:
        """Return the request's JSON. A prompt without pictures is a plain string, which every server takes."""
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
    """The probabilities of the likeliest first tokens, if the server gave them."""
    served_as: str = ""
