"""Models compared on a whole block: their log losses, summed over the questions of each trial."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models_engine.scoring.group_report import MAX_MODELS_FOR_ALL_PAIRS, cluster_notes
from models_engine.scoring.inputs.group import ChoiceGroup, Group
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.paired import log_loss, summed_difference
from models_engine.scoring.measures.ranking import rank
from models_engine.scoring.results import BlockReport, Difference

FEW_TRIALS = "With so few trials, this says nothing of others."


def block_reports(groups: Sequence[Group], bootstrap: Bootstrap) -> list[BlockReport]:
    """A block with one question to a trial, and one group, would only repeat that group's comparison."""
    choices = [group for group in groups if isinstance(group, ChoiceGroup) and group.option_count.max() > 1]
    reports = []
    for block in dict.fromkeys(group.block for group in choices):
        own = [group for group in choices if group.block == block]
        losses = {
            model: np.concatenate([_losses(group, model) for group in own]) for model in own[0].answered
        }
        answered = {model: ~np.isnan(loss) for model, loss in losses.items() if not np.isnan(loss).all()}
        if len(answered) < 2:
            continue
        trials = _Trials(own, bootstrap)
        if len(own) == 1 and trials.whole.size == len(own[0].item):
            continue
        ranks = rank({model: losses[model] for model in answered}, answered)
        order = sorted(answered, key=lambda model: (ranks[model], model))
        pairs = list(combinations(order, 2))[
            : len(order) - 1 if len(order) > MAX_MODELS_FOR_ALL_PAIRS else None
        ]
        differences = [
            trials.difference(first, second, losses[first] - losses[second])
            for first, second in pairs
            if (answered[first] & answered[second]).any()
        ]
        questions = [group.question for group in own]
        reports.append(
            BlockReport(
                block=block,
                questions=questions,
                models=order,
                differences=differences,
                notes=cluster_notes(trials.whole, "trial") or [FEW_TRIALS] * trials.whole.items_fixed,
            )
        )
    return reports


class _Trials:
    """A participant's responses at one position, or without positions to one item, are one trial."""

    def __init__(self, groups: Sequence[ChoiceGroup], bootstrap: Bootstrap) -> None:
        ids = np.unique(np.concatenate([group.item_ids for group in groups]))
        item = np.concatenate([np.searchsorted(ids, group.item_ids)[group.item] for group in groups])
        person = np.concatenate([group.person for group in groups]).astype(np.int64)
        position = np.concatenate([group.position for group in groups])
        step = [person, np.nan_to_num(position), np.where(np.isnan(position), item, -1)]
        # A trial is named by its first item, even for somebody who skipped that question.
        trial = pd.Series(item).groupby(step).transform("min").groupby(item).transform("min").to_numpy()
        keys, self._row = np.unique(person * len(ids) + trial, return_inverse=True)
        cluster = _joined(groups, trial, len(ids)) if any(any(group.clusters) for group in groups) else None
        self.whole = Sample(keys // len(ids), keys % len(ids), np.ones(len(keys), bool), bootstrap, cluster)
        self._largest = log_loss(
            np.zeros(len(item)), np.concatenate([group.option_count for group in groups])
        )

    def difference(self, first: str, second: str, gaps: np.ndarray) -> Difference:
        """`gaps` has one entry for each response, NaN where either model abstained."""
        largest = np.bincount(self._row, np.where(np.isnan(gaps), 0, self._largest))
        shared = self.whole.where(largest > 0)
        measure = summed_difference(shared, np.bincount(self._row, np.nan_to_num(gaps)), float(largest.max()))
        return Difference(
            first=first, second=second, measures={"log_loss": measure}, **shared.counts.model_dump()
        )


def _joined(groups: Sequence[ChoiceGroup], trial: np.ndarray, trials: int) -> np.ndarray:
    """A cluster for each trial code. Trials are in one if a chain of their items' clusters links them."""
    names = np.unique(np.concatenate([group.cluster_names for group in groups]))
    cluster = np.concatenate([np.searchsorted(names, group.cluster_names)[group.item] for group in groups])
    size = trials + len(names)
    links = coo_array((np.ones(len(trial)), (trial, trials + cluster)), shape=(size, size))
    return connected_components(links, directed=False)[1][:trials]


def _losses(group: ChoiceGroup, model: str) -> np.ndarray:
    choices, answered = group.models[model], group.answered[model]
    probability = np.full(len(answered), np.nan)
    if answered.any():
        probability[answered] = choices.shares[choices.prediction[answered], group.answer[answered]]
    return log_loss(probability, group.option_count)
