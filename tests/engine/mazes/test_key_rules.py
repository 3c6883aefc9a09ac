import math

import pytest

from models_engine.catalog import observer_class
from models_engine.errors import InputError
from models_engine.mazes.distances import distances
from models_engine.mazes.layout import ACTIONS, FINISH, KEY_RULES, State
from models_engine.mazes.questions import goal_question
from models_engine.mazes.states import ILLEGAL, state_graph
from tests.engine.mazes import brute_force
from tests.engine.mazes.building import STREET, maze


def corridor(rule, keys, doors, actions=(), **changes):
    """Return a row of cells: the goal A, the start, the keys, the doors, and the goal B."""
    first_door = 2 + len(keys)
    fields = {
        "floor": ["." * (first_door + len(doors) + 1)],
        "start": [0, 1],
        "goals": {"A": [0, 0], "B": [0, first_door + len(doors)]},
        "keys": [{"at": [0, column], "colour": colour} for column, colour in enumerate(keys, 2)],
        "doors": [{"at": [0, column], "colour": colour} for column, colour in enumerate(doors, first_door)],
    }
    return maze(fields | {"kind": "maze"}, key_rule=rule, actions=actions, **changes)


@pytest.mark.parametrize("rule", KEY_RULES)
@pytest.mark.parametrize("reach", [0, 1])
def test_every_state_action_and_distance_is_that_of_brute_force(rule, reach):
    drawn = corridor(rule, ["red", "blue", "red", "green", "red"], ["red", "red", "blue"], reach=reach)
    layout, graph = drawn.layout, state_graph(drawn.layout)
    colours = {key.at: key.colour for key in drawn.keys}
    ours = {brute_force.start_of(drawn): State(drawn.start)}
    queue = list(ours)
    for theirs in queue:
        state, legal = ours[theirs], brute_force.moves(drawn, theirs)
        assert sorted(layout.held(state.used)) == sorted(colours[at] for at in theirs[3])
        for action, successor in zip(ACTIONS[:FINISH], graph.successors[:, graph.number(state)], strict=True):
            if action not in legal:
                assert successor == ILLEGAL
                with pytest.raises(ValueError, match=r"."):
                    layout.after(state, action)
                continue
            after = layout.after(state, action)
            assert successor == graph.number(after)
            if legal[action] not in ours:
                queue.append(legal[action])
            assert ours.setdefault(legal[action], after) == after
    assert len(set(ours.values())) == len(graph.cells)
    steps = distances(graph, [drawn.goals["B"]])[0]
    for theirs in queue[::40]:
        ways = brute_force.reachable(drawn, theirs)
        fewest = min((count for end, count in ways.items() if end[0] == drawn.goals["B"]), default=math.inf)
        assert steps[graph.number(ours[theirs])] == fewest


@pytest.mark.parametrize(
    ("rule", "left", "refusal"),
    [
        ("once", ["blue", "green", "red"], "no red key"),
        ("reuse", ["red", "blue", "green", "red"], "no red key"),
        ("two", ["blue", "green"], "fewer than two red keys"),
        ("other", ["red", "green", "red"], "no key of another colour than red"),
    ],
)
def test_a_door_takes_the_keys_that_the_rule_says(rule, left, refusal):
    keys = ["red", "blue", "green", "red"]
    walk = corridor(rule, keys, ["red"], ["right", "take"] * 4 + ["unlock-right"])
    assert walk.for_player()["held"][-1] == left
    with pytest.raises(InputError, match=f"step 5 .* holds {refusal}"):
        corridor(rule, keys, ["red"], ["right"] * 4 + ["unlock-right"])


def test_a_key_that_is_taken_later_does_not_bring_back_one_that_was_spent():
    to_the_doors = ["right", "take", "right", "unlock-right", "take", "right"]
    with pytest.raises(InputError, match="no key of another colour than green"):
        corridor("other", ["red", "green"], ["blue", "green"], [*to_the_doors, "unlock-right"])


def test_the_largest_maze_under_the_rule_other_keeps_its_states_apart():
    floor = ["." * 40] * 38 + ["#" * 40, "." * 40]
    keys = [{"at": [0, column], "colour": "blue"} for column in range(15)]
    doors = [{"at": [1, column], "colour": "red"} for column in range(19)]
    fields = {
        "floor": floor,
        "start": [39, 37],
        "goals": {"A": [39, 0], "B": [39, 39]},
        "keys": [*keys, {"at": [39, 37], "colour": "blue"}],
        "doors": [*doors, {"at": [39, 38], "colour": "red"}],
        "key_rule": "other",
        "actions": ["take", "unlock-right", "right"],
    }
    walk = maze(**fields)
    assert observer_class("nearest")().predict(walk, goal_question(walk)) == {"A": 0, "B": 1}
    with pytest.raises(InputError, match="at most 16 keys"):
        maze(**fields | {"keys": [*fields["keys"], {"at": [39, 1], "colour": "blue"}]})


def test_btom_takes_one_key_as_a_sign_of_the_far_goal_only_if_it_is_enough():
    def far_goal(rule):
        walk = corridor(rule, ["red"], ["red", "red"], ["right", "take"])
        return observer_class("btom")().predict(walk, goal_question(walk))["B"]

    assert far_goal("reuse") > far_goal("once") == far_goal("two") == far_goal("other")


def test_language_models_are_told_an_unusual_rule_and_the_usual_one_changes_no_id():
    assert "A door takes two keys of its colour." in corridor("two", ["red"], ["red"]).for_prompt(None)[0]
    assert "A door takes" not in maze().for_prompt(None)[0]
    assert "key_rule" not in maze().non_default_fields()
    assert maze(key_rule="reuse").parent_cluster() != maze().parent_cluster()


def test_language_models_are_told_what_a_hidden_place_could_hold_as_the_legend_tells_people():
    street = maze(STREET)
    (told,) = street.for_prompt(None)
    assert all(thing in told for thing in street.things)
    assert f"could have held any of these: {', '.join(sorted(street.hidden[0].could_hold))}." in told
