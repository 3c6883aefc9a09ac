"""Fitting one model: its estimates, their intervals, and predictions for answers that it was not fitted to."""

import math
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit
from threadpoolctl import threadpool_limits

from models_engine.errors import InputError
from models_engine.fitting.answers import Answer, Answers, Asked, Group
from models_engine.fitting.result import (
    FOLDS,
    PLAUSIBLE_DROP,
    Closeness,
    FitOptions,
    ModelFit,
    Parameter,
    Profile,
    Slice,
)
from models_engine.fitting.search import (
    FEWEST_SETTINGS,
    LAPSE,
    Axis,
    Peak,
    Search,
    Settings,
    Smoother,
    interpolated,
    lapses_at,
)
from models_engine.progress import Progress, map_with_progress, stages
from models_engine.questions import Prediction
from models_engine.seeds import stream, subseed

MAX_PARAMETERS = 8
MAX_COMBINATIONS = 16
MAX_CELLS = 1_000_000
MOST_FOLDS = 20
ROUNDING = 1e-9
PROFILE_POINTS = 17
RESEEDS = 20
MOST_PARAMETERS_SLICED = 3
WIDEST_IDENTIFIED = 0.4
"""As a share of the range searched, on that range's own scale."""


class Model(NamedTuple):
    """All that a fit knows of a model."""

    predict: Callable[[dict[str, Any], int | None], Sequence[Prediction | None]]
    """Takes values for some parameters and a seed, or None for its own. Returns a prediction for each thing asked."""
    fitted_parameters: Mapping[str, Sequence[float] | Set[float]]
    plays_parameter: str = ""
    threads: int = 1
    """How many calls of `predict` may run at once. 0 is one for each core."""


@dataclass(frozen=True)
class HeldOut:
    """Predictions that may be scored, since no answer had a part in its own prediction."""

    by_fold: list[list[Prediction]]
    """For each fold of people, a prediction for each thing asked."""
    fold_of_person: dict[int, int]

    def for_person(self, person: int) -> list[Prediction]:
        # Somebody with no answer in the fit was left out of every fold.
        return self.by_fold[self.fold_of_person.get(person, 0)]


# The matrices are small, and threads that wait for each other on a busy machine only slow them down.
@threadpool_limits.wrap(1)
def fit_model(
    model: Model,
    asked: Sequence[Asked],
    given: Sequence[Answer],
    options: FitOptions,
    progress: Progress | None = None,
) -> tuple[ModelFit, HeldOut]:
    """Fit the model to the answers given. It must answer everything that was asked."""
    running, holding_out, resampling = stages(progress, 10, 1, 1)
    answers, rng = Answers(asked, given), stream(options.seed, "declared")
    _check(model, answers)
    runs = _Runs(model, answers, options, rng, running)
    search = runs.search
    best = search.peak(answers.whole)

    held_out = _cross_validate(runs, rng, holding_out)
    fold_of_answer = np.array(
        [held_out.fold_of_person[person] for person in answers.person_of_answer.tolist()]
    )
    the_only_row = np.zeros(answers.responses, int)
    as_run = answers.for_each_number(runs.run({}, None)[None], the_only_row)
    as_fitted = answers.for_each_number(runs.predicted_at(best).with_lapses[None], the_only_row)
    as_held_out = answers.for_each_number(held_out.with_lapses, fold_of_answer)

    has_choices = any(group.scale == "choice" for group in answers.groups)
    refits = _refit(search, options.resamples, rng, resampling)
    reseeded = runs.reseeded_peaks(rng) or [best]
    axes = list(runs.axes)
    if has_choices:
        axes.append(replace(LAPSE, name="guessing") if LAPSE.name in model.fitted_parameters else LAPSE)
    parameters, profiles = _estimates(search, axes, best, refits, reseeded)

    def mean_log_loss(predicted: np.ndarray) -> float | None:
        if not has_choices:
            return None
        return answers.log_loss(
            np.flatnonzero(answers.is_choice), predicted, np.ones(answers.clusters)
        ).item()

    # The normal likelihoods of other answers leave out constants, so their sum would mean nothing to a reader.
    has_only_choices = all(group.scale == "choice" for group in answers.groups)
    fit = ModelFit(
        parameters=parameters,
        without_effect=[name for name in model.fitted_parameters if name not in parameters],
        simulates=runs.simulates,
        participants=answers.people,
        clusters=answers.clusters,
        responses=answers.responses,
        folds=held_out.scenario_folds,
        holds_out_people=len(held_out.own) > 1,
        log_likelihood=best.log_likelihood if has_only_choices else None,
        log_likelihood_sd=round(float(np.std([peak.log_likelihood for peak in reseeded])), 6),
        log_loss=mean_log_loss(as_fitted),
        held_out_log_loss=mean_log_loss(as_held_out),
        groups=[_closeness(answers, group, as_run, as_fitted, as_held_out, rng) for group in answers.groups],
        profiles=profiles,
        slices=_slices(search, runs.axes, best),
    )
    return fit, HeldOut([answers.as_predictions(own) for own in held_out.own], held_out.fold_of_person)


