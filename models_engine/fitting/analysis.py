"""Fitting both models to a study's answers."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from models_engine.errors import InputError
from models_engine.fitting import bayesian, ibl, uncertainty
from models_engine.fitting.cells import OPTIONS, Answers, Cells, Participant
from models_engine.fitting.held_out import HeldOut
from models_engine.fitting.likelihood import LAPSE, Search
from models_engine.fitting.result import FOLDS, Fit, FitOptions, ModelFit
from models_engine.fitting.surface import Axis
from models_engine.progress import Progress, stages
from models_engine.questions import Trial
from models_engine.scoring.scales.nominal.calibration import log_loss
from models_engine.seeds import stream


# The matrices are small, and threads that wait for each other on a busy machine only slow them down.
@threadpool_limits.wrap(1)
def fit_models(
    scripts: Sequence[Sequence[Trial]],
    participants: Sequence[Participant],
    options: FitOptions,
    progress: Progress | None = None,
    *,
    simulated: bool = False,
    threads: int = 0,
) -> tuple[Fit, dict[str, HeldOut]]:
    """The fit, and by model the predictions that may be scored."""
    steps = iter(stages(progress, 20, 4, 1))
    cells = Cells(scripts)
    answers = Answers.of(cells, participants)
    people, stimuli = _units(answers)
    if min(people, stimuli) < FOLDS:
        raise InputError(
            f"A fit holds out people and stimuli in {FOLDS} folds, so it needs at least {FOLDS} of each. "
            f"The answers come from {people} and {stimuli}."
        )
    surfaces = {
        "ibl": (ibl.AXES, ibl.ibl_surfaces(cells, options.plays, options.seed, next(steps), threads)),
        "bayesian": (bayesian.AXES, bayesian.bayesian_surfaces(cells)),
    }
    models, held_out = {}, {}
    for model, (axes, of_model) in surfaces.items():
        search = Search(of_model)
        held_out[model] = HeldOut.predict(search, answers, len(participants), stream(options.seed, "folds"))
        models[model] = fit_model(search, axes, held_out[model], options, next(steps))
    counts = {"participants": people, "stimuli": stimuli, "responses": len(answers.cell)}
    return Fit(simulated=simulated, options=options, models=models, **counts), held_out


def fit_model(
    search: Search, axes: Sequence[Axis], held_out: HeldOut, options: FitOptions, progress: Progress
) -> ModelFit:
    answers = held_out.answers
    counts = answers.counts()
    best = search.peak(counts)
    profiles = {axis.name: uncertainty.profile(search, counts, best, axis) for axis in (*axes, LAPSE)}
    rng = stream(options.seed, "resamples")
    refits, units = uncertainty.refit(search, answers, options.resamples, rng, progress), min(_units(answers))
    parameters = {
        axis.name: uncertainty.describe(axis, best.values[axis.name], refits, profiles[axis.name], units)
        for axis in (*axes, LAPSE)
    }
    return ModelFit(
        parameters=parameters,
        log_likelihood=best.log_likelihood,
        log_likelihood_sd=round(float(np.std(refits.seeds["log_likelihood"], ddof=1)), 6),
        log_loss=float(log_loss(best.probabilities()[answers.cell, answers.option], OPTIONS).mean()),
        held_out_log_loss=held_out.log_loss(),
        profiles=profiles,
        slices=uncertainty.slices(search, counts, best, profiles),
    )


def _units(answers: Answers) -> tuple[int, int]:
    return len(np.unique(answers.person)), len(np.unique(answers.stimulus))
