"""How the IBL observer comes to ascribe a false belief: it learns whether the agent goes back."""

from collections.abc import Iterable
from statistics import fmean

UNDECIDED = 0.5
_BLENDS = 20


def expects_return(returns: Iterable[bool], *, decay: float, noise: float, seed: int) -> bool:
    """After swaps of one kind, in which the agent did or did not go to its object's old place."""
    from models_engine.ibl import Memory

    memory = Memory(decay, noise, default_utility=UNDECIDED, seed=seed)
    time = 0
    for time, returned in enumerate(returns, start=1):
        memory.add("return", float(returned), time)
    return fmean(memory.blend("return", time + 1) for _ in range(_BLENDS)) >= UNDECIDED
