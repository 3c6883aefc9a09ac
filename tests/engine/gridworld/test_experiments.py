"""What both experiments promise alike."""

import json
import subprocess
import sys
import time

import pytest

from models_engine.errors import InputError
from models_engine.gridworld.experiments import false_belief, prediction
from models_engine.gridworld.experiments.summary import mean_of
from models_engine.plotting import figure_bytes
from models_engine.progress import map_with_progress

both = pytest.mark.parametrize("experiment", [prediction, false_belief], ids=["prediction", "false-belief"])
TINY = {"agents": 3, "agent_episodes": 40, "observer_episodes": 20}

SHARED_CHANGES = {
    "seeds": 2,
    "first_seed": 1,
    "agents": 2,
    "agent_episodes": 20,
    "observer_episodes": 30,
    "size": 13,
    "max_obstacles": 0,
    "max_steps": 10,
    "charge_last_move": True,
    "decay": 1,
    "noise": 1,
    "default_utility": 0,
    "learning_rate": 1,
    "discount": 0.1,
    "epsilon": 0.5,
}
CHANGES = {
    prediction: {
        "past_level": "same",
        "max_past_grids": 2,
        "partial_reading": "quadrant",
        "reward_concentration": 10,
        "beta": 0,
        "distance_weight": 0,
        "tomnet": True,
    },
    false_belief: {
        "view_radius": 4,
        "after_seen_swap": "onward",
        "explore_after_unseen_swap": False,
        "policy_concentration": 100,
        "return_default": 0,
        "return_threshold": 0,
        "return_blends": 1,
        "walk_to_star": True,
    },
}


def numbers(experiment, **options):
    quick = {"tomnet": False} if experiment is prediction else {}
    document = experiment.run(experiment.Options.read(TINY | quick | options)).to_json()
    del document["options"]
    return document


@both
def test_the_result_is_the_same_at_any_thread_count(experiment):
    assert numbers(experiment, threads=1) == numbers(experiment, threads=2) == numbers(experiment, threads=7)


@both
@pytest.mark.slow
def test_every_option_changes_the_result(experiment):
    changes = SHARED_CHANGES | CHANGES[experiment]
    assert set(changes) == set(experiment.Options.model_fields) - {"threads"}
    # The memory of returns is in doubt, so that its options matter, only when it holds few of them.
    few = {"agent_episodes": 4, "agents": 8}
    usual, doubtful = numbers(experiment, threads=1), numbers(experiment, threads=1, **few)
    for name, value in changes.items():
        base, unchanged = (few, doubtful) if name.startswith("return") else ({}, usual)
        assert numbers(experiment, threads=1, **base, **{name: value}) != unchanged, name


@both
def test_the_smallest_run_gives_json_tables_figures_and_a_summary(experiment):
    result = experiment.run(experiment.Options(agents=2, agent_episodes=1, observer_episodes=1, max_steps=1))
    assert json.loads(json.dumps(result.to_json(), allow_nan=False)) == result.to_json()
    assert all(len(table) > 0 for table in result.tables().values())
    assert all(b"<svg" in figure_bytes(figure, "svg") for figure in result.figures().values())
    for table in result.summary():
        assert {len(row) for row in table.rows} == {len(table.header)}
        assert "nan" not in {word for row in table.rows for cell in row for word in cell.split()}


@both
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"noise": -1}, "noise"),
        ({"agents": 1}, "agents"),
        ({"size": 5}, "holds 0 to 4 obstacles"),
        ({"seeds": 100, "agents": 5000}, "minutes of processor time"),
        ({"seeds": 100, "observer_episodes": 10_000}, "minutes of processor time"),
        ({"seeds": 30, "default_utility": -1, "observer_episodes": 10_000}, "minutes of processor time"),
    ],
)
def test_bad_options_are_refused_before_any_work(experiment, options, cause):
    with pytest.raises(InputError, match=cause):
        experiment.Options.read(options)


@both
def test_every_option_can_be_put_on_a_form(experiment):
    for name, field in experiment.Options.model_json_schema()["properties"].items():
        assert field["description"], name
        assert (
            "enum" in field or field["type"] == "boolean" or {"maximum", "exclusiveMaximum"} & set(field)
        ), name


def test_an_error_from_progress_cancels_the_work_that_has_not_begun():
    begun = []

    def work(item):
        begun.append(item)
        time.sleep(0.01)

    def cancel(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_with_progress(work, range(1000), cancel, threads=2)
    assert len(begun) < 1000


def test_an_interval_is_students_t_kept_inside_0_to_1():
    assert mean_of([0.4, 0.5, 0.6]) == pytest.approx(
        {"value": 0.5, "low": 0.251586, "high": 0.748414}, abs=1e-6
    )
    assert mean_of([0, 1]) == {"value": 0.5, "low": 0, "high": 1}


def test_what_the_web_process_uses_loads_no_numba():
    script = """
import sys
from models_engine.catalog import observer_class, read_stimulus
from models_engine.gridworld import study, swap_study
from models_engine.gridworld.experiments import false_belief, prediction

study.GridworldStudyParameters(), swap_study.FalseBeliefStudyParameters()
false_belief.Options(), prediction.Options()
for slug in ("ibl", "bayesian", "nearest"):
    observer_class(slug)()
world = {"objects": [[1, 1], [1, 3], [1, 5], [1, 7]], "start": [5, 5]}
read_stimulus({"kind": "gridworld", "world": world}).until(0).for_player()
read_stimulus({"kind": "swap-gridworld", "world": world, "star": [4, 4]}).until(0).for_player()
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
