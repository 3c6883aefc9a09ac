"""Which options each item offers, where the responses do not list them."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# Where options are shared, people's slips leave a stray answer on more of the items than this.
FEW_STRAYS = 0.1
# Among fewer, it could be chance that no item shows all the options.
FEWEST_ITEMS = 8
OWN_OPTIONS = (
    "The items do not seem to share their options, so each one's are taken from its own answers, truth and "
    "predictions. To say what they were, list them in an options column."
)


def inferred_options(given: np.ndarray, named: np.ndarray, items: int) -> list[tuple[int, ...]] | None:
    """Each item's values, or None if every item offers them all.

    `given` has an item and a value for each answer [n, 2], and `named` for each truth and prediction.
    If options that an item never had were counted, a coin would beat guessing just by knowing the real ones.
    """
    pairs = pd.DataFrame(np.vstack([given, named]), columns=["item", "value"])
    pairs["evidence"] = np.append(np.ones(len(given)), np.full(len(named), 2))
    met = pairs.groupby(["item", "value"], as_index=False)["evidence"].sum()
    nodes = items + met["value"].max() + 1
    links = coo_array((np.ones(len(met)), (met["item"], items + met["value"])), shape=(nodes, nodes))
    met["family"] = connected_components(links, directed=False)[1][met["item"]]
    # Items on which everyone agrees show one value, and so say nothing of what else they offered.
    if (met.groupby("family")["value"].nunique() > 1).sum() < 2:
        met["family"] = 0

    raters = np.bincount(given[:, 0], minlength=items)
    options: list[tuple[int, ...]] = [()] * items
    for _, family in met.groupby("family"):
        shared = tuple(np.unique(family["value"]).tolist())
        own = _are_own(family, len(shared), raters)
        for item, values in family.groupby("item")["value"]:
            options[item] = tuple(values.tolist()) if own else shared
    return options if len(set(options) - {()}) > 1 else None


def _are_own(met: pd.DataFrame, values: int, raters: np.ndarray) -> bool:
    """Whether items draw a few options each from one pool, as in pairs of objects."""
    by_item = met.groupby("item")["evidence"]
    shown = by_item.size()
    if len(shown) < FEWEST_ITEMS or shown.max() == values or shown.median() < 2:
        return False
    has_few_strays = (by_item.min() == 1).mean() < FEW_STRAYS
    # With shared options, more raters would keep finding more of them.
    stops_at_a_cap = (shown == shown.max()).mean() >= 0.75 and np.median(
        raters[shown.index]
    ) > 2 * shown.max()
    return bool(has_few_strays or stops_at_a_cap)
