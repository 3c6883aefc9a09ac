"""A group, which is one block and question: its rows in both tables, its aligned arrays, and its options."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models_engine.scoring.comparisons import with_empty_level
from models_engine.scoring.inputs.columns import codes, listed_options
from models_engine.scoring.inputs.factors import (
    MAX_FACTORS,
    MAX_LEVELS,
    Factor,
    find_factors,
    without_crossed_condition,
)
from models_engine.scoring.inputs.predictions import Predictions
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.contrast import Design
from models_engine.scoring.presentation.wording import listed
from models_engine.tables import fault, numbers

# The most columns that `as_numbers` returns. Further options share a column, which costs its tests little.
MAX_COLUMNS = 8
SPELLINGS_OF_MISSING = {
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    ".",
    "-",
    "?",
    "-99",
    "-999",
    "-99.0",
    "-999.0",
}


@dataclass(frozen=True)
class Group:
    """The n responses to one block and question, sorted by participant and item. Each scale adds the answers.

    Once the group is split by conditions, each of its items is an item in one condition, and their ids
    repeat.
    """

    block: str
    question: str
    format: str
    item_ids: tuple[str, ...]
    person: np.ndarray
    """[n] a number that means the same participant in every group."""
    item: np.ndarray
    """[n] index into `item_ids`."""
    clusters: tuple[str, ...]
    """For each item, the name that it shares with items that are not independent of it, or ""."""
    cluster_unit: str
    """The study's own word for a cluster, if it has one."""
    means_only: bool
    unattributed: bool
    turn: np.ndarray
    """[n] the response's place in its participant's order, from 0, or -1 if there are no positions."""
    position: np.ndarray
    """[n] the step of the visit, which the questions of one trial share; NaN where it is not given."""
    factors: dict[str, Factor]
    answered: dict[str, np.ndarray]
    """[n] for each model, whether it has a prediction beside the response."""
    notes: tuple[str, ...]
    _: KW_ONLY
    conditions: dict[str, Factor] = field(default_factory=dict)
    """The factors that vary within an item."""
    split_by: tuple[str, ...] = ()
    item_conditions: tuple[str, ...] = ()
    """Each item's condition in words, once the group is split."""
    range: str = ""
    """The range of the answers in words, if other groups have the same block and question."""
    families: Mapping[str, str] = field(default_factory=dict)

    def as_numbers(self, model: str = "") -> np.ndarray:
        """Return a model's predictions, or else people's answers, as numbers [n, columns] that can be averaged."""
        raise NotImplementedError

    def with_items(self, item: np.ndarray, was: np.ndarray, conditions: tuple[str, ...]) -> Self:
        """Return a copy with new item codes. `item` is each response's, and `was` is each new item's old code."""
        return replace(
            self,
            item=item,
            item_ids=tuple(self.item_ids[old] for old in was),
            clusters=tuple(self.clusters[old] for old in was),
            item_conditions=conditions,
        )

    def item_name(self, item: int) -> dict[str, Any]:
        """Return the `item` and `condition` fields of the item's ItemAnswers."""
        return {
            "item": self.item_ids[item],
            "condition": self.item_conditions[item] if self.item_conditions else "",
        }

    @property
    def cluster_names(self) -> np.ndarray:
        """The name of each item's cluster. An item that is in none gets one of its own."""
        named = zip(self.clusters, self.item_ids, strict=True)
        return np.array([f"cluster {name}" if name else f"item {item}" for name, item in named])

    @property
    def design(self) -> Design:
        item, cluster = (
            np.unique(ids, return_inverse=True)[1] for ids in (self.item_ids, self.cluster_names)
        )
        return Design(self.person, item[self.item], cluster[self.item])

    @property
    def compared_factors(self) -> dict[str, Factor]:
        """The factors whose effects are reported. A condition that is either named or empty is one too."""
        lone = {name: factor for name, factor in self.conditions.items() if len(factor.levels) == 1}
        factors = without_crossed_condition(self.factors | lone)
        return {name: with_empty_level(factor) for name, factor in factors.items()}

    def sample(self, bootstrap: Bootstrap) -> Sample:
        has_clusters = any(self.clusters) or self.split_by
        cluster = np.unique(self.cluster_names, return_inverse=True)[1] if has_clusters else None
        everything = np.ones(len(self.item), dtype=bool)
        return Sample(
            self.person,
            self.item,
            everything,
            bootstrap,
            cluster,
            means_only=self.means_only,
            unattributed=self.unattributed,
            unsplit=np.unique(self.item_ids, return_inverse=True)[1] if self.split_by else None,
        )


