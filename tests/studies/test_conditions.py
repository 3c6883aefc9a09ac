"""Conditions, versions and ranges in a study's own report. Everyone here is scripted, but for the billiards."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from django.core.management import call_command

from models_engine.errors import InputError
from models_engine.questionnaires.beliefs import Story
from models_engine.questions import Question
from models_engine.questions.formats.slider import Slider
from models_engine.scoring import Dataset, read_predictions, read_responses, score
from studies.design.checklist import checklist
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.document import Role, Step
from studies.modelling.uploaded_predictions import upload_predictions
from studies.models import Pool
from studies.results.cohort import Cohort
from studies.results.report import report_now
from tests.engine.scoring.test_conclusion import opening_values
from tests.studies.building import export, export_bytes, set_draft, unwatched, work
from tests.studies.by_hand import answer, block, design_with, open_study
from tests.studies.folders import opened_study
from tests.studies.taking import Taker

BLAME = np.array([10, 25, 35, 60, 75, 90])


def rating(ends=((0, 100),) * 6):
    steps = (
        Step(
            key=f"s{number}",
            title="Story",
            stimulus=Story(paragraphs=(str(number),)),
            questions=(
                Question(
                    key="much", prompt="How much?", format=Slider(minimum=low, maximum=high, steps=high - low)
                ),
            ),
        )
        for number, (low, high) in enumerate(ends)
    )
    return block(Role.TASK, *steps)


def told(words, **settings):
    return block(Role.PAGES, Step(key="read", title="Your task", text=words), **settings)


def take(study, people, means_of):
    rng = np.random.default_rng(study.visits.count())
    for _ in range(people):
        taker = Taker(study)
        answer(taker, "", *map(str, means_of(taker.visit.condition) + rng.integers(-1, 2, 6)))
    work()


def scored(study):
    """The study's report, which its exports must give too."""
    report = report_now(Cohort(study), unwatched)
    responses, predictions = (export_bytes(study, table) for table in ("responses", "predictions"))
    frames = read_responses(responses, "r.csv"), read_predictions(predictions, "p.csv")
    compared = score(Dataset.from_frames(*frames))
    assert [group.ranking for group in compared.groups] == [group.ranking for group in report.groups]
    return report


def upload(study, rows, columns="model,item,answer"):
    upload_predictions(
        study, "\n".join([columns, *(",".join(map(str, row)) for row in rows)]).encode(), "p.csv"
    )


def test_versions_that_introduce_the_task_differently_are_conditions(owner):
    study = open_study(owner, told("Rate the blame."), rating())
    take(study, 4, lambda _: BLAME)
    praise = design_with(told("Rate the praise."), rating())
    assert "The report treats the versions as conditions" in checklist(study, praise).changes
    set_draft(study, praise)
    publish(study)
    take(study, 4, lambda _: 100 - BLAME)
    upload(study, [("blame", f"s{number}/much", value) for number, value in enumerate(BLAME)])

    (group,) = scored(study).groups
    means = {(own.condition, round(own.human_mean / 5) * 5) for own in group.item_answers}
    assert means == {
        *(("introduction: version 1", value) for value in BLAME),
        *(("introduction: version 2", 100 - value) for value in BLAME),
    }
    assert group.verdict.closest is None


def test_versions_with_the_same_introduction_are_pooled(owner):
    study = open_study(owner, told("Rate the blame."), rating())
    take(study, 1, lambda _: BLAME)
    debriefed = design_with(told("Rate the blame."), rating(), changed(told("Thank you."), key="end"))
    assert "and the report pools them" in checklist(study, debriefed).changes
    set_draft(study, debriefed)
    publish(study)
    taker = Taker(study)
    answer(taker, "", *map(str, BLAME), "")
    assert {(row["version"], row["introduction"]) for row in export(study, "responses")} == {
        ("1", "version 1"),
        ("2", "version 1"),
    }


def test_two_conditions_that_swap_their_instructions_are_introduced_anew(owner):
    study = open_study(
        owner, told("Blame.", condition="a"), told("Praise.", condition="b"), rating(), conditions=("a", "b")
    )
    set_draft(
        study,
        design_with(
            told("Praise.", condition="a"), told("Blame.", condition="b"), rating(), conditions=("a", "b")
        ),
    )
    publish(study)
    take(study, 2, lambda _: BLAME)
    assert {row["introduction"] for row in export(study, "responses")} == {"version 2"}


