"""Each measure on a case small enough to work by hand."""

from math import log, log2, sqrt

import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy.spatial.distance import jensenshannon

from tests.engine.scoring.building import group_of, predictions, report_of, responses

# Votes by item: aaab, aabb, bbbc. The truth is always a.
FOUR = responses("aab", "aab", "abb", "bbc", truth="aaa")
MODEL = predictions(m=[{"a": 0.8, "b": 0.2}, {"a": 0.5, "b": 0.5}, {"c": 1}])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("accuracy", 5 / 12),
        ("majority_accuracy", (1 + 1 / 2 + 0) / 3),
        # Without their own vote, each side of a 2-2 tie loses.
        ("ceiling_lower", (3 + 0 + 3) / 12),
        ("ceiling_upper", (3 + 2 + 3) / 12),
        # Individuals score 0, 1/3, 2/3 and 2/3.
        ("top_decile_accuracy", 2 / 3),
    ],
)
def test_peoples_measures(key, value):
    assert group_of(FOUR).humans[key].value == approx(value)


def _loss(probability):
    return -log(0.99 * probability + 0.01 / 3)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("accuracy", (1 + 1 / 2 + 0) / 3),
        ("expected_accuracy", (0.8 + 0.5 + 0) / 3),
        ("agreement", (3 + 2 + 1) / 12),
        ("log_loss", (3 * _loss(0.8) + _loss(0.2) + 4 * _loss(0.5) + 3 * _loss(0) + _loss(1)) / 12),
        (
            "js_divergence",
            (jensenshannon([0.8, 0.2], [3, 1], 2) ** 2 + 0 + jensenshannon([0, 1], [3, 1], 2) ** 2) / 3,
        ),
        ("accuracy_less_majority", 0),
        ("agreement_less_ceiling", 0),
    ],
)
def test_a_models_measures(key, value):
    assert group_of(FOUR, MODEL).models["m"][key].value == approx(value)


def test_a_lead_of_one_vote_is_a_tie_without_ones_own():
    assert group_of(responses("a", "a", "b")).humans["ceiling_lower"].value == approx((0.5 + 0.5 + 0) / 3)


def test_ceilings_leave_out_items_with_one_response():
    ceiling = group_of(responses("ab", "a.")).humans["ceiling_upper"]
    assert (ceiling.value, ceiling.items, ceiling.responses) == (1, 1, 2)


def test_listed_options_set_the_number_of_options():
    group = group_of(responses("a", "b", options="a|b|c|d|e"), predictions(m="a"))
    assert group.models["m"]["log_loss"].value == approx(-(log(0.99 + 0.002) + log(0.002)) / 2)
    assert group.chance["agreement"].value == approx(0.2)


def test_sampling_divergence_of_two_split_raters():
    # Two fresh votes agree with each other half of the time, which is this far from an even split.
    apart = (log2(1 / 0.75) + 0.5 * log2(0.5 / 0.75) + 0.5 * log2(0.5 / 0.25)) / 2
    assert group_of(responses("a", "b")).humans["js_divergence"].value == approx(apart / 2)


@pytest.mark.parametrize(
    ("first", "second", "kappa"),
    [("1111110000", "1111101100", 8 / 23), ("1111100000", "0000011111", -1), ("1111111111", "1111100000", 0)],
)
def test_error_consistency(first, second, kappa):
    truth = "1" * 10
    assert group_of(responses(first, second, truth=truth)).humans["error_consistency"].value == approx(kappa)
    with_model = group_of(responses(first, truth=truth), predictions(m=second)).models["m"]
    assert with_model["error_consistency"].value == approx(kappa)


def test_a_pair_that_is_never_wrong_is_left_out_and_counted():
    people = responses("1" * 10, "1" * 10, "1111110000", "1111101100", truth="1" * 10)
    measure = group_of(people).humans["error_consistency"]
    assert measure.value == approx(8 / 23 / 5)
    assert "undefined for 1 of 6 pairs" in measure.note


def test_a_yoked_prediction_meets_only_its_participant():
    yoked = pd.DataFrame(
        [("m", "i000", "a", "p000"), ("m", "i000", "b", "p001"), ("m", "i001", "a", "p000")],
        columns=["model", "item", "answer", "participant"],
    )
    model = group_of(responses("aa", "b.", truth="aa"), yoked).models["m"]
    assert model["agreement"].value == 1
    # Items weigh the same, whatever their number of responses.
    assert model["accuracy"].value == approx((0.5 + 1) / 2)


def test_people_beside_a_model_are_scored_on_what_it_answered():
    group = group_of(FOUR, predictions(m="a..", whole="aaa"))
    partial = next(standing for standing in group.standings if standing.model == "m")
    assert (partial.items, partial.humans["accuracy"].value) == (1, 0.75)
    assert group.differences[0].responses == 4
    assert group.differences[0].measures["log_loss"].value == 0


def test_models_are_ranked_by_calibrated_log_loss_and_not_by_agreement():
    people = responses(*["aa" * 5] * 6, *["ab" * 5] * 4)
    group = group_of(
        people, predictions(modal="aa" * 5, soft=[{"a": 0.9, "b": 0.1}, {"a": 0.49, "b": 0.51}] * 5)
    )
    assert [standing.model for standing in group.ranked] == ["soft", "modal"]
    assert group.models["soft"]["agreement"].value < group.models["modal"]["agreement"].value


def test_numbers():
    people = responses([1, 2], [3, 10], truth=[1, 2], format="number")
    group = group_of(people, predictions(m=[2, 6]))
    assert group.humans["rmse"].value == approx((0 + sqrt((4 + 64) / 2)) / 2)
    assert group.humans["top_decile_rmse"].value == approx(0.1 * sqrt(34))
    assert group.humans["rmse_to_people"].value == approx(sqrt(34))
    assert group.models["m"]["rmse"].value == approx(sqrt((1 + 16) / 2))
    assert group.models["m"]["rmse_to_people"].value == approx(sqrt((1 + 1 + 16 + 16) / 4))


def test_angles_go_the_shorter_way_round():
    group = group_of(responses([350], [10], truth=[0], format="angle"), predictions(m=[{340: 0.5, 20: 0.5}]))
    assert group.humans["rmse"].value == approx(10)
    assert group.models["m"]["rmse"].value == approx(0, abs=1e-9)


def test_levels_come_in_their_natural_order():
    people = responses("aba", "bba", truth="aaa", complexity=["random", "complex", "simple"])
    (breakdown,) = group_of(people).factors
    found = [(level.level, level.humans["accuracy"].value) for level in breakdown.levels]
    assert found == [("simple", 1), ("random", 0.5), ("complex", 0)]


def test_the_learning_curve_follows_each_participants_own_order():
    people = responses("ba", "ab", truth="aa", block="training").assign(position=["1", "2", "10", "9"])
    assert [point.value for point in group_of(people).learning.humans] == [0, 1]


def test_the_items_of_greatest_disagreement_come_first():
    assert [item.item for item in group_of(FOUR, MODEL).item_answers] == ["i002", "i000", "i001"]


def test_a_questionnaire_scores_a_point_for_each_right_answer():
    scale = responses("aaa", "aab", "abb", "bbb", truth="aaa", role="scale", block="stories")
    (found,) = report_of(pd.concat([FOUR, scale]).fillna("")).scales
    assert (found.name, found.questions, found.mean.value) == ("stories", 3, 1.5)
    assert found.sd == approx(sqrt(5 / 3))
