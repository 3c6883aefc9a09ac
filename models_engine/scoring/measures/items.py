"""People's and models' answers item by item, greatest disagreement first."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from models_engine.scoring.inputs.group import ChoiceGroup, Group, NumberGroup
from models_engine.scoring.measures import votes
from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.quantities import mean_answers
from models_engine.scoring.results import ItemAnswers

MAX_ITEMS = 300
WORST_ITEMS = 4
MAX_OPTIONS = 20
RANGES = 6


def choice_items(group: ChoiceGroup, whole: Sample, closest: str | None) -> list[ItemAnswers]:
    people = votes.as_shares(votes.count_votes(whole, group.answer, len(group.values)))
    models, gaps = {}, {}
    for model, choices in group.models.items():
        if (own := group.answered[model]).any():
            place = group.item[own], choices.prediction[own]
            yoked = csr_array(
                (np.ones(own.sum()), (place[0], np.arange(own.sum()))), (whole.items, own.sum())
            )
            models[model] = votes.as_shares((yoked @ choices.shares[place[1]]).sorted_indices())
            answered = np.unique(place[0])
            gaps[model] = np.full(whole.items, np.nan)
            gaps[model][answered] = votes.divergence(models[model][answered], people[answered])

    truths = whole.item_means(group.truth).round().astype(int)
    found = []
    for item in _shown(group, gaps.get(closest or "")):
        human = _row(people, item)
        shares = {model: _row(own, item) for model, own in models.items() if np.isfinite(gaps[model][item])}
        peak = np.max([human, *shares.values()], axis=0)
        options = list(group.listed[item]) or np.flatnonzero(peak).tolist()
        commonest = set(sorted(options, key=lambda option: -peak[option])[:MAX_OPTIONS])
        options = [option for option in options if option in commonest]
        found.append(
            ItemAnswers(
                item=group.item_ids[item],
                truth=group.values[truths[item]] if truths[item] >= 0 else None,
                responses=int(whole.raters[item]),
                options=[group.values[option] for option in options],
                humans=human[options].tolist(),
                models={model: own[options].tolist() for model, own in shares.items()},
                gaps={model: gaps[model][item] for model in shares},
            )
        )
    return found


def number_items(group: NumberGroup, whole: Sample, closest: str | None) -> list[ItemAnswers]:
    def by_item(sample: Sample, values: np.ndarray) -> np.ndarray:
        means = np.full(whole.items, np.nan)
        means[group.item[sample.mask]] = mean_answers(group, sample, values)[sample.mask]
        return means

    human = by_item(whole, group.answer)
    means = {model: by_item(whole.where(group.answered[model]), own) for model, own in group.models.items()}
    gaps = {model: abs(group.error(own, human)) for model, own in means.items()}
    found = []
    for item in _shown(group, gaps.get(closest or "")):
        here = group.item == item
        given = {model: own[here & group.answered[model]] for model, own in group.models.items()}
        given = {model: own for model, own in given.items() if len(own)}
        pooled = np.concatenate([group.answer[here], *given.values()])
        margin = max(0.5, abs(pooled[0]) * 1e-6) if np.ptp(pooled) <= abs(pooled[0]) * 1e-9 else 0
        edges = np.linspace(pooled.min() - margin, pooled.max() + margin, 2 if margin else RANGES + 1)
        truth = group.truth[here][0]
        found.append(
            ItemAnswers(
                item=group.item_ids[item],
                truth=None if np.isnan(truth) else f"{truth:g}",
                responses=int(here.sum()),
                options=[f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges)],
                humans=_binned(group.answer[here], edges),
                models={model: _binned(own, edges) for model, own in given.items()},
                gaps={model: gaps[model][item] for model in given},
                human_mean=human[item],
                model_means={model: means[model][item] for model in given},
            )
        )
    return found


def _shown(group: Group, gaps: np.ndarray | None) -> np.ndarray:
    """Of very many items: the worst, and the rest at even steps, which keeps the scatter representative."""
    order = np.arange(len(group.item_ids)) if gaps is None else np.argsort(-gaps, kind="stable")
    if len(order) <= MAX_ITEMS:
        return order
    steps = np.linspace(WORST_ITEMS, len(order) - 1, MAX_ITEMS - WORST_ITEMS).astype(int)
    return np.concatenate([order[:WORST_ITEMS], order[steps]])


def _row(weights: csr_array, index: int) -> np.ndarray:
    stored = slice(*weights.indptr[index : index + 2])
    return np.bincount(weights.indices[stored], weights.data[stored], weights.shape[1])


def _binned(values: np.ndarray, edges: np.ndarray) -> list[float]:
    return (np.histogram(values, edges)[0] / len(values)).tolist()
