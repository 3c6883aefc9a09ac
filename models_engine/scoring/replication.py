"""Compares a study's mean answers with those of an earlier sample of people on the same items."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from models_engine.scoring.inputs.dataset import Dataset
from models_engine.scoring.inputs.group import Group
from models_engine.scoring.measures.bootstrap import Bootstrap
from models_engine.scoring.measures.correlation import correlation
from models_engine.scoring.measures.estimate import Estimate
from models_engine.scoring.results import Replication
from models_engine.scoring.scales import SCALES
from models_engine.scoring.scales.correlated import CorrelationMeasures
from models_engine.scoring.scorer import DEFAULT_RESAMPLES, DEFAULT_SEED

ORIGINAL = "original"
# Scored in these formats, a choice has a share for each option and a number has a mean.
WITH_MEANS = {"choice": "weights", "number": "rating"}


def replications(responses: pd.DataFrame, original: pd.DataFrame, source: str) -> list[Replication]:
    """Return each group's correlation with the original's means.

    The original's means take the place of a model's predictions, so the interval is made in the same way.
    """
    bootstrap = Bootstrap(DEFAULT_SEED, DEFAULT_RESAMPLES)
    rows = [
        row
        for group, measures in _with_means(original, None, bootstrap)
        for row in _mean_rows(group, measures)
    ]
    means = pd.DataFrame(rows, columns=["model", "item", "condition", "answer", "probability"])
    means = means[means["item"].isin(responses["item"].unique())].drop_duplicates(
        ["item", "condition", "answer"]
    )
    is_met = (means["condition"] == "") | means["condition"].isin(responses.get("condition", []))
    means = means[is_met]
    if means.empty:
        return []
    found = []
    for group, measures in _with_means(responses, means, bootstrap):
        if ORIGINAL not in measures.answered:
            continue
        here, before = measures.cells.pair(measures.whole.where(measures.answered[ORIGINAL]), ORIGINAL)
        r = correlation(here, before)
        if isinstance(r, Estimate):
            found.append(
                Replication(
                    block=group.block,
                    question=group.question,
                    range=group.range,
                    source=source,
                    correlation=r.measure(),
                    original_means=before.values.tolist(),
                    means=here.values.tolist(),
                )
            )
    return found


def _with_means(
    responses: pd.DataFrame, predictions: pd.DataFrame | None, bootstrap: Bootstrap
) -> Iterator[tuple[Group, CorrelationMeasures]]:
    recast = responses.assign(format=responses["format"].astype(object).replace(WITH_MEANS), truth="")
    for group in Dataset.from_frames(recast, predictions).groups:
        measures = SCALES[group.format].measures(group, group.sample(bootstrap))
        if isinstance(measures, CorrelationMeasures):
            yield group, measures


def _mean_rows(group: Group, measures: CorrelationMeasures) -> Iterator[tuple[str, str, str, str, float]]:
    means = measures.cells.of_people(measures.whole)
    totals = np.bincount(means.item, means.values) if SCALES[group.format].sums_to_one else None
    conditions = [""] * len(group.item_ids)
    if "condition" in group.split_by:
        factor = group.conditions["condition"]
        levels = factor.level[np.unique(group.item, return_index=True)[1]]
        conditions = [factor.levels[level] if level >= 0 else "" for level in levels]
    for cell, (item, mean) in enumerate(zip(means.item.tolist(), means.values.tolist(), strict=True)):
        if not measures.options:
            yield ORIGINAL, group.item_ids[item], conditions[item], repr(mean), 1.0
        elif totals is None or totals[item]:
            share = mean if totals is None else mean / totals[item]
            yield ORIGINAL, group.item_ids[item], conditions[item], measures.options[cell], share
