"""Mazes in a study: two published experiments from their raw data, the editor, and fits."""

import json

import pytest
from django.core.management import call_command

from models_engine.plotting import figure_bytes
from models_engine.scoring import Dataset, read_predictions, read_responses, score
from studies.admin.owned import admin_url
from studies.design.checklist import checklist
from studies.design.generation import create_study, queue_build
from studies.design.publishing import publish
from studies.modelling.runs import add_run
from studies.models import Pool
from studies.participation.simulation import simulate
from studies.results.cohort import Cohort
from studies.results.report import report_now
from tests.engine.mazes.building import KEYED, STREET
from tests.studies.building import export, export_bytes, unwatched, work
from tests.studies.folders import opened_study, written
from tests.studies.forms import submit

TASK = 2


@pytest.fixture(autouse=True)
def _models_run_in_this_process(settings):
    settings.MODEL_TIMEOUT_S = 0


def correlations(report):
    return {
        (group.question, model): own["correlation"].value
        for group in report.groups
        for model, own in group.models.items()
    }


def fitted(capsys, *flags):
    call_command("fit", "s", "--json", "--resamples=40", *flags)
    return json.loads(capsys.readouterr().out)


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_btom_and_ibl_match_the_people_of_doors_keys_and_gems_at_their_defaults_and_held_out(
    owner, outside_data, capsys
):
    study = opened_study(owner, outside_data / "people" / "doors-keys-gems")
    assert {"btom", "nearest", "ibl"} < set(study.live.runs.values_list("label", flat=True))
    fit = fitted(capsys, "--imported")
    report = report_now(Cohort(study, Pool.IMPORTED), unwatched)
    found, own = correlations(report), fit["models"]["btom"]

    assert min(found["goal", "btom"], found["goal", "btom-fitted"]) >= 0.90
    assert min(found["goal", "ibl"], found["goal", "ibl-fitted"]) >= 0.84
    assert found["goal", "btom-fitted"] == pytest.approx(own["groups"][0]["held_out"])
    assert (own["folds"], fit["source"], fit["participants"]) == (16, "lab", 0)
    walk = next(each for each in report.inferences if each.name == "s1_1")
    assert (len(report.inferences), walk.cuts, walk.humans[3][1]) == (
        16,
        [0, 6, 16, 22],
        pytest.approx(0.931176),
    )
    assert walk.models["bounded-2021"][2] == pytest.approx([0.390544, 0.609456, 0])
    assert figure_bytes(report.figure("1-task-goal-walk-1"), "png").startswith(b"\x89PNG")

    study.fits.update(key="")
    study.reports.all().delete()
    assert "btom-fitted" not in report_now(Cohort(study, Pool.IMPORTED), unwatched).models


@pytest.mark.slow
def test_btom_matches_the_people_of_the_food_trucks_and_its_lesion_does_not(owner, outside_data):
    study = opened_study(owner, outside_data / "people" / "food-trucks")
    add_run(study, "true-belief", "btom", {"uncertainty": False})
    found = correlations(report_now(Cohort(study, Pool.IMPORTED), unwatched))
    assert found["desire", "btom"] >= 0.89
    assert found["belief", "btom"] >= 0.70
    assert found["belief", "true-belief"] == pytest.approx(found["belief", "true-belief-2017"], abs=0.001)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_the_preset_is_fitted_with_a_lesion_kept_and_its_exports_give_the_same_scores(
    owner, researcher, capsys
):
    study = create_study("s", owner, "food-trucks", {"scenarios": 6}, 0)
    queue_build(study)
    work()
    study.refresh_from_db()
    publish(study)
    add_run(study, "hopeful", "btom", {"optimism": 5})
    simulate(study, 5, batch="b", progress=unwatched)

    fit = fitted(capsys, "--simulated")

    assert {model: list(own["parameters"]) for model, own in fit["models"].items()} == {
        "btom": ["desire_beta", "optimism"],
        "hopeful": ["desire_beta"],
    }
    assert "These participants are simulated" in researcher.get(admin_url(study, "fit") + "?simulated").text
    assert researcher.get(admin_url(study, "fit") + "?simulated&file=profiles.png").status_code == 200
    report = report_now(Cohort(study, Pool.SIMULATED), unwatched)
    responses, predictions = (export_bytes(study, table, True) for table in ("responses", "predictions"))
    compared = score(
        Dataset.from_frames(read_responses(responses, "r.csv"), read_predictions(predictions, "p.csv"))
    )
    assert (compared.groups, "hopeful-fitted" in report.models) == (report.groups, True)
    families = {row["model"]: row["family"] for row in export(study, "predictions", True) if row["family"]}
    assert families == {"btom-fitted": "btom", "hopeful-fitted": "hopeful"}

    study.fits.update(key="")
    study.reports.all().delete()
    outdated = report_now(Cohort(study, Pool.SIMULATED), unwatched)
    assert "hopeful-fitted" not in outdated.models
    assert "the fit is out of date" in " ".join(outdated.notes)
    assert "This fit is out of date" in researcher.get(admin_url(study, "fit") + "?simulated").text


