from collections import Counter
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.gridworld import ACTIONS, COLOURS, LEVELS
from models_engine.gridworld.grid_selection import (
    ChoiceParameters,
    _trained,
    best_balanced,
    disagreement,
    study_trials,
)
from models_engine.planning.result import Contender
from tests.engine.planning.building import walks


def stand_ins(goals, moves):
    return [
        SimpleNamespace(
            factors={"complexity": level}, truths={"goal": COLOURS[goal], "next_action": ACTIONS[move]}
        )
        for level, goal, move in zip(np.repeat(LEVELS, len(goals) // 3), goals, moves, strict=True)
    ]


def test_the_choice_is_the_best_of_all_that_are_balanced():
    rng = np.random.default_rng(0)
    (goals, moves), scores = rng.integers(4, size=(2, 24)), rng.random(24)
    every = [list(own) for own in product(range(8), range(8, 16), range(16, 24))]
    balanced = [own for own in every if len(set(goals[own])) == len(set(moves[own])) == 3]
    best = max(balanced, key=lambda own: scores[own].sum())
    assert best != max(every, key=lambda own: scores[own].sum())
    assert best_balanced(stand_ins(goals, moves), scores, per_level=1).tolist() == best


def test_where_no_balance_is_possible_the_nearest_is_taken():
    trials = stand_ins(goals=[0, 0, 0, 0, 0, 1], moves=[0, 0, 1, 1, 2, 2])
    assert best_balanced(trials, np.array([1, 2, 2, 1, 9, 0]), per_level=1).tolist() == [1, 2, 5]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"second_model": "ibl"}, "two different models"), ({"candidates": 59}, "at least 60 candidates")],
)
def test_a_choice_that_is_none_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        ChoiceParameters.read({"test_grids": "chosen", **changes})


@pytest.mark.slow
def test_chosen_grids_are_balanced_and_more_telling_on_a_fresh_seed(monkeypatch):
    monkeypatch.setattr("models_engine.gridworld.grid_selection.ROUNDS", ((5, 45), (20, 18), (50, 0)))
    design = {"conditions": 1, "training_trials": 5}
    random = study_trials(ChoiceParameters(**design), 0)
    chosen = study_trials(ChoiceParameters(**design, test_grids="chosen", candidates=300), 0, threads=1)

    assert chosen.training == random.training
    assert Counter(trial.factors["complexity"] for trial in chosen.test) == dict.fromkeys(LEVELS, 2)
    for question in ("goal", "next_action"):
        assert sorted(Counter(trial.truths[question] for trial in chosen.test).values()) == [1, 1, 2, 2]
    models = (Contender(label=slug, model=slug, seed=9) for slug in ("ibl", "bayesian"))
    pair = [_trained(model.observer(), chosen.training[0]) for model in models]
    ours, theirs = (np.mean([disagreement([pair], trial) for trial in own.test]) for own in (chosen, random))
    assert ours > 1.5 * theirs


class Fixed:
    def __init__(self, *shares):
        self.shares = dict(enumerate(shares))

    def predict(self, evidence, question):
        return self.shares


def test_models_that_differ_only_in_confidence_do_not_disagree_once_calibrated():
    trial, unsure = walks().test[0], Fixed(0.4, 0.2, 0.2, 0.2)
    bolder, other = Fixed(4 / 7, 1 / 7, 1 / 7, 1 / 7), Fixed(0.2, 0.4, 0.2, 0.2)
    assert disagreement([[unsure, bolder]], trial) == pytest.approx(0, abs=1e-12)
    assert disagreement([[unsure, other]], trial) > 0.05