def _check(model: Model, answers: Answers) -> None:
    if len(model.fitted_parameters) > MAX_PARAMETERS:
        raise InputError(f"Its fitted_parameters may name at most {MAX_PARAMETERS} parameters.")
    for name, allowed in model.fitted_parameters.items():
        ends = sorted(allowed) if isinstance(allowed, Set) else list(allowed)
        has_its_size = len(ends) >= 2 if isinstance(allowed, Set) else len(ends) == 2
        if not (has_its_size and -math.inf < ends[0] < ends[-1] < math.inf):
            raise InputError(
                f"Its fitted_parameters must give {name} a range from low to high, or a set of two or more numbers."
            )
    sizes = [len(allowed) for allowed in model.fitted_parameters.values() if isinstance(allowed, Set)]
    if math.prod(sizes) > MAX_COMBINATIONS:
        raise InputError(
            f"The sets in its fitted_parameters have {math.prod(sizes)} combinations, "
            f"and a fit takes up to {MAX_COMBINATIONS}."
        )
    if answers.clusters < FOLDS or not answers.groups:
        raise InputError(
            f"A fit holds out whole scenarios, so it needs answers to at least {FOLDS}. It has {answers.clusters}."
        )
    if answers.cells > MAX_CELLS:
        raise InputError(
            f"A fit takes up to {MAX_CELLS:,} options and ratings, counted for a model that learns over all the "
            f"orders of trials shown. These answers have {answers.cells:,}."
        )


class _Predicted(NamedTuple):
    own: np.ndarray
    with_lapses: np.ndarray


class _CrossValidation(NamedTuple):
    """Held-out predictions, as [fold of people, cell]."""

    own: np.ndarray
    with_lapses: np.ndarray
    fold_of_person: dict[int, int]
    scenario_folds: int


