"""A choice, option by option: the shares that a factor may change, and the votes that a model misses."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from models_engine.scoring.effects import MAX_SHARES, Quantity
from models_engine.scoring.measures.estimate import SHARE
from models_engine.scoring.measures.misses import Miss, miss_of_votes
from models_engine.scoring.measures.votes import rows_of, with_entries
from models_engine.scoring.scales.nominal.group import ChoiceGroup


def option_shares(group: ChoiceGroup, models: Sequence[str]) -> list[Quantity]:
    """Return whether each option was chosen, if the items draw on a few. Of two, the first says it all."""
    menus = group.menus
    values = [value for value in dict.fromkeys(menus.value.tolist()) if value < len(group.values)]
    if not 2 <= len(values) <= MAX_SHARES:
        return []
    found = []
    for value in values[:1] if len(values) == 2 else values:
        is_offered = np.isin(group.menu, menus.menu[menus.value == value])
        predicted = {}
        for model in models:
            choices = group.models[model]
            share = choices.shares[:, [value]].toarray()[choices.prediction, 0]
            predicted[model] = np.where(is_offered & group.answered[model], share, np.nan)
        people = np.where(is_offered, group.answer == value, np.nan)
        found.append(Quantity("share", people, predicted, SHARE, option=group.values[value]))
    return found


def missed_votes(group: ChoiceGroup, model: str, forms: Sequence[tuple[float, float]]) -> list[Miss]:
    """Return how the model misses each item's votes, at each pair of a temperature and a lapse."""
    choices, mask, items = group.models[model], group.answered[model], len(group.item_ids)
    item, ones = group.item[mask], np.ones(mask.sum())
    votes = csr_array((ones, (item, group.answer[mask])), (items, len(group.values)))
    # Summed response by response, so that it does not matter whether scripts share a row of predictions.
    raters, options = np.bincount(item, minlength=items), np.ones(items)
    predicted, starts = choices.prediction[mask][item.argsort(kind="stable")], np.r_[0, raters.cumsum()]
    yoked = csr_array((ones, predicted, starts), (items, choices.shares.shape[0]))
    options[group.item] = group.option_count
    # An option that nobody chose and that the model rules out needs no test.
    tested_item, value = (votes + yoked @ choices.shares).nonzero()
    found = []
    for temperature, lapse in forms:
        tempered = _tempered(choices.shares, temperature)
        expected = (yoked @ tempered).sorted_indices()[tested_item, value]
        shares = (1 - lapse) * expected / raters[tested_item] + lapse / options[tested_item]
        found.append(miss_of_votes(votes[tested_item, value], shares, tested_item, options))
    return found


def _tempered(shares: csr_array, temperature: float) -> csr_array:
    row = rows_of(shares)
    powers = (shares.data / np.maximum.reduceat(shares.data, shares.indptr[:-1])[row]) ** temperature
    return with_entries(shares, powers / np.bincount(row, powers)[row])
