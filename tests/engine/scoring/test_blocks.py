"""Models compared on a whole block."""

import numpy as np
import pytest

from tests.engine.scoring.building import predictions, report_of, responses

SURE, UNSURE = {"a": 0.9, "b": 0.1}, {"a": 0.5, "b": 0.5}
GAP = {answer: np.log(0.5) - np.log(0.99 * share + 0.005) for answer, share in SURE.items()}


def two_questions(*people):
    return responses(*people, question=["x", "y"] * 3, position=[1, 1, 2, 2, 3, 3], options="a|b")


def sure_less_unsure(pair):
    return pair.measures["log_loss"].value * (1 if pair.first == "sure" else -1)


def test_the_difference_is_summed_over_a_trial_s_questions_and_averaged_over_trials():
    models = predictions(sure=[SURE] * 6, unsure=[UNSURE] * 6)
    report = report_of(two_questions("aaaaab", ".aaaaa"), models)
    (pair,) = report.blocks[0].differences
    assert (pair.participants, pair.items, pair.responses) == (2, 3, 6)
    assert sure_less_unsure(pair) == pytest.approx((10 * GAP["a"] + GAP["b"]) / 6)
    assert "summed_log_loss_difference" in set(report.scores_frame()["measure"])


def test_an_abstention_counts_as_a_guess():
    report = report_of(two_questions("aaaaab", "aaaabb"), predictions(sure=[SURE] * 3, unsure=[UNSURE] * 6))
    (pair,) = report.blocks[0].differences
    assert (pair.items, sure_less_unsure(pair)) == (3, pytest.approx(GAP["a"]))


def test_a_block_of_single_questions_is_not_reported_twice():
    assert report_of(responses("aab", "aba"), predictions(sure=[SURE] * 3, unsure=[UNSURE] * 3)).blocks == []
