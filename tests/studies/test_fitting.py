"""A fit's place in a study. The estimates themselves are tested with the engine."""

import json

import pytest
from django.core.management import call_command

from models_engine.errors import InputError
from models_engine.fitting import analysis
from models_engine.fitting.result import FitOptions
from models_engine.mazes.questions import goal_question
from models_engine.questionnaires.beliefs import STORIES
from models_engine.questions import Trial
from models_engine.scoring import Dataset, read_predictions, read_responses, score
from studies.admin.owned import admin_url
from studies.document import Step
from studies.modelling.runs import add_run
from studies.models import CachedReport, Pool, Run, Visit
from studies.models.analysis import HeldOutPass, StoredFit
from studies.results import fitting
from studies.results.cohort import Cohort
from studies.results.erasure import erase, withdraw
from studies.results.fitted_models import OUTGROWN
from studies.results.report import current_report, report_now
from tests.engine.mazes.building import maze
from tests.studies.building import design_of, export, export_bytes, published, small_design, unwatched, work
from tests.studies.forms import submit
from tests.studies.taking import Taker, finishers

RUNS, FITTED = {"chance", "ibl", "bayesian"}, {"ibl-fitted", "bayesian-fitted"}
QUICK = FitOptions(plays=50, resamples=40)


@pytest.fixture
def study(owner, monkeypatch):
    """Its only runs are chance, bayesian, and a quick ibl whose decay alone is left to estimate."""
    monkeypatch.setattr(analysis, "PROFILE_POINTS", 3)
    study = published(small_design(conditions=1, training_trials=2), owner)
    Run.objects.exclude(label="chance").delete()
    add_run(study, "ibl", "ibl", {"noise": 0.3, "default_utility": 2, "draws": 5, "episodes": 10})
    add_run(study, "bayesian", "bayesian", {})
    work()
    return study


def fit(study, simulated=False):
    return fitting.fit_now(Cohort.asked_for(study, simulated=simulated), QUICK, unwatched)


def exported_models(study, simulated=False):
    return {row["model"] for row in export(study, "predictions", simulated)}


@pytest.mark.slow
def test_a_current_fit_is_scored_alike_by_score_and_compare_and_an_outgrown_one_is_not(study):
    cohort, takers = Cohort(study), finishers(study, 6)
    Taker(study).go_to_trial()
    Visit.objects.filter(token=takers[0].token).update(excluded=True)
    report_now(cohort, unwatched)

    result = fit(study)

    assert (result.participants, result.responses, current_report(cohort)) == (5, 50, None)
    report = report_now(cohort, unwatched)
    assert set(report.models) == RUNS | FITTED
    assert "held out" in report.provenance.runs["ibl-fitted"].note
    assert {own.responses for group in report.groups for own in group.standings} == {10, 15}
    responses, predictions = (export_bytes(study, table) for table in ("responses", "predictions"))
    compared = score(
        Dataset.from_frames(read_responses(responses, "r.csv"), read_predictions(predictions, "p.csv"))
    )
    assert (compared.groups, compared.blocks) == (report.groups, report.blocks)

    Visit.objects.update(excluded=False)
    outgrown = report_now(cohort, unwatched)
    assert (set(outgrown.models), outgrown.notes, exported_models(study)) == (RUNS, [OUTGROWN], RUNS)


def test_a_simulated_fit_is_labelled_stays_in_its_pool_and_is_outgrown_by_one_more_person(
    study, researcher, capsys
):
    finishers(study, 5, Pool.SIMULATED)
    assert "has 0. Its simulated" in submit(researcher, admin_url(study, "new_fit")).text

    page = submit(researcher, admin_url(study, "new_fit") + "?simulated", set_plays=50, set_resamples=40).url
    assert "data-progress" in researcher.get(page).text
    work()
    made = StoredFit.objects.get().pk
    call_command("fit", "s", "--simulated", "--json", "--plays=50", "--resamples=40")

    printed = json.loads(capsys.readouterr().out)
    assert (printed["simulated"], list(printed["parameters"])) == (True, ["decay", "lapse"])
    assert StoredFit.objects.get().pk == made
    assert "These participants are simulated" in researcher.get(page).text
    assert researcher.get(admin_url(study, "fit") + "?file=result.json").status_code == 404
    assert (exported_models(study, True), exported_models(study)) == (RUNS | FITTED, set())
    real = report_now(Cohort(study), unwatched)
    assert (set(real.models), real.notes) == (RUNS, [])

    finishers(study, 1, Pool.SIMULATED)
    assert exported_models(study, True) == RUNS
    assert "out of date" in researcher.get(admin_url(study)).text


def test_nothing_fitted_outlives_a_participant_s_leaving(study, owner, monkeypatch):
    takers = finishers(study, 6)
    fit(study)
    assert [bool(fitting.latest_job(Cohort.asked_for(study, simulated=flag))) for flag in (False, True)] == [
        True,
        False,
    ]
    CachedReport.objects.create(study=study, pool="real", key="", document="quotes the fit")
    erase(takers[-1].visit, by=owner)
    assert not any(table.objects.exists() for table in (StoredFit, HeldOutPass, CachedReport))

    fit_model = analysis.fit_model

    def fit_while_somebody_withdraws(*given):
        monkeypatch.setattr(analysis, "fit_model", fit_model)
        withdraw(takers[0].token)
        return fit_model(*given)

    monkeypatch.setattr(analysis, "fit_model", fit_while_somebody_withdraws)
    with pytest.raises(InputError, match="withdrew or was erased during the fit"):
        fit(study)
    assert not StoredFit.objects.exists()


def test_a_parameter_that_was_set_is_held_even_at_its_default(study):
    add_run(study, "as-set", "bayesian", {"beta": 2.0})
    assert [run.label for run in fitting.runs_to_fit(study)] == ["ibl", "bayesian"]


def test_ibl_is_fitted_in_mazes_unless_it_plays_them(owner):
    keyed = maze()
    trial = Trial(stimulus=keyed, cut=4, questions=[goal_question(keyed)])
    study = published(design_of(Step.of(trial, key="a", title="A")), owner)
    add_run(study, "playing", "ibl", {"plays_mazes": True})
    assert [run.label for run in fitting.runs_to_fit(study)] == ["btom", "ibl"]


def test_a_study_whose_models_have_no_parameters_has_nothing_to_fit(owner):
    study = published(design_of(Step.of(STORIES[0].trial(), key="a", title="A")), owner)
    with pytest.raises(InputError, match="nothing to fit"):
        fit(study)


def test_the_admin_holds_the_parameters_that_were_changed_or_ticked(researcher, study):
    url = admin_url(study, "add_model") + "?from=ibl"
    submit(researcher, url, label="as-set", set_decay=0.8, held=["noise"])
    assert fitting.held_parameters(study.live.runs.get(label="as-set")) == ["decay", "noise"]
    assert "A fit keeps decay, noise as set." in researcher.get(admin_url(study)).text
