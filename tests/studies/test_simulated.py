"""Simulated never passes for real."""

from collections import Counter

import pytest

from models_engine.errors import InputError
from studies.modelling.runs import add_run
from studies.models import Pool, Response, Study, Visit
from studies.participation.simulation import simulate
from studies.results.cohort import Cohort
from studies.results.report import report_now
from tests.studies.building import export, published, small_design, unwatched, work
from tests.studies.taking import Taker, finishers


@pytest.mark.parametrize("table", ["responses", "participants", "predictions", "events"])
def test_an_export_holds_one_pool_and_says_which(study, table):
    takers = {pool: finishers(study, 1, pool)[0] for pool in Pool}
    for taker in takers.values():
        taker.client.post("/api/v1/visit/events/", {"kind": "resumed"}, "application/json")
    work()

    for pool, flag in ((Pool.REAL, "0"), (Pool.SIMULATED, "1")):
        rows = export(study, table, simulated=pool is Pool.SIMULATED)
        assert {(row["participant"], row["simulated"]) for row in rows} == {
            (takers[pool].visit.pseudonym, flag)
        }


def test_a_report_holds_one_pool_and_says_which(study):
    for count, pool in ((2, Pool.REAL), (3, Pool.SIMULATED), (1, Pool.PREVIEW)):
        finishers(study, count, pool)

    real, simulated = (
        report_now(Cohort.asked_for(study, simulated=flag), unwatched).to_json() for flag in (False, True)
    )

    assert ({group["participants"] for group in real["groups"]}, real["simulated"]) == ({2}, False)
    assert ({group["participants"] for group in simulated["groups"]}, simulated["simulated"]) == ({3}, True)


def test_other_pools_take_no_place_from_real_people(owner):
    study = published(small_design(conditions=4), owner)
    for pool in (Pool.PREVIEW, Pool.SIMULATED):
        for _ in range(3):
            Taker(study, pool)
    Visit.objects.update(condition="set1")

    assert sorted(Taker(study).visit.condition for _ in range(4)) == ["set1", "set2", "set3", "set4"]


def test_only_real_people_are_given_the_study_s_code(study):
    Study.objects.update(recruiting_document={"exits": {"complete": {"code": "PAYME"}}})

    codes = {pool: Taker(study, pool).finish()["completion_code"] for pool in Pool if pool != Pool.IMPORTED}

    assert codes == {Pool.REAL: "PAYME", Pool.PREVIEW: "PREVIEW", Pool.SIMULATED: "SIMULATED"}


@pytest.mark.django_db(transaction=True)
def test_simulated_people_answer_like_their_model_and_a_batch_run_twice_adds_nobody(study):
    tally = simulate(study, 6, batch="b", observer="nearest", concurrency=3, progress=unwatched)
    again = simulate(study, 6, batch="b", observer="nearest", progress=unwatched)
    work()

    assert (tally.completed, tally.responses, again.responses) == (6, Response.objects.count(), 0)
    assert Counter(Visit.objects.values_list("condition", "failed_checks")) == {
        ("set1", 0): 3,
        ("set2", 0): 3,
    }
    possible = {
        (row["item"], row["answer"])
        for row in export(study, "predictions", simulated=True)
        if row["model"] == "nearest" and float(row["probability"]) > 0
    }
    task = [row for row in export(study, "responses", simulated=True) if row["role"] == "task"]
    assert len(task) == 6 * 12
    assert {(row["item"], row["answer"]) for row in task} <= possible


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (0, {}, "from 1 to"),
        (1, {"concurrency": 0}, "concurrency"),
        (1, {"observer": "gru"}, "Its models are: ibl, bayesian"),
        (1, {"url": "localhost:8000"}, "must start with http"),
    ],
)
def test_a_simulation_that_cannot_run_says_why(study, count, options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(study, count, batch="b", progress=unwatched, **options)


@pytest.mark.django_db(transaction=True)
def test_the_report_says_so_when_the_rule_that_counts_steps_is_closest_to_people(owner):
    study = published(small_design(conditions=1, training_trials=12), owner)
    study.live.runs.exclude(model="nearest").delete()
    add_run(study, "halfway", "halfway", {})
    simulate(study, 8, batch="b", observer="halfway", progress=unwatched)
    work()
    assert "halfway is closest to people in" in " ".join(
        report_now(Cohort(study, Pool.SIMULATED), unwatched).notes
    )
