"""Which model the report names, and what it may claim. Everyone here is simulated."""

import re

import numpy as np
import pytest

from benchmarks import simulated_labs, verdicts
from models_engine.scoring import report_body
from tests.engine.scoring.building import predictions, report_of, responses

ITEMS = 40
RNG = np.random.default_rng(0)
TRUE, UNRELATED = RNG.dirichlet(np.full(4, 0.2), (2, ITEMS))
NEAR = 0.7 * TRUE + 0.3 * UNRELATED
EVEN = np.full((ITEMS, 4), 0.25)


def lab(follow=TRUE, lapse=0.3, people=40, columns=None, **models):
    rng = np.random.default_rng(1)
    answers = [simulated_labs.draw_choices(follow, np.full(ITEMS, lapse), rng) for _ in range(people)]
    given = {name.replace("_", "-"): [dict(enumerate(row)) for row in own] for name, own in models.items()}
    return report_of(responses(*answers, options="0|1|2|3", **columns or {}), predictions(**given))


def verdict(part):
    return part.verdict.closest, part.verdict.clear


def page(report):
    return re.sub(r"<[^>]*>", " ", report_body(report, figure_url=None))


def test_lapses_do_not_hand_the_verdict_to_a_vague_model():
    (group,) = lab(lapse=0.5, true=TRUE, vague=0.5 * NEAR + 0.5 * EVEN).groups
    assert group.models["vague"]["log_loss"].value < group.models["true"]["log_loss"].value
    assert verdict(group) == ("true", True)
    assert group.standings[0].calibration.lapse == pytest.approx(0.5, abs=0.07)


def test_if_no_model_beats_guessing_none_is_closest():
    report = lab(opposed=(1 - TRUE) / 3, chance=EVEN)
    assert report.to_json()["groups"][0]["verdict"] == {"closest": None, "clear": False}
    assert [standing.model for standing in report.groups[0].standings] == ["chance", "opposed"]
    assert "opposed does not predict people better than the base rates" in report.findings()[0]


def test_guessing_is_listed_once_and_has_no_rank():
    report = lab(true=TRUE, chance=EVEN)
    assert [(own.model, own.rank) for own in report.groups[0].standings] == [("true", 1), ("chance", None)]
    assert "An even guess" not in page(report)
    assert "An even guess" in page(lab(true=TRUE))


def test_the_best_of_poor_models_is_said_to_cover_little_of_the_way():
    report = lab(lapse=0.1, poor=0.3 * TRUE + 0.7 * UNRELATED)
    group = report.groups[0]
    line, ceiling = group.line["calibrated_log_loss"].value, group.humans["log_loss"].value
    by_held_out_loss = (line - group.models["poor"]["calibrated_log_loss"].value) / (line - ceiling)
    share = group.models["poor"]["share_of_ceiling"].value
    assert by_held_out_loss < share < by_held_out_loss + 0.01 < 0.7
    assert f"It covers {share:.0%} (95% interval" in report.findings()[0]


@pytest.mark.parametrize("missions", [1, 2, 4, 5])
def test_under_five_clusters_nothing_is_clear_for_new_ones(missions):
    columns = {
        "question": ["x", "y"] * (ITEMS // 2),
        "position": [item // 2 for item in range(ITEMS)],
        "cluster": [f"rescuer {item // 2}" for item in range(ITEMS)],
        "parent_cluster": [item // 2 % missions for item in range(ITEMS)],
        "cluster_unit": "mission",
    }
    report = lab(columns=columns, true=TRUE, other=UNRELATED)
    assert {verdict(part) for part in (*report.groups, *report.blocks)} == {("true", missions == 5)}
    assert len(report.findings()) == 4
    assert all(part.verdict_on_these_items.clear for part in (*report.groups, *report.blocks))
    for finding in report.findings():
        assert "clearly" in finding
        assert ("new ones" in finding or "new items" in finding) == (missions == 5)
    assert f"on {'this mission' if missions == 1 else f'these {missions} missions'}" in report.findings()[-1]


def test_under_five_items_the_verdict_holds_on_these_items():
    report = report_of(responses(*["abab"] * 30, "baba"), predictions(right="abab", wrong="aabb"))
    assert verdict(report.groups[0]) == ("right", False)
    assert "right is clearly closest to people on these 4 items." in report.findings()[0]


def test_two_people_who_happen_to_be_alike_make_nothing_clear():
    report = report_of(responses(*["aabbabab" * 2] * 2), predictions(m="aabbabab" + "aabbabaa"))
    assert not report.groups[0].verdict.clear
    assert not report.groups[0].verdict_on_these_items.clear


def test_the_benchmark_s_labs_get_the_report_s_own_ranking():
    shortcut = simulated_labs.choices((0.3, 0.9), seed=0).lab(12, 7, np.random.default_rng(0))
    group = shortcut.group
    models = {
        model: [dict(enumerate(row)) for row in own.shares.toarray()] for model, own in group.models.items()
    }
    people = responses(*group.answer.reshape(12, -1), options="0|1|2|3", cluster=list(group.clusters))
    ours, theirs = shortcut.ranking(), report_of(people, predictions(**models)).groups[0].ranking
    assert ours.first == theirs.first == "a"
    assert ours.leads["b"].model_dump() == pytest.approx(theirs.leads["b"].model_dump())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["choices, good and poor", "ratings, r .7 and .3"])
def test_the_ranking_measures_intervals_hold_the_true_values(name):
    held = verdicts.coverage_of(verdicts.population_named(name, 0), people=30, clusters=12, count=500, seed=0)
    assert all(0.92 <= share <= 0.98 for share in held), held


@pytest.mark.slow
def test_models_that_tie_are_seldom_clearly_apart():
    assert 0 < verdicts.false_winners("choices, tied", clusters=6, count=1000, seed=0) <= verdicts.MAX_FALSE
