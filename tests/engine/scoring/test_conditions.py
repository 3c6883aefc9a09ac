"""Which factors split the items, and what that does to a verdict. Everyone here is simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models_engine.errors import InputError
from tests.engine.scoring.building import group_of, predictions, report_of, responses
from tests.engine.scoring.simulated_people import (
    ITEMS,
    as_dicts,
    by_level,
    chosen,
    effect_and_its_reverse,
    rated,
    table,
    verdicts,
)


@pytest.mark.parametrize("factor", ["condition", "told"])
def test_a_model_that_has_the_effect_backwards_loses(factor):
    rng = np.random.default_rng(0)
    means, models = effect_and_its_reverse(rng)
    group = group_of(rated(means, 40, rng, factor=factor), by_level(factor, **models))
    assert verdicts(group) == [("right", True)] * 2
    assert (group.split_by, group.items, len(group.item_answers)) == ([factor], ITEMS, 2 * ITEMS)
    cells = {(own.item, own.condition): own.human_mean for own in group.item_answers}
    backwards = [models["backwards"][level.split(": ")[1]][int(item[1:])] for item, level in cells]
    expected = np.corrcoef(backwards, list(cells.values()))[0, 1]
    assert group.models["backwards"]["correlation"].value == pytest.approx(expected)
    assert expected < -0.2


def test_the_same_holds_for_predictions_that_are_yoked_to_people():
    rng = np.random.default_rng(0)
    means, models = effect_and_its_reverse(rng)
    people = rated(means, 40, rng)
    yoked = by_level(**models).merge(people[["participant", "condition"]].drop_duplicates())
    assert group_of(people, yoked.drop(columns="condition")).verdict.closest == "right"


@pytest.mark.parametrize("kind", ["choice", "weights"])
def test_options_are_scored_in_each_condition_too(kind):
    rng = np.random.default_rng(0)
    shares = {"x": rng.dirichlet(np.ones(4), ITEMS)}
    shares["y"] = shares["x"][:, ::-1]
    people = pd.concat(
        responses(*chosen(own, 20, rng), options="a|b|c|d", format=kind).assign(
            condition=level, participant=lambda rows, level=level: level + rows["participant"]
        )
        for level, own in shares.items()
    )
    models = pd.concat(
        predictions(right=as_dicts(shares[level]), swapped=as_dicts(shares[other])).assign(condition=level)
        for level, other in ("xy", "yx")
    )
    group = group_of(people, models)
    assert verdicts(group) == [("right", True)] * 2
    if kind == "choice":
        assert group.models["right"]["share_of_ceiling"].value == pytest.approx(1, abs=0.12)
    else:
        assert group.models["right"]["correlation"].value > 0.85


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_conditions_that_only_counterbalance_do_not_lower_a_correlation(seed):
    rng = np.random.default_rng(seed)
    means = rng.normal(50, 10, 12)
    people = rated(dict.fromkeys("ABCD", means), 24, rng, noise=15)
    people["answer"] = people["answer"].astype(float) + rng.normal(0, 10, 24).repeat(12)
    people, models = people.astype(str), predictions(m=means)
    with_them, without = (group_of(own, models) for own in (people, people.drop(columns="condition")))
    assert (with_them.split_by, with_them.models["m"]) == ([], without.models["m"])


def test_an_effect_that_no_model_has_is_not_averaged_away():
    rng = np.random.default_rng(0)
    blame = rng.normal(50, 15, 6)
    group = group_of(rated({"blame": blame, "praise": 100 - blame}, 20, rng), predictions(m=blame))
    assert np.std([own.human_mean for own in group.item_answers]) > 5
    assert verdicts(group) == [(None, False)] * 2


def test_two_factors_that_matter_only_together_both_count():
    rng = np.random.default_rng(0)
    base = rng.normal(40, 5, 10)
    people = rated({"aa": base, "ab": base + 20, "ba": base + 20, "bb": base}, 40, rng, factor="both")
    people = people.assign(cue=people["both"].str[0], side=people["both"].str[1]).drop(columns="both")
    assert group_of(people).split_by == ["cue", "side"]


def test_published_means_may_be_given_for_each_condition():
    rows = [
        (f"i{item:03}", level, 10 * item + shift)
        for item in range(6)
        for level, shift in (("x", 0), ("y", 30))
    ]
    means = table(rows, "item condition mean")
    group = group_of(means, means.rename(columns={"mean": "answer"}).assign(model="m"))
    assert (group.items, group.responses) == (6, 12)
    assert group.models["m"]["correlation"].value == pytest.approx(1)


@pytest.mark.parametrize("with_positions", [True, False])
def test_a_factor_within_people_keeps_both_of_their_answers(with_positions):
    rng = np.random.default_rng(0)
    before = rng.normal(40, 10, 10)
    people = rated({"before": before, "after": before + 20}, 40, rng, factor="phase")
    people["participant"] = (people.index // 20).astype(str)
    if with_positions:
        people["position"] = (people.index % 20).astype(str)
    report = report_of(people, by_level("phase", m={"before": before, "after": before + 20}))
    assert (report.participation.responses, report.participation.repeats) == (400, 0)
    assert [breakdown.factor for breakdown in report.groups[0].factors] == ["phase"]
    assert report.groups[0].models["m"]["correlation"].value > 0.95


def test_columns_that_record_the_answer_are_named_and_split_nothing():
    rng = np.random.default_rng(0)
    people = responses(*chosen(rng.dirichlet(np.ones(4), 10), 30, rng))
    with_records = people.assign(
        pressed=people["answer"].str.upper(),
        hit=(people["answer"] == "a").astype(str),
        confidence=np.where(people["answer"] == "a", rng.integers(3, 6, 300), rng.integers(1, 4, 300)).astype(
            str
        ),
        latency=rng.integers(300, 3000, 300).astype(str),
        lab="ours",
    )
    report = report_of(with_records)
    assert report.groups == report_of(people).groups
    assert report.notes[0].startswith("These columns were not used: confidence, hit, latency and pressed.")


@pytest.mark.parametrize("kind", ["choice", "rating"])
def test_a_column_that_only_partly_follows_from_the_answers_splits_nothing(kind):
    rng = np.random.default_rng(0)
    if kind == "choice":
        people = responses(*chosen(rng.dirichlet(np.ones(2), 20), 30, rng))
        follows = (people["answer"] == "a") ^ (rng.random(600) < 0.2)
    else:
        people = rated({"": rng.normal(50, 10, 20)}, 30, rng)
        follows = people["answer"].astype(float) > 50
    side = rng.choice(["left", "right"], 600)
    group = group_of(
        people.assign(reward=follows.astype(str), side=side, button=(follows ^ (side == "left")).astype(str))
    )
    assert (group.split_by, group.humans) == ([], group_of(people).humans)
    assert "People's answers differ by reward, but that may follow from the answers" in " ".join(group.notes)


def test_a_mark_of_the_answer_splits_nothing_where_each_person_answers_once():
    rng = np.random.default_rng(0)
    people = responses(*chosen(rng.dirichlet(np.ones(2), 4), 30, rng))
    people = people.assign(participant=people.index.astype(str), hit=(people["answer"] == "a").astype(str))
    assert group_of(people).split_by == []


def test_a_factor_that_is_balanced_within_people_splits_the_items():
    rng = np.random.default_rng(0)
    people = rated({"": rng.normal(40, 10, 10)}, 20, rng)
    is_cued = (people.index // 10 + people.index) % 2 == 1
    cued = people.assign(
        cue=is_cued.astype(str), answer=(people["answer"].astype(float) + 30 * is_cued).astype(str)
    )
    assert group_of(cued).split_by == ["cue"]


def test_a_column_that_the_predictions_have_too_is_a_factor_whatever_it_looks_like():
    rng = np.random.default_rng(0)
    cue = rng.choice(["a", "b"], 200)
    people = responses(*cue.reshape(20, 10)).assign(advice_correct=cue)
    models = pd.concat(predictions(m=level * 10).assign(advice_correct=level) for level in "ab")
    group = group_of(people, models)
    assert (group.split_by, group.models["m"]["agreement"].value) == (["advice_correct"], 1)
    assert group.verdict.closest == "m"


def test_a_second_question_about_each_item_is_not_taken_for_a_condition():
    rng = np.random.default_rng(0)
    means = rng.uniform(10, 90, 20)
    people = rated({"rating": means, "confidence": 50 + abs(means - 50)}, 40, rng, factor="task")
    people = people.assign(
        participant=(people.index // 40).astype(str), position=(people.index % 40).astype(str)
    )
    with pytest.raises(InputError, match=r"several levels of task \(confidence and rating\).*--keep task="):
        report_of(people, predictions(m=means))


def test_a_likert_item_keeps_its_condition_and_an_abstainer_s_figure_says_what_it_is_of():
    rng = np.random.default_rng(0)
    base = rng.uniform(2, 4, 10)
    people = rated({"low": base, "high": base + 2}, 20, rng, noise=0.5, options="1|2|3|4|5|6|7")
    people["answer"] = people["answer"].astype(float).round().clip(1, 7).astype(int).astype(str)
    report = report_of(people, predictions(m=base[:6]))
    assert {own.condition for own in report.groups[0].item_answers} == {"condition: low", "condition: high"}
    assert "on the 6 items that it answered" in report.figure("1-all-responses-scatter").axes[0].get_title()
