"""Weights over options, whether people's votes or a model's probabilities: sparse [rows, values].

Which items, and which of their options, the report shows one by one.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln, rel_entr, xlogy

from models_engine.scoring.measures.bootstrap import Matrix, Sample, Statistic, Weights, column_dot, matrix

# Probabilities that differ by floating-point noise alone are tied.
TIE = 1e-12


def count_votes(sample: Sample, answer: np.ndarray, values: int) -> csr_array:
    """[I, values]"""
    return csr_array((np.ones(sample.size), (sample.item, answer[sample.mask])), shape=(sample.items, values))


def rows_of(weights: csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))


def with_entries(weights: csr_array, entries: np.ndarray) -> csr_array:
    return csr_array((entries, weights.indices, weights.indptr), shape=weights.shape)


def as_shares(weights: csr_array) -> csr_array:
    return with_entries(weights, weights.data / weights.sum(axis=1)[rows_of(weights)])


def credit(weights: csr_array) -> csr_array:
    """1 for the option with most weight, 1/k for each of k tied, 0 for the rest."""
    row = rows_of(weights)
    top = weights.data >= np.maximum.reduceat(weights.data, weights.indptr[:-1])[row] - TIE
    return with_entries(weights, top / np.bincount(row, top)[row])


def credit_without_own(votes: csr_array) -> csr_array:
    """Less one vote, only a sole winner stays on top, tied with the options that were one behind."""
    row = rows_of(votes)
    most = np.maximum.reduceat(votes.data, votes.indptr[:-1])[row]
    one_behind = np.bincount(row, votes.data == most - 1)[row]
    return with_entries(votes, (credit(votes).data == 1) / (1 + one_behind))


def divergence(first: csr_array, second: csr_array) -> np.ndarray:
    """Jensen-Shannon divergence in bits, row by row: ½ Σ p log p/m + ½ Σ q log q/m, m = (p+q)/2."""
    halves = []
    for one, other in ((first, second), (second, first)):
        row = rows_of(one)
        halves.append(np.bincount(row, rel_entr(one.data, (one.data + other[row, one.indices]) / 2)))
    return np.clip((halves[0] + halves[1]) / (2 * np.log(2)), 0, 1)


def divergence_slopes(first: csr_array, second: csr_array) -> csr_array:
    """The divergence's derivative by each share p of `first`: ½ log2 p/m."""
    middle = (first.data + second[rows_of(first), first.indices]) / 2
    return with_entries(first, np.log2(first.data / middle) / 2)


def sampling_divergence(votes: csr_array) -> np.ndarray:
    """[I] the expected divergence between an item's shares and as many fresh votes drawn from them.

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
    """Who gave each answer to each item [cells, P], and each cell's item and value, sorted by item."""
    values = answer.max() + 1
    cells, cell = np.unique(sample.item * values + answer[sample.mask], return_inverse=True)
    voters = matrix(np.ones(sample.size), cell, sample.person, (len(cells), sample.people))
    return voters, cells // values, cells % values


def majority_accuracy(sample: Sample, answer: np.ndarray, truth: np.ndarray) -> Statistic:
    """The mean over items of the truth's credit, with the votes counted afresh in each resample."""
    voters, item, value = ballots(sample, answer)
    is_truth = value == sample.item_means(truth)[item]
    shape = sample.items, len(item)
    of_item, of_truth = (
        matrix(own * 1.0, item, np.arange(len(item)), shape) for own in (item >= 0, is_truth)
    )

    def statistic(weights: Weights) -> np.ndarray:
        votes = voters @ weights.people
        for_truth = of_truth @ votes
        margins = votes - for_truth[item]
        is_top = (of_item @ np.maximum(margins, 0) == 0) & (for_truth > 0)
        earned = is_top / np.maximum(of_item @ (margins == 0), 1)
        heard = weights.items * (weights.raters > 0)
        return column_dot(earned, heard) / heard.sum(axis=0)

    return statistic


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
