"""Other labs' data: edge drawings (Geirhos, Meding and Wichmann 2020), and three studies of theory of mind."""

import json
import re
from functools import cache

import pytest

from models_engine.scoring import Dataset, read_predictions, read_responses, score


@pytest.fixture(scope="module")
def edges(outside_data):
    folder = outside_data / "agreement"
    dataset = Dataset.from_frames(
        read_responses((folder / "responses.csv").read_bytes(), "responses.csv"),
        read_predictions((folder / "predictions.csv").read_bytes(), "predictions.csv"),
    )
    return score(dataset), json.loads((folder / "expected.json").read_text())


def test_every_expected_figure_is_met(edges):
    report, expected = edges
    (group,) = report.to_json()["groups"]
    assert (group["participants"], group["items"]) == (10, 160)
    assert set(group["models"]) == set(expected["models"])
    ours = {"humans": group["humans"], **group["models"]}
    for observer, figures in {"humans": expected["humans"], **expected["models"]}.items():
        found = {key: ours[observer][key]["value"] for key in figures}
        assert found == pytest.approx(figures, abs=1e-9, rel=0), observer


def test_the_finding_claims_no_good_fit(edges):
    (finding,) = edges[0].findings()
    assert "on these 160 items. For new ones, these data cannot tell it from cornet-s" in finding
    assert edges[0].groups[0].verdict.model_dump() == {"closest": "alexnet", "clear": False}
    assert edges[0].groups[0].models["alexnet"]["share_of_ceiling"].high < 0.5
    assert "short of the 0.86 (95% interval 0.78 to 0.95)" in finding
    assert "less accurate than people" in finding


@cache
def published(folder):
    files = {name: folder / f"{name}.csv" for name in ("responses", "predictions")}
    responses = read_responses(files["responses"].read_bytes(), "responses.csv")
    predictions = None
    if files["predictions"].exists():
        predictions = read_predictions(files["predictions"].read_bytes(), "predictions.csv")
    return score(Dataset.from_frames(responses, predictions))


@pytest.mark.parametrize("name", ["food-trucks", "doors-keys-gems", "stories"])
def test_published_correlations_and_ceilings_are_met(outside_data, name):
    folder = outside_data / "people" / name
    groups = {group.question: group for group in published(folder).groups}
    expected = json.loads((folder / "expected.json").read_text())
    assert groups.keys() == expected.keys()
    for question, figures in expected.items():
        group = groups[question]
        assert (group.participants, group.items) == (figures.get("participants", 0), figures["items"])
        ceiling = group.humans["correlation_ceiling"].value
        assert ceiling == pytest.approx(figures.get("correlation_ceiling"), abs=0.005)
        correlations = {model: own["correlation"].value for model, own in group.models.items()}
        assert correlations == pytest.approx(figures.get("correlation", {}), abs=1e-4)


def test_the_published_correlations_of_whodunnit_are_met(outside_data):
    folder = outside_data / "people" / "whodunnit"
    (group,), expected = published(folder).groups, json.loads((folder / "expected.json").read_text())
    assert (group.participants, group.items) == (expected["participants"], expected["items"])
    correlations = {model: own["correlation"].value for model, own in group.models.items()}
    assert correlations == pytest.approx(expected["correlation"], abs=1e-4)


def assert_near(effect, levels, expected, slack):
    """The expected figures treat only clusters as sampled, and weigh them equally."""
    sign = 1 if effect.levels == levels else -1
    assert sign * effect.people.value == pytest.approx(expected[0], abs=0.003)
    assert sorted([sign * effect.people.low, sign * effect.people.high]) == pytest.approx(
        expected[1:], abs=slack
    )


