import json
from itertools import product

import pytest

from models_engine.errors import InputError
from models_engine.mazes.food_trucks import food_truck_trials
from models_engine.mazes.layout import visible_from
from tests.engine.mazes.brute_force import sees
from tests.engine.mazes.building import KEYED, STREET, maze

RED_KEY = KEYED["keys"]
MANY_KEYS = [{"at": [0, column], "colour": "red"} for column in range(20)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": ["right", "up"]}, r"step 2 \(up, from \[2, 1\]\) cannot be taken: a wall"),
        ({"actions": ["left"]}, "step 1 .* a wall"),
        ({"actions": ["right"] * 4 + ["up"]}, "step 5 .* a locked door is in the way"),
        ({"actions": ["right"] * 4 + ["unlock-up"]}, "step 5 .* holds no red key"),
        ({"actions": ["right", "take-right"]}, "step 2 .* must stand on a key"),
        ({"actions": ["right", "right", "take", "take"]}, "step 4 .* no key is there"),
        ({"actions": ["unlock-up"]}, "step 1 .* no locked door"),
        ({"actions": ["up", "finish"]}, "step 2 .* no goal is there"),
        ({"actions": ["up", "up", "finish", "wait"]}, "goes on after step 3"),
        ({"actions": ["up", "jump"]}, "step 2 is 'jump'"),
        ({"floor": ["...#.", ".#..", "....."]}, "equally long"),
        ({"floor": ["...#.", ".x...", "....."]}, "holds 'x'"),
        ({"start": [1, 1]}, r"the start, at \[1, 1\], is in a wall"),
        ({"goals": {"A": [-1, 0]}}, "outside the maze"),
        ({"goals": {"A": [0, 0], "B": [0, 0]}}, "the goal A and the goal B share"),
        ({"goals": {"A": [0, 0], "a": [0, 1]}}, "only in their capitals"),
        ({"goals": {"Nothing": [0, 0]}}, "can name no goal"),
        ({"floor": ["...#.", ".#..#", "....."], "doors": []}, "walls cut the goal B off"),
        ({"keys": RED_KEY * 2}, "share the cell"),
        ({"hidden": [{"at": [0, 2], "could_hold": ["A", "C"], "holds": "C"}]}, "only one place"),
        ({"hidden": [{"at": [0, 2], "could_hold": ["C", "D"], "holds": "E"}]}, "not in could_hold"),
        ({"floor": ["." * 20] * 3, "keys": MANY_KEYS}, "over 300,000 states"),
    ],
)
def test_a_maze_that_cannot_be_walked_or_modelled_is_refused_with_the_cause(changes, message):
    with pytest.raises(InputError, match=message):
        maze(**changes)


def test_a_key_opens_one_door_of_its_own_colour_however_that_is_spelt():
    doors = [{"at": [1, 4], "colour": " Red"}, {"at": [0, 4], "colour": "red"}]
    assert maze(doors=doors[:1]).goal_taken == "B"
    with pytest.raises(InputError, match=r"step 8 .* holds no red key"):
        maze(goals={"A": [0, 0]}, doors=doors, actions=[*KEYED["actions"][:7], "unlock-up"])


@pytest.mark.parametrize(
    ("base", "other_end"), [(KEYED, ["up", "up", "left", "left", "finish"]), (STREET, ["wait", "up"])]
)
def test_nothing_of_the_rest_of_a_walk_is_in_the_evidence(base, other_end):
    walks = maze(base), maze(base, actions=base["actions"][:2] + other_end)
    assert len({json.dumps(each.until(2).for_player()) for each in walks}) == 1
    assert len({json.dumps(each.for_player()) for each in walks}) == 2


def test_sight_is_that_of_a_ray_between_centres_and_is_mutual():
    floor = (".#...", "#..#.", ".....", "..#..")
    cells = [(row, column) for row, column in product(range(4), range(5)) if floor[row][column] == "."]
    for cell, other in product(cells, repeat=2):
        assert (
            visible_from(floor, cell)[other] == visible_from(floor, other)[cell] == sees(floor, cell, other)
        )
    assert not visible_from(floor, (0, 0))[1, 1]
    assert visible_from(floor, (1, 1))[2, 0]


@pytest.mark.parametrize("seed", range(3))
def test_food_trucks_come_in_even_numbers_and_an_agent_looks_only_if_its_route_says_so(seed):
    trials, example = food_truck_trials(12, seed)
    assert len({trial.stimulus for trial in trials} | {example}) == 13
    assert sum(trial.factors["route"] == "straight" for trial in trials) == 4
    for trial in trials:
        walk, route = trial.stimulus, trial.factors["route"]
        in_sight = [visible_from(walk.floor, walk.hidden[0].at)[cell] for cell in walk.path]
        assert (in_sight[0], any(in_sight)) == (False, route != "straight")
        assert walk.goal_taken == {"goes on": walk.hidden[0].holds, "stops to look": None}.get(
            route, *walk.goals
        )
        assert len(trial.questions) == 6
