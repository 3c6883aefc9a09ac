"""Settings of a simulated mission."""

from typing import Literal

from pydantic import Field

from models_engine.questions import Value

Phrasings = Literal["training", "test"]


class SimulationOptions(Value):
    seed: int = Field(
        0, ge=0, lt=2**48, title="Seed", description="The same seed gives the same team and mission."
    )
    duration_s: int = Field(
        900, ge=30, le=900, title="Duration", description="The mission's length, in seconds."
    )
    rate_hz: int = Field(
        5, ge=2, le=30, title="Frame rate", description="Positions and fields of view logged each second."
    )
    phrasings: Phrasings = Field(
        "training",
        title="Phrasings",
        description="Which of two sets of sentences the team uses. They share none.",
    )
    forgetting: float = Field(
        0.25,
        ge=0,
        le=1,
        title="Forgetting",
        description="The mean chance that a searched room is left unmarked.",
    )
    slips: float = Field(
        0.08, ge=0, le=1, title="Slips", description="The chance of placing, or of reading, the wrong number."
    )
    never_notice: float = Field(
        0.25,
        ge=0,
        le=1,
        title="Never notice",
        description="The chance that a team never finds its legends differ.",
    )

    @property
    def trial(self) -> str:
        return f"SIM{self.seed:06}"

    @property
    def team(self) -> str:
        return f"SIMTEAM{self.seed:06}"
