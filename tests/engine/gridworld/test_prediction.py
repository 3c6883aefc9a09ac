import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.gridworld import ACTIONS, LEVELS, Play
from models_engine.gridworld.experiments import prediction
from models_engine.gridworld.experiments.prediction import quadrant_votes, wedge_votes


@pytest.fixture(scope="module")
def result():
    return prediction.run(prediction.Options(agents=100, observer_episodes=100, max_past_grids=1))


def walked(world, *actions):
    indices = np.array([[ACTIONS.index(action) for action in actions]])
    return Play(world, indices, np.array([len(actions)]), np.array([4]))


def test_goals_are_easier_to_predict_in_simple_grids_than_in_complex_ones(result):
    accuracy = result.to_json()["observers"]["ibl"]
    assert accuracy["full"]["simple"]["goal"]["value"] > accuracy["full"]["complex"]["goal"]["high"]
    assert accuracy["full"]["simple"]["goal"]["value"] > accuracy["partial"]["simple"]["goal"]["high"]


def test_in_complex_grids_the_agent_settles_for_the_nearest_object(result):
    document = result.to_json()
    simple, _, hard = (document["agent"][level]["goal"]["value"] for level in LEVELS)
    assert (simple > 0.9, hard < 0.2) == (True, True)
    observers = document["observers"]
    assert (
        observers["nearest"]["full"]["complex"]["goal"]["low"]
        > observers["ibl"]["full"]["complex"]["goal"]["high"]
    )


def test_json_tables_and_summary_give_the_same_figure(result):
    measure = result.to_json()["observers"]["ibl"]["full"]["random"]["goal"]
    cell = "observer == 'ibl' and information == 'full' and level == 'random'"
    scores = result.tables()["predictions"].query(cell)["goal"]
    assert (len(scores), scores.mean()) == (100, pytest.approx(measure["value"]))
    row = result.tables()["accuracy"].query(f"{cell} and question == 'goal'")
    assert row[list(measure)].to_dict("records") == [measure]
    ours = "{value:.2f} [{low:.2f}, {high:.2f}]".format(**measure)
    assert result.summary()[0].rows[1][:4] == ("Goal", "random", "0.53 [0.44, 0.62]", ours)


def test_pooled_seeds_are_the_runs_of_each_seed():
    def scores(**options):
        return prediction.run(prediction.Options(agents=2, observer_episodes=10, **options)).predictions

    assert scores(seeds=2).query("seed == 1").to_numpy().tolist() == scores(first_seed=1).to_numpy().tolist()


@pytest.mark.parametrize(
    ("action", "votes"),
    [("up", [1, 1, 0, 0]), ("right", [0, 1, 0, 0]), ("down", [0, 0, 1, 1]), ("left", [1, 0, 1, 0])],
)
def test_objects_in_the_wedge_get_a_vote_and_diagonals_count_twice(world, action, votes):
    assert wedge_votes(walked(world, action), np.random.default_rng(0)).tolist() == votes


def test_objects_in_the_most_visited_quadrant_get_a_vote(world):
    play = walked(world, "up", "down", "down", "right", "right")
    assert quadrant_votes(play, np.random.default_rng(0)).tolist() == [0, 0, 0, 1]


def test_a_level_that_the_grid_cannot_hold_is_named():
    with pytest.raises(InputError, match="No complex world of size 5"):
        prediction.run(prediction.Options(size=5, max_obstacles=0, agents=2, threads=1))
