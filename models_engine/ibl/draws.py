"""Random numbers as a pure function of a key and an index (the SplitMix64 generator).

There is no state to share between threads, and skipping one draw changes no other.
"""

import numpy as np

from models_engine.ibl.jit import compiled


@compiled
def subkey(key: int, index: int) -> int:
    """Return 64 random bits for this key and index. They can serve as the key of a further stream."""
    bits = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@compiled
def uniform(key: int, index: int) -> float:
    """Return a uniform random number strictly between 0 and 1, so that its log-odds are finite."""
    return ((subkey(key, index) & (2**52 - 1)) + 0.5) * 2.0**-52