class _Runs:
    """Runs a model at many settings, and makes the search over its predictions."""

    def __init__(
        self,
        model: Model,
        answers: Answers,
        options: FitOptions,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._model, self._answers, self._options = model, answers, options
        declared = [Axis.declared(name, allowed) for name, allowed in model.fitted_parameters.items()]
        self.simulates, matter = self._probe(declared)
        # The search expects the parameters with a range before those with choices.
        self.axes = sorted(matter, key=lambda axis: bool(axis.choices))
        settings = Settings.over(self.axes, rng, simulates=self.simulates)
        predicted = self._run_at(settings, progress)
        self._smoother = Smoother(answers, settings.spread, predicted) if self.simulates else None
        surfaces = self._smoother.surfaces() if self._smoother else interpolated(settings.spread, predicted)
        self.search = Search(answers, settings, surfaces)

    def run(self, values: dict[str, Any], seed: int | None) -> np.ndarray:
        cells = self._answers.in_cells(self._model.predict(values, seed))
        if np.isnan(cells).any():
            where = ", ".join(f"{name} {value:.3g}" for name, value in values.items())
            raise InputError(
                f"With {where} it abstains on items that it otherwise answers. Narrow its ranges."
            )
        return cells

    def predicted_at(self, peak: Peak) -> _Predicted:
        """Return the predictions at a peak: an average over seeds, or else those of the model itself."""
        if self.simulates:
            own = self.search.predicted(peak.position[None])[0]
        else:
            # The model is run again, so that no error of interpolation can flatter it.
            own = self.run(_values_at(self.axes, peak.position), None)
        return _Predicted(own, self._answers.with_lapses(own, LAPSE.value(peak.position[-1])))

    def reseeded_peaks(self, rng: np.random.Generator) -> list[Peak]:
        """Return the peaks that other seeds might have given. An exact model has none."""
        if self._smoother is None:
            return []
        searches = (
            Search(self._answers, self.search.settings, self._smoother.reseeded(rng)) for _ in range(RESEEDS)
        )
        return [search.peak(self._answers.whole) for search in searches]

    def _probe(self, declared: list[Axis]) -> tuple[bool, list[Axis]]:
        """Return whether the seed changes a prediction, and the parameters that do, from the middle of the ranges."""
        middle = _values_at(declared, np.zeros(len(declared))) | self._plays(FEWEST_SETTINGS)
        at_middle = self.run(middle, None)

        def differs(values: dict[str, float], seed: int | None) -> bool:
            return bool(np.abs(self.run(middle | values, seed) - at_middle).max() > ROUNDING)

        matter = [
            axis
            for axis in declared
            if any(differs({axis.name: axis.value(at)}, None) for at in (-1, 0.3, 1))
        ]
        # With choices, there is still the lapse to estimate.
        if not matter and not self._answers.is_choice.any():
            raise InputError("None of its fitted_parameters changes its answers to these questions.")
        return differs({}, self._seed("probe")), matter

    def _run_at(self, settings: Settings, progress: Progress) -> np.ndarray:
        """Return the predictions as [combination of choices, setting, cell]."""
        points = list(product(settings.choices, settings.spread))
        predicted = np.empty((len(points), self._answers.cells))

        def run_point(number: int) -> None:
            chosen, spread = points[number]
            values = _values_at(self.axes, np.concatenate([spread, chosen]))
            if self.simulates:
                predicted[number] = self.run(values | self._plays(len(settings.spread)), self._seed(number))
            else:
                predicted[number] = self.run(values, None)

        if self._model.threads == 1:
            # The work stays on this thread, since `predict` may itself report progress.
            for number in range(len(points)):
                progress(number, len(points))
                run_point(number)
        else:
            map_with_progress(run_point, range(len(points)), progress, self._model.threads)
        return predicted.reshape(len(settings.choices), len(settings.spread), -1)

    def _plays(self, settings: int) -> dict[str, int]:
        """Return the parameter value that shares the option `plays` between this many settings."""
        name = self._model.plays_parameter
        return {name: math.ceil(self._options.plays / settings)} if name else {}

    def _seed(self, purpose: object) -> int:
        return subseed(self._options.seed, "fit", purpose) % 2**31


def _values_at(axes: Sequence[Axis], position: np.ndarray) -> dict[str, float]:
    return {axis.name: axis.value(position[number]) for number, axis in enumerate(axes)}


def _cross_validate(runs: _Runs, rng: np.random.Generator, progress: Progress) -> _CrossValidation:
    """Predict each cell by a fit that left out its scenario.

    Choices are scored answer by answer, so with those the fold's people are left out too. A fold's straight line
    for ratings is not kept: it leans away from the scenarios left out, and would lower their correlation.
    """
    answers = runs.search.answers
    people, person = np.unique(answers.person_of_answer, return_inverse=True)
    if answers.is_choice.any() and len(people) >= FOLDS:
        people_folds, folds = FOLDS, FOLDS
    else:
        people_folds, folds = 1, min(answers.clusters, MOST_FOLDS)
    fold_of_cluster = rng.permutation(answers.clusters) % folds
    fold_of_person = rng.permutation(len(people)) % people_folds
    own, with_lapses = np.empty((2, people_folds, answers.cells))
    for done, (of_people, of_clusters) in enumerate(product(range(people_folds), range(folds))):
        progress(done, people_folds * folds)
        is_kept = fold_of_cluster[answers.cluster_of_answer] != of_clusters
        if people_folds > 1:
            is_kept &= fold_of_person[person] != of_people
        predicted = runs.predicted_at(runs.search.peak(answers.totals(is_kept)))
        left_out = fold_of_cluster[answers.cluster] == of_clusters
        own[of_people, left_out] = predicted.own[left_out]
        with_lapses[of_people, left_out] = predicted.with_lapses[left_out]
    by_person = dict(zip(people.tolist(), fold_of_person.tolist(), strict=True))
    return _CrossValidation(own, with_lapses, by_person, folds)


@dataclass(frozen=True)
class _Refits:
    """The best positions [refit, coordinate], with the scenarios, the people or single answers resampled."""

    scenarios: np.ndarray
    people: np.ndarray
    answers: np.ndarray
    units: int
    """The smaller of the numbers of scenarios and of people."""

    def interval(self, coordinate: int, between_seeds: float) -> list[float]:
        """Return positions that a 95% interval must hold: the middle of the refits on scenarios, and on people.

        Those on scenarios are first stretched to the two-way variance, scenarios + people - answers, plus the
        variance between seeds. Resampling scenarios and people at once would count the answers' noise three times.
        """
        scenarios, people = self.scenarios[:, coordinate], self.people[:, coordinate]
        added = max(people.var() - self.answers[:, coordinate].var(), 0) + between_seeds
        stretch = math.sqrt(1 + added / max(scenarios.var(), 1e-12))
        stretched = scenarios.mean() + stretch * (scenarios - scenarios.mean())
        tail = _tail(self.units)
        return np.quantile([stretched, people], [tail, 1 - tail], axis=1).clip(-1, 1).ravel().tolist()


def _refit(search: Search, resamples: int, rng: np.random.Generator, progress: Progress) -> _Refits:
    answers = search.answers

    def resampling(unit_of_answer: np.ndarray, watch: Progress) -> np.ndarray:
        units, unit = np.unique(unit_of_answer, return_inverse=True)
        positions = []
        for done in range(resamples):
            watch(done, resamples)
            positions.append(search.peak(answers.totals(_drawn(len(units), rng)[unit])).position)
        return np.array(positions)

    if answers.people == 1:
        # A table of means has no people to resample.
        scenarios = resampling(answers.cluster_of_answer, progress)
        unmoved = search.peak(answers.whole).position + np.zeros_like(scenarios)
        return _Refits(scenarios, unmoved, unmoved, answers.clusters)
    first, second, third = stages(progress, 1, 1, 1)
    return _Refits(
        scenarios=resampling(answers.cluster_of_answer, first),
        people=resampling(answers.person_of_answer, second),
        answers=resampling(np.arange(answers.responses), third),
        units=min(answers.clusters, answers.people),
    )


def _drawn(units: int, rng: np.random.Generator) -> np.ndarray:
    """Return how often each unit comes in one resample."""
    return np.bincount(rng.integers(units, size=units), minlength=units)


def _tail(units: int) -> float:
    """Return the share to cut from each end for a 95% interval. It is under 2.5%, as few units look too sure."""
    return float(ndtr(math.sqrt(units / (units - 1)) * stdtrit(units - 1, 0.025)))


def _estimates(
    search: Search, axes: Sequence[Axis], best: Peak, refits: _Refits, reseeded: Sequence[Peak]
) -> tuple[dict[str, Parameter], dict[str, Profile]]:
    """Return each parameter's estimate and profile likelihood, by name."""
    parameters, profiles = {}, {}
    for number, axis in enumerate(axes):
        steps = _profile_steps(axis, best.position[number])
        heights = np.array([search.peak(search.answers.whole, {number: at}).log_likelihood for at in steps])
        drops = np.minimum(heights - best.log_likelihood, 0)
        profiles[axis.name] = Profile(
            values=list(map(axis.value, steps)), drops=drops.tolist(), is_log=axis.is_log
        )
        by_seed = np.array([peak.position[number] for peak in reseeded])
        # Where the likelihood is flat, refits can look sure because the optimiser never leaves its start.
        # So the interval also holds every value that is nearly as likely as the best.
        plausible = [*refits.interval(number, by_seed.var()), *steps[drops >= -PLAUSIBLE_DROP]]
        is_lapse = number == len(best.position) - 1
        parameters[axis.name] = _parameter(axis, best.position[number], plausible, by_seed, is_lapse=is_lapse)
    return parameters, profiles


def _profile_steps(axis: Axis, best: float) -> np.ndarray:
    return np.unique([*axis.steps(PROFILE_POINTS), best])


def _parameter(
    axis: Axis, best: float, plausible: list[float], by_seed: np.ndarray, *, is_lapse: bool
) -> Parameter:
    """Turn positions into an estimate, with an interval that holds all the plausible ones."""
    lowest, highest = min(best, *plausible), max(best, *plausible)
    if axis.choices:
        steps = axis.steps()
        lowest, highest = (steps[np.abs(steps - end).argmin()] for end in (lowest, highest))
    low, high = axis.value(lowest), axis.value(highest)
    identified = bool((highest - lowest) / 2 <= WIDEST_IDENTIFIED)
    notes = []
    if not identified:
        notes.append(f"These data cannot identify it: any value from {low:.2g} to {high:.2g} may be right.")
    elif not is_lapse and max(-lowest, highest) > 1 - 1e-6:
        notes.append(
            f"The interval ends where the search does ({axis.low:g} to {axis.high:g}), and may truly go further."
        )
    if axis.choices:
        notes.append(f"Only these values were tried: {', '.join(f'{value:g}' for value in axis.choices)}.")
    return Parameter(
        value=axis.value(best),
        low=low,
        high=high,
        simulation_sd=float(np.std([axis.value(at) for at in by_seed])),
        searched=(axis.low, axis.high),
        identified=identified,
        note=" ".join(notes),
    )


def _slices(search: Search, axes: Sequence[Axis], best: Peak) -> list[Slice]:
    """Return, for each pair of parameters, the highest log-likelihood over the third. Larger models get none."""
    if not 2 <= len(axes) <= MOST_PARAMETERS_SLICED:
        return []
    answers = search.answers
    steps = [_profile_steps(axis, best.position[number]) for number, axis in enumerate(axes)]
    heights = np.empty([len(own) for own in steps])
    for index in np.ndindex(heights.shape):
        position = np.array([[*(steps[number][at] for number, at in enumerate(index)), best.position[-1]]])
        heights[index] = answers.log_likelihood(
            answers.whole, search.predicted(position), lapses_at(position)
        )[0]
    drops = (heights - heights.max()).round(2)
    slices = []
    for across, up in combinations(range(len(axes)), 2):
        others = tuple(number for number in range(len(axes)) if number not in (across, up))
        slices.append(Slice(across=axes[across].name, up=axes[up].name, drops=drops.max(others).T.tolist()))
    return slices


def _closeness(
    answers: Answers,
    group: Group,
    as_run: np.ndarray,
    as_fitted: np.ndarray,
    held_out: np.ndarray,
    rng: np.random.Generator,
) -> Closeness:
    measure = answers.log_loss if group.scale == "choice" else answers.correlation

    def figure(predicted: np.ndarray) -> float | None:
        found = measure(group.cells, predicted, np.ones(answers.clusters)).item()
        return None if math.isnan(found) else found

    resampled = measure(group.cells, held_out, np.array([_drawn(answers.clusters, rng) for _ in range(1000)]))
    known, tail = resampled[~np.isnan(resampled)], _tail(answers.clusters)
    low, high = np.quantile(known, [tail, 1 - tail]).tolist() if len(known) else (None, None)
    return Closeness(
        block=group.block,
        question=group.question,
        range=group.range,
        measure="log_loss" if group.scale == "choice" else "correlation",
        as_run=figure(as_run),
        as_fitted=figure(as_fitted),
        held_out=figure(held_out),
        low=low,
        high=high,
    )
