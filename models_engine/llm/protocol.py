"""A prompt and its reply, in OpenAI's chat completions protocol."""

import base64
import hashlib
import io
from typing import Any, NamedTuple

from PIL import Image

from models_engine.pictures import frame_times_ms, is_animated, on_white
from models_engine.questions import Value

LONGEST_SIDE_PX = 768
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


def as_content(prompt: Prompt) -> str | list[dict[str, Any]]:
    """Return the prompt as a message's content. Without pictures it is a string, which every server takes."""
    if not any(isinstance(part, Picture) for part in prompt):
        return as_text(prompt)
    return [
        {"type": "text", "text": f"{part}\n\n"}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": part.url}}
        for part in prompt
    ]


def fewest_tokens(prompt: Prompt) -> int:
    """Return a number of tokens that no tokenizer goes below, since each gives nearly every word its own."""
    return int(0.9 * sum(len(part.split()) for part in prompt if isinstance(part, str)))


class Reply(Value):
    """What is kept of a server's response: answers and abstentions, and never a failure."""

    texts: tuple[str, ...] = ()
    """The samples that the model finished."""
    first_token: dict[str, float] = {}
    """The probabilities of the likeliest first tokens, if the server gave them."""
    blocked: str = ""
    """What the server said, if its content filter kept the prompt from the model."""
    has_thought: bool = False
    """Whether the server showed or counted any thinking before the answer."""
    served_as: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
