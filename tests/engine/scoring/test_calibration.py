"""The temperature and the lapse that every model gets before it is ranked."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

from benchmarks.simulated_labs import best_loss, draw_choices
from models_engine.scoring.scales.nominal.calibration import MAX_CELLS_KEPT, Calibrator, log_loss
from tests.engine.scoring.building import group_of, predictions, responses


def tempered(shares, temperature):
    return shares**temperature / (shares**temperature).sum(axis=1, keepdims=True)


def calibrator(shares):
    return Calibrator.of_every_answer(shares, np.full(len(shares), shares.shape[1]))


@settings(max_examples=15)
@given(st.floats(0.1, 8), st.floats(0.02, 0.8), st.sampled_from([2, 4, 9]))
def test_it_finds_the_loss_that_an_optimiser_finds(temperature, lapse, options):
    shares = np.random.default_rng(0).dirichlet(np.ones(options), 50)
    people = (1 - lapse) * tempered(shares, temperature) + lapse / options
    ours = calibrator(shares).best_losses(people.ravel()) @ people.ravel() / len(shares)
    assert ours == pytest.approx(best_loss(shares, people), abs=1e-4)


def test_it_recovers_both_parameters_from_many_predictions():
    rng = np.random.default_rng(0)
    shares, item = rng.dirichlet(np.ones(4), MAX_CELLS_KEPT), np.tile(np.arange(MAX_CELLS_KEPT), 30)
    answer = draw_choices(tempered(shares, 3)[item], np.full(len(item), 0.25), rng)
    found = calibrator(shares).calibrate(item * 4 + answer, item % 5)
    assert (found.temperatures[-1], found.lapses[-1]) == pytest.approx((3, 0.25), rel=0.06)


def test_no_answer_is_scored_by_parameters_that_saw_its_cluster():
    """The first cluster's answers are scored with the lapse of the others, whatever they are themselves."""

    def total_loss(first_cluster):
        people = responses(*[first_cluster + "aa" * 4] * 3, "bb" * 5, options="a|b", cluster="0011223344")
        group = group_of(people, predictions(m="a" * 10))
        return group.models["m"]["calibrated_log_loss"].value * 40

    def expected(misses_in_first):
        misses = np.array([misses_in_first, 2, 2, 2, 2])
        lapses = 2 * (misses.sum() - misses) / 32
        return (misses * log_loss(0, 2, lapses) + (8 - misses) * log_loss(1, 2, lapses)).sum()

    assert [total_loss("aa"), total_loss("bb")] == pytest.approx([expected(2), expected(8)], abs=0.05)


def test_a_model_of_single_answers_keeps_a_temperature_of_one():
    group = group_of(responses(*["a" * 10] * 4, "b" * 10), predictions(m="a" * 10))
    assert group.standings[0].calibration.model_dump() == pytest.approx(
        {"temperature": 1, "lapse": 0.4}, abs=0.006
    )


def test_people_s_own_log_loss_is_the_entropy_of_their_answers():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(3, 0.5), 3000)
    people = [draw_choices(shares, np.zeros(3000), rng) for _ in range(6)]
    ceiling = group_of(responses(*people, options="0|1|2")).humans["log_loss"]
    assert ceiling.value == pytest.approx(entropy(shares, axis=1).mean(), abs=0.015)
