"""Holds out whole teams for testing, and scores a trained model with intervals from resampling teams."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from models_engine.networks.model_cards import BY_ROWS
from models_engine.scoring.measures.estimate import SHARE, Estimate
from models_engine.scoring.results import Counts, Measure

RESAMPLES = 2000
MAX_UNITS = 500


def shuffled_teams(teams: Iterable[str], seed: int) -> list[str]:
    """Return each team once, in a seeded order that does not depend on the order of the data."""
    names = sorted(set(teams))
    return [names[index] for index in np.random.default_rng(seed).permutation(len(names))]


def held_out(teams: Iterable[str], test_share: float, seed: int) -> set[str]:
    """Return the teams to test on. With two or more teams and a share above 0, each side gets at least one."""
    names = shuffled_teams(teams, seed)
    fewest = 1 if test_share > 0 else 0
    count = min(max(round(test_share * len(names)), fewest), len(names) - 1)
    return set(names[:count])


def share(hits: ArrayLike, cases: ArrayLike, teams: Sequence[str], if_no_cases: str) -> Measure:
    """Return sum(hits) / sum(cases) over the rows, with a 95% interval.

    A team's rows are alike, so whole teams are resampled. One team gives no interval. Where no team is named,
    runs of rows stand in for teams.
    """
    hits, cases = np.asarray(hits, float), np.asarray(cases, float)
    if not cases.sum():
        return Measure(reason=if_no_cases)
    units = np.unique(np.asarray(teams, dtype=str), return_inverse=True)[1]
    one_team = units.max() == 0
    if one_team and teams[0]:
        return Measure(
            value=float(hits.sum() / cases.sum()), reason="no interval from one team", items=len(cases)
        )
    if one_team:
        units = np.arange(len(cases)) * min(len(cases), MAX_UNITS) // len(cases)
    units = units % MAX_UNITS
    unit_hits, unit_cases = np.bincount(units, hits), np.bincount(units, cases)
    count = len(unit_cases)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    with np.errstate(invalid="ignore"):
        resampled = (draws @ unit_hits) / (draws @ unit_cases)
    informative = int((unit_cases > 0).sum())
    counts = Counts(participants=informative, items=informative, responses=len(cases))
    note = BY_ROWS if one_team else ""
    measure = Estimate(float(hits.sum() / cases.sum()), resampled, counts, SHARE, note=note).measure()
    return measure.model_copy(update={"participants": None, "items": len(cases), "responses": None})


def detection_scores(truth: np.ndarray, predicted: np.ndarray, teams: Sequence[str]) -> dict[str, Measure]:
    hits = truth & predicted
    return {
        "precision": share(hits, predicted, teams, "nothing was predicted positive"),
        "recall": share(hits, truth, teams, "no test row is positive"),
        "f1": share(hits, (truth.astype(int) + predicted) / 2, teams, "no test row is positive"),
    }
