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
    history: bool = Field(
        False,
        title="Carry the earlier trials",
        description="Each prompt then holds the script's earlier trials and reveals, so no two orders share a request.",
    )
    sees: bool = Field(
        False, title="It sees pictures", description="Otherwise it gets the lab's description, or abstains."
    )
    frames: int = Field(4, ge=1, le=32, title="Frames", description="Of each film, for a model that sees.")
    probabilities: bool = Field(
        True, title="Ask for token probabilities", description="Turn it off if the server refuses them."
    )
    samples: int = Field(
        8,
        ge=1,
        le=200,
        title="Samples",
        description="For each item, at least, where there are no probabilities to read.",
    )
    reasoning_tokens: int = Field(
        0,
        ge=0,
        le=100_000,
        title="Tokens for reasoning",
        description="For a model that thinks before it answers, which is always sampled.",
    )
    max_characters: int = Field(
        100_000,
        ge=100,
        le=10_000_000,
        title="Longest prompt",
        description="In characters: about three for each token that the model can take.",
    )
