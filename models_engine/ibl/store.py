"""An IBL memory as flat arrays, which is how the compiled kernels need it.

A long run "folds" an instance's old time stamps into a short sum of exponentials, so that an activation costs
the same however long the past is:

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
"""The least age at which a time stamp is folded. No outcome is revised that late."""
BLOCK = 256
"""An instance is folded at most once in this many ticks."""
FEWEST_STAMPS = 96
"""An instance with fewer time stamps than this is not folded, because adding them up is quicker."""
_SLOWEST = 2e-5
"""Exponentials that fade by less than this over the longest lag are merged into one."""


class Exponentials(NamedTuple):
    rates: np.ndarray
    """[term]: the rate of each exponential. The number of terms is a multiple of four."""
    weights: np.ndarray
    faded: np.ndarray
    """[lag, term]: exp(-rate * lag), for the lags that an instance in steady use meets."""


NO_FOLDING = Exponentials(np.empty(0), np.empty(0), np.empty((0, 0)))


@lru_cache(maxsize=8)
def exponentials(decay: float, longest: int) -> Exponentials:
    """Return exponentials that sum to lag ** -decay within a relative 1e-9, from YOUNGEST to `longest`."""
    decay = max(decay, 1e-14)
    step = 0.38 / (1 + decay / 15)
    lowest, highest = math.log(_SLOWEST / longest), math.log((26 + 2.5 * decay) / YOUNGEST)
    nodes = lowest + step * np.arange(4 * math.ceil((highest - lowest) / step / 4) + 3)
    weights = step * np.exp(decay * nodes) / math.gamma(decay)
    # The nodes below these are a geometric series. One term has their total weight and their mean rate.
    rest_weight = weights[0] / math.expm1(decay * step)
    rest_rate = weights[0] * math.exp(lowest) / math.expm1((decay + 1) * step) / rest_weight
    rates = np.r_[rest_rate, np.exp(nodes)]
    faded = np.exp(-np.outer(np.arange(YOUNGEST + 2 * BLOCK), rates))
    return Exponentials(rates, np.r_[rest_weight, weights], faded)


END = -1
"""Marks the end of an option's linked list of instances."""
FIRST_BLOCK = 4
"""How many time stamps a new instance has room for. A full block moves to one twice its size."""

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
    """OPTION records: where each option's linked list of instances begins."""
    instances: np.ndarray
    """INSTANCE records. An instance's times are stamps[start : start + count]."""
    stamps: np.ndarray
    used: np.ndarray
    """USED[1]: how much of `instances` and `stamps` is taken."""
    retrieved: np.ndarray
    """RETRIEVED records: the intermediate values of the latest retrieval."""
    lag_weights: np.ndarray
    """lag ** -decay, from the longest lag down to 1. Still longer lags are computed when needed."""
    exponentials: Exponentials
    folds: np.ndarray
    """[instance, term]: the sum over the instance's first `folded` stamps, as of the time `folded_at`."""
    decay: float
    noise: float
    temperature: float


def new_store(
    settings: Settings, *, options: int, instances: int, additions: int, lags: int, folds: bool = False
) -> Store:
    """Return an empty store with room for `additions` calls of `add` or `revise`.

    A store that `folds` must be queried at times that never decrease, and that stay within `lags`.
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