@dataclass(frozen=True)
class GroupRows:
    responses: pd.DataFrame
    predictions: Predictions
    beside: dict[str, np.ndarray]
    """For each model, the number of the prediction that applies to each response, or -1."""
    factor_columns: tuple[str, ...]
    means_only: bool
    unattributed: bool = False
    doubtful_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def where(self, kept: np.ndarray, *notes: str) -> Self:
        beside = {model: number[kept] for model, number in self.beside.items()}
        return replace(self, responses=self.responses[kept], beside=beside, notes=(*self.notes, *notes))

    @cached_property
    def item_ids(self) -> pd.Index:
        return self.responses["item"].cat.remove_unused_categories().cat.categories

    @cached_property
    def item(self) -> np.ndarray:
        return self.item_of(self.responses)

    def item_of(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the index in `item_ids` of each row's item, for rows of either table."""
        return self.item_ids.get_indexer(rows["item"].cat.categories)[codes(rows["item"])]

    @cached_property
    def options(self) -> list[list[str]]:
        """Each item's listed options, which may be none. If its rows list different ones, it has them all."""
        cells = self.responses["options"].cat.remove_unused_categories()
        parsed = [listed_options(cell) for cell in cells.cat.categories]
        options: list[list[str]] = [[] for _ in self.item_ids]
        for pair in np.unique(self.item * len(parsed) + codes(cells)):
            index, cell = divmod(pair, len(parsed))
            options[index] = list(dict.fromkeys([*options[index], *parsed[cell]]))
        return options

    def predicted(self, model: str) -> pd.DataFrame:
        """Return the rows of the model's predictions for these responses."""
        rows = self.predictions.rows
        return rows[np.isin(rows["prediction"], self.beside[model])]

    def not_an_option(self, value: str, item: int) -> str:
        cause = (
            f"{value!r} is not an option of item {self.item_ids[item]!r} ({', '.join(self.options[item])})."
        )
        if value.casefold() in SPELLINGS_OF_MISSING:
            return f"{cause} If it stands for no answer, say so with --missing."
        return cause

    def fill_within_item(self, values: np.ndarray) -> np.ndarray:
        """Return the values with each item's value, such as a truth stated on one row, copied to all its rows."""
        return pd.Series(values).groupby(self.item).transform("max").to_numpy()

    def missing_notes(self) -> Iterator[str]:
        """Yield a warning if some answers look like `NA`. They are kept, since `NA` can be a real answer."""
        meant = {
            *self.responses["truth"].unique(),
            *(option for offered in self.options for option in offered),
        }
        given = sorted(set(self.responses["answer"].unique()) - meant)
        if doubtful := [repr(answer) for answer in given if answer.casefold() in SPELLINGS_OF_MISSING]:
            yield f"Some answers are {listed(doubtful, 'or')}. If that means no answer, say so with --missing."

    def layout(self, *notes: str) -> dict[str, Any]:
        """Return the fields that every scale's Group has, as keyword arguments."""
        rows, person = self.responses, codes(self.responses["participant"])
        position = numbers(rows, "position", thousands=False)
        turn = pd.Series(position).groupby(person).rank(method="dense")
        found = find_factors(rows, self.factor_columns, self.doubtful_columns)
        factors = [(name, factor) for name, factor in found.items() if 2 <= len(factor.levels) <= MAX_LEVELS]
        if dropped := ", ".join(name for name, _ in factors[MAX_FACTORS:]):
            notes = (f"Only {MAX_FACTORS} factors are broken down; not {dropped}.", *notes)
        units = set(rows["cluster_unit"].unique()) - {""}
        parents, clusters = self._by_item("parent_cluster"), self._by_item("cluster")
        return {
            **{column: rows[column].iloc[0] for column in ("block", "question", "format")},
            "item_ids": tuple(self.item_ids),
            "person": person,
            "item": self.item,
            "clusters": tuple(parent or cluster for parent, cluster in zip(parents, clusters, strict=True)),
            "cluster_unit": units.pop() if len(units) == 1 else "",
            "means_only": self.means_only,
            "unattributed": self.unattributed,
            "turn": turn.fillna(0).to_numpy(dtype=int) - 1,
            "position": position,
            "factors": dict(factors[:MAX_FACTORS]),
            "conditions": {name: factor for name, factor in found.items() if factor.varies_within_items},
            "families": self.predictions.families,
            "answered": {model: number >= 0 for model, number in self.beside.items()},
            "notes": (*notes, *self.notes),
        }

    def _by_item(self, column: str) -> pd.Index:
        rows, cell = self.responses, codes(self.responses[column])
        first = cell[np.unique(self.item, return_index=True)[1]]
        differs = cell != first[self.item]
        if differs.any():
            cause = f"item {rows['item'].iloc[differs.argmax()]!r} has another {column} in an earlier row."
            raise fault(rows, differs.argmax(), cause)
        return rows[column].cat.categories[first]


# Where options are shared, people's slips leave a stray answer on more of the items than this.
FEW_STRAYS = 0.1
# With fewer items than this, it could be chance that none shows all the options.
FEWEST_ITEMS = 8
OWN_OPTIONS = (
    "The items do not seem to share their options, so each one's are taken from its own answers and truth. "
    "To say what they were, list them in an options column."
)


def inferred_options(
    given: np.ndarray, truths: np.ndarray, predicted: np.ndarray, items: int
) -> list[tuple[int, ...]] | None:
    """Return each item's options where none are listed, or None if every item offers them all.

    The arrays hold pairs of an item and a value. If options that an item never had were counted, a coin would
    beat guessing just by knowing the real ones. A prediction can confirm an option but adds none, or one
    model would move the line for the others.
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
    """Return whether the items each draw a few options from a common set, as in pairs of objects."""
    by_item = met.groupby("item")["is_stray"]
    shown = by_item.size()
    if len(shown) < FEWEST_ITEMS or shown.max() == values or shown.median() < 2:
        return False
    has_few_strays = by_item.any().mean() < FEW_STRAYS
    # With shared options, more raters would keep finding more of them.
    most_reach_the_cap = (shown == shown.max()).mean() >= 0.75
    has_many_raters = np.median(raters[shown.index]) > 2 * shown.max()
    return bool(has_few_strays or (most_reach_the_cap and has_many_raters))
