import threading
from collections import Counter

import pytest

from models_engine.errors import InputError
from models_engine.gridworld import COLOURS, study
from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
from models_engine.gridworld.swap_study import FalseBeliefStudyParameters, false_belief_trials
from models_engine.gridworld.world import delta

SMALL = [
    (gridworld_trials, GridworldStudyParameters(conditions=2, training_trials=3, test_grids_per_level=1)),
    (
        false_belief_trials,
        FalseBeliefStudyParameters(conditions=2, training_trials_per_swap=1, test_trials_per_swap=1),
    ),
]


@pytest.fixture(scope="module")
def plain():
    return gridworld_trials(GridworldStudyParameters(), seed=0)


@pytest.fixture(scope="module")
def swaps():
    return false_belief_trials(FalseBeliefStudyParameters(), seed=0)


def every_trial(trials):
    return [*(trial for condition in trials.training for trial in condition), *trials.test]


def test_the_default_study_has_the_papers_shape(plain):
    assert [len(condition) for condition in plain.training] == [20] * 4
    assert Counter(trial.factors["complexity"] for trial in plain.test) == {
        "simple": 2,
        "random": 2,
        "complex": 2,
    }
    assert len({trial.stimulus.world for trial in [*every_trial(plain), plain.example]}) == 87
    assert len({trial.factors["preferred_object"] for trial in every_trial(plain)}) == 1


def test_training_pauses_halfway_and_reveals_while_tests_ask_at_the_start():
    plain = gridworld_trials(GridworldStudyParameters(pause="half"), seed=0)
    for trial in plain.training[0]:
        assert (trial.cut, trial.reveal) == (len(trial.stimulus.actions) // 2, True)
    assert {(trial.cut, trial.reveal) for trial in plain.test} == {(0, False)}


def test_truths_are_what_the_agent_did(plain):
    for trial in every_trial(plain):
        episode = trial.stimulus
        assert len(episode.actions) >= 4
        assert trial.truths == {"next_action": episode.actions[int(trial.cut)], "goal": episode.consumed}
    assert {trial.truths["goal"] for trial in every_trial(plain)} == set(COLOURS)


def test_test_grids_have_their_level(plain):
    bounds = {"simple": range(-99, 2), "random": range(-99, 99), "complex": range(4, 99)}
    for trial in plain.test:
        assert (
            delta(trial.stimulus.world, trial.factors["preferred_object"])
            in bounds[trial.factors["complexity"]]
        )


def test_a_third_of_false_belief_trials_has_each_kind_of_swap(swaps):
    for block in (*swaps.training, swaps.test):
        assert Counter(trial.factors["swap"] for trial in block) == {"seen": 4, "unseen": 4, "none": 4}
    assert [trial.reveal for trial in every_trial(swaps)] == [True] * 12 + [False] * 12


def test_false_belief_trials_stop_at_the_star_and_are_answered_by_location(swaps):
    for trial in every_trial(swaps):
        evidence, whole = trial.showing().evidence, trial.stimulus.for_player()
        assert (evidence.position, evidence.swap) == (evidence.star, trial.factors["swap"])
        assert len(evidence.actions) == evidence.world.steps_from(evidence.world.start)[evidence.star]
        assert whole["locations"][trial.truths["goal"]] == whole["path"][-1]


@pytest.mark.parametrize("kind", ["seen", "unseen", "none"])
def test_the_agent_mostly_goes_where_it_last_saw_its_object(swaps, kind):
    went_there = []
    for trial in every_trial(swaps):
        if trial.factors["swap"] == kind:
            shown = trial.stimulus.for_player()
            believed = shown["objects_after" if kind == "seen" else "objects"][
                trial.factors["preferred_object"]
            ]
            went_there.append(shown["path"][-1] == believed)
    assert sum(went_there) > len(went_there) / 2


def test_examples_ask_nothing_and_show_no_swap(plain, swaps):
    assert {(each.example.cut, each.example.questions) for each in (plain, swaps)} == {(None, ())}
    assert swaps.example.stimulus.swap == "none"


@pytest.mark.parametrize(("build", "parameters"), SMALL)
def test_a_seed_fixes_the_trials_and_progress_comes_from_the_calling_thread(build, parameters):
    calls = []
    trials = build(parameters, 1, lambda done, total: calls.append((done, total, threading.get_ident())))
    assert calls == [(done, 9, threading.get_ident()) for done in range(10)]
    assert trials == build(parameters, 1) != build(parameters, 2)
    assert trials.training[0] != trials.training[1]


def test_a_study_that_finds_no_episode_says_why(monkeypatch):
    monkeypatch.setattr(study, "MAX_REDRAWS", 1)
    with pytest.raises(InputError, match="never took 8 steps"):
        gridworld_trials(GridworldStudyParameters(min_steps=8), 0)
