"""A memory as flat arrays, which is how the compiled kernels need it.

Old time stamps as a short sum of exponentials, so that an activation costs the same however long the past.

    lag ** -d  =  1 / Gamma(d) * integral of exp(d u - lag e^u) du  ~  sum_k weight_k exp(-rate_k lag)

The trapezoid rule gives the rates and the weights. Each exponential's sum over any number of stamps is one
number, and it fades by one factor.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from models_engine.ibl.settings import Settings

YOUNGEST = 256
"""The least lag at which a stamp is folded. No outcome is revised so late."""
BLOCK = 256
"""An instance is folded at most once in this many ticks."""
FEWEST_STAMPS = 96
"""Fewer than these are quicker to add up."""
_SLOWEST = 2e-5
"""Rates that fade by less than this over the longest lag act as one."""


class Exponentials(NamedTuple):
    rates: np.ndarray
    """[term], a multiple of four of them."""
    weights: np.ndarray
    faded: np.ndarray
    """[lag, term]: exp(-rate * lag), for the lags that an instance in steady use meets."""


NO_FOLDING = Exponentials(np.empty(0), np.empty(0), np.empty((0, 0)))


@lru_cache(maxsize=8)
def exponentials(decay: float, longest: int) -> Exponentials:
    """Right to a relative 1e-9, for lags from YOUNGEST to `longest`."""
    decay, step = max(decay, 1e-14), 0.38 / (1 + decay / 15)
    lowest, highest = math.log(_SLOWEST / longest), math.log((26 + 2.5 * decay) / YOUNGEST)
    nodes = lowest + step * np.arange(4 * math.ceil((highest - lowest) / step / 4) + 3)
    weights = step * np.exp(decay * nodes) / math.gamma(decay)
    # The nodes below these are a geometric series. One term has their total weight and their mean rate.
    rest = weights[0] / math.expm1(decay * step)
    rates = np.r_[weights[0] * math.exp(lowest) / math.expm1((decay + 1) * step) / rest, np.exp(nodes)]
    return Exponentials(
        rates, np.r_[rest, weights], np.exp(-np.outer(np.arange(YOUNGEST + 2 * BLOCK), rates))
    )


END = -1
"""Closes an option's chain of instances."""
FIRST_BLOCK = 4
"""Stamps that a new instance has room for. A full block moves to one twice its size."""

OPTION = np.dtype([("first", "i8"), ("highest_outcome", "f8"), ("additions", "i8")])
INSTANCE = np.dtype(
    [
        ("outcome", "f8"),
        ("start", "i8"),
        ("count", "i4"),
        ("room", "i4"),
        ("next", "i8"),
        ("folded", "i4"),
        ("folded_at", "i4"),
    ]
)
RETRIEVED = np.dtype(
    [
        ("instance", "i8"),
        ("outcome", "f8"),
        ("strength", "f8"),
        ("odds", "f8"),
        ("activation", "f8"),
        ("weight", "f8"),
    ]
)
USED = np.dtype([("instances", "i8"), ("stamps", "i8")])


class Store(NamedTuple):
    options: np.ndarray
    """OPTION[options]: where each one's chain of instances begins."""
    instances: np.ndarray
    """INSTANCE[instances]: its times are stamps[start : start + count]."""
    stamps: np.ndarray
    used: np.ndarray
    """USED[1]: how much of `instances` and `stamps` is taken."""
    retrieved: np.ndarray
    """RETRIEVED[instances]: the working of the latest retrieval."""
    lag_weights: np.ndarray
    """lag ** -decay, from the longest lag down to 1. Still longer lags are computed when needed."""
    exponentials: Exponentials
    folds: np.ndarray
    """[instance, term]: what its first `folded` stamps came to at the time `folded_at`."""
    decay: float
    noise: float
    temperature: float


def new_store(
    settings: Settings, *, options: int, instances: int, additions: int, lags: int, folds: bool = False
) -> Store:
    """An empty memory with room for `additions` calls of `add` or `revise`.

    One that `folds` must be asked at times that never fall, and that stay within `lags`.
    """
    terms = exponentials(settings.decay, lags) if folds else NO_FOLDING
    return Store(
        options=np.full(options, np.array((END, -np.inf, 0), OPTION)),
        instances=np.empty(instances, INSTANCE),
        # Blocks double, so those that an instance has ever held sum to under four times its stamps.
        stamps=np.empty(FIRST_BLOCK * instances + 4 * additions, np.uint32),
        used=np.zeros(1, USED),
        retrieved=np.empty(instances, RETRIEVED),
        lag_weights=_lag_weights(settings.decay, lags),
        exponentials=terms,
        folds=np.empty((instances, len(terms.rates))),
        decay=settings.decay,
        noise=settings.noise,
        temperature=settings.effective_temperature,
    )


def copy_into(larger: Store, store: Store) -> None:
    for name in ("options", "instances", "stamps", "used"):
        held = getattr(store, name)
        getattr(larger, name)[: len(held)] = held


@lru_cache(maxsize=8)
def _lag_weights(decay: float, lags: int) -> np.ndarray:
    return np.arange(float(lags), 0, -1) ** -decay
