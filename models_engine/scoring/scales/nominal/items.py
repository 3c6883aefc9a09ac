"""People's votes and models' probabilities, item by item."""

import numpy as np
from scipy.sparse import csr_array

from models_engine.scoring.measures import votes
from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.items import shown_options
from models_engine.scoring.results import ItemAnswers
from models_engine.scoring.scales.nominal.group import ChoiceGroup


class ChoiceItems:
    def __init__(self, group: ChoiceGroup, whole: Sample) -> None:
        self.group, self.raters = group, whole.raters
        self.people = votes.as_shares(votes.count_votes(whole, group.answer, len(group.values)))
        self.truths = whole.item_means(group.truth).round().astype(int)
        self.models: dict[str, csr_array] = {}
        self.gaps: dict[str, np.ndarray] = {}
        for model, choices in group.models.items():
            if (mask := group.answered[model]).any():
                item, size = group.item[mask], int(mask.sum())
                yoked = csr_array((np.ones(size), (item, np.arange(size))), (whole.items, size))
                shares = votes.as_shares((yoked @ choices.shares[choices.prediction[mask]]).sorted_indices())
                answered = np.unique(item)
                self.models[model], self.gaps[model] = shares, np.full(whole.items, np.nan)
                self.gaps[model][answered] = votes.divergence(shares[answered], self.people[answered])

    def answers(self, item: int) -> ItemAnswers:
        group, human, truth = self.group, _row(self.people, item), self.truths[item]
        shares = {
            model: _row(predicted, item)
            for model, predicted in self.models.items()
            if np.isfinite(self.gaps[model][item])
        }
        peak = np.max([human, *shares.values()], axis=0)
        options = shown_options(group.listed[item] or np.flatnonzero(peak).tolist(), peak)
        return ItemAnswers(
            **group.item_name(item),
            truth=group.values[truth] if truth >= 0 else None,
            responses=int(self.raters[item]),
            options=[group.values[option] for option in options],
            humans=human[options].tolist(),
            models={model: predicted[options].tolist() for model, predicted in shares.items()},
            gaps={model: self.gaps[model][item] for model in shares},
        )


def _row(weights: csr_array, index: int) -> np.ndarray:
    stored = slice(*weights.indptr[index : index + 2])
    return np.bincount(weights.indices[stored], weights.data[stored], weights.shape[1])
