"""Which items, and which of their options, the report shows one by one."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

MAX_ITEMS = 300
WORST_ITEMS = 4
MAX_OPTIONS = 20
RANGES = 6


def shown_items(items: int, gaps: np.ndarray | None) -> np.ndarray:
    """Greatest gap first. Of very many: the worst, and the rest at even steps, which keeps a scatter fair."""
    order = np.arange(items) if gaps is None else np.argsort(-gaps, kind="stable")
    if len(order) <= MAX_ITEMS:
        return order
    steps = np.linspace(WORST_ITEMS, len(order) - 1, MAX_ITEMS - WORST_ITEMS).astype(int)
    return np.concatenate([order[:WORST_ITEMS], order[steps]])


def shown_options(options: Sequence[int], peak: np.ndarray) -> list[int]:
    """In their own order. Of very many, those to which any observer gives most weight."""
    commonest = set(sorted(options, key=lambda option: -peak[option])[:MAX_OPTIONS])
    return [option for option in options if option in commonest]


def range_edges(values: np.ndarray) -> np.ndarray:
    margin = max(0.5, abs(values[0]) * 1e-6) if np.ptp(values) <= abs(values[0]) * 1e-9 else 0
    return np.linspace(values.min() - margin, values.max() + margin, 2 if margin else RANGES + 1)


def range_names(edges: np.ndarray) -> list[str]:
    return [f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges)]


def shares_in_ranges(values: np.ndarray, edges: np.ndarray) -> list[float]:
    return (np.histogram(values, edges)[0] / len(values)).tolist()
