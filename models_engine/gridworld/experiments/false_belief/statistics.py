"""The divergence that scores Experiment 2, and the paper's test of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def jensen_shannon(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """H((p + q) / 2) - (H(p) + H(q)) / 2 in bits, along the last axis: 0 for equal, 1 for disjoint."""
    from scipy.special import entr

    nats = (entr((first + second) / 2) - (entr(first) + entr(second)) / 2).sum(axis=-1)
    return np.clip(nats / math.log(2), 0, 1)


def t_test(observer: ArrayLike, agent: ArrayLike) -> dict[str, Any]:
    """Welch's two-sample test, two-sided. With samples of one size its t is Student's too."""
    from scipy.stats import ttest_ind_from_stats

    samples = [np.asarray(scores, float) for scores in (observer, agent)]
    if not any(np.ptp(sample) for sample in samples):
        return {"t": None, "p": None, "reason": "neither set of scores varies"}
    summaries = [number for sample in samples for number in (sample.mean(), sample.std(ddof=1), len(sample))]
    t, p = ttest_ind_from_stats(*summaries, equal_var=False)
    return {"t": float(t), "p": float(p)}
