import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from models_engine.catalog import observer_class
from models_engine.errors import InputError
from models_engine.mazes.goals import infer_goal
from models_engine.mazes.layout import ACTIONS, KEY_RULES
from models_engine.mazes.minds import Assumptions, infer_mind
from models_engine.mazes.questions import (
    belief_questions,
    desire_questions,
    goal_question,
    next_action_question,
)
from models_engine.mazes.states import state_graph
from models_engine.questions import Choice, Option, Question
from models_engine.questions.formats.slider import Slider
from models_engine.questions.formats.weights import Weights
from tests.engine.mazes import brute_force
from tests.engine.mazes.building import STREET, maze

BTom = observer_class("btom")


@st.composite
def tiny_mazes(draw):
    rows, columns = draw(st.sampled_from([(1, 9), (9, 1), (3, 3), (2, 5), (3, 4)]))
    cells = draw(st.permutations([(row, column) for row in range(rows) for column in range(columns)]))
    colours, walls = st.sampled_from(["red", "red", "blue"]), cells[8 : 8 + draw(st.integers(0, 2))]
    try:
        drawn = maze(
            floor=["".join(".#"[(row, column) in walls] for column in range(columns)) for row in range(rows)],
            start=cells[0],
            goals=dict(zip("ABC", cells[1 : draw(st.integers(3, 4))], strict=False)),
            keys=[
                {"at": at, "colour": draw(colours)}
                for at in (cells[0], *cells[4:6])[draw(st.integers(0, 2)) :]
            ],
            doors=[{"at": at, "colour": draw(colours)} for at in cells[6:8]],
            reach=draw(st.integers(0, 1)),
            key_rule=draw(st.sampled_from(list(KEY_RULES))),
            actions=[],
        )
    except InputError:
        assume(False)
    state, actions = brute_force.start_of(drawn), []
    for _ in range(draw(st.integers(0, 4))):
        legal = brute_force.moves(drawn, state)
        actions.append(draw(st.sampled_from(sorted(legal))))
        state = legal[actions[-1]]
    return maze(drawn.model_dump(), actions=actions)


def as_actions(shares):
    return [shares.get(action, 0) for action in ACTIONS]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(tiny_mazes(), st.sampled_from([(2, 0.3, 0.1, 0.3), (0.7, 0, 0, 0.01), (4, 1, 0.5, 0.1)]))
def test_goals_and_the_next_action_are_those_of_brute_force(drawn, values):
    parameters = dict(zip(("beta", "short_sight", "switch", "slip"), values, strict=True))
    goals, following = brute_force.goals_and_next_action(drawn, **parameters)
    found = infer_goal(drawn, **parameters)
    states = brute_force.reachable(drawn, brute_force.start_of(drawn))
    # Which of the keys of one colour are left in hand makes no difference.
    distinct = states if drawn.key_rule == "other" else {state[:3] for state in states}
    assert len(state_graph(drawn.layout).cells) == len(distinct)
    assert found.places == pytest.approx(list(goals.values()), abs=1e-9)
    assert found.actions == pytest.approx(as_actions(following), abs=1e-9)


ONE_OR_NONE = {"could_hold": ["Tacos", "nothing"], "holds": "nothing"}


@pytest.mark.parametrize(
    "changes",
    [
        {"hidden": [{"at": [0, 3], **ONE_OR_NONE}]},
        {"hidden": [], "goals": {"Curry": [2, 0], "Tacos": [1, 3]}, "actions": ["right", "wait"]},
        {
            "floor": [".#.", "..."],
            "start": [1, 1],
            "goals": {"Curry": [1, 1]},
            "keys": [{"at": [1, 0], "colour": "red"}],
            "doors": [{"at": [1, 2], "colour": "red"}],
            "hidden": [{"at": [0, 0], "could_hold": ["Tacos", "nothing"], "holds": "Tacos"}],
            "actions": ["left", "take", "right"],
        },
        pytest.param(
            {
                "floor": [".###.", "....."],
                "start": [1, 2],
                "goals": {"Curry": [1, 1]},
                "hidden": [{"at": [0, 0], **ONE_OR_NONE}, {"at": [0, 4], **ONE_OR_NONE, "holds": "Tacos"}],
                "actions": ["left", "left", "right", "right"],
            },
            marks=pytest.mark.slow,
        ),
    ],
)
def test_desires_beliefs_and_the_next_action_are_those_of_brute_force(changes):
    walk, parameters = (
        maze(STREET, **changes),
        {"desire_beta": 0.6, "move_cost": 3, "discount": 0.9, "optimism": 2},
    )
    desires, beliefs, following = brute_force.minds(walk, **parameters, horizon=12)
    found = infer_mind(walk, Assumptions(uncertainty=True, **parameters))
    assert (found.desires, found.beliefs) == (pytest.approx(desires), pytest.approx(beliefs))
    assert found.next_action == pytest.approx(as_actions(following))


