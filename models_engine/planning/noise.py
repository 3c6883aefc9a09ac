"""How answers vary round what is expected of them: estimating that from a pilot, and drawing it afresh."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from models_engine.errors import InputError
from models_engine.planning.result import PowerOptions
from models_engine.questions import Question
from models_engine.questions.formats import Choice, Number
from models_engine.scoring.measures.bootstrap import renumbered

ANSWER = "answer"
"""The source of the noise that single answers have, beyond all that they share."""
# Without a pilot, the SD of one answer is this share of the scale's range.
SHARE_OF_RANGE = 0.2
USUAL_NOISE = {"choice": 0.4, "multiple": 0.4, "weights": 0.2, "angle": 30.0}
# A number's stated range says nothing of the answers if it is wider than this.
WIDEST_TELLING_RANGE = 1e6
# However a small pilot falls, single answers keep this share of its variance.
LEAST_OF_ANSWERS = 0.05


class Source(NamedTuple):
    """Something that shifts all the answers of each of its units, such as a person's level or their own effect."""

    unit: np.ndarray
    """[n] each answer's unit."""
    loading: np.ndarray
    """[n] how much of the unit's shift the answer gets."""


def assumed_noise(question: Question, options: PowerOptions, predicted_range: float = 0) -> float:
    """Return the SD of one answer, where there is no pilot."""
    shape = question.format
    if options.noise or shape.scored_as in USUAL_NOISE:
        return options.noise or USUAL_NOISE[shape.scored_as]
    if isinstance(shape, Number):
        span = predicted_range or shape.maximum - shape.minimum
        if not 0 < span <= WIDEST_TELLING_RANGE:
            raise InputError(
                f"Nothing says how much answers to {question.key} vary. Give their noise, or collect a few first."
            )
        return SHARE_OF_RANGE * span
    points = list(shape.points.values()) if isinstance(shape, Choice) else shape.rating_range or ()
    return SHARE_OF_RANGE * (max(points) - min(points))


def draw(
    sources: Mapping[str, Source], variances: Mapping[str, float], size: int, rng: np.random.Generator
) -> np.ndarray:
    """Return normal noise for `size` answers."""
    noise = rng.normal(0, np.sqrt(variances[ANSWER]), size)
    for name, (unit, loading) in sources.items():
        if variances.get(name):
            noise += loading * rng.normal(0, np.sqrt(variances[name]), unit.max() + 1)[unit]
    return noise


def variances_of(
    answers: np.ndarray, expected: np.ndarray, sources: Mapping[str, Source]
) -> dict[str, float]:
    """Return the variance of each source, and of single answers, round a regression on `expected` [n, columns].

    With M the regression's residual maker and Z a source's loadings by unit, the sum of squares |Z'My|² is
    expected to be Σ variance × |Z'MZ_j|² over the sources j. In a balanced design, solving that is the ANOVA.
    """
    from scipy.linalg import orth

    size, basis = len(answers), orth(expected)
    residuals = answers - basis @ (basis.T @ answers)
    loadings: dict[str, csr_array] = {}
    for name, (unit, loading) in {ANSWER: Source(np.arange(size), np.ones(size)), **sources}.items():
        loadings[name] = csr_array((loading, (renumbered(unit)[1], np.arange(size))))
    explained = {name: own @ basis for name, own in loadings.items()}

    def overlap(one: str, other: str) -> float:
        shared, first, second = loadings[one] @ loadings[other].T, explained[one], explained[other]
        crossed = (first * (shared @ second)).sum()
        return float(shared.power(2).sum() - 2 * crossed + ((first.T @ first) * (second.T @ second)).sum())

    names = list(loadings)
    moments = np.array([[overlap(one, other) for other in names] for one in names])
    squares = np.array([((own @ residuals) ** 2).sum() for own in loadings.values()])
    # A source that cannot be told from those before it is left out, as a person's own effect is between people.
    kept: list[int] = []
    for index in np.flatnonzero(np.diag(moments) > 1e-9 * size).tolist():
        tried = moments[np.ix_([*kept, index], [*kept, index])]
        scale = np.sqrt(np.diag(tried))
        if np.linalg.eigvalsh(tried / np.outer(scale, scale))[0] > 1e-6:
            kept.append(index)
    variances = np.zeros(len(names))
    while kept:
        variances[:] = 0
        variances[kept] = np.linalg.solve(moments[np.ix_(kept, kept)], squares[kept])
        if variances[1:].min(initial=0) >= 0:
            break
        kept.remove(1 + int(variances[1:].argmin()))
    variances[0] = max(variances[0], LEAST_OF_ANSWERS * residuals.var())
    return dict(zip(names, variances.tolist(), strict=True))
