"""People's votes and models' probabilities as sparse matrices [rows, values], and which items a report shows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln, rel_entr, xlogy

from models_engine.scoring.measures.bootstrap import Matrix, Sample, Statistic, Weights, column_dot, matrix

# Probabilities that differ by floating-point noise alone are tied.
TIE = 1e-12
MAX_ITEMS = 300
WORST_ITEMS = 4
MAX_UNEXPLAINED = 30
MAX_OPTIONS = 20
RANGES = 6


def count_votes(sample: Sample, answer: np.ndarray, values: int) -> csr_array:
    """Return how many people gave each answer to each item, as [items, values]."""
    return csr_array((np.ones(sample.size), (sample.item, answer[sample.mask])), shape=(sample.items, values))


def rows_of(weights: csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))


def with_entries(weights: csr_array, entries: np.ndarray) -> csr_array:
    return csr_array((entries, weights.indices, weights.indptr), shape=weights.shape)


def as_shares(weights: csr_array) -> csr_array:
    return with_entries(weights, weights.data / weights.sum(axis=1)[rows_of(weights)])


def credit(weights: csr_array) -> csr_array:
    """Return each option's credit: 1 if it has most weight in its row, 1/k if k tie, and otherwise 0."""
    row = rows_of(weights)
    top = weights.data >= np.maximum.reduceat(weights.data, weights.indptr[:-1])[row] - TIE
    return with_entries(weights, top / np.bincount(row, top)[row])


def credit_without_own(votes: csr_array) -> csr_array:
    """Return each option's credit once one vote for it is taken away.

    Only a sole winner then stays on top, tied with the options that were one vote behind.
    """
    row = rows_of(votes)
    most = np.maximum.reduceat(votes.data, votes.indptr[:-1])[row]
    one_behind = np.bincount(row, votes.data == most - 1)[row]
    return with_entries(votes, (credit(votes).data == 1) / (1 + one_behind))


def divergence(first: csr_array, second: csr_array) -> np.ndarray:
    """Return each row's Jensen-Shannon divergence in bits: ½ Σ p log p/m + ½ Σ q log q/m, m = (p+q)/2."""
    halves = []
    for one, other in ((first, second), (second, first)):
        row = rows_of(one)
        halves.append(np.bincount(row, rel_entr(one.data, (one.data + other[row, one.indices]) / 2)))
    return np.clip((halves[0] + halves[1]) / (2 * np.log(2)), 0, 1)


def divergence_slopes(first: csr_array, second: csr_array) -> csr_array:
    """Return the divergence's derivative by each share p of `first`: ½ log2 p/m."""
    middle = (first.data + second[rows_of(first), first.indices]) / 2
    return with_entries(first, np.log2(first.data / middle) / 2)


def sampling_divergence(votes: csr_array) -> np.ndarray:
    """Return the expected divergence between each item's shares and as many fresh votes drawn from them.

    The divergence is a sum over options, and each option's count is binomial, so the sum is exact.
    """
    row = rows_of(votes)
    cases, case = np.unique(np.c_[votes.data, votes.sum(axis=1)[row]], axis=0, return_inverse=True)
    expected = []
    for count, raters in cases:
        share, drawn = count / raters, np.arange(raters + 1)
        ways = gammaln(raters + 1) - gammaln(drawn + 1) - gammaln(raters - drawn + 1)
        chance = np.exp(ways + xlogy(drawn, share) + xlogy(raters - drawn, 1 - share))
        middle = (share + drawn / raters) / 2
        expected.append(chance @ (rel_entr(share, middle) + rel_entr(drawn / raters, middle)))
    return np.bincount(row, np.array(expected)[case]) / (2 * np.log(2))


def ballots(sample: Sample, answer: np.ndarray) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """Return who gave each answer to each item, as [cells, P], and each cell's item and value, sorted by item."""
    values = answer.max() + 1
    cells, cell = np.unique(sample.item * values + answer[sample.mask], return_inverse=True)
    voters = matrix(np.ones(sample.size), cell, sample.person, (len(cells), sample.people))
    return voters, cells // values, cells % values


def majority_accuracy(sample: Sample, answer: np.ndarray, truth: np.ndarray) -> Statistic:
    """Return the statistic of how often the majority is right, with votes counted afresh in each resample."""
    voters, item, value = ballots(sample, answer)
    is_truth = value == sample.item_means(truth)[item]
    shape = sample.items, len(item)
    of_item = matrix(np.ones(len(item)), item, np.arange(len(item)), shape)
    of_truth = matrix(is_truth.astype(float), item, np.arange(len(item)), shape)

    def statistic(weights: Weights) -> np.ndarray:
        votes = voters @ weights.people
        for_truth = of_truth @ votes
        margins = votes - for_truth[item]
        is_top = (of_item @ np.maximum(margins, 0) == 0) & (for_truth > 0)
        earned = is_top / np.maximum(of_item @ (margins == 0), 1)
        heard = weights.items * (weights.raters > 0)
        return column_dot(earned, heard) / heard.sum(axis=0)

    return statistic


def shown_items(items: int, gaps: np.ndarray | None, is_unexplained: np.ndarray) -> np.ndarray:
    """Return the items to show, with the greatest gap between model and people first.

    Of very many, it keeps the worst, some that no model explains, and then every so many, which keeps a
    scatter plot fair.
    """
    order = np.arange(items) if gaps is None else np.argsort(-gaps, kind="stable")
    if len(order) <= MAX_ITEMS:
        return order
    kept = np.union1d(np.arange(WORST_ITEMS), np.flatnonzero(is_unexplained[order])[:MAX_UNEXPLAINED])
    rest = np.setdiff1d(np.arange(items), kept)
    steps = np.linspace(0, len(rest) - 1, MAX_ITEMS - len(kept)).astype(int)
    return order[np.union1d(kept, rest[steps])]


def shown_options(options: Sequence[int], peak: np.ndarray) -> list[int]:
    """Return the options to show, in their own order. Of very many, it keeps those with most weight."""
    commonest = set(sorted(options, key=lambda option: -peak[option])[:MAX_OPTIONS])
    return [option for option in options if option in commonest]


def range_edges(values: np.ndarray) -> np.ndarray:
    margin = max(0.5, abs(values[0]) * 1e-6) if np.ptp(values) <= abs(values[0]) * 1e-9 else 0
    return np.linspace(values.min() - margin, values.max() + margin, 2 if margin else RANGES + 1)


def range_names(edges: np.ndarray) -> list[str]:
    return [f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges)]


def shares_in_ranges(values: np.ndarray, edges: np.ndarray) -> list[float]:
    return (np.histogram(values, edges)[0] / len(values)).tolist()
