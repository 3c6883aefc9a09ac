"""Ten people and four networks naming edge drawings (Geirhos, Meding and Wichmann 2020)."""

import json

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


def test_the_finding_claims_no_clear_winner_and_no_good_fit(edges):
    (finding,) = edges[0].findings()
    assert "alexnet is closest to people, but these data cannot tell it from cornet-s" in finding
    assert "worse than guessing's, as it gives one answer and no probabilities" in finding
    assert "short of the 0.86 (95% interval 0.78 to 0.95)" in finding
    assert "less accurate than people" in finding
