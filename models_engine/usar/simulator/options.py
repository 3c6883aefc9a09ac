"""The settings of a simulated mission, and the legends that its rescuers can use."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from models_engine.questions import Value
from models_engine.usar.mission import MARKERS, Legend

Meaning = Literal["none", "regular", "critical", "rubble"]


@dataclass(frozen=True)
class Code:
    """What each marker means to a rescuer. Legends A and B are codes, and a team may invent others."""

    legend: Legend
    meanings: tuple[Meaning, Meaning, Meaning]
    """The meanings of markers 1, 2 and 3."""

    def meaning(self, marker: str) -> Meaning:
        return self.meanings[MARKERS.index(marker)]

    def marker(self, meaning: Meaning) -> str | None:
        return MARKERS[self.meanings.index(meaning)] if meaning in self.meanings else None


A = Code("A", ("none", "regular", "critical"))
B = Code("B", ("regular", "none", "critical"))
INVENTED = (
    Code("other", ("regular", "rubble", "none")),
    Code("other", ("regular", "critical", "none")),
    Code("other", ("critical", "regular", "none")),
    Code("other", ("none", "critical", "regular")),
)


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
