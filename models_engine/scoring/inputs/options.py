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
    "The items do not seem to share their options, so each one's are taken from its own answers and truth. "
    "To say what they were, list them in an options column."
)


def inferred_options(
    given: np.ndarray, truths: np.ndarray, predicted: np.ndarray, items: int
) -> list[tuple[int, ...]] | None:
    """Each item's values, or None if every item offers them all. The arrays hold pairs of an item and a value.

    If options that an item never had were counted, a coin would beat guessing just by knowing the real ones.
    A prediction can confirm an option but adds none, or one model would move the line for the others.
    """
    pairs = pd.DataFrame(np.vstack([given, truths]), columns=["item", "value"])
    met = pairs.groupby(["item", "value"], as_index=False).size()
    size = max(met["value"].max(), predicted[:, 1].max(initial=0)) + 1
    is_predicted = np.isin(met["item"] * size + met["value"], predicted[:, 0] * size + predicted[:, 1])
    met["is_stray"] = (met["size"] == 1) & ~is_predicted
    links = coo_array((np.ones(len(met)), (met["item"], items + met["value"])), shape=(items + size,) * 2)
    met["family"] = connected_components(links, directed=False)[1][met["item"]]
    # An item on which everyone agrees shows one value, which says nothing unless no other item has it.
    are_private = items >= FEWEST_ITEMS and (met["value"].value_counts() == 1).mean() > 0.5
    if not are_private and (met.groupby("family")["value"].nunique() > 1).sum() < 2:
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
    by_item = met.groupby("item")["is_stray"]
    shown = by_item.size()
    if len(shown) < FEWEST_ITEMS or shown.max() == values or shown.median() < 2:
        return False
    has_few_strays = by_item.any().mean() < FEW_STRAYS
    # With shared options, more raters would keep finding more of them.
    stops_at_a_cap = (shown == shown.max()).mean() >= 0.75 and np.median(
        raters[shown.index]
    ) > 2 * shown.max()
    return bool(has_few_strays or stops_at_a_cap)
