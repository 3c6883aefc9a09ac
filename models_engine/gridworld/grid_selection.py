"""Picking, from thousands of candidates, the test grids on which two models disagree most."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models_engine.catalog import observer_class
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.study import (
    GridworldStudyParameters,
    StudyTrials,
    draw_trial,
    gridworld_trials,
    preferred_colour,
)
from models_engine.gridworld.walk import normalised
from models_engine.gridworld.world import ACTIONS, COLOURS, LEVELS
from models_engine.progress import Progress, map_with_progress, stages
from models_engine.questions import Observer, Trial, walk
from models_engine.seeds import stream, subseed

Model = Literal["ibl", "bayesian", "nearest"]

ASSUMED_LAPSE = 0.1
MIN_CANDIDATES_PER_GRID = 10
RIVAL_TEMPERATURES = (0.25, 0.5, 1, 2, 4, 8)
RIVAL_LAPSES = (0.01, 0.1, 0.2, 0.35, 0.5, 0.75, 1)
ROUNDS = ((5, 300), (20, 60), (100, 0))
"""The IBL observer's draws for each grid, and how many grids go on. Each round has a fresh seed, so a
grid that got through by luck is found out in the next."""


class ChoiceParameters(GridworldStudyParameters):
    test_grids: Literal["random", "chosen"] = Field(
        "random",
        title="Test grids",
        description="chosen picks the candidates on which the two models below disagree most. Far fewer "
        "people then tell those models apart, but accuracy on such grids is not accuracy in general.",
    )
    first_model: Model = Field("ibl", title="First model", description="For chosen test grids.")
    second_model: Model = Field("bayesian", title="Second model", description="For chosen test grids.")
    candidates: int = Field(
        3000,
        ge=30,
        le=30_000,
        title="Candidate grids",
        description="How many the test grids are chosen from. A thousand take about ten seconds.",
    )

    @model_validator(mode="after")
    def _there_is_a_choice(self) -> Self:
        if self.test_grids == "chosen":
            if self.first_model == self.second_model:
                raise ValueError("to choose test grids, name two different models")
            grids = len(LEVELS) * self.test_grids_per_level
            fewest = MIN_CANDIDATES_PER_GRID * grids
            if self.candidates < fewest:
                raise ValueError(f"choosing {grids} test grids takes at least {fewest} candidates")
        return self


def study_trials(
    parameters: ChoiceParameters, seed: int, progress: Progress | None = None, threads: int = 0
) -> StudyTrials:
    """Return the study's trials. The training trials are the same whether the test grids are random or chosen."""
    if parameters.test_grids == "random":
        return gridworld_trials(parameters, seed, progress)
    steps = iter(stages(progress, 1, 10, 12, 3, 3))
    trials, preferred = gridworld_trials(parameters, seed, next(steps)), preferred_colour(seed)

    def candidate(number: int) -> Trial:
        rng, level = stream(seed, "candidate", number), LEVELS[number % len(LEVELS)]
        return draw_trial(parameters, rng, level, preferred, is_training=False)

    drawn = map_with_progress(candidate, range(parameters.candidates), next(steps), threads)
    pool = list({trial.showing().evidence: trial for trial in drawn}.values())
    models = parameters.first_model, parameters.second_model
    for number, (draws, kept) in enumerate(ROUNDS):
        # All conditions show the same preference, so the first stands for all until the last round.
        conditions = trials.training[:1] if kept else trials.training
        round_seed = subseed(seed, "round", number)
        pairs = [
            [_trained(_observer(model, round_seed, draws), shown) for model in models] for shown in conditions
        ]
        scores = np.array(map_with_progress(partial(disagreement, pairs), pool, next(steps), threads))
        per_level = max(kept // len(LEVELS), parameters.test_grids_per_level * (len(ROUNDS) - number))
        pool = [pool[index] for index in best_balanced(pool, scores, per_level)]
    order = stream(seed, "chosen order").permutation(len(pool))
    return replace(trials, test=tuple(pool[index] for index in order))


def selection_note(parameters: ChoiceParameters) -> str:
    return (
        f"The test grids were selected, from {parameters.candidates:,} candidates, as those on which "
        f"{parameters.first_model} and {parameters.second_model} disagree most. Accuracy on them is not "
        "accuracy in general, and the test block's intervals speak only of grids selected in this way."
    )


def disagreement(pairs: Sequence[Sequence[Observer]], trial: Trial) -> float:
    """Return the lead in log loss, summed over the questions, that the worse placed model can expect if it is true.

    As in the report, the other model first gets the temperature and lapse that suit it best. At a lapse of 1 it
    guesses, so a grid on which the true model would not beat guessing scores nothing. The pairs are averaged.
    """
    predicted = _predicted(pairs, trial)
    people, leads = _with_lapses(predicted, ASSUMED_LAPSE), []
    for temperature, lapse in product(RIVAL_TEMPERATURES, RIVAL_LAPSES):
        rival = _with_lapses(normalised(predicted[:, ::-1] ** temperature), lapse)
        leads.append((people * np.log(people / rival)).sum(-1))
    against_best_rival = np.min(leads, axis=0)  # [pair, true model, question]
    by_true_model = against_best_rival.sum(axis=-1).mean(axis=0)
    return float(by_true_model.min())


def _predicted(pairs: Sequence[Sequence[Observer]], trial: Trial) -> np.ndarray:
    """Return the models' predictions as [pair, model, question, option]."""
    evidence = trial.showing().evidence
    return np.array(
        [
            [[list(model.predict(evidence, asked).values()) for asked in trial.questions] for model in pair]  # type: ignore[union-attr]
            for pair in pairs
        ]
    )


def _with_lapses(shares: np.ndarray, lapse: float) -> np.ndarray:
    return (1 - lapse) * shares + lapse / shares.shape[-1]


def best_balanced(trials: Sequence[Trial], scores: np.ndarray, per_level: int) -> np.ndarray:
    """Return the positions of the trials with the highest total score, by integer programming.

    Each level gets `per_level`, or all it has. The true goals and first moves are spread as evenly as the
    trials allow: a step away from even costs more than any scores can gain.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    levels = np.array([[trial.factors["complexity"] == level for trial in trials] for level in LEVELS])
    truths = np.array(
        [
            [trial.truths.get(question.key) == answer for trial in trials]
            for question, answers in ((GOAL, COLOURS), (NEXT_ACTION, ACTIONS))
            for answer in answers
        ]
    )
    quotas = np.minimum(levels.sum(1), per_level)
    even, slack = quotas.sum() / len(COLOURS), np.eye(len(truths))
    penalty = 1 + quotas.sum() * np.ptp(scores)
    solved = milp(
        np.concatenate([-scores, np.full(2 * len(truths), penalty)]),
        integrality=np.arange(len(trials) + 2 * len(truths)) < len(trials),
        bounds=Bounds(0, np.concatenate([np.ones(len(trials)), np.full(2 * len(truths), np.inf)])),
        constraints=[
            LinearConstraint(np.pad(levels, ((0, 0), (0, 2 * len(truths)))), quotas, quotas),
            LinearConstraint(np.hstack([truths, slack, -slack]), np.floor(even), np.ceil(even)),
        ],
        options={"mip_rel_gap": 0},
    )
    return np.flatnonzero(solved.x[: len(trials)] > 0.5)


def _observer(model: str, seed: int, draws: int) -> Observer:
    """Return the model's observer. One that predicts by simulation takes this many draws."""
    observer = observer_class(model)
    return (
        observer(seed=seed, draws=draws)
        if "draws" in observer.Parameters.model_fields
        else observer(seed=seed)
    )


def _trained(observer: Observer, training: Sequence[Trial]) -> Observer:
    walk(observer, [replace(trial.showing(), questions=()) for trial in training])
    return observer
