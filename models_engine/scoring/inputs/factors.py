"""Which columns are factors, and the order of their levels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models_engine.scoring.inputs.columns import codes

MAX_LEVELS = 12
MAX_FACTORS = 12
_ORDERED_WORDS = (
    *("none", "no", "false", "simple", "easy", "low", "small", "short", "near", "early", "first"),
    *("random", "medium", "middle", "second"),
    *("complex", "hard", "difficult", "high", "large", "long", "far", "late", "third", "yes", "true"),
)


@dataclass(frozen=True)
class Factor:
    levels: tuple[str, ...]
    level: np.ndarray
    """[n] index into `levels`, or -1."""


def find_factors(rows: pd.DataFrame, columns: Sequence[str]) -> dict[str, Factor]:
    """The columns that are constant within each item, then `condition`; each with 2 to 12 levels."""
    factors = {}
    items = rows["item"].nunique()
    for column in (*columns, "condition"):
        cells = rows[column].cat.remove_unused_categories()
        levels = sorted((level for level in cells.cat.categories if level), key=natural_order)
        if not 2 <= len(levels) <= MAX_LEVELS:
            continue
        pairs = np.unique(codes(rows["item"]) * len(cells.cat.categories) + codes(cells))
        if column == "condition" or len(pairs) == items:
            level = pd.Index(levels, dtype=object).get_indexer(cells.cat.categories)[codes(cells)]
            factors[column] = Factor(tuple(levels), level)
    return factors


def natural_order(text: str) -> tuple[int, float, list[str], str]:
    """Numbers as numbers, words such as simple and complex by degree, and "level 2" before "level 10"."""
    if re.fullmatch(r"[+-]?\d+([.,]\d+)?", text, re.ASCII):
        return 0, float(text.replace(",", ".")), [], text
    if text.casefold() in _ORDERED_WORDS:
        return 1, _ORDERED_WORDS.index(text.casefold()), [], text
    parts = re.split(r"([0-9]+)", text.casefold())
    return 2, 0, [part.zfill(20) if part.isdigit() else part for part in parts], text
