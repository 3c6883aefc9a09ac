import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.gridworld import COLOURS, World, draw_rewards, generate_world
from models_engine.gridworld.world import delta


def test_a_bump_into_a_wall_or_an_obstacle_stays_put(world):
    assert world.path(["left", "up", "up", "up"]) == [(3, 3), (3, 3), (2, 3), (1, 3), (1, 3)]


def test_a_shortest_way_goes_round_obstacles_and_other_objects(drawn):
    world = drawn(
        "Sgb.",
        ".#..",
        "....",
        "o..p",
    )
    assert world.steps_to_objects(world.start) == [6, 1, 3, 6]
    assert world.actions_towards(world.start, (1, 3)) == ["down"]
    assert (delta(world, "blue"), delta(world, "green")) == (5, -2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"start": (0, 3)}, "from 1 to 5"),
        ({"start": (1, 1)}, "a cell each"),
        ({"obstacles": [(1, 2), (2, 1)]}, "reachable"),
        ({"objects": [(1, 1), (1, 2), (2, 1), (5, 5)]}, "without crossing another"),
        ({"size": 1000}, "size"),
    ],
)
def test_a_world_that_cannot_be_played_is_refused(world, change, cause):
    with pytest.raises(InputError, match=cause):
        World.read(world.model_dump() | change)


def test_the_levels_bound_delta():
    rng = np.random.default_rng(0)

    def deltas(level):
        return [delta(generate_world(rng, level, colour), colour) for colour in COLOURS * 50]

    simple, unconstrained, hard = deltas("simple"), deltas("random"), deltas("complex")
    assert min(simple) < 0
    assert (max(simple), min(hard)) == (1, 4)
    assert {0, 1, 2, 3, 4} <= set(unconstrained)


def test_worlds_use_every_inner_cell_and_every_number_of_obstacles():
    rng = np.random.default_rng(0)
    worlds = [generate_world(rng) for _ in range(400)]
    assert {len(world.obstacles) for world in worlds} == set(range(7))
    used = {cell for world in worlds for cell in world.objects}
    assert used == {(row, column) for row in range(1, 10) for column in range(1, 10)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"level": "complex", "size": 5, "max_obstacles": 0}, "No complex world of size 5"),
        ({"level": "hard"}, "level must be one of"),
        ({"preferred": "red"}, "preferred object must be one of"),
        ({"size": 4}, "size must be"),
        ({"size": 5, "max_obstacles": 5}, "holds 0 to 4 obstacles"),
    ],
)
def test_a_world_that_cannot_exist_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        generate_world(np.random.default_rng(0), **arguments)


def test_one_object_usually_has_nearly_all_the_reward():
    rng = np.random.default_rng(0)
    rewards = np.array([draw_rewards(rng) for _ in range(500)])
    assert rewards.sum(axis=1) == pytest.approx(1)
    assert np.median(rewards.max(axis=1)) > 0.999
