"""Error consistency (Geirhos, Meding and Wichmann 2020): Cohen's kappa on being right or wrong.

With sums over shared items of both right (a), only the first (b), only the second (c) and neither (d),
(observed - expected) / (1 - expected) = 2 (ad - bc) / ((a+b)(b+d) + (a+c)(c+d)).
No term of the denominator is negative, so it is exactly 0 where expected is 1.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack

from models_engine.scoring.measures.alpha import MIN_ITEMS, NO_PAIRS, TOO_FEW_ITEMS
from models_engine.scoring.measures.bootstrap import Sample, Weights, column_dot
from models_engine.scoring.measures.estimate import SIGNED, Outcome

MAX_PAIRS = 50_000
# Pairs times items per person. It lowers the number of pairs only past 400 items each.
MAX_COMPARISONS = 20_000_000
# Pairs handled at once, to stay within the processor's cache.
BLOCK = 128


def between_people(sample: Sample, correct: np.ndarray, *, min_items: int = MIN_ITEMS) -> Outcome:
    """The mean over pairs. A pair weighs w · w', so nobody is paired with their own copy."""
    sample = sample.with_two_raters()
    if not sample.size:
        return NO_PAIRS
    if sample.items < min_items:
        return TOO_FEW_ITEMS
    right, wrong = _by_person(sample, correct), _by_person(sample, 1 - correct)
    first, second, total = _pairs(sample, right + wrong)
    cells = [one[first] * other[second] for one in (right, wrong) for other in (right, wrong)]
    sampled = [f"from a seeded sample of {len(first):,} of {total:,} pairs"] if len(first) < total else []
    return _mean_kappa(sample, cells, [first, second], "pairs", sampled)


def with_model(
    sample: Sample, correct: np.ndarray, model_correct: np.ndarray, *, min_items: int = MIN_ITEMS
) -> Outcome:
    """The mean over people, each against the predictions yoked to them."""
    if sample.items < min_items:
        return TOO_FEW_ITEMS
    cells = [
        _by_person(sample, one * other)
        for one in (correct, 1 - correct)
        for other in (model_correct, 1 - model_correct)
    ]
    return _mean_kappa(sample, cells, [np.arange(sample.people)], "participants", [])


def _mean_kappa(
    sample: Sample, cells: list[csr_array], members: list[np.ndarray], unit: str, notes: list[str]
) -> Outcome:
    """`cells` are a, b, c and d by item, each [pairs, I]; `members` are the people in each pair."""
    count = len(members[0])
    parts = [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]
    blocks = [vstack([cell[part] for cell in cells], format="csr") for part in parts]

    def statistic(weights: Weights) -> np.ndarray:
        total, weight = np.zeros((2, weights.items.shape[1]))
        for part, block in zip(parts, blocks, strict=True):
            half, defined = _half_kappa(*np.split(block @ weights.items, 4))
            times = math.prod((weights.people[member[part]] for member in members), start=defined)
            total += column_dot(half, times)
            weight += times.sum(axis=0)
        return 2 * total / weight

    sums = [cell.sum(axis=1) for cell in cells]
    undefined = count - int(_half_kappa(*sums)[1].sum())
    if undefined == count:
        return "both observers were always right, or always wrong, so there are no errors to compare"
    if undefined:
        notes.append(f"undefined for {undefined:,} of {count:,} {unit}, which are left out")
    if (shared := np.median(sum(sums))) < MIN_ITEMS - 0.25:
        notes.append(f"observers typically share only {shared:.0f} of the items, which draws it towards 0")
    return replace(sample.estimate(statistic, SIGNED), note="; ".join(notes))


def _half_kappa(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    room = (a + b) * (b + d) + (a + c) * (c + d)
    return (a * d - b * c) / (room + 1e-300), room > 0


def _by_person(sample: Sample, values: np.ndarray) -> csr_array:
    table = csr_array(
        (values[sample.mask], (sample.person, sample.item)), shape=(sample.people, sample.items)
    )
    table.eliminate_zeros()
    return table


def _pairs(sample: Sample, seen: csr_array) -> tuple[np.ndarray, np.ndarray, int]:
    """The pairs of people who share an item, or a uniform sample of them; and how many there are."""
    limit = min(MAX_PAIRS, MAX_COMPARISONS * sample.people // sample.size)
    rng = sample.bootstrap.rng("pairs")
    kept, lots, total = np.empty(0, dtype=np.int64), np.empty(0), 0
    for start in range(0, sample.people, BLOCK):
        first, second = np.nonzero(np.triu((seen[start : start + BLOCK] @ seen[start:].T).toarray(), 1))
        total += len(first)
        kept = np.append(kept, (first + start) * sample.people + second + start)
        lots = np.append(lots, rng.random(len(first)))
        if len(kept) > limit:
            lowest = np.argpartition(lots, limit)[:limit]
            kept, lots = kept[lowest], lots[lowest]
    kept.sort()
    return kept // sample.people, kept % sample.people, total