def test_uploaded_predictions_may_differ_by_condition(owner):
    pages = told("Rate the blame.", condition="blame"), told("Rate the praise.", condition="praise")
    study = open_study(owner, *pages, rating(), conditions=("blame", "praise"))
    means = {"blame": BLAME, "praise": 100 - BLAME}
    take(study, 8, means.get)
    rows = [
        (model, f"s{number}/much", value, condition.title())
        for model, own in (
            ("right", means),
            ("backwards", {"blame": means["praise"], "praise": means["blame"]}),
        )
        for condition, values in own.items()
        for number, value in enumerate(values)
    ]
    upload(study, rows, "model,item,answer,condition")

    (group,) = scored(study).groups
    assert (group.split_by, group.verdict.closest, group.verdict.clear) == (["condition"], "right", True)
    assert group.models["backwards"]["correlation"].value < -0.99
    with pytest.raises(
        InputError, match=r"row 3: the study has no condition 'praize'\. It has blame, praise"
    ):
        upload(
            study,
            [("m", "s0/much", 1, "blame"), ("m", "s0/much", 2, "praize")],
            "model,item,answer,condition",
        )


def test_sliders_of_two_ranges_are_scored_apart(owner):
    study = open_study(owner, told("Rate."), rating([(1, 7)] * 3 + [(0, 100)] * 3))
    take(study, 4, lambda _: np.array([2, 4, 6, 20, 50, 80]))
    upload(study, [("midpoint", f"s{number}/much", 4 if number < 3 else 50) for number in range(6)])
    groups = scored(study).groups
    assert [(group.range, group.items, group.verdict.closest) for group in groups] == [
        ("0 to 100", 3, None),
        ("1 to 7", 3, None),
    ]


def test_a_data_set_from_before_the_correction_says_where_the_method_differs(db, tmp_path, capsys):
    zipfile.ZipFile(Path(__file__).parent / "files/simulated-dataset-format-1.zip").extractall(tmp_path)
    with pytest.raises(InputError, match="method was corrected after this data set was published"):
        call_command("recompute", tmp_path, "--json")
    said = capsys.readouterr().err
    assert "Items scored by their own conditions, range or options: Test: goal." in said
    assert "The ceiling and the line to beat: Test: next action; Training: goal" in said
    assert "Not explained" not in said

    (predictions,) = tmp_path.glob("data/*predictions_data.csv")
    swapped = {b",up,": b",down,", b",down,": b",up,"}
    predictions.write_bytes(re.sub(b",up,|,down,", lambda found: swapped[found[0]], predictions.read_bytes()))
    with pytest.raises(InputError, match="figures differ"):
        call_command("recompute", tmp_path, "--json")
    assert "Not explained by the correction: " in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_on_the_billiard_clips_the_counterfactual_model_is_clearly_closer(owner, outside_data):
    folder = outside_data / "people/billiards"
    report = report_now(Cohort(opened_study(owner, folder), Pool.IMPORTED), unwatched)
    groups = {group.question: group for group in report.groups}
    expected = json.loads((folder / "expected.json").read_bytes())
    for question, group in groups.items():
        correlations = {
            model: group.models[model]["correlation"].value for model in expected[question]["correlation"]
        }
        assert correlations == pytest.approx(expected[question]["correlation"], abs=1e-4)
        assert group.participants == expected[question]["participants"]
        errors = {model: group.models[model]["rmse_to_means"].value for model in correlations}
        assert errors == pytest.approx(expected[question]["rmse_to_means"], abs=1e-3)
    (pool,) = report.blocks[0].pooled
    assert pool.questions == ["counterfactual", "hypothetical"]
    for key, figures in expected["pooled counterfactual and hypothetical"].items():
        assert {model: own[key].value for model, own in pool.models.items()} == pytest.approx(
            figures, abs=1e-3
        )
    assert (pool.measures_disagree, pool.by_rmse.verdict_on_these_items.closest) == (True, "csm")
    assert not any("were not used" in note for note in report.notes)
    causal = groups["causal"]
    assert causal.verdict_on_these_items.model_dump() == {"closest": "csm-counterfactual", "clear": True}
    lead = causal.ranking_on_these_items.leads["csm-hypothetical"]
    # The expected interval is a bootstrap's, which lies a little lower, since resampling adds noise to the means.
    assert [lead.low, lead.high] == pytest.approx(expected["causal"]["lead_on_these_items"], abs=0.02)
    assert "csm-counterfactual is closest to people, and clearly so, on these 8 items" in " ".join(
        report.findings()
    )
    assert report.conclusion()[1:] == [
        "csm-counterfactual is clearly closest to people on “causal”, for these items and for new ones like them.",
        "No model is clearly closest to people on “counterfactual” or “hypothetical”.",
        "Over “counterfactual” and “hypothetical” together, csm is clearly nearest to people’s mean answers, for "
        "these items, though brick-only has the highest correlation.",
    ]
    of_causal, *_, pooled = opening_values(report)
    assert of_causal == {"csm-counterfactual": 0.97, "csm-hypothetical": 0.05}
    assert pooled == {"csm": 8.97, "brick-only": 10.18, "ball-only": 13.42}
    assert [bool(card.picture) for card in report.items.values()] == [True] * 24
