import pytest

from models_engine.catalog import observer_class
from models_engine.errors import InputError
from models_engine.gridworld import Episode, SwapEpisode
from models_engine.gridworld.questions import GOAL, GOAL_BY_PLACE, NEXT_ACTION
from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
from models_engine.gridworld.swap_study import FalseBeliefStudyParameters, false_belief_trials
from models_engine.observers import ibl
from models_engine.questions import walk

SLUGS = ["ibl", "bayesian", "nearest"]
TO_BLUE, TO_GREEN = ("up", "up", "left", "left"), ("up", "up", "right", "right")


def quick(slug, **parameters):
    return observer_class(slug)(**({"draws": 12} if slug == "ibl" else {}) | parameters)


def likeliest(prediction):
    return max(prediction, key=prediction.get)


def swap(world, kind, actions):
    """Blue, at A, and green, at B, change places."""
    after = None if kind == "none" else ((1, 5), (1, 1), (5, 1), (5, 4))
    radius = 1 if kind == "unseen" else 2
    return SwapEpisode(world=world, actions=actions, star=(2, 3), objects_after=after, view_radius=radius)


def answers_after(observer, world, reveals):
    for kind, actions in reveals:
        observer.observe(swap(world, kind, actions))
    questions = [swap(world, kind, TO_BLUE).until(1) for kind in ("none", "seen", "unseen")]
    return [likeliest(observer.predict(evidence, GOAL_BY_PLACE)) for evidence in questions]


@pytest.fixture(scope="module")
def script():
    plain = gridworld_trials(
        GridworldStudyParameters(conditions=1, training_trials=3, test_grids_per_level=1), 0
    )
    swaps = false_belief_trials(
        FalseBeliefStudyParameters(training_trials_per_swap=1, test_trials_per_swap=1), 0
    )
    return [trial.showing() for trial in (*plain.training[0], *swaps.training[0], *plain.test, *swaps.test)]


@pytest.mark.parametrize("slug", SLUGS)
def test_predictions_depend_on_no_other_script_question_or_cache(slug, script):
    def forget():
        ibl._play_grid.cache_clear()
        ibl._draw_goals.cache_clear()

    forget()
    expected = walk(quick(slug), script)
    assert all(prediction is not None for trial in expected for prediction in trial)
    forget()
    observer = quick(slug)
    walk(observer, script[::-1])
    assert walk(observer, script) == expected
    assert walk(observer, script[:6] + script[-1:])[-1] == expected[-1]


def test_a_second_ibl_observer_reuses_the_plays(script, monkeypatch):
    expected = walk(quick("ibl"), script[:2])
    monkeypatch.delattr(ibl.IBLAgent, "fill")
    assert walk(quick("ibl"), script[:2]) == expected


@pytest.mark.parametrize("change", [{"seed": 1}, {"decay": 1}, {"noise": 0.5}, {"default_utility": 0.2}])
def test_the_seed_and_each_parameter_reach_the_ibl_prediction(script, change):
    assert walk(quick("ibl", **change), script[:1]) != walk(quick("ibl"), script[:1])


@pytest.mark.parametrize(("slug", "parameters"), [("ibl", {}), ("ibl-paper", {"draws": 1}), ("bayesian", {})])
def test_reveals_teach_the_preference(world, slug, parameters):
    observer = quick(slug, **parameters)
    for colour, actions in (("green", TO_GREEN), ("blue", TO_BLUE)):
        observer.reset()
        for _ in range(5):
            observer.observe(Episode(world=world, actions=actions))
        assert likeliest(observer.predict(Episode(world=world), GOAL)) == colour


def test_blending_follows_recent_reveals_where_the_papers_rule_counts_them(world):
    def goal(observer):
        for actions in [TO_BLUE] * 9 + [TO_GREEN] * 8:
            observer.observe(Episode(world=world, actions=actions))
        return likeliest(observer.predict(Episode(world=world), GOAL))

    assert (goal(quick("ibl")), goal(quick("ibl-paper", draws=1))) == ("green", "blue")


def test_the_preference_can_be_traced(world):
    observer = quick("ibl")
    observer.observe(Episode(world=world, actions=TO_GREEN))
    decision = observer.trace_preference()
    assert decision.choice == "green"
    assert [(each.outcome, each.times) for each in decision.options["blue"].instances] == [
        (0, (1,)),
        (1, (0,)),
    ]


def test_the_trace_shows_the_reveals_and_then_the_moves(world):
    observer = quick("ibl")
    observer.observe(Episode(world=world, actions=TO_GREEN))
    decision = observer.trace_preference(Episode(world=world, actions=TO_BLUE[:3]))
    times = {
        colour: {each.outcome: each.times for each in decision.options[colour].instances}
        for colour in ("blue", "green")
    }
    assert times == {"blue": {0: (1,), 1: (0, 2, 3, 4)}, "green": {0: (4,), 1: (0, 1, 2, 3)}}


def test_ibl_remembers_only_the_moves_after_the_star(world):
    walked = swap(world, "none", TO_BLUE)
    assert [quick("ibl").trace_preference(walked.until(cut)).time for cut in range(4)] == [1, 1, 2, 3]


def test_nearest_shares_its_answer_between_ties(world):
    observer, evidence = quick("nearest"), Episode(world=world, actions=("up",))
    assert observer.predict(evidence, GOAL) == {"blue": 0.5, "green": 0.5, "orange": 0, "purple": 0}
    assert observer.predict(evidence, NEXT_ACTION) == {"up": 0.5, "right": 0.25, "down": 0, "left": 0.25}


@pytest.mark.parametrize("slug", ["ibl", "bayesian"])
def test_an_agent_is_expected_where_it_last_saw_its_object(world, slug):
    reveals = [("none", TO_BLUE), ("seen", TO_GREEN), ("unseen", TO_BLUE)] * 4
    assert answers_after(quick(slug), world, reveals) == ["A", "B", "A"]


def test_ibl_learns_the_link_from_sight_to_belief_and_bayesian_has_it_built_in(world):
    untaught = [("none", TO_BLUE)] * 4
    assert answers_after(quick("bayesian"), world, untaught) == ["A", "B", "A"]
    assert answers_after(quick("ibl"), world, untaught) == ["A", "A", "A"]
    contrary = [("none", TO_BLUE), ("seen", TO_BLUE), ("unseen", TO_GREEN)] * 4
    assert answers_after(quick("ibl"), world, contrary) == ["A", "A", "B"]


@pytest.mark.parametrize("slug", SLUGS)
def test_an_observer_abstains_from_what_it_cannot_answer(world, slug):
    observer, finished = quick(slug), Episode(world=world, actions=TO_BLUE)
    assert observer.predict(finished.until(1), GOAL.model_copy(update={"key": "mood"})) is None
    assert observer.predict(finished.until(1), GOAL_BY_PLACE) is None
    assert observer.predict(finished, NEXT_ACTION) is None
    assert observer.predict(finished, GOAL) == {"blue": 1}


@pytest.mark.parametrize(
    ("slug", "name", "value"),
    [("ibl", "noise", -1), ("ibl", "draws", 0), ("bayesian", "beta", -1), ("nearest", "k", 1)],
)
def test_bad_parameters_are_refused_by_name(slug, name, value):
    with pytest.raises(InputError, match=name):
        observer_class(slug)(**{name: value})