def test_the_accuracies_and_effects_of_whodunnit_are_met(outside_data):
    folder = outside_data / "people" / "whodunnit"
    (group,), expected = published(folder).groups, json.loads((folder / "expected.json").read_text())
    correlations = {model: own["accuracy_correlation"].value for model, own in group.models.items()}
    assert correlations == pytest.approx(expected["accuracy_correlation"], abs=1e-4)
    assert {own.model: own.items for own in group.standings} == expected["items_answered"]
    by_level = {own.level: own.humans["accuracy"].value for own in group.factors[0].levels}
    assert by_level == pytest.approx(expected["accuracy_by_modality"], abs=1e-4)
    effects = {frozenset(own.levels): own for own in group.effects if own.of == "accuracy"}
    for levels in (["multi", "vision"], ["multi", "audio"], ["audio", "vision"]):
        figures = expected[f"{' less '.join(levels)}, by cases alone"]
        assert_near(effects[frozenset(levels)], levels, figures, slack=0.035)


def test_in_showing_the_demonstrator_matters_and_what_people_were_told_does_not(outside_data):
    (group,) = published(outside_data / "people" / "showing").groups
    expected = json.loads((outside_data / "people/showing/expected.json").read_text())
    assert group.participants == expected["participants"]
    assert {own.factor: own.clear for own in group.effects} == {
        "demonstrator": True,
        "told": False,
        "demonstrator × told": False,
    }
    for effect in group.effects[:2]:
        figures = expected[f"{effect.factor}: show less do, by demonstrators"]
        assert_near(effect, ["show", "do"], figures, slack=0.002)
    cells = {
        "demonstrator {}, told {}".format(*own.levels): own.people.value for own in group.effects[2].cells
    }
    assert cells == pytest.approx(expected["accuracy"], abs=1e-4)


def test_on_the_food_trucks_people_follow_different_models_of_belief(outside_data):
    report = published(outside_data / "people" / "food-trucks")
    found = report.groups[0].people_by_model
    assert {model: people for model, people in found.counts.items() if people} == {
        "motion-2017": 8,
        "btom-2017": 6,
        "true-belief-2017": 2,
    }
    assert found.differ
    # The models give desires from 1 to 7, but beliefs as probabilities.
    assert not report.blocks


def test_what_observers_were_told_is_a_factor_though_it_varies_within_items(outside_data):
    (group,) = published(outside_data / "people" / "showing").groups
    expected = json.loads((outside_data / "people/showing/expected.json").read_text())
    gaps = {
        each.factor: each.levels[1].humans["accuracy"].value - each.levels[0].humans["accuracy"].value
        for each in group.factors
    }
    published_gaps = {
        name: expected[f"{name}: show less do, by demonstrators"][0] for name in ("demonstrator", "told")
    }
    assert gaps == pytest.approx(published_gaps, abs=0.001)


def test_on_the_food_trucks_the_published_model_wins_and_the_constant_comes_last(outside_data):
    report = published(outside_data / "people" / "food-trucks")
    belief, desire = report.groups
    assert desire.verdict.model_dump() == {"closest": "btom-2017", "clear": True}
    assert belief.verdict.model_dump() == {"closest": "motion-2017", "clear": False}
    assert [group.standings[-1].model for group in report.groups] == ["always-4", "always-4"]
    assert "rescuer" not in " ".join(report.findings())
    titles = [panel.get_title() for panel in report.figure("2-desire-scatter").axes]
    assert re.fullmatch(r"btom-2017\nr = 0.91, RMSE = 0.77", titles[0])


def test_the_food_trucks_read_as_numbers_name_no_winner(outside_data):
    folder = outside_data / "people" / "food-trucks"
    data = (folder / "responses.csv").read_bytes().replace(b",rating,", b",number,")
    predictions = read_predictions((folder / "predictions.csv").read_bytes(), "predictions.csv")
    report = score(Dataset.from_frames(read_responses(data, "responses.csv"), predictions), resamples=200)
    assert report.groups[0].verdict.model_dump() == {"closest": None, "clear": False}
    for words in ("always-4 is a constant", "outside the range of people's answers", "format to rating"):
        assert words in report.findings()[-2]
