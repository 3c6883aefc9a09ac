import pytest

from models_engine.catalog import read_stimulus
from models_engine.errors import InputError
from models_engine.gridworld import Episode, SwapEpisode

TO_BLUE = ("left", "up", "up", "left", "left")
TO_GREEN = ("left", "up", "up", "right", "right")
BLUE_AND_GREEN_SWAPPED = ((1, 5), (1, 1), (5, 1), (5, 4))


def swap_episode(world, **changes):
    fields = {"actions": TO_BLUE, "star": (2, 3), "objects_after": BLUE_AND_GREEN_SWAPPED}
    return SwapEpisode.read({"world": world, **fields, **changes})


def test_the_player_gets_the_grid_and_the_path(world):
    assert Episode(world=world, actions=TO_BLUE).for_player() == {
        "kind": "gridworld",
        "size": 7,
        "obstacles": [[3, 2]],
        "objects": {"blue": [1, 1], "green": [1, 5], "orange": [5, 1], "purple": [5, 4]},
        "path": [[3, 3], [3, 3], [2, 3], [1, 3], [1, 2], [1, 1]],
        "actions": list(TO_BLUE),
        "consumed": "blue",
    }


def test_the_player_gets_the_star_the_swap_and_letters_in_reading_order(world):
    shuffled = world.model_copy(update={"objects": ((5, 4), (1, 5), (1, 1), (5, 1))})
    episode = swap_episode(shuffled, objects_after=((5, 4), (1, 1), (1, 5), (5, 1)))
    assert episode.place_names == ("D", "B", "A", "C")
    assert episode.for_player() == Episode(world=shuffled, actions=TO_BLUE).for_player() | {
        "kind": "swap-gridworld",
        "consumed": "green",
        "star": [2, 3],
        "star_step": 2,
        "view_radius": 2,
        "objects_after": {"blue": [5, 4], "green": [1, 1], "orange": [1, 5], "purple": [5, 1]},
        "locations": {"A": [1, 1], "B": [1, 5], "C": [5, 1], "D": [5, 4]},
    }


def test_evidence_is_the_same_whatever_follows_the_cut(world):
    blue, green = (Episode(world=world, actions=actions).until(3.0) for actions in (TO_BLUE, TO_GREEN))
    assert blue.model_dump_json() == green.model_dump_json()
    assert (blue.actions, blue.consumed) == (TO_BLUE[:3], None)


def test_a_swap_is_evidence_from_the_star_on_and_not_before(world):
    swapped, plain = swap_episode(world), swap_episode(world, objects_after=None, actions=TO_GREEN)
    assert swapped.until(1) == plain.until(1)
    assert swapped.until(1).for_player()["star_step"] is None
    assert swapped.until(2).objects_after == BLUE_AND_GREEN_SWAPPED


def test_a_swap_is_seen_when_it_lies_within_the_radius(world):
    changes = ({}, {"view_radius": 1}, {"objects_after": None})
    assert [swap_episode(world, **change).swap for change in changes] == ["seen", "unseen", "none"]


def test_episodes_come_back_from_json_unchanged(world):
    for episode in (Episode(world=world, actions=TO_BLUE), swap_episode(world)):
        assert read_stimulus(episode.model_dump(mode="json")) == episode


@pytest.mark.parametrize("cut", [-1, 1.5, 6, float("nan")])
def test_a_cut_must_be_a_step_of_the_episode(world, cut):
    with pytest.raises(InputError, match="whole number of steps up to 5"):
        Episode(world=world, actions=TO_BLUE).until(cut)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"actions": (*TO_BLUE, "down")}, "after an object is reached"),
        ({"star": (3, 2)}, "star needs a free cell"),
        ({"star": (4, 4)}, "only once the agent has reached the star"),
        ({"objects_after": ((1, 2), (1, 5), (5, 1), (5, 4))}, "take each other's cells"),
        ({"objects_after": ((5, 1), (1, 5), (1, 1), (5, 4))}, "wholly inside"),
    ],
)
def test_an_episode_that_could_not_have_happened_is_refused(world, change, cause):
    with pytest.raises(InputError, match=cause):
        swap_episode(world, **change)
