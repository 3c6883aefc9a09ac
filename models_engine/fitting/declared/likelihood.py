"""How likely the answers are under a model's predictions p, summed over the groups of questions.

choices                        ln((1 - lapse) p + lapse / options) for each answer
numbers and ticks              normal errors round p, with each group's variance at its best
ratings                        the same round a + b p, with b >= 0
weights                        the same round 1 / options + b (p - 1 / options)

The report ranks ratings and weights by correlation, which a and b do not change, so the fit sets them free.
"""

import numpy as np

from models_engine.fitting.declared.answers import Answers, Group, Totals
from models_engine.scoring.scales.nominal.calibration import log_loss

TINY = 1e-12


def log_likelihood(answers: Answers, totals: Totals, predicted: np.ndarray, lapse: np.ndarray) -> np.ndarray:
    """[setting], from predicted[setting, cell] and lapse[setting]."""
    found = np.zeros(len(predicted))
    for group in answers.groups:
        count, total, squares = (each[group.cells] for each in totals)
        expected = _expected(answers, group, totals, predicted, lapse)
        if group.scale == "choice":
            found += np.log(expected.clip(TINY)) @ total
        elif answered := count.sum():
            errors = squares.sum() - 2 * expected @ total + expected**2 @ count
            found -= answered / 2 * np.log(errors.clip(TINY) / answered)
    return found


def with_lapses(answers: Answers, predicted: np.ndarray, lapse: float) -> np.ndarray:
    """[cell]: the predictions, with the lapse mixed into those of choices."""
    mixed = predicted.copy()
    for cells in (group.cells for group in answers.groups if group.scale == "choice"):
        mixed[cells] = (1 - lapse) * predicted[cells].clip(0) + lapse / answers.options[cells]
    return mixed


def closeness(answers: Answers, group: Group, predicted: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The log loss of choices, and else the correlation with people's means. NaN where there is none.

    It is found once for each row of `draws` [resample, cluster], which says how often each cluster counts.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        if group.scale == "choice":
            cells = group.cells
            votes = draws[:, answers.cluster[cells]] * answers.whole.sum[cells]
            return votes @ log_loss(predicted[cells], answers.options[cells]) / votes.sum(axis=1)
        means = answers.means(group, predicted)
        x, y = means.people - means.people.mean(), means.model - means.model.mean()
        size, of_x, of_y, xx, yy, xy = (
            draws @ np.bincount(means.cluster, values, answers.clusters)
            for values in (np.ones(len(x)), x, y, x * x, y * y, x * y)
        )
        spreads = (xx - of_x**2 / size).clip(0) * (yy - of_y**2 / size).clip(0)
        varies = (spreads > TINY * xx * yy) & (min(np.ptp(x), np.ptp(y)) > TINY)
        return np.where(varies, (xy - of_x * of_y / size) / np.sqrt(spreads), np.nan)


def _expected(
    answers: Answers, group: Group, totals: Totals, predicted: np.ndarray, lapse: np.ndarray
) -> np.ndarray:
    """[setting, cell of the group]"""
    own, count, total = predicted[:, group.cells], totals.counts[group.cells], totals.sum[group.cells]
    if group.scale == "choice":
        return (1 - lapse[:, None]) * own.clip(0) + lapse[:, None] / answers.options[group.cells]
    if group.scale not in ("rating", "weights") or not count.any():
        return own
    if group.scale == "rating":
        middle, centred = total.sum() / count.sum(), own - (own @ count / count.sum())[:, None]
    else:
        middle = 1 / answers.options[group.cells]
        centred = own - middle
    slope = (centred @ (total - count * middle)).clip(0) / (centred**2 @ count + TINY)
    return middle + slope[:, None] * centred
