from typing import Literal

from pydantic import Field

from models_engine.questions import Value

PREAMBLE = (
    "You are taking part in a study of how people understand others. Answer as a typical participant would."
)


class LanguageParameters(Value):
    model: str = Field(
        min_length=1, max_length=200, title="Model", description="Its name on this site's server."
    )
    preamble: str = Field(
        PREAMBLE,
        max_length=5000,
        title="Preamble",
        description="It opens each prompt, before the study's instructions.",
    )
    history: bool | Literal["auto"] = Field(
        "auto",
        title="Show it the earlier trials",
        description="People learn from earlier trials wherever they are shown endings or right answers.",
    )
    sees: bool = Field(
        False, title="It sees pictures", description="Otherwise it gets the lab's description, or abstains."
    )
    frames: int = Field(4, ge=1, le=32, title="Frames", description="Of each film, for a model that sees.")
    probabilities: bool = Field(
        True,
        title="Use token probabilities",
        description="Where the server gives them, they are exact and take the fewest requests.",
    )
    samples: int = Field(
        64,
        ge=1,
        le=1000,
        title="Samples",
        description="Replies for each item, where there are no probabilities. With fewer, chance counts against it.",
    )
    reasoning_tokens: int = Field(
        0,
        ge=0,
        le=100_000,
        title="Tokens for thinking",
        description="0 asks it to answer at once. A model that always thinks is given room anyway.",
    )
    max_characters: int = Field(
        100_000,
        ge=100,
        le=10_000_000,
        title="Longest prompt",
        description="In characters: about three for each token that the model can take.",
    )
