"""How much work a fit does."""

from pydantic import Field

from models_engine.questions import Value

FOLDS = 5


class FitOptions(Value):
    plays: int = Field(
        500,
        ge=50,
        le=10_000,
        title="Simulated plays",
        description="Of each grid, below, at and above a default utility of 1. Four times as many halve the "
        "simulation noise.",
    )
    resamples: int = Field(
        200, ge=40, le=2000, title="Resamples", description="Refits, from which the intervals come."
    )
    seed: int = Field(0, ge=0, le=2**31 - 1, title="Seed", description="The same seed gives the same result.")
