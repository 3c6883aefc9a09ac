"""The options and the observers that depart from the paper."""

import numpy as np
import pytest

from models_engine.catalog import observer_class
from models_engine.gridworld import Episode, IBLAgent, World
from models_engine.gridworld.experiments.false_belief import MISSED, ViaStar
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
from models_engine.questions import walk

CROSS = World(size=11, start=(5, 5), objects=((1, 5), (5, 9), (9, 5), (5, 1)))


def trials(**parameters):
    return gridworld_trials(
        GridworldStudyParameters(conditions=1, training_trials=100, **parameters), 3
    ).training[0]


def right(model, shown):
    goals = (goal for _, goal in walk(observer_class(model)(), [trial.showing() for trial in shown]))
    return np.mean([goal[trial.truths["goal"]] for goal, trial in zip(goals, shown, strict=True)])


def test_a_varied_pause_keeps_the_walks_and_takes_the_rule_of_thumbs_lead_away():
    half, varied = trials(pause="half"), trials(pause="varied")
    assert [trial.stimulus for trial in half] == [trial.stimulus for trial in varied]
    assert all(0 < trial.cut < len(trial.stimulus.actions) for trial in varied)
    assert all(trial.truths["next_action"] == trial.stimulus.actions[int(trial.cut)] for trial in varied)
    assert right("halfway", half) > max(0.8, right("halfway", varied) + 0.1)


def test_by_default_counting_steps_does_worse_than_naming_the_nearest_object():
    default, half = trials(), trials(pause="half")
    assert right("halfway", default) < right("nearest", default)
    assert right("halfway", half) > right("nearest", half)


def test_one_choice_gives_the_papers_design_whatever_its_parts_say():
    papers = trials(walks="any", goal_question="tries", pause="half")
    assert trials(paper_design="yes") == papers
    assert trials(paper_design=True, walks="long", goal_question="ends", pause="varied") == papers
    assert trials(paper_design="no") == trials(walks="long", goal_question="ends", pause="varied")


def test_the_papers_walks_may_be_short_and_its_question_is_about_the_preferred_object():
    papers = trials(walks="any", goal_question="tries", pause="varied")
    assert min(len(trial.stimulus.actions) for trial in papers) == 1
    assert {trial.truths["goal:preferred"] for trial in papers} == {papers[0].factors["preferred_object"]}
    assert len({trial.stimulus.consumed for trial in papers}) >= 4
    assert observer_class("bayesian").can_answer(papers[0].stimulus, papers[0].questions[1])


def test_ibl_reads_the_goal_from_the_moves_unless_it_is_told_to_ignore_them():
    there = Episode(world=CROSS, actions=("right", "right", "up", "down"))
    arrived = Episode(world=CROSS.starting_at((5, 7)))
    blind, ibl = (observer_class("ibl")(draws=60, uses_walk=uses_walk) for uses_walk in (False, True))
    assert blind.predict(there, GOAL) == blind.predict(arrived, GOAL) == ibl.predict(arrived, GOAL)
    assert ibl.predict(there.until(2), GOAL)["green"] > blind.predict(there.until(2), GOAL)["green"]
    ours = observer_class("ibl")(plays_grids=False)
    assert ours.predict(arrived, GOAL)["green"] < 0.4 < 0.9 < ours.predict(there.until(2), GOAL)["green"]
    assert ours.predict(there.until(2), NEXT_ACTION)["right"] > 0.9


def test_ibl_starts_from_the_reveals_where_it_does_not_play():
    observer = observer_class("ibl")(plays_grids=False)
    for _ in range(3):
        observer.observe(Episode(world=CROSS, actions=("up",) * 4))
    assert observer.predict(Episode(world=CROSS), GOAL)["blue"] > 0.9


def test_ibl_paper_is_the_papers_rule_averaged_over_plays():
    def goal(model, seed, **parameters):
        return list(
            observer_class(model)(seed=seed, **parameters).predict(Episode(world=CROSS), GOAL).values()
        )

    assert goal("ibl-paper", 1, draws=1) == pytest.approx(
        [0.250126582, 0.249620253, 0.250126582, 0.250126582]
    )
    one, many = (
        np.std([goal("ibl-paper", seed, draws=plays) for seed in range(6)], axis=0).mean()
        for plays in (1, 10)
    )
    assert many < one / 1.5


@pytest.mark.parametrize("seed", range(3))
def test_on_the_way_by_a_star_an_episode_counts_only_if_it_passes_the_star(seed):
    play = ViaStar(agent=IBLAgent(), star=4 * 11 + 4).play(CROSS, (1, 0, 0, 0), seed=seed)
    passed = np.array([(4, 4) in play.episode(number).path for number in range(500)])
    assert (passed == (play.places != MISSED)).all()
    assert (play.places[400:] == 0).mean() > 0.5
    assert not passed.all()