def ratings(walk, **parameters):
    questions = (*desire_questions(walk), *belief_questions(walk))
    return {question.name: BTom(**parameters).predict(walk, question) for question in questions}


def test_an_agent_that_looks_and_turns_back_wanted_what_was_not_there_unless_it_is_taken_to_know():
    seen, knowing = ratings(maze(STREET)), ratings(maze(STREET), uncertainty=False)
    assert seen["desire:Noodles"] > seen["desire:Curry"] > seen["desire:Tacos"]
    assert (knowing["desire:Noodles"], knowing["belief:Tacos"], knowing["belief:nothing"]) == pytest.approx(
        (4, 7, 1)
    )


def test_without_costs_a_long_way_says_no_more_than_a_short_one():
    near, far = (
        maze(
            floor=["." * 9],
            start=[0, start],
            goals={"A": [0, 0], "B": [0, 8]},
            keys=[],
            doors=[],
            actions=["left"] * start + ["finish"],
        )
        for start in (1, 7)
    )
    free = {"move_cost": 0, "discount": 1}
    assert ratings(far)["desire:B"] < ratings(near)["desire:B"] - 0.1
    assert ratings(far, **free) == pytest.approx(ratings(near, **free))


def test_a_rating_is_put_on_the_questions_own_scale_and_names_match_in_any_case():
    walk = maze(STREET)
    slider = Question(key="desire", subject="noodles", prompt="?", format=Slider(minimum=-30, maximum=30))
    assert BTom().predict(walk, slider) == pytest.approx(10 * (ratings(walk)["desire:Noodles"] - 4))


@pytest.mark.parametrize(
    ("slug", "parameters"), [("btom", {}), ("nearest", {}), ("ibl", {}), ("ibl", {"plays_mazes": True})]
)
def test_each_answers_among_the_options_offered_and_abstains_from_a_goal_that_is_not_there(slug, parameters):
    observer, walk = observer_class(slug)(**parameters), maze().until(7)
    goal = observer.predict(walk, goal_question(walk))
    assert goal["B"] > 0.5
    following = observer.predict(walk, next_action_question(walk))
    assert (max(following, key=following.get), following["right"], following["take"]) == ("up", 0, 0)
    coded = Weights(options=[Option(value="1", label="a"), Option(value="2", label="b")])
    assert observer.predict(walk, Question(key="goal", prompt="?", format=coded)) == {
        "1": goal["A"],
        "2": goal["B"],
    }
    misspelt = Question(
        key="goal", prompt="?", format=Choice(options=[Option(value=name, label=name) for name in "AC"])
    )
    assert (observer.predict(walk, misspelt), observer.can_answer(walk, misspelt)) == (None, False)
    assert observer.predict(maze(), goal_question(walk)) == {"A": 0, "B": 1}


def test_nearest_leaves_out_a_goal_that_can_no_longer_be_reached():
    walk = maze(keys=[], actions=["right"] * 4)
    assert observer_class("nearest")().predict(walk, goal_question(walk)) == {"A": 1, "B": 0}


def test_ibl_learns_a_preference_from_the_mazes_revealed():
    walk, observer = (
        maze(floor=["....."], start=[0, 2], keys=[], doors=[], actions=[]),
        observer_class("ibl")(draws=40),
    )
    before = observer.predict(walk, goal_question(walk))["B"]
    for _ in range(5):
        observer.observe(maze())
    assert before < 0.7 < observer.predict(walk, goal_question(walk))["B"]


@pytest.mark.parametrize(("short_sight", "helped"), [(True, (0, 1, 2, 3)), (False, (0,))])
def test_with_short_sight_ibl_counts_moves_towards_a_goal_that_is_locked_away(short_sight, helped):
    decision = observer_class("ibl")(short_sight=short_sight).trace_preference(
        maze(keys=[], actions=["right"] * 3)
    )
    assert decision.options["B"].instances[-1].times == helped
