"""A lab's own model, by the two examples of the docs."""

import re
import runpy
import sys
import tomllib
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.fitting.result import FitOptions
from studies.admin.owned import admin_url
from studies.modelling.runs import add_run, queue_run
from studies.models import Run
from studies.results import fitting
from studies.results.cohort import Cohort
from tests.studies.building import export, unwatched, work
from tests.studies.forms import post_and_wait
from tests.studies.taking import finishers

GUIDE = (Path(__file__).parents[2] / "docs" / "your-own-model.md").read_text(encoding="utf-8")
PACKAGE, PROGRAM = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
(PROJECT,) = re.findall(r"```toml\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves on the import path what pip would."""

    def install(source=PACKAGE):
        ((group, points),) = tomllib.loads(PROJECT)["project"]["entry-points"].items()
        record = tmp_path / "habit-1.dist-info"
        record.mkdir(exist_ok=True)
        (record / "METADATA").write_text("Metadata-Version: 2.1\nName: habit\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[{group}]\nhabit = {points['habit']}\n")
        (tmp_path / "habit.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        restart()

    def restart():
        sys.modules.pop("habit", None)
        catalog.outside_observers.cache_clear()
        catalog.installed_version.cache_clear()

    yield install
    restart()


def add_habit(researcher, study, label="habit", prior=1):
    form = {"label": label, "seed": 0, "set_prior": prior}
    assert researcher.post(admin_url(study, "add_model") + "?from=habit", form).status_code == 302


def upload(researcher, study, text):
    file = SimpleUploadedFile("mine.csv", text.encode())
    return post_and_wait(researcher, admin_url(study, "upload"), {"predictions": file})


def predictions_of(study, model):
    return {
        (row["participant"], row["item"], row["answer"]): float(row["probability"])
        for row in export(study, "predictions")
        if row["model"] == model
    }


def report_text(researcher, study):
    researcher.get(admin_url(study, "report"))
    work()
    return researcher.get(admin_url(study, "report")).text


def test_both_examples_give_the_same_predictions(researcher, study, install, tmp_path, monkeypatch):
    finishers(study, 2)
    install()
    add_habit(researcher, study)
    monkeypatch.chdir(tmp_path)
    Path("scripts.json").write_bytes(researcher.get(admin_url(study, "scripts")).getvalue())
    Path("program.py").write_text(PROGRAM)
    runpy.run_path("program.py")
    assert upload(researcher, study, Path("predictions.csv").read_text(encoding="utf-8")).status_code == 302
    work()

    installed = predictions_of(study, "habit")
    assert len(installed) == 2 * 6 * 4
    assert max(installed.values()) > 0.25
    assert predictions_of(study, "my-habit") == pytest.approx(installed)


def test_only_a_report_with_an_outside_model_says_that_blindness_was_not_enforced(researcher, study, install):
    finishers(study, 2)
    assert "not enforced" not in report_text(researcher, study)
    install()
    add_habit(researcher, study)
    assert "not enforced" in report_text(researcher, study)


def test_two_runs_of_one_model_stand_side_by_side(researcher, study, install):
    finishers(study, 2)
    install()
    add_habit(researcher, study, "habit-quick", prior=0.1)
    add_habit(researcher, study, "habit-slow", prior=10)
    page = report_text(researcher, study)
    quick, slow = (max(predictions_of(study, label).values()) for label in ("habit-quick", "habit-slow"))
    assert quick > 0.6 > 0.35 > slow
    assert "habit-quick" in page
    assert "habit-slow" in page


def test_a_model_that_fails_is_shown_as_failed_and_the_others_are_scored(researcher, study, install):
    finishers(study, 2)
    install(PACKAGE.replace("self.reached[reveal.consumed] += 1", "raise KeyError('<oops>')"))
    add_habit(researcher, study)
    page = report_text(researcher, study)
    assert "KeyError: &#x27;&lt;oops&gt;&#x27;" in researcher.get(admin_url(study)).text
    assert "It failed" in page
    assert "<oops>" not in page
    assert {row["model"] for row in export(study, "predictions")} == {"ibl", "bayesian", "nearest", "chance"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("mine,{item},blue,1\nmine,nothing,blue,1", r"row 3.*no item"),
        ("mine,{item},red,1", r"row 2.*not an option"),
        ("mine,{item},blue,0.5\nmine,{item},green,0.2", "sum to"),
        ("mine,{item},blue,1\nibl,{item},blue,1", "already has a model labelled ibl"),
    ],
)
def test_a_faulty_upload_names_the_cause_and_stores_nothing(researcher, study, rows, cause):
    item = next(row["item"] for row in export(study, "items") if row["question"] == "goal")
    before = Run.objects.count()
    reply = upload(researcher, study, "model,item,answer,probability\n" + rows.format(item=item))
    assert re.search(cause, reply.context["form"].non_field_errors()[0])
    assert Run.objects.count() == before


def test_an_edited_model_is_never_mixed_with_its_old_predictions(researcher, study, install):
    finishers(study, 2)
    install()
    add_habit(researcher, study)
    work()
    before = predictions_of(study, "habit")
    install(PACKAGE.replace("+= 1", "+= 50"))
    assert "The code has changed" in researcher.get(admin_url(study)).text

    run = Run.objects.get(label="habit")
    run.passes.first().delete()
    queue_run(run)
    work()
    assert "must not mix two programs" in researcher.get(admin_url(study)).text

    researcher.post(admin_url(study, "rerun", run.pk))
    work()
    after = predictions_of(study, "habit")
    assert after.keys() == before.keys()
    assert len({person for person, *rest in after if after[person, *rest] != before[person, *rest]}) == 2
    assert "code has changed" not in researcher.get(admin_url(study)).text


def test_uploading_again_replaces_the_predictions_unless_the_table_is_faulty(researcher, study):
    finishers(study, 1)
    work()
    item = next(row["item"] for row in export(study, "responses") if row["question"] == "goal")
    for rows in (f"mine,{item},blue", f"mine,{item},green", f"mine,{item},orange\nibl,{item},blue"):
        upload(researcher, study, f"model,item,answer\n{rows}")
    assert [key[2] for key, share in predictions_of(study, "mine").items() if share] == ["green"]


def test_only_models_that_can_answer_the_study_are_offered_or_accepted(researcher, study):
    offered = researcher.get(admin_url(study, "add_model")).text
    assert [slug for slug in catalog.OBSERVERS if f'from={slug}"' in offered] == [
        "ibl",
        "bayesian",
        "nearest",
        "ibl-paper",
        "halfway",
        "tomnet",
        "language-model",
        "chance",
    ]
    with pytest.raises(InputError, match="count-rule can answer no question"):
        add_run(study, "count", "count-rule", {})


def test_a_model_that_cannot_answer_says_what_does_not_fit(researcher, study, monkeypatch):
    def reason(slug):
        return dict(researcher.get(admin_url(study, "add_model")).context["reasons"])[slug]

    assert "and the study shows gridworld." in reason("count-rule")
    assert "for_models" in researcher.get(admin_url(study, "add_model")).text
    monkeypatch.setattr(catalog.observer_class("chance"), "can_answer", lambda stimulus, question: False)
    assert reason("chance").startswith("It cannot give the type of answer")
    monkeypatch.setattr(catalog.observer_class("chance"), "questions", frozenset({"mood"}))
    assert reason("chance") == "It answers questions named mood, and the study’s are goal, next_action."


def test_the_docs_model_is_fitted_once_it_declares_a_parameter_and_a_broken_one_says_why(
    researcher, study, install, settings
):
    settings.MODEL_TIMEOUT_S = 0
    finishers(study, 5)
    install()
    study.live.runs.all().delete()
    add_run(study, "habit", "habit", {})
    work()
    fit = fitting.fit_now(Cohort(study), FitOptions(resamples=40), unwatched)
    assert list(fit.models["habit"].parameters) == ["prior", "lapse"]
    held_out = predictions_of(study, "habit-fitted")
    assert held_out.keys() == predictions_of(study, "habit").keys()

    install(PACKAGE.replace('{"prior":', '{"priour":'))
    with pytest.raises(InputError, match=r"habit was not fitted.*priour"):
        fitting.fit_now(Cohort(study), FitOptions(resamples=40), unwatched)
