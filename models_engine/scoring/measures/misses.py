"""The items that every model misses, by more than the error of sampling people.

Each model is tested on each item, in whichever of its forms fits best there. An item's p is the largest over
the models, and Benjamini and Hochberg's (1995) method keeps false discoveries among the items to 5%.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc, stdtr

from models_engine.scoring.measures.correlation import Means

FALSE_DISCOVERIES = 0.05
# A few people may agree by luck, so an item's variance gets this many degrees of freedom from the others'.
BORROWED_FREEDOM = 2
MOST_POINTS_FOR_LINE = 300


class Miss(NamedTuple):
    """How one form of one model misses each item. Both arrays are NaN where there is no test."""

    residual: np.ndarray
    p: np.ndarray


class Unexplained:
    def __init__(self, misses: Sequence[Miss], items: int) -> None:
        from scipy.stats import false_discovery_control

        untested = np.full(items, np.nan)
        self.residual = np.fmin.reduce([untested, *(miss.residual for miss in misses)])
        self.p = np.fmax.reduce([untested, *(miss.p for miss in misses)])
        is_tested = np.isfinite(self.p)
        self.is_unexplained = np.zeros(items, bool)
        self.is_unexplained[is_tested] = false_discovery_control(self.p[is_tested]) <= FALSE_DISCOVERIES
        self.count = int(self.is_unexplained.sum()) if is_tested.any() else None

    def fields(self, item: int) -> dict[str, Any]:
        """Return the item's fields of ItemAnswers."""
        residual = self.residual[item]
        return {
            "unexplained": bool(self.is_unexplained[item]),
            "residual": float(residual) if np.isfinite(residual) else None,
        }


def miss_of_means(
    item: np.ndarray,
    residuals: np.ndarray,
    squares: np.ndarray,
    raters: np.ndarray,
    items: int,
    inflation: np.ndarray | float = 1.0,
) -> Miss:
    """Return the t tests of some cells' means, combined for each item by Bonferroni's correction.

    Each array has an entry for each cell. `squares` is the sum of squares of its answers round their mean.
    """
    freedom = raters - 1
    usual = squares.sum() / max(freedom.sum(), 1)
    borrowed = min(BORROWED_FREEDOM, freedom.sum())
    p = np.full(len(item), np.nan)
    if usual > 0:
        # Where all but a few agree, the spread of the answers understates that of their mean.
        variance = np.maximum((squares + borrowed * usual) / (freedom + borrowed), usual / 2)
        p = 2 * stdtr(freedom + borrowed, -abs(residuals) / np.sqrt(inflation * variance / raters))
    return _by_item(item, abs(residuals), p, np.bincount(item, minlength=items))


def misses_of_model(
    people: Means, model: Means, items: int, *, as_given: bool, of_shares: bool
) -> list[Miss]:
    """Return a model's misses after a rising straight line and, if it is on people's scale, as it is."""
    item, raters, means = people.sample.item_codes[people.item], people.raters, people.values
    squares = np.maximum(people.answers.power(2).sum(axis=0) - raters * means**2, 0)
    squares = np.where(squares > 1e-12 * raters * means**2, squares, 0)

    def miss(predicted: np.ndarray, inflation: np.ndarray | float) -> Miss:
        own = squares
        if of_shares and (most := raters @ (means * (1 - means))) > 0:
            # Shares vary least near 0 and 1, so a mean that falls there by luck would look too sure.
            own = np.maximum(squares, squares.sum() / most * raters * predicted * (1 - predicted))
        return miss_of_means(item, means - predicted, own, raters, items, inflation)

    found = [miss(model.values, 1.0)] if as_given else []
    if not people.obstacle:
        predicted, leverage = _robust_line(model, means)
        found.append(miss(predicted, 1 + leverage))
    return found


def miss_of_votes(votes: np.ndarray, shares: np.ndarray, item: np.ndarray, options: np.ndarray) -> Miss:
    """Return the binomial tests of some options' votes, combined for each item by Bonferroni's correction.

    `options` is the number that each item has. The other arrays have an entry for each option that is tested.
    """
    raters = np.bincount(item, votes)[item].round().astype(int)
    chosen, shares = votes.round().astype(int), shares.clip(0, 1)
    at_least = np.where(chosen > 0, bdtrc(np.maximum(chosen - 1, 0), raters, shares), 1)
    p = 2 * np.minimum(bdtr(chosen, raters, shares), at_least)
    # With two options, the test of one is the test of the other.
    return _by_item(item, abs(votes / raters - shares), p, np.where(options == 2, 1, options))


def _by_item(item: np.ndarray, residuals: np.ndarray, p: np.ndarray, tests: np.ndarray) -> Miss:
    largest, least = np.full((2, len(tests)), np.nan)
    np.fmax.at(largest, item, residuals)
    np.fmin.at(least, item, p)
    return Miss(largest, np.minimum(least * tests, 1))


def _robust_line(model: Means, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions of Theil and Sen's line, which a missed item does not bend, and their leverage."""
    from scipy.stats import theilslopes

    x, slope, leverage = model.values - model.values.mean(), 0.0, np.full(len(people), 1 / len(people))
    if not model.is_constant:
        spaced = np.unique(np.linspace(0, len(x) - 1, MOST_POINTS_FOR_LINE).astype(int))
        points = np.argsort(x, kind="stable")[spaced]
        with np.errstate(invalid="ignore"):
            slope = max(theilslopes(people[points], x[points]).slope, 0)
        leverage += x**2 / (x @ x)
    return slope * x + np.median(people - slope * x), leverage
