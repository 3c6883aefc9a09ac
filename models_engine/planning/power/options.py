"""What a power analysis assumes."""

from pydantic import Field

from models_engine.questions import Value

TARGET = 0.8
PARTICIPANTS = (
    2,
    3,
    4,
    5,
    6,
    7,
    8,
    10,
    12,
    14,
    17,
    20,
    24,
    28,
    34,
    40,
    50,
    60,
    80,
    100,
    140,
    200,
    300,
    500,
    1000,
)


class PowerOptions(Value):
    block: str = Field(
        "",
        max_length=50,
        title="Block",
        description="The block on which the models are compared. Left empty, the last that both can answer.",
    )
    lapse: float = Field(
        0.1, ge=0, le=0.9, title="Lapse rate", description="The share of answers that people give at random."
    )
    spread: float = Field(
        0.3,
        ge=0,
        le=1,
        title="Differences between people",
        description="The standard deviation, between people, of the logarithm of a model's parameters.",
    )
    max_participants: int = Field(
        200, ge=2, le=1000, title="Most participants", description="The largest study to simulate."
    )
    studies: int = Field(
        400,
        ge=20,
        le=5000,
        title="Simulated studies",
        description="For each size and each true model. 400 give the power to about 4 points either way.",
    )
    seed: int = Field(0, ge=0, le=2**31 - 1, title="Seed", description="The same seed gives the same result.")

    @property
    def participants(self) -> list[int]:
        return [*(size for size in PARTICIPANTS if size < self.max_participants), self.max_participants]
