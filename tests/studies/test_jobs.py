"""Jobs survive."""

import threading
from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import F

from models_engine.errors import InputError
from studies import broker, jobs
from studies.admin.owned import admin_url
from studies.design.generation import create_study, queue_build
from studies.jobs import RING_AGAIN_AFTER, STALE_AFTER
from studies.models import CachedReport, Job, Script, ScriptPass
from studies.results.cohort import Cohort
from studies.results.report import queue_report
from tests.site import wait_for
from tests.studies.building import work
from tests.studies.taking import Taker, finishers
from tests.studies.test_enrolment import together

actions = {}


def handler(progress):
    actions["work"](progress)


@pytest.fixture
def job_doing(db, monkeypatch):
    monkeypatch.setitem(jobs.HANDLERS, "test", f"{__name__}:handler")

    def queued(action):
        actions["work"] = action
        return jobs.enqueue("test", "A test", queue="long")

    return queued


@pytest.fixture
def rung(monkeypatch):
    """Gives the doorbells rung so far."""
    sent = []
    jobs._doorbell.submit(int).result()
    monkeypatch.setattr(broker, "send", lambda *message: sent.append(message))
    monkeypatch.setattr(broker, "has_messages", lambda queue: False)
    return lambda: jobs._doorbell.submit(lambda: sent).result()


def state(job):
    job.refresh_from_db()
    return job.status, job.attempts


def age(by):
    Job.objects.update(signalled_at=F("signalled_at") - by - timedelta(seconds=1))


@pytest.mark.django_db(transaction=True)
def test_the_doorbell_rings_after_the_commit_and_once_for_the_same_waiting_work(job_doing, rung):
    with transaction.atomic():
        job = job_doing(print)
        assert job_doing(print) == job
        assert rung() == []

    assert rung() == [(job.pk, "long")]


@pytest.mark.django_db(transaction=True)
def test_of_workers_woken_together_one_does_the_job(job_doing):
    calls = []
    job = job_doing(calls.append)

    assert sorted(together(6, lambda _: jobs.run(job.pk))) == [False] * 5 + [True]
    assert (len(calls), state(job)) == (1, ("done", 1))


@pytest.mark.django_db(transaction=True)
def test_a_lost_doorbell_is_rung_again(job_doing, rung):
    job = job_doing(print)
    jobs.sweep()
    assert len(rung()) == 1

    age(RING_AGAIN_AFTER)
    jobs.sweep()
    assert rung() == [(job.pk, "long")] * 2


@pytest.mark.django_db(transaction=True)
def test_a_heartbeat_keeps_a_silent_job_from_the_sweeper(job_doing, monkeypatch):
    monkeypatch.setattr(jobs, "HEARTBEAT_S", 0.05)

    def quiet_for_long(progress):
        age(STALE_AFTER)
        wait_for(lambda: Job.objects.filter(signalled_at__gt=F("created_at")).exists(), within_s=20)
        jobs.sweep()

    job = job_doing(quiet_for_long)
    jobs.run(job.pk)

    assert state(job) == ("done", 1)


def test_a_job_whose_worker_goes_silent_is_tried_three_times_and_can_be_retried(job_doing):
    def given_up_on(progress):
        age(STALE_AFTER)
        jobs.sweep()

    job = job_doing(given_up_on)
    history = [(jobs.run(job.pk), *state(job)) for _ in range(4)]

    assert history == [(True, "queued", 1), (True, "queued", 2), (True, "failed", 3), (False, "failed", 3)]
    assert "Its worker stopped responding" in job.error

    actions["work"] = lambda progress: None
    jobs.retry(job)
    jobs.finish(job)
    assert (state(job), job.error) == (("done", 4), "")


def test_progress_is_stored_and_a_cancelled_job_stops_at_its_next_report(job_doing, monkeypatch):
    monkeypatch.setattr(jobs, "PROGRESS_INTERVAL_S", 0)

    def cancelled_midway(progress):
        progress(1, 4)
        jobs.cancel(job)
        progress(2, 4)
        pytest.fail("the job went on")

    job = job_doing(cancelled_midway)
    with pytest.raises(InputError, match="was cancelled"):
        jobs.finish(job)
    assert (job.status, job.percent) == ("cancelled", 25)


@pytest.mark.parametrize(
    ("error", "message"), [(InputError("No grid fits."), "No grid fits."), (KeyError("x"), "KeyError: 'x'")]
)
def test_a_failure_is_kept_on_the_job(job_doing, error, message):
    def fail(progress):
        raise error

    job = job_doing(fail)
    jobs.run(job.pk)

    assert (state(job), job.error) == (("failed", 1), message)


def test_the_real_jobs_run_twice_leave_one_result(study):
    finishers(study, 2)
    queue_report(Cohort(study))
    work()
    before = list(ScriptPass.objects.values()), list(CachedReport.objects.values("pk", "document"))

    Job.objects.update(status=Job.Status.QUEUED)
    work()

    assert set(Job.objects.values_list("status", "attempts")) == {("done", 2)}
    assert (len(before[0]), len(before[1])) == (4 * 2, 1)
    assert (list(ScriptPass.objects.values()), list(CachedReport.objects.values("pk", "document"))) == before


@pytest.mark.django_db(transaction=True)
def test_a_broker_that_hangs_holds_up_nobody(study, monkeypatch):
    answered, waited = threading.Event(), []
    jobs._doorbell.submit(int).result()
    monkeypatch.setattr(broker, "send", lambda *message: waited.append(answered.wait(60)))

    Script.objects.all().delete()
    end = Taker(study).finish()
    answered.set()
    jobs._doorbell.submit(int).result()

    assert (end["outcome"], waited) == ("complete", [True])


def test_a_new_study_waits_behind_training_only_if_it_must_train_and_then_says_why(owner, researcher):
    training = jobs.enqueue("train", "Train a secret", queue="long")
    Job.objects.filter(pk=training.pk).update(status=Job.Status.RUNNING, done=1, total=4)
    plain, trains = (
        queue_build(create_study(talk, owner, "usar-team", {"marker_talk": talk}, 0))
        for talk in ("keywords", "starter")
    )
    assert (plain.queue, jobs.in_demand(), trains.queue) == ("clips", ["clips", "long"], "long")
    assert "Queued behind another job, which is 25% done" in researcher.get(admin_url(trains.study)).text
