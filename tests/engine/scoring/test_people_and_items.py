"""Accuracy on ratings, pooled questions, each person's model, and the items that all models miss. All is simulated."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import simulated_labs as labs
from benchmarks.effects import are_said_to_differ
from tests.engine.scoring.building import group_of, predictions, report_of, responses
from tests.engine.scoring.test_degenerate import assert_sound

SLIDER = {"format": "rating", "minimum": "0", "maximum": "100"}
FIRST, SECOND = np.random.default_rng(0).uniform(20, 80, (2, 20)).round()


def raters(*means, noise=5):
    rng = np.random.default_rng(1)
    return [(own + rng.normal(0, noise, len(own))).clip(0, 100).round() for own in means]


def test_a_rating_s_accuracy_is_its_nearness_to_the_truth():
    people = responses([80, 30, 40, 10], [100, 10, 60, 50], truth=[100, 0, 100, 0], **SLIDER)
    group = group_of(people, predictions(m=[70, 0, 20, 50]))
    assert group.humans["accuracy"].value == pytest.approx(np.mean([0.9, 0.8, 0.5, 0.7]))
    assert group.models["m"]["accuracy"].value == pytest.approx(np.mean([0.7, 1, 0.2, 0.5]))
    expected = np.corrcoef([0.9, 0.8, 0.5, 0.7], [0.7, 1, 0.2, 0.5])[0, 1]
    assert group.models["m"]["accuracy_correlation"].value == pytest.approx(expected)


def test_a_likert_scale_keeps_its_share_of_exactly_right_answers():
    group = group_of(
        responses("1234", "1255", truth="1235", format="rating", options="1|2|3|4|5"), predictions(m="1135")
    )
    assert (group.humans["accuracy"].value, group.humans["exact_accuracy"].value) == (1 - 3 / 32, 0.75)
    assert (group.models["m"]["accuracy"].value, group.models["m"]["exact_accuracy"].value) == (
        1 - 1 / 16,
        0.75,
    )


def test_only_a_model_in_people_s_units_has_an_rmse_to_their_means():
    models = predictions(high=FIRST + 10, shares=FIRST / 100, logits=FIRST - 50)
    group = group_of(responses(FIRST - 1, FIRST + 1, **SLIDER), models)
    found = {model: own["rmse_to_means"].value for model, own in group.models.items()}
    assert found == {"high": pytest.approx(10), "shares": None, "logits": None}


def two_questions(second=SLIDER, **models):
    """The models have their predictions for both questions."""
    people, predicted = [], []
    for number, (means, scale) in enumerate([(FIRST, SLIDER), (SECOND, second)]):
        question = {"question": f"q{number}"}
        people.append(responses(*raters(*[means] * 8), **scale).assign(**question))
        predicted.append(
            predictions(**{model: own[number] for model, own in models.items()}).assign(**question)
        )
    return report_of(pd.concat(people, ignore_index=True), pd.concat(predicted, ignore_index=True))


def test_pooled_scores_say_so_where_correlation_and_rmse_disagree():
    report = two_questions(shifted=(FIRST + 15, SECOND + 15), rough=raters(FIRST, SECOND, noise=8))
    assert_sound(report)
    (pool,) = report.blocks[0].pooled
    assert (pool.questions, pool.items, pool.measures_disagree) == (["q0", "q1"], 40, True)
    assert pool.models["shifted"]["rmse_to_means"].value == pytest.approx(15, abs=1)
    assert (pool.verdict.closest, pool.verdict.clear, pool.verdict_on_these_items.clear) == (
        "shifted",
        False,
        False,
    )
    assert pool.by_rmse.verdict.model_dump() == {"closest": "rough", "clear": True}
    assert (
        len(report.scores_frame().query("measure == 'pooled_rmse_to_means' and question == 'q0 + q1'")) == 2
    )


def test_a_model_that_wins_on_both_measures_is_clearly_closest_over_the_questions():
    (pool,) = two_questions(true=(FIRST, SECOND), rough=raters(FIRST, SECOND, noise=12)).blocks[0].pooled
    assert (pool.verdict.model_dump(), pool.measures_disagree) == ({"closest": "true", "clear": True}, False)


def test_questions_are_not_pooled_across_scales_or_models():
    assert not two_questions(SLIDER | {"maximum": "200"}, m=(FIRST, SECOND)).blocks
    assert not two_questions(m=(FIRST, SECOND), n=(FIRST, [])).blocks
    assert not two_questions(m=(FIRST, SECOND / 100)).blocks


@pytest.mark.parametrize("kind", ["rating", "number"])
def test_people_who_follow_different_models_are_counted_and_said_to_differ(kind):
    people = responses(*raters(*[FIRST] * 7, *[SECOND] * 5, noise=3), [50] * 20, format=kind)
    report = report_of(people, predictions(guessing=FIRST, second=SECOND))
    found = report.groups[0].people_by_model
    assert (found.counts, found.differ) == ({"guessing": 7, "second": 5, "(guessing)": 1}, True)
    assert report.scores_frame().query("measure == 'people_closest'")["value"].tolist() == [7, 5]


def test_people_do_not_differ_just_because_a_model_suits_their_items():
    half = np.arange(20) < 10
    rows = raters(*[np.where(half, FIRST, SECOND)] * 20)
    people = responses(*(np.where(half == number % 2, row, ".") for number, row in enumerate(rows)), **SLIDER)
    found = group_of(people, predictions(first=FIRST, second=SECOND)).people_by_model
    assert (found.counts, found.differ) == ({"first": 10, "second": 10, "guessing": 0}, False)


@pytest.mark.parametrize("kind", [labs.ratings, labs.choices])
def test_people_who_are_all_alike_are_seldom_said_to_differ(kind):
    population, rng = kind((0.7, 0.7), 0), np.random.default_rng(0)
    assert sum(are_said_to_differ(population.lab(20, 6, rng)) for _ in range(40)) <= 2


@pytest.mark.parametrize("kind", ["rating", "number", "angle"])
def test_an_item_is_unexplained_only_if_every_model_misses_it(kind):
    one, other = FIRST.copy(), FIRST.copy()
    one[[3, 5]] += 15
    other[[3, 8]] -= 12
    report = report_of(responses(*raters(*[FIRST] * 30), format=kind), predictions(one=one, other=other))
    (missed,) = (item for item in report.groups[0].item_answers if item.unexplained)
    assert (missed.item, missed.residual, report.groups[0].unexplained_items) == (
        "i003",
        pytest.approx(12, abs=2),
        1,
    )
    assert report.scores_frame().query("measure == 'unexplained_residual'")["item"].tolist() == ["i003"]


@pytest.mark.parametrize("kind", ["choice", "weights"])
def test_an_item_whose_votes_go_against_every_model_is_unexplained(kind):
    people = responses(*["ab" * 6] * 32, *["ba" * 6] * 8, format=kind)
    model = [{"a": 0.8, "b": 0.2}, {"a": 0.2, "b": 0.8}] * 6
    model[4] = model[5]
    group = group_of(people, predictions(m=model))
    assert [item.item for item in group.item_answers if item.unexplained] == ["i004"]


def test_without_models_or_people_no_item_is_tested():
    means = pd.DataFrame({"item": [f"i{item:03}" for item in range(20)], "mean": FIRST}).astype(str)
    for group in (
        group_of(responses(*raters(FIRST, FIRST), **SLIDER)),
        group_of(means, predictions(m=SECOND)),
    ):
        assert (group.unexplained_items, group.people_by_model) == (None, None)
