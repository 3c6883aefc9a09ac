"""The parameters of IBL, with bounds inside which the equations give finite numbers."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from models_engine.questions import Value

MAX_TIME = 2**31 - 1
MAX_OUTCOME = 1e100

Decay = Annotated[
    float, Field(ge=0, le=10, title="Decay", description="How fast IBL memories fade: d in equation 1.")
]
Noise = Annotated[
    float,
    Field(
        ge=0.001,
        le=10,
        title="Noise",
        description="The scale of IBL's activation noise. The temperature is this times the root of 2.",
    ),
]
DefaultUtility = Annotated[
    float,
    Field(
        ge=-100,
        le=100,
        title="Default utility",
        description="What IBL expects of an option that it has not tried. Higher values explore more.",
    ),
]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Settings(Value):
    decay: Decay = 0.5
    noise: float = Field(0.25, ge=0, le=10)
    temperature: float | None = Field(None, gt=0)
    default_utility: float | None = Field(None, ge=-MAX_OUTCOME, le=MAX_OUTCOME)
    seed: Seed = 0

    @model_validator(mode="after")
    def _temperature_is_positive(self) -> Self:
        if self.effective_temperature == 0:
            raise ValueError("with no noise, give a temperature above 0 (by default it is noise x sqrt(2))")
        return self

    @property
    def effective_temperature(self) -> float:
        return self.noise * math.sqrt(2) if self.temperature is None else self.temperature
