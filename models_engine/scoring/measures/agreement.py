"""Two measures of agreement between observers: Krippendorff's alpha, and error consistency."""

import math
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, vstack

from models_engine.scoring.measures.bootstrap import Matrix, Sample, Weights, column_dot, matrix, renumbered
from models_engine.scoring.measures.estimate import SIGNED, Outcome
from models_engine.scoring.measures.votes import ballots

MIN_ITEMS = 10
TOO_FEW_ITEMS = "too few items to tell"
NO_PAIRS = "no item has answers from two participants"
MAX_PAIRS = 50_000
# Pairs times items per person. It lowers the number of pairs only past 400 items each.
MAX_COMPARISONS = 20_000_000
# Pairs handled at once, to stay within the processor's cache.
BLOCK = 256
# A matrix is made dense if at least one cell in this many is filled, since it then multiplies faster.
DENSE_UP_TO = 10

Distances = Callable[[Weights, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes weights and item weights [I, b]. Returns distances summed over pairs in each item, and over all pairs."""


def alpha(sample: Sample, answer: np.ndarray, *, interval: bool, min_items: int = MIN_ITEMS) -> Outcome:
    """Return Krippendorff's alpha = 1 - observed disagreement / expected disagreement.

    An item with m responses contributes m · (the mean distance over its pairs of different people). In a
    resample m = Σw, and there are m² - Σw² such ordered pairs: nobody is paired with their own copy.
    """
    sample = sample.with_two_raters()
    if not sample.size:
        return NO_PAIRS
    if np.ptp(answer[sample.mask]) == 0:
        return "every answer is the same, so agreement beyond chance is undefined"
    if sample.counts.items < min_items:
        return TOO_FEW_ITEMS
    distances = _interval(sample, answer) if interval else _nominal(sample, answer)

    def statistic(weights: Weights) -> np.ndarray:
        pairs = weights.raters**2 - sample.seen @ weights.people**2
        items = weights.items * (pairs > 0)
        within, overall = distances(weights, items)
        total = column_dot(weights.raters, items)
        observed = column_dot(weights.raters * within / np.maximum(pairs, 1), items) / total
        return np.where(overall > 1e-6, 1 - observed * total * (total - 1) / overall, math.nan)

    return sample.estimate(statistic, SIGNED)


def _nominal(sample: Sample, answer: np.ndarray) -> Distances:
    """Return alpha's nominal distances: the number of pairs that differ, m² - Σ (votes for a value)²."""
    voters, item, value = ballots(sample, answer)
    starts = np.searchsorted(item, np.arange(sample.items))
    by_value = matrix(np.ones(len(value)), value, np.arange(len(value)), (value.max() + 1, len(value)))

    def distances(weights: Weights, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        votes = voters @ weights.people
        totals = by_value @ (votes * items[item])
        within = weights.raters**2 - np.add.reduceat(votes**2, starts)
        return within, totals.sum(axis=0) ** 2 - (totals**2).sum(axis=0)

    return distances


def _interval(sample: Sample, answer: np.ndarray) -> Distances:
    """Return alpha's interval distances, 2 (m Σx² - (Σx)²), on standard scores to keep precision."""
    given = answer[sample.mask]
    standard = (answer - given.mean()) / given.std()
    first, second = sample.table(standard), sample.table(standard**2)

    def distances(weights: Weights, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = weights.raters, first @ weights.people, second @ weights.people
        count, total, squares = (column_dot(each, items) for each in sums)
        return 2 * (sums[0] * sums[2] - sums[1] ** 2), 2 * (count * squares - total**2)

    return distances


def between_people(sample: Sample, correct: np.ndarray, *, min_items: int = MIN_ITEMS) -> Outcome:
    """Return the mean error consistency over pairs of people. In a resample, nobody meets their own copy.

    Error consistency (Geirhos, Meding and Wichmann 2020) is Cohen's kappa on being right or wrong.
    """
    sample = sample.with_two_raters()
    if not sample.size:
        return NO_PAIRS
    if sample.counts.items < min_items:
        return TOO_FEW_ITEMS
    # People's sums are small whole numbers, which single precision holds exactly, in half the time.
    right, wrong = (_by_person(sample, marks.astype(np.float32)) for marks in (correct, 1 - correct))
    seen = (right + wrong).sorted_indices()
    first, second, total = _pairs(sample, seen)
    # Pairs from one condition are put side by side, so that a block of them has few items.
    order = np.argsort(seen.indices[seen.indptr[first]], kind="stable")
    first, second = first[order], second[order]
    cells = [one[first] * other[second] for one in (right, wrong) for other in (right, wrong)]
    sampled = [f"from a seeded sample of {len(first):,} of {total:,} pairs"] if len(first) < total else []
    return _mean_kappa(sample, cells, [first, second], "pairs", sampled)


def with_model(
    sample: Sample,
    correct: np.ndarray,
    model_correct: np.ndarray,
    *,
    min_items: int = MIN_ITEMS,
    exact: bool = False,
) -> Outcome:
    """Return the mean error consistency between each person and the model's predictions for that person."""
    if sample.counts.items < min_items:
        return TOO_FEW_ITEMS
    cells = [
        _by_person(sample, one * other)
        for one in (correct, 1 - correct)
        for other in (model_correct, 1 - model_correct)
    ]
    return _mean_kappa(sample, cells, [np.arange(sample.people)], "participants", [], exact)


def _mean_kappa(
    sample: Sample,
    cells: list[csr_array],
    members: list[np.ndarray],
    unit: str,
    notes: list[str],
    exact: bool = False,
) -> Outcome:
    """Return the mean kappa over pairs, whose people are in `members`.

    `cells` are the a, b, c and d of `_half_kappa` by item, each [pairs, I].
    """
    count = len(members[0])
    parts = [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]
    # One matrix, ordered so that a run of its rows has a, then b, c and d of one part.
    order = np.argsort(np.tile(np.arange(count) // BLOCK, 4), kind="stable")
    stacked = vstack(cells, format="csr")[order]
    blocks = [_on_its_items(stacked[4 * part.start : 4 * part.stop]) for part in parts]

    def statistic(weights: Weights) -> np.ndarray:
        total, weight = np.zeros((2, weights.items.shape[1]))
        # The estimate itself, which is one column, is worked out in full precision.
        precision = stacked.dtype if len(total) > 1 else float
        items, people = weights.items.astype(precision), weights.people.astype(precision)
        for part, (block, its_items) in zip(parts, blocks, strict=True):
            half, defined = _half_kappa(*(block @ items[its_items]).reshape(4, -1, len(total)))
            times = people[members[0][part]]
            for member in members[1:]:
                times *= people[member[part]]
            if not defined.all():
                times *= defined
            total += column_dot(half, times)
            weight += times.sum(axis=0)
        return 2 * total / weight

    sums = [cell.sum(axis=1) for cell in cells]
    undefined = count - int(_half_kappa(*sums)[1].sum())
    if undefined == count:
        return "both observers were always right, or always wrong, so there are no errors to compare"
    if undefined:
        notes.append(f"undefined for {undefined:,} of {count:,} {unit}, which are left out")
    shared = np.median(sum(sums))
    if shared < MIN_ITEMS - 0.25:
        notes.append(f"observers typically share only {shared:.0f} of the items, which draws it towards 0")
    return sample.estimate(statistic, SIGNED, exact=exact, note="; ".join(notes))


def _on_its_items(block: csr_array) -> tuple[Matrix, np.ndarray | slice]:
    """Return the block with the columns that it needs: as a dense matrix of those that it uses, if that is faster."""
    used, column = renumbered(block.indices)
    if block.shape[0] * len(used) > DENSE_UP_TO * block.nnz:
        return block, slice(None)
    return csr_array((block.data, column, block.indptr), (block.shape[0], len(used))).toarray(), used


def _half_kappa(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return kappa / 2, and where it is defined. It works in place, as this is the report's innermost loop.

    With sums over shared items of both right (a), only the first (b), only the second (c) and neither (d):

        kappa = (observed - expected) / (1 - expected) = 2 (ad - bc) / ((a+b)(b+d) + (a+c)(c+d))

    The denominator is also (a+b+c+d)(b+c) + 2 (ad - bc). Where expected is 1, b, c and ad are 0, and so is
    it.
    """
    half, other = a * d, b * c
    half -= other
    b_and_c = np.add(b, c, out=other)
    room = a + d
    room += b_and_c
    room *= b_and_c
    room += half
    room += half
    defined = room > 0
    room += ~defined
    return np.divide(half, room, out=half), defined


def _by_person(sample: Sample, values: np.ndarray) -> csr_array:
    table = csr_array(
        (values[sample.mask], (sample.person, sample.item)), shape=(sample.people, sample.items)
    )
    table.eliminate_zeros()
    return table


def _pairs(sample: Sample, seen: csr_array) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the pairs of people who share an item, or a uniform sample of them, and their full number."""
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
