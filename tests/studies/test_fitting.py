"""A fit's place in a study. The estimates themselves are tested with the engine, and stood in for here."""

import json

import pytest
from django.core.management import call_command

from models_engine.errors import InputError
from models_engine.fitting import analysis, bayesian, ibl
from models_engine.fitting.result import FitOptions, ModelFit, Parameter
from models_engine.questionnaires.beliefs import STORIES
from models_engine.scoring import Dataset, read_predictions, read_responses, score
from studies.admin.owned import admin_url
from studies.document import Step
from studies.models import CachedReport, Pool, Run, Visit
from studies.models.analysis import HeldOutPass, StoredFit
from studies.results import fitting
from studies.results.cohort import Cohort
from studies.results.erasure import erase, withdraw
from studies.results.fitted_models import OUTGROWN
from studies.results.report import current_report, report_now
from tests.studies.building import design_of, export, export_bytes, published, small_design, unwatched, work
from tests.studies.forms import submit
from tests.studies.taking import Taker, finishers

FITTED = {"ibl-fitted", "bayesian-fitted"}


def estimates(search, axes, held_out, options, progress):
    found = Parameter(value=0.5, low=0.4, high=0.6, simulation_sd=0, searched=(0, 1), identified=True)
    losses = dict.fromkeys(["log_likelihood", "log_likelihood_sd", "log_loss", "held_out_log_loss"], 1)
    return ModelFit(
        parameters={axis.name: found for axis in (*axes, analysis.LAPSE)}, profiles={}, slices=[], **losses
    )


@pytest.fixture
def study(owner, monkeypatch):
    monkeypatch.setattr(bayesian, "NODES", 3)
    monkeypatch.setattr(ibl, "ibl_surfaces", lambda cells, *rest: bayesian.bayesian_surfaces(cells))
    monkeypatch.setattr(analysis, "fit_model", estimates)
    study = published(small_design(conditions=1, training_trials=2), owner)
    Run.objects.exclude(label="chance").delete()
    return study


def fit(study, simulated=False):
    return fitting.fit_now(Cohort(study, simulated), FitOptions(), unwatched)


def exported_models(study, simulated=False):
    return {row["model"] for row in export(study, "predictions", simulated)}


@pytest.mark.slow
def test_a_current_fit_is_scored_alike_by_score_and_compare_and_an_outgrown_one_is_not(study):
    cohort, takers = Cohort(study, False), finishers(study, 6)
    Taker(study).go_to_trial()
    Visit.objects.filter(token=takers[0].token).update(excluded=True)
    report_now(cohort, unwatched)

    result = fit(study)

    assert (result.participants, result.responses, current_report(cohort)) == (5, 50, None)
    report = report_now(cohort, unwatched)
    assert set(report.models) == {"chance", *FITTED}
    assert "held out" in report.provenance.runs["ibl-fitted"].note
    assert {own.responses for group in report.groups for own in group.standings} == {10, 15}
    responses, predictions = (export_bytes(study, table) for table in ("responses", "predictions"))
    compared = score(
        Dataset.from_frames(read_responses(responses, "r.csv"), read_predictions(predictions, "p.csv"))
    )
    assert (compared.groups, compared.blocks) == (report.groups, report.blocks)

    Visit.objects.update(excluded=False)
    outgrown = report_now(cohort, unwatched)
    assert (outgrown.models, outgrown.notes, exported_models(study)) == (["chance"], [OUTGROWN], {"chance"})


def test_a_simulated_fit_is_labelled_stays_in_its_pool_and_is_outgrown_by_one_more_person(
    study, researcher, capsys
):
    finishers(study, 5, Pool.SIMULATED)
    assert "has 0. Its simulated" in submit(researcher, admin_url(study, "new_fit")).text

    page = submit(researcher, admin_url(study, "new_fit") + "?simulated").url
    assert "data-progress" in researcher.get(page).text
    work()
    made = StoredFit.objects.get().pk
    call_command("fit", "s", "--simulated", "--json")

    printed = json.loads(capsys.readouterr().out)
    assert (printed["simulated"], printed["parameters"]["decay"]["low"]) == (True, 0.4)
    assert StoredFit.objects.get().pk == made
    assert "These participants are simulated" in researcher.get(page).text
    assert researcher.get(admin_url(study, "fit") + "?file=result.json").status_code == 404
    assert (exported_models(study, True), exported_models(study)) == ({"chance", *FITTED}, set())
    real = report_now(Cohort(study, False), unwatched)
    assert (real.models, real.notes) == (["chance"], [])

    finishers(study, 1, Pool.SIMULATED)
    assert exported_models(study, True) == {"chance"}
    assert "out of date" in researcher.get(admin_url(study)).text


def test_nothing_fitted_outlives_a_participant_s_leaving(study, owner, monkeypatch):
    takers = finishers(study, 6)
    fit(study)
    assert [bool(fitting.latest_job(Cohort(study, flag))) for flag in (False, True)] == [True, False]
    CachedReport.objects.create(study=study, simulated=False, key="", document="quotes the fit")
    erase(takers[-1].visit, by=owner)
    assert not any(table.objects.exists() for table in (StoredFit, HeldOutPass, CachedReport))

    monkeypatch.setattr(analysis, "fit_model", lambda *given: withdraw(takers[0].token) and estimates(*given))
    with pytest.raises(InputError, match="withdrew or was erased during the fit"):
        fit(study)
    assert not StoredFit.objects.exists()


def test_a_study_without_gridworlds_has_nothing_to_fit(owner):
    study = published(design_of(Step.of(STORIES[0].trial(), key="a", title="A")), owner)
    with pytest.raises(InputError, match="nothing to fit"):
        fit(study)
