"""The order of the models. One that skips the hard items must not rise by it."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np


def rank(losses: Mapping[str, np.ndarray], answered: Mapping[str, np.ndarray]) -> dict[str, int]:
    """By how many others have a lower mean loss on the responses that both predicted. Arrays are [n].

    Two that share no response can only be ordered by their own means.
    """
    defeats = dict.fromkeys(losses, 0)
    for model, other in permutations(losses, 2):
        shared = answered[model] & answered[other]
        own, theirs = (
            losses[one][shared if shared.any() else answered[one]].mean() for one in (model, other)
        )
        defeats[model] += bool(theirs < own - 1e-12)
    return {model: 1 + sum(fewer < own for fewer in defeats.values()) for model, own in defeats.items()}