def test_a_drawn_maze_gets_its_truths_and_a_redrawn_one_keeps_the_wording_but_not_the_truths(editor):
    editor.save("draw_maze", TASK, maze=json.dumps(KEYED), cut=3, reveal=True, asked=["goal", "next_action"])
    place = TASK, len(editor.design.blocks[TASK].steps) - 1
    assert editor.design.at(place)[1].truths == {"goal": "B", "next_action": "up"}
    editor.save("question", *place, 0, prompt="Where to?")
    before = editor.design
    editor.save("redraw_maze", *place, asked=["goal", "next_action"])
    assert editor.design == before

    moved = KEYED | {"goals": {"A": [0, 0], "C": [2, 4]}, "actions": ["right"] * 4 + ["finish"]}
    editor.save("redraw_maze", *place, maze=json.dumps(moved), asked=["goal", "desire"])
    step = editor.design.at(place)[1]
    assert (step.truths, [each.name for each in step.questions]) == (
        {"goal": "C"},
        ["goal", "desire:A", "desire:C"],
    )
    assert (step.questions[0].prompt, step.questions[0].format.values) == ("Where to?", ("A", "C"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"maze": json.dumps(KEYED | {"actions": ["right", "up"]})},
            "step 2 (up, from [2, 1]) cannot be taken",
        ),
        ({"maze": "{"}, "cannot be used"),
        ({"maze": json.dumps(KEYED), "asked": ["goal"]}, "Pause earlier"),
        ({"maze": json.dumps(KEYED), "cut": 10, "asked": ["goal"]}, "up to 9"),
        ({"maze": json.dumps(KEYED), "asked": ["belief"]}, "needs a hidden place"),
    ],
)
def test_a_drawing_that_cannot_be_used_is_refused_and_kept_in_the_form(editor, fields, message):
    before, page = editor.design, submit(editor.client, admin_url(editor.study, "draw_maze", TASK), **fields)
    assert (message in page.text, page.context["form"]["maze"].value(), editor.design) == (
        True,
        fields["maze"],
        before,
    )


def test_the_checklist_names_a_question_that_no_model_can_read_and_a_wrong_truth(owner, tmp_path):
    table = (
        "trial,stimulus,cut,question,subject,prompt,type,options,truth\n"
        "a,k.json,2,goal,,Which?,choice,A|Bee,\nb,k.json,3,goal,,Which?,choice,A|B,A\n"
        "c,s.json,,desire,Pizza,How much?,likert,,\n"
    )
    study = opened_study(
        owner,
        written(tmp_path, {"trials.csv": table, "k.json": json.dumps(KEYED), "s.json": json.dumps(STREET)}),
    )
    advice = " ".join(checklist(study, study.live.design).advice)
    assert "In a, no model of mazes can answer goal" in advice
    assert "In b, the right answer for goal is not" in advice
    assert "In c, btom cannot answer desire:Pizza" in advice
