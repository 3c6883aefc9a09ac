"""Which columns are factors, and the order of their levels."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models_engine.scoring.inputs.columns import codes, key_numbers

MAX_LEVELS = 12
MAX_CONDITIONS = 100
MAX_FACTORS = 12
# The share of people who must have the same mix of levels. The rest may have skipped a trial.
MOST_PEOPLE = 0.9
_ORDERED_WORDS = (
    *("none", "no", "false", "simple", "easy", "low", "small", "short", "near", "early", "first"),
    *("random", "medium", "middle", "second"),
    *("complex", "hard", "difficult", "high", "large", "long", "far", "late", "third", "yes", "true"),
)
_RECORDED = re.compile(r"(^|[._])(rt|acc|corr|correct|incorrect|keys|confidence|timed_out|reaction_time)$")
_POSITION = re.compile(
    r"(^|[._])(trial_index|trial_number|event_index|node_id|thisn|thistrialn|thisindex|time_elapsed|started|stopped)$"
)


@dataclass(frozen=True)
class Factor:
    levels: tuple[str, ...]
    level: np.ndarray
    """[n] index into `levels`, or -1."""
    varies_within_items: bool = False
    was_set: bool = True
    """False if its levels could be a consequence of the answers, as a reward's are."""


def find_factors(
    rows: pd.DataFrame, columns: Sequence[str], doubtful: Collection[str] = ()
) -> dict[str, Factor]:
    """Return the columns that are factors, in the order given. They have 2 to 12 levels; `condition` may have
    100.
    """
    factors = {}
    items = rows["item"].nunique()
    for column in columns:
        cells = rows[column].cat.remove_unused_categories()
        names = cells.cat.categories
        most = most_levels(column) + 1 if "" in names else most_levels(column)
        if not 2 <= len(names) <= most:
            continue
        varies = len(np.unique(codes(rows["item"]) * len(names) + codes(cells))) > items
        # An empty cell is a level of a condition, as in "no cue". Of an item, it only means unknown.
        levels = sorted((name for name in names if name), key=natural_order)
        if varies or len(levels) > 1:
            level = pd.Index(levels, dtype=object).get_indexer(names)[codes(cells)]
            factors[column] = Factor(tuple(levels), level, varies, column not in doubtful)
    return factors


def without_crossed_condition(factors: Mapping[str, Factor]) -> dict[str, Factor]:
    """Return the factors, less `condition` if it is just their combination, as in a 2 × 2 design.

    Its pairs of levels would test the same differences again, and make every test stricter.
    """
    others = {name: factor for name, factor in factors.items() if name != "condition"}
    if "condition" not in factors:
        return others
    _, first, condition = np.unique(factors["condition"].level, return_index=True, return_inverse=True)
    parts = [
        factor.level[first]
        for factor in others.values()
        if factor.was_set and (factor.level == factor.level[first][condition]).all()
    ]
    is_their_combination = len(set(zip(*parts, strict=True))) == len(first)
    return others if is_their_combination else dict(factors)


def most_levels(column: str) -> int:
    return MAX_CONDITIONS if column == "condition" else MAX_LEVELS


def is_recorded(column: str) -> bool:
    """Return whether the column's name is that of something recorded about an answer, such as `rt`."""
    return bool(_RECORDED.search(column))


def is_position(column: str) -> bool:
    """Return whether the column's name is that of a tool's count of trials or time, such as `trial_index`."""
    return bool(_POSITION.search(column))


def looks_set(rows: pd.DataFrame, column: str) -> bool:
    """Return whether the column looks set by an experimenter: one level a person, or the same mix for all."""
    if column == "condition":
        return True
    person, level = (pd.factorize(codes(rows[name]))[0] for name in ("participant", column))
    shape = person.max() + 1, level.max() + 1
    counts = np.bincount(person * shape[1] + level, minlength=shape[0] * shape[1]).reshape(shape)
    has_several = (counts > 0).sum(axis=1) > 1
    if not has_several.any():
        return True
    is_even = np.ptp(counts, axis=1) <= 1
    is_usual = (counts == np.median(counts, axis=0)).all(axis=1)
    return bool(max(np.mean(has_several & is_even), np.mean(has_several & is_usual)) >= MOST_PEOPLE)


def follows_from_answers(rows: pd.DataFrame, column: str) -> bool:
    """Return whether the column only restates the answer, as a key's label or a mark of right and wrong does."""
    level = codes(rows[column])
    given = key_numbers(rows, ["block", "question", "item", "answer"])
    items = key_numbers(rows, ["block", "question", "item"])

    def pairs(key: np.ndarray) -> int:
        return len(np.unique(key * (level.max() + 1) + level))

    is_repeated = np.bincount(given)[given] > 1
    return bool(
        is_repeated.mean() > 0.5 and pairs(given) == given.max() + 1 and pairs(items) > items.max() + 1
    )


def natural_order(text: str) -> tuple[int, float, list[str], str]:
    """Return a sort key that orders numbers by value, words by degree, and "level 2" before "level 10"."""
    if re.fullmatch(r"[+-]?\d+([.,]\d+)?", text, re.ASCII):
        return 0, float(text.replace(",", ".")), [], text
    if text.casefold() in _ORDERED_WORDS:
        return 1, _ORDERED_WORDS.index(text.casefold()), [], text
    parts = re.split(r"([0-9]+)", text.casefold())
    return 2, 0, [part.zfill(20) if part.isdigit() else part for part in parts], text
