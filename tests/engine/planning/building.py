"""Small designs, and people who answer like a model."""

from functools import cache

import numpy as np

from models_engine.fitting.cells import Participant
from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
from models_engine.gridworld.swap_study import FalseBeliefStudyParameters, false_belief_trials
from models_engine.questions import walk


@cache
def walks(conditions=2, training_trials=5, test_grids_per_level=2):
    parameters = GridworldStudyParameters(
        conditions=conditions,
        training_trials=training_trials,
        test_grids_per_level=test_grids_per_level,
        pause="half",
    )
    return gridworld_trials(parameters, seed=0)


@cache
def swaps():
    return false_belief_trials(FalseBeliefStudyParameters(conditions=1, agent_episodes=50), seed=0)


def scripts_of(trials):
    return [[*training, *trials.test] for training in trials.training]


def predicted(cells, scripts, observer):
    """[cell, option], from the observer itself."""
    shares = np.zeros((len(cells), 4))
    for by_item, script in zip(cells.by_item, scripts, strict=True):
        for trial, answers in zip(script, walk(observer, [trial.showing() for trial in script]), strict=True):
            for question, answer in zip(trial.questions, answers, strict=True):
                cell = by_item[trial.item_id(question)]
                shares[cell] = [answer[name] for name in cells.names[cell]]
    return shares


def people_like(cells, shares, count, lapse=0.0):
    chosen = (
        np.random.default_rng(0)
        .multinomial(1, (1 - lapse) * shares + lapse / 4, (count, len(cells)))
        .argmax(-1)
    )
    return [
        Participant(
            script, {item: cells.names[cell][own[cell]] for item, cell in cells.by_item[script].items()}
        )
        for own, script in zip(chosen, np.arange(count) % len(cells.by_item), strict=True)
    ]
