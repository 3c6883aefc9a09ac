"""Abstentions, the line, the ceiling and the two scopes. Everyone here is simulated."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.scoring.building import group_of, measures_in, predictions, report_of, responses
from tests.engine.scoring.simulated_people import (
    ITEMS,
    as_dicts,
    chosen,
    rated,
    table,
    text_of,
    verdicts,
)


@pytest.mark.parametrize("kind", ["choice", "rating", "number", "weights"])
def test_a_model_cannot_win_by_abstaining(kind):
    rng = np.random.default_rng(0)
    if kind in ("rating", "number"):
        truth = rng.normal(50, 15, ITEMS)
        people, fair = rated({"": truth}, 30, rng, format=kind), truth + rng.normal(0, 6, ITEMS)
        known, guesses = list(truth[:10]), [truth[:10].mean()] * 30
    else:
        truth = rng.dirichlet(np.full(4, 0.3), ITEMS)
        people = responses(*chosen(truth, 30, rng), options="a|b|c|d", format=kind)
        fair = as_dicts(0.6 * truth + 0.4 * rng.dirichlet(np.ones(4), ITEMS))
        known, guesses = as_dicts(truth[:10]), as_dicts(np.full((30, 4), 0.25))
    report = report_of(people, predictions(fair=fair, picky=known))
    (group,), had_it_guessed = report.groups, group_of(people, predictions(picky=known + guesses))
    key = group.ranking.by
    assert verdicts(group) == [("fair", True)] * 2
    assert group.models["picky"][key].value == pytest.approx(
        had_it_guessed.models["picky"][key].value, abs=1e-6
    )
    on_its_own = group_of(people[people["item"] < "i010"], predictions(picky=known)).models["picky"][key]
    assert group.standings[1].on_answered[key].value == pytest.approx(on_its_own.value)
    assert "picky on what it answered" in text_of(report)


def test_a_model_cannot_win_a_block_by_answering_one_of_its_questions():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(4, 0.3), ITEMS)
    people = responses(*chosen(truth, 30, rng), question=["x", "y"] * 20, position=np.arange(ITEMS) // 2)
    picky = [own if item % 2 else "." for item, own in enumerate(as_dicts(truth))]
    fair = as_dicts(0.7 * truth + 0.3 * rng.dirichlet(np.ones(4), ITEMS))
    assert report_of(people, predictions(fair=fair, picky=picky)).blocks[0].verdict.closest == "fair"


@pytest.mark.parametrize("raters", [6, 12, 50])
def test_the_true_model_reaches_the_ceiling_and_goes_no_further(raters):
    rng, shares = np.random.default_rng(0), []
    for _ in range(8):
        truth = rng.dirichlet(np.full(4, 0.5), ITEMS)
        group = group_of(responses(*chosen(truth, raters, rng, 0.1)), predictions(true=as_dicts(truth)))
        shares.append(group.models["true"]["share_of_ceiling"].value)
    assert 0.9 <= np.mean(shares) <= 1.05


def test_the_model_that_people_follow_is_as_accurate_as_they_are():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(4, 1.0), 80)
    right = ["abcd"[best] for best in truth.argmax(axis=1)]
    people = responses(*chosen(truth, 60, rng, 0.2), truth=right)
    report = report_of(people, predictions(true=as_dicts(truth)))
    (group,) = report.groups
    measures = group.models["true"]
    assert measures["accuracy"].value - group.humans["accuracy"].value > 0.4
    assert measures["accuracy_less_people"].value == pytest.approx(0, abs=0.02)
    assert "it is as accurate as people" in report.findings()[0]
    majority = group.humans["majority_accuracy"].value
    assert measures["accuracy_less_majority"].value == pytest.approx(1 - majority)


@pytest.mark.parametrize("kind", ["choice", "weights"])
@pytest.mark.parametrize("items", [6, 40])
def test_knowing_the_base_rates_is_not_predicting_people(kind, items):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([24, 2, 2, 2], items)
    people = responses(*chosen(shares, 40, rng), options="a|b|c|d", format=kind)
    group = group_of(
        people, predictions(always_a="a" * items, other=as_dicts(rng.dirichlet(np.ones(4), items)))
    )
    assert verdicts(group) == [(None, False)] * 2


def test_the_line_is_the_base_rate_in_the_other_folds():
    people = responses(*["aaaab"] * 9, "bbbba", options="a|b")
    # Of an a-item's other 40 answers 28 are a, and of the b-item's 36. Each option gets one more, and a share of
    # an even guess is mixed in.
    shares = np.array([29 / 42, 13 / 42, 37 / 42, 5 / 42])
    losses = [-np.log((1 - even) * shares + even / 2) @ [36, 4, 1, 9] / 50 for even in np.linspace(0, 1, 21)]
    assert group_of(people).line["calibrated_log_loss"].value == pytest.approx(min(losses))


def test_a_verdict_on_these_items_needs_no_more_items():
    rng = np.random.default_rng(0)
    means = np.array([15, 20, 30, 45, 55, 70, 80, 85.0])
    close, fair = means + rng.normal(0, 3, 8), means + np.array([0, 0, 0, 50, 0, 0, 0, 0])
    report = report_of(rated({"": means}, 60, rng), predictions(close=close, fair=fair))
    assert verdicts(report.groups[0]) == [("close", False), ("close", True)]
    assert report.findings()[0].startswith(
        "All responses. close is clearly closest to people on these 8 items. For new ones, these data cannot tell "
        "it from fair."
    )


def test_one_rater_to_an_item_makes_no_lead_sure_on_these_items():
    rng = np.random.default_rng(0)
    means = rng.normal(50, 15, ITEMS)
    people = table(
        [(f"p{n}", f"i{n:03}", mean + rng.normal(0, 10)) for n, mean in enumerate(means)],
        "participant item answer",
    )
    models = predictions(a=means + rng.normal(0, 3, ITEMS), b=means + rng.normal(0, 3, ITEMS))
    (lead,) = group_of(people.assign(format="rating"), models).ranking_on_these_items.leads.values()
    assert lead.method == "jackknife"
    assert lead.high - lead.low > 0.05


def with_correlation(r, means, rng):
    noise = rng.normal(size=len(means))
    noise -= np.polyval(np.polyfit(means, noise, 1), means)
    return r * (means - means.mean()) / means.std() + np.sqrt(1 - r**2) * noise / noise.std()


@pytest.mark.parametrize("r", [0.01, 0.2])
def test_a_correlation_that_luck_could_give_names_no_model_however_many_people_there_are(r):
    rng = np.random.default_rng(0)
    means = rng.normal(50, 15, 20)
    models = predictions(m=with_correlation(r, means, rng), worse=-means)
    report = report_of(rated({"": means}, 400, rng, noise=3), models)
    assert verdicts(report.groups[0]) == [(None, False)] * 2
    assert report.findings()[0].startswith("All responses. No model is closest to people")


@pytest.mark.parametrize("kind", ["rating", "number"])
def test_a_lone_model_predicts_people_or_does_not(kind):
    rng = np.random.default_rng(0)
    means = rng.normal(50, 15, 20)
    people = rated({"": means}, 30, rng, format=kind)
    good, poor = (report_of(people, predictions(m=own)).findings()[0] for own in (means, means[::-1]))
    assert "m predicts people on these 20 items and on new ones like them." in good
    assert "m does not predict people better than" in poor
    assert "closest" not in good + poor


@pytest.mark.slow
def test_the_tally_allows_for_the_number_of_questions():
    """In each of four questions the two models tie, so every "clearly" is a false one."""
    rng, alone, in_tally = np.random.default_rng(0), 0, 0
    for _ in range(25):
        means = rng.normal(50, 15, 48)
        people = rated({"": means}, 8, rng).assign(
            question=lambda rows: rows["item"].str[1:].astype(int) // 12
        )
        report = report_of(
            people.astype(str), predictions(**{name: means + rng.normal(0, 8, 48) for name in "ab"})
        )
        p = sorted(group.ranking.p for group in report.groups if group.verdict.clear)
        alone += bool(p)
        in_tally += "for new items" in report.findings()[0]
        assert ("for new items" in report.findings()[0]) == bool(p and p[0] <= 0.05 / 4)
    assert in_tally < alone


def test_no_line_is_fitted_to_predictions_that_hardly_differ():
    people = responses([1, 4, 7], [2, 3, 7], [1, 5, 6], format="rating")
    group = group_of(people, predictions(m=[3, 3 + 3e-7, 6]))
    assert group.models["m"]["rescaled_rmse"].value is None
    assert "too few of its predictions differ" in group.models["m"]["rescaled_rmse"].reason
    assert max(own.gaps["m"] for own in group.item_answers) < 6


@settings(max_examples=30)
@given(st.lists(st.lists(st.integers(1, 7), min_size=6, max_size=6), min_size=2, max_size=3))
def test_no_interval_of_a_rating_leaves_the_scale(people):
    rows = responses(*people, format="rating", minimum="1", maximum="7", half="xxxyyy")
    group = group_of(rows, predictions(m=[1, 7, 7, 2, 1, 7])).model_dump()
    observers = [group, *group["factors"][0]["levels"]]
    means = [own["mean"] for each in observers for own in (each["humans"], each["models"]["m"])]
    ends = [end for mean in measures_in(means) for end in (mean["low"], mean["high"])]
    ends += [end for own in group["item_answers"] for pair in own["human_intervals"] for end in pair]
    assert 1 <= min(ends) <= max(ends) <= 7
    assert (group["models"]["m"]["rescaled_rmse"].get("high") or 0) <= 6


def twins():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(4, 0.3), ITEMS)
    return responses(*chosen(truth, 40, rng, 0.2)), truth, rng.dirichlet(np.full(4, 0.3), ITEMS)


def test_a_label_makes_no_family():
    people, truth, other = twins()
    group = group_of(people, predictions(btom=as_dicts(truth), **{"btom-fitted": as_dicts(other)}))
    assert (group.ranking.family, list(group.ranking.leads)) == ([], ["btom-fitted"])


def test_a_model_need_not_beat_the_family_that_it_states():
    people, truth, other = twins()
    models = predictions(
        true=as_dicts(truth), twin=as_dicts(0.99 * truth + 0.01 * other), other=as_dicts(other)
    )
    assert not group_of(people, models).verdict.clear
    report = report_of(people, models.assign(family=np.where(models["model"] == "twin", "true", "")))
    assert report.groups[0].verdict.clear
    assert re.search(r"(true|twin), of one family with (true|twin), is closest", report.findings()[0])


def test_a_model_named_guessing_is_a_model_like_any_other():
    people, truth, other = twins()
    report = report_of(
        people, predictions(true=as_dicts(truth), Guessing=as_dicts(0.7 * truth + 0.3 * other))
    )
    leaderboard = text_of(report).split("Models, ranked by")[1].split("The items on which")[0]
    assert leaderboard.count("Guessing") == 1
