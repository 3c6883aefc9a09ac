"""How the IBL observer comes to ascribe a false belief: it learns whether the agent goes back."""

from collections.abc import Iterable
from statistics import fmean
from typing import Annotated

from pydantic import Field

UNDECIDED = 0.5
BLENDS = 20

ReturnThreshold = Annotated[
    float,
    Field(
        ge=0,
        le=1,
        title="Return threshold",
        description="The observer expects the agent at the old place when its memory of returns blends to "
        "at least this.",
    ),
]


def blend_returns(
    returns: Iterable[bool],
    *,
    decay: float,
    noise: float,
    seed: int,
    default: float = UNDECIDED,
    blends: int = BLENDS,
) -> float:
    """The mean blended value of one option, given 1 whenever the agent went to its object's old place."""
    from models_engine.ibl import Memory

    memory = Memory(decay, noise, default_utility=default, seed=seed)
    time = 0
    for time, returned in enumerate(returns, start=1):
        memory.add("return", float(returned), time)
    return fmean(memory.blend("return", time + 1) for _ in range(blends))
