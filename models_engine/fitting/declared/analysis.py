"""Fitting one observer: its estimates, their intervals, and predictions for scenarios that it was not fitted to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from models_engine.errors import InputError
from models_engine.fitting.declared.answers import Answer, Answers, Asked, Group
from models_engine.fitting.declared.likelihood import closeness, with_lapses
from models_engine.fitting.declared.search import Peak, Search, settings_to_try
from models_engine.fitting.likelihood import LAPSE
from models_engine.fitting.result import (
    FOLDS,
    Closeness,
    FitOptions,
    ObserverFit,
    Parameter,
    Profile,
)
from models_engine.fitting.surface import Axis, values_at
from models_engine.fitting.uncertainty import PROFILE_POINTS, estimate, tail_for
from models_engine.progress import Progress, stages
from models_engine.questions import Prediction
from models_engine.seeds import stream

MAX_PARAMETERS = 8
ROUNDING = 1e-9
MAX_CELLS = 100_000
MOST_FOLDS = 20
LOGARITHMIC_FROM = 10
"""The ratio of a range's ends from which it is searched on a log scale."""

Predict = Callable[[dict[str, Any]], Sequence[Prediction | None]]
"""From values for some parameters, the prediction for each of the things asked."""


@threadpool_limits.wrap(1)
def fit_observer(
    predict: Predict,
    ranges: Mapping[str, tuple[float, float]],
    asked: Sequence[Asked],
    given: Sequence[Answer],
    options: FitOptions,
    progress: Progress | None = None,
) -> tuple[ObserverFit, list[Prediction]]:
    """The fit, and the held-out prediction for each of `asked`, all of which the model must answer."""
    trying, holding_out, resampling = stages(progress, 10, 1, 1)
    answers, rng = Answers(asked, given), stream(options.seed, "declared")
    _check(answers, ranges)

    def run(values: dict[str, float]) -> np.ndarray:
        cells = answers.in_cells(predict(values))
        if np.isnan(cells).any():
            where = ", ".join(f"{name} {value:.3g}" for name, value in values.items())
            raise InputError(
                f"With {where} it abstains on items that it otherwise answers. Narrow its ranges."
            )
        return cells

    declared = [
        Axis(name, *ends, is_log=ends[1] >= LOGARITHMIC_FROM * ends[0] > 0) for name, ends in ranges.items()
    ]
    axes = _that_matter(declared, run)
    settings = settings_to_try(len(axes), rng)
    predicted = np.empty((len(settings), len(answers.cluster)))
    for done, setting in enumerate(settings):
        trying(done, len(settings))
        predicted[done] = run(values_at(axes, setting))
    search = Search(answers, settings, predicted)

    def fitted_to(of_clusters: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The model's own predictions, and the same with lapses. It is run, so no interpolation flatters it."""
        *position, lapse = search.peak(answers.totals(of_clusters)).position
        own = run(values_at(axes, np.array(position)))
        return own, with_lapses(answers, own, LAPSE.value(lapse))

    # A fold's straight line is not kept. It leans away from the scenarios left out, and would lower their r.
    folds = min(answers.clusters, MOST_FOLDS)
    fold, held_out = rng.permutation(answers.clusters) % folds, np.empty((2, len(answers.cluster)))
    for left_out in range(folds):
        holding_out(left_out, folds)
        np.copyto(held_out, fitted_to(fold != left_out), where=fold[answers.cluster] == left_out)

    named: dict[int, Axis] = dict(enumerate(axes))
    if any(group.scale == "choice" for group in answers.groups):
        named[len(axes)] = Axis(
            "guessing" if LAPSE.name in ranges else LAPSE.name, LAPSE.low, LAPSE.high, False
        )
    parameters, profiles = _estimates(
        search, search.peak(answers.whole), named, options.resamples, rng, resampling
    )
    compared = run({}), fitted_to(None)[1], held_out[1]
    fit = ObserverFit(
        parameters=parameters,
        without_effect=[axis.name for axis in declared if axis not in axes],
        participants=answers.people,
        clusters=answers.clusters,
        responses=answers.responses,
        folds=folds,
        groups=[_closeness(answers, group, compared, rng) for group in answers.groups],
        profiles=profiles,
    )
    return fit, answers.as_predictions(held_out[0])


def _check(answers: Answers, ranges: Mapping[str, tuple[float, float]]) -> None:
    if len(ranges) > MAX_PARAMETERS or not all(
        -np.inf < low < high < np.inf for low, high in ranges.values()
    ):
        raise InputError(
            f"Its fitted_parameters may name {MAX_PARAMETERS}, each with a range from low to high."
        )
    if answers.clusters < FOLDS or not answers.groups:
        raise InputError(
            f"A fit holds out whole scenarios, so it needs answers to at least {FOLDS}. It has {answers.clusters}."
        )
    if len(answers.cluster) > MAX_CELLS:
        raise InputError(
            f"A fit takes up to {MAX_CELLS:,} options and ratings, counted for a model that learns over all the "
            f"orders of trials shown. These answers have {len(answers.cluster):,}."
        )


def _that_matter(axes: list[Axis], run: Callable[[dict[str, float]], np.ndarray]) -> list[Axis]:
    """Those that change some prediction, with the others in the middle of their ranges."""
    middle = values_at(axes, np.zeros(len(axes)))
    found = [
        axis
        for axis in axes
        if np.ptp([run(middle | {axis.name: axis.value(at)}) for at in (-1, 0.3, 1)], 0).max() > ROUNDING
    ]
    if not found:
        raise InputError("None of its fitted_parameters changes its answers to these questions.")
    return found


def _estimates(
    search: Search,
    best: Peak,
    axes: dict[int, Axis],
    resamples: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[dict[str, Parameter], dict[str, Profile]]:
    """Each refit resamples both the scenarios and the people."""
    answers, refits = search.answers, []
    for done in range(resamples):
        progress(done, resamples)
        refits.append(
            search.peak(answers.totals(_drawn(answers.clusters, rng), _drawn(answers.people, rng))).position
        )
    tail = tail_for(min(answers.clusters, answers.people if answers.people > 1 else answers.clusters))
    parameters, profiles = {}, {}
    for number, axis in axes.items():
        places = np.unique([*np.linspace(-1, 1, PROFILE_POINTS), best.position[number]])
        heights = (search.peak(answers.whole, {number: at}).log_likelihood for at in places)
        drops = [min(height - best.log_likelihood, 0.0) for height in heights]
        curve = profiles[axis.name] = Profile(
            values=list(map(axis.value, places)), drops=drops, is_log=axis.is_log
        )
        ends = np.quantile(np.array(refits)[:, number], [tail, 1 - tail])
        parameters[axis.name] = estimate(axis, axis.value(best.position[number]), ends, curve)
    return parameters, profiles


def _closeness(
    answers: Answers, group: Group, compared: Sequence[np.ndarray], rng: np.random.Generator
) -> Closeness:
    draws = np.array([_drawn(answers.clusters, rng) for _ in range(1000)])
    resampled, tail = closeness(answers, group, compared[-1], draws), tail_for(answers.clusters)
    known = resampled[~np.isnan(resampled)]
    figures = [closeness(answers, group, own, np.ones((1, answers.clusters))).item() for own in compared]
    figures += np.quantile(known, [tail, 1 - tail]).tolist() if len(known) else [np.nan, np.nan]
    names = ("as_run", "as_fitted", "held_out", "low", "high")
    return Closeness.read(
        {"block": group.block, "question": group.question, "range": group.range}
        | {"measure": "log_loss" if group.scale == "choice" else "correlation"}
        | {name: None if np.isnan(figure) else figure for name, figure in zip(names, figures, strict=True)}
    )


def _drawn(units: int, rng: np.random.Generator) -> np.ndarray:
    """How often a resample holds each."""
    return np.bincount(rng.integers(units, size=units), minlength=units)
