"""The two ends between which a model of choices is placed: the line to beat, and the ceiling.

The line knows how popular each option is, and nothing of the item. The ceiling is the loss of a model that
knew how often endless people give each answer to each item, which is the entropy of their answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln

from models_engine.scoring.inputs.group import MAX_COLUMNS
from models_engine.scoring.measures.bootstrap import FOLDS, Sample
from models_engine.scoring.measures.votes import rows_of

# The share of an even guess in the line. With few items, base rates alone can be worse than that guess.
EVEN_SHARES = np.linspace(0, 1, 21)
LOG_STRENGTHS = (-5.0, 9.0)
NUDGE = 0.05


@dataclass(frozen=True)
class Menus:
    """The distinct sets of options. An entry is one option of one menu."""

    menu: np.ndarray
    """[entries] each entry's menu."""
    value: np.ndarray
    """[entries] each entry's option, as an index into the group's values."""

    @classmethod
    def of(cls, menus: Sequence[Sequence[int]]) -> Self:
        return cls(np.repeat(np.arange(len(menus)), list(map(len, menus))), np.concatenate(menus))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.menu)

    def votes_less_guess(self, menu: np.ndarray, answer: np.ndarray) -> np.ndarray:
        """Return each answer as a vote, minus an even guess, as [n, columns]."""
        columns = self._guesses.shape[1]
        return np.eye(columns)[answer % columns] - self._guesses[menu]

    def shares_less_guess(self, menu: np.ndarray, shares: csr_array, row: np.ndarray) -> np.ndarray:
        """Return the given rows of `shares`, minus an even guess, as [n, columns]. A row of -1 gives zeros."""
        columns = self._guesses.shape[1]
        places = rows_of(shares) * columns + shares.indices % columns
        dense = np.bincount(places, shares.data, shares.shape[0] * columns).reshape(-1, columns)
        return np.where((row >= 0)[:, None], dense[row] - self._guesses[menu], 0)

    @cached_property
    def _guesses(self) -> np.ndarray:
        """[menus, columns] an even guess among each menu's options."""
        guesses = np.zeros((len(self.sizes), min(self.value.max() + 1, MAX_COLUMNS)))
        np.add.at(guesses, (self.menu, self.value % guesses.shape[1]), 1 / self.sizes[self.menu])
        return guesses


class BaseRates:
    """Each option's share of the answers in the other folds, among the options that the item offers."""

    def __init__(self, sample: Sample, menus: Menus, menu: np.ndarray, answer: np.ndarray) -> None:
        """`menu` and `answer` have an entry for every response of the group, and not only the sample's."""
        self.sample, self.menus = sample, menus
        self.menu, self.answer = menu[sample.mask], answer[sample.mask]
        fold, values, sizes = sample.fold, menus.value.max() + 1, menus.sizes
        chosen = np.bincount(fold * values + self.answer, minlength=FOLDS * values).reshape(FOLDS, -1)
        met = np.bincount(fold * len(sizes) + self.menu, minlength=FOLDS * len(sizes)).reshape(FOLDS, -1)
        by_chance = np.array([np.bincount(menus.value, (own / sizes)[menus.menu]) for own in met])
        # [folds, values] how much oftener than by chance the other folds chose it. A new option gets 1.
        self._appeal = (chosen.sum(axis=0) - chosen + 1) / (by_chance.sum(axis=0) - by_chance + 1)
        self._totals = np.array([np.bincount(menus.menu, own[menus.value]) for own in self._appeal])
        keys = (fold * len(sizes) + self.menu) * values + self.answer
        _, first, place, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        tried = -np.log(self._shares(fold[first], self.menu[first], self.answer[first], EVEN_SHARES[:, None]))
        best = (tried @ counts).argmin()
        self.even_share = float(EVEN_SHARES[best])
        self.losses = sample.spread(tried[best, place])
        """The line's log loss on each of the group's responses."""

    @cached_property
    def entropies(self) -> np.ndarray:
        """A value for each of the group's responses, whose mean estimates the entropy of the answers.

        An item's shares are taken to be Dirichlet round the base rates p, with a strength a that is fitted to
        all the items. With A = votes + a p, its entropy is expected to be ψ(ΣA + 1) − Σ (A / ΣA) ψ(A + 1).
        The values also carry each answer's pull on that, and each item's pull on a, for the intervals.
        """
        from scipy.optimize import minimize_scalar

        sample, menus, raters = self.sample, self.menus, self.sample.raters
        first = np.unique(sample.item, return_index=True)[1]
        fold, menu = sample.fold[first], self.menu[first]
        values = menus.value.max() + 1
        pairs, place, votes = np.unique(
            sample.item * values + self.answer, return_inverse=True, return_counts=True
        )
        item, value = np.divmod(pairs, values)
        of_given = self._shares(fold[item], menu[item], value, self.even_share)
        of_entries = self._shares(np.arange(FOLDS)[:, None], menus.menu, menus.value, self.even_share)

        def log_likelihoods(log_strength: float) -> np.ndarray:
            a = np.exp(log_strength)
            given = np.bincount(item, gammaln(a * of_given + votes) - gammaln(a * of_given))
            return gammaln(a) - gammaln(a + raters) + given

        def entropy(log_strength: float) -> np.ndarray:
            a = np.exp(log_strength)
            # The sum over a menu with no votes is found once, and then corrected for the options that have some.
            unvoted = np.array([np.bincount(menus.menu, _term(a * own)) for own in of_entries])[fold, menu]
            voted = np.bincount(item, _term(a * of_given + votes) - _term(a * of_given))
            return digamma(a + raters + 1) - (unvoted + voted) / (a + raters)

        best = minimize_scalar(
            lambda at: -log_likelihoods(at).sum(), bounds=LOG_STRENGTHS, options={"xatol": 1e-3}
        ).x
        below, here, above = (log_likelihoods(best + step) for step in (-NUDGE, 0, NUDGE))
        slopes, information = (above - below) / (2 * NUDGE), (2 * here - above - below).sum() / NUDGE**2
        sensitivity = raters @ (entropy(best + NUDGE) - entropy(best - NUDGE)) / (2 * NUDGE)
        through_strength = sensitivity * (slopes - slopes.mean()) / max(information, 1) / raters
        surprise = -digamma(np.exp(best) * of_given + votes + 1)[place]
        own_pull = surprise - (np.bincount(sample.item, surprise) / raters)[sample.item]
        return sample.spread((entropy(best) + through_strength)[sample.item] + own_pull)

    def _shares(
        self, fold: np.ndarray, menu: np.ndarray, value: np.ndarray, even_share: np.ndarray | float
    ) -> np.ndarray:
        rates = self._appeal[fold, value] / self._totals[fold, menu]
        return (1 - even_share) * rates + even_share / self.menus.sizes[menu]


def _term(weight: np.ndarray) -> np.ndarray:
    return weight * digamma(weight + 1)
