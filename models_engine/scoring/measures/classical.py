"""The classical tests of Nguyen and Gonzalez (2021), and questionnaire scores. Only participants are random."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtr, ndtri, stdtrit

from models_engine.scoring.measures.estimate import TAIL
from models_engine.scoring.results import Anova, Correlation, Measure, PairedT, Questionnaire, Test

# Means of a few answers tie often, and floating-point noise must not break those ties.
DECIMALS = 12
MAX_TIED_RANKS = 13
MAX_EXACT_RANKS = 50


def repeated_measures_anova(scores: np.ndarray) -> Anova:
    """Return the ANOVA of one within-participant factor. `scores` is [P, levels], NaN for a missing level.

    F = (n Σ (level mean - grand mean)² / (k-1)) / (Σ residual² / ((k-1)(n-1))). statsmodels' AnovaRM gives
    the same, but solves a regression with a column for each participant, at cubic cost.
    """
    scores = scores[np.isfinite(scores).all(axis=1)]
    people, levels = scores.shape
    if people < 2:
        return Anova(participants=people, reason="fewer than two participants met every level")
    effects = scores.mean(axis=0) - scores.mean()
    residuals = scores - scores.mean(axis=1, keepdims=True) - effects
    scatter = residuals.T @ residuals
    if np.trace(scatter) < 1e-20:
        return Anova(participants=people, reason="the levels differ in the same way for every participant")
    df = levels - 1, (levels - 1) * (people - 1)
    ratio = (people * effects @ effects / df[0]) / (np.trace(scatter) / df[1])
    epsilon = min(1.0, np.trace(scatter) ** 2 / (df[0] * (scatter**2).sum()))
    return Anova(
        participants=people,
        statistic=ratio,
        df=df,
        p=fdtrc(*df, ratio),
        epsilon=epsilon,
        p_corrected=fdtrc(epsilon * df[0], epsilon * df[1], ratio),
    )


def paired_t_tests(scores: np.ndarray, levels: Sequence[str]) -> list[PairedT]:
    """Return a t test for every pair of levels that somebody met. Bonferroni's factor is their number."""
    from scipy.stats import ttest_1samp

    pairs = {}
    for first, second in combinations(range(len(levels)), 2):
        gaps = (scores[:, first] - scores[:, second]).round(DECIMALS + 2)
        if np.isfinite(gaps).any():
            pairs[levels[first], levels[second]] = gaps[np.isfinite(gaps)]
    tests = []
    for (one, other), gaps in pairs.items():
        mean = mean_with_interval(gaps, (-1, 1))
        test = PairedT(first=one, second=other, participants=len(gaps), difference=mean, reason=mean.reason)
        if mean.reason is None:
            statistic, p = map(float, ttest_1samp(gaps, 0))
            found = {"statistic": statistic, "p": p, "p_bonferroni": min(1.0, p * len(pairs))}
            test = test.model_copy(update=found)
        tests.append(test)
    return tests


def signed_rank(gaps: np.ndarray) -> Test:
    """Return Wilcoxon's two-sided test, without the zeros. It is exact up to 50 ranks, or 13 with ties."""
    differing = gaps.round(DECIMALS)
    differing = differing[differing != 0]
    if len(differing) < 2:
        return Test(participants=len(gaps), reason="fewer than two participants differ from the model")
    _, place, ties = np.unique(abs(differing), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[place]
    smaller = min(ranks[differing > 0].sum(), ranks[differing < 0].sum())
    # scipy gives the same p in both cases, but can take seconds over the first, and is slow to call.
    if len(ranks) <= (MAX_EXACT_RANKS if ties.max() == 1 else MAX_TIED_RANKS):
        # How many sets of the ranks have each sum, counted in halves.
        ways = np.zeros(round(2 * ranks.sum()) + 1)
        ways[0] = 1
        for halves in (2 * ranks).round().astype(int):
            ways[halves:] += ways[:-halves].copy()
        p = 2 * ways[: round(2 * smaller) + 1].sum() / 2 ** len(ranks)
    else:
        p = 2 * ndtr(min(smaller + 0.5 - ranks.sum() / 2, 0) / math.sqrt(ranks @ ranks / 4))
    return Test(participants=len(gaps), statistic=smaller, p=min(1.0, p))


def rank_correlation(scale: str, scores: np.ndarray, accuracy: np.ndarray) -> Correlation:
    """Return Kendall's tau-b. Its interval is normal in atanh(tau), with variance 0.437 / (n - 4)."""
    from scipy.stats import kendalltau

    people, accuracy = len(scores), accuracy.round(DECIMALS)
    if people < 5 or np.ptp(scores) == 0 or np.ptp(accuracy) == 0:
        reason = "fewer than five participants" if people < 5 else "everyone has the same score"
        return Correlation(scale=scale, participants=people, tau=Measure(reason=reason), reason=reason)
    tau, p = map(float, kendalltau(scores, accuracy))
    # A perfect tau is taken as half a discordant pair short of it, so that its interval has a width.
    limit = 1 - 2 / (people * (people - 1))
    centre, reach = (
        math.atanh(min(max(tau, -limit), limit)),
        ndtri(1 - TAIL) * math.sqrt(0.437 / (people - 4)),
    )
    low, high = min(math.tanh(centre - reach), tau), max(math.tanh(centre + reach), tau)
    measure = Measure(value=tau, low=low, high=high, method="fisher", participants=people)
    return Correlation(scale=scale, participants=people, statistic=tau, p=p, tau=measure)


def mean_with_interval(values: np.ndarray, bounds: tuple[float, float]) -> Measure:
    """Return the mean of participants' values, with Student's 95% interval."""
    people, mean = len(values), float(values.mean())
    if people < 2 or np.ptp(values) < 10**-DECIMALS:
        reason = "there is one participant" if people < 2 else "it is the same for every participant"
        return Measure(value=mean, reason=reason, participants=people)
    reach = stdtrit(people - 1, 1 - TAIL) * values.std(ddof=1) / math.sqrt(people)
    low, high = max(mean - reach, bounds[0]), min(mean + reach, bounds[1])
    return Measure(value=mean, low=low, high=high, method="t", participants=people)


def scale_scores(answers: pd.DataFrame) -> dict[str, pd.Series]:
    """Return each questionnaire's scores by person: a point for each right answer. Unmarked blocks have none."""
    marked = answers.dropna(subset="mark")
    return {name: rows.groupby("person")["mark"].sum() for name, rows in marked.groupby("scale", sort=False)}


def describe_scales(answers: pd.DataFrame) -> list[Questionnaire]:
    scales = []
    for name, scores in scale_scores(answers).items():
        rows = answers[answers["scale"] == name].groupby("person")
        questions = int(rows["mark"].count().max())
        errors = rows["error_deg"].mean().dropna().to_numpy()
        scales.append(
            Questionnaire(
                name=name,
                questions=questions,
                mean=mean_with_interval(scores.to_numpy(), (0, questions)),
                sd=float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
                error_deg=mean_with_interval(errors, (0, 180)) if len(errors) else None,
            )
        )
    return scales
