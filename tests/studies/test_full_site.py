"""A site that is full, or whose disk is: steps that share a commit, the door, and jobs that give way."""

import asyncio
import errno
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from kombu import Connection

from observer_site import buffering, door
from studies import broker, disk, jobs, load
from studies.admin.owned import admin_url
from studies.management.commands import serve
from studies.models import Job, Response
from studies.participation.requests import Submission
from studies.participation.responses import SentStep, submit_together
from tests.site import Site
from tests.studies.taking import Taker


def sent(taker, position, *values):
    return SentStep(taker.token, position, Submission(answers=[{"value": value} for value in values]))


@pytest.mark.django_db
def test_steps_share_a_transaction_and_any_that_is_not_simply_due_is_left_alone(study):
    first, second, wrong, early, declining = (Taker(study) for _ in range(5))
    steps = [sent(first, 1, "yes"), sent(wrong, 1, "maybe"), sent(first, 1, "no"), sent(early, 2)]
    steps += [
        sent(second, 1, "yes"),
        sent(declining, 1, "no"),
        sent(first, 1, "yes")._replace(token="nobody"),
    ]
    with CaptureQueriesContext(connection) as queries:
        screens = submit_together(steps)
    assert sum("visit.token IN" in query["sql"] for query in queries) == 1

    assert screens == [
        first.look().json(),
        None,
        None,
        None,
        second.look().json(),
        declining.look().json(),
        None,
    ]
    assert sorted(Response.objects.values_list("answer", flat=True)) == ["no", "yes", "yes"]
    assert first.send(1, "yes").json() == screens[0]


def test_the_site_is_full_while_steps_wait_and_not_for_long_after(monkeypatch, tmp_path, settings):
    settings.ONLOOKER_HOME, clock_s = tmp_path, [0.0]
    monkeypatch.setattr(load.time, "monotonic", lambda: clock_s[0])
    measured = load.Load()
    measured.record([0.002] * 200)
    assert (measured.is_full, load.is_crowded()) == (False, False)
    measured.record([0.1] * 200)
    assert (measured.is_full, load.is_crowded()) == (True, True)
    clock_s[0] += 10
    assert not measured.is_full


def test_newcomers_wait_while_it_is_full_and_enter_one_at_a_time_in_the_order_they_came(monkeypatch):
    monkeypatch.setattr(door, "FIRST_HOLD_S", 0.001)
    monkeypatch.setattr(door, "HOLD_S", 600)
    is_full, entered = [True], []

    async def arrive(entrance, key):
        async with entrance.turn(key, asyncio.Future()) as ahead:
            if ahead is None:
                entered.append(key)
                await asyncio.sleep(0.001)
                entered.append(key.upper())
            return ahead

    async def rush():
        entrance = door.Door(lambda: is_full[0])
        assert [await arrive(entrance, key) for key in "abc"] == [0, 0, 0]
        # They ask again in another order, and b has left.
        held = [asyncio.create_task(arrive(entrance, key)) for key in "ca"]
        await asyncio.sleep(0)
        assert (await arrive(entrance, "d"), entered) == (2, [])
        held.append(asyncio.create_task(arrive(entrance, "d")))
        await asyncio.sleep(0)
        is_full[0] = False
        assert await asyncio.gather(*held) == [None] * 3

    asyncio.run(rush())
    assert entered == list("aAcCdD")


def test_a_reload_at_the_door_keeps_the_place_and_nobody_enters_for_someone_who_has_left(monkeypatch):
    monkeypatch.setattr(door, "FIRST_HOLD_S", 600)
    is_full, entered = [True], []

    async def arrive(entrance, key, left):
        async with entrance.turn(key, left) as ahead:
            if ahead is None:
                entered.append(key)
            return ahead

    async def rush():
        entrance, left = door.Door(lambda: is_full[0]), {key: asyncio.Future() for key in "abcd"}
        held = {key: asyncio.create_task(arrive(entrance, key, left[key])) for key in left}
        await asyncio.sleep(0)
        # The new page of b asks before the old one's connection is seen to close, and c leaves for good.
        reloaded = asyncio.create_task(arrive(entrance, "b", asyncio.Future()))
        await asyncio.sleep(0)
        left["b"].set_result(None)
        assert await held["b"] == 1
        left["c"].set_result(None)
        assert await held["c"] == 2
        is_full[0] = False
        await asyncio.gather(reloaded, *held.values())

    asyncio.run(rush())
    assert entered == list("abd")


@pytest.mark.django_db(transaction=True)
def test_a_job_pauses_while_people_are_waiting(monkeypatch):
    log, crowded = [], iter([True, True, False])
    monkeypatch.setattr(jobs, "is_crowded", lambda: next(crowded))
    monkeypatch.setattr(jobs.time, "sleep", lambda time_s: log.append("paused"))
    monkeypatch.setattr(
        jobs, "resolve_name", lambda name: lambda progress: log.append(progress(0, 1) or "worked")
    )
    jobs.run(jobs.enqueue("predict", "Run", wake_worker=False).pk)
    assert log == ["paused", "paused", "worked"]


@pytest.mark.django_db(transaction=True)
def test_a_waiting_job_is_not_sent_again_while_its_queue_has_messages(monkeypatch):
    job, rung = jobs.enqueue("predict", "Run", wake_worker=False), []
    Job.objects.update(signalled_at=timezone.now() - timedelta(minutes=1))
    monkeypatch.setattr(jobs, "ring", rung.append)
    for has_messages in (True, False):
        monkeypatch.setattr(broker, "has_messages", lambda queue, own=has_messages: own)
        jobs.sweep()
    assert rung == [job]


@pytest.mark.django_db
def test_only_old_jobs_that_were_done_again_are_deleted():
    made = []
    for run_id, days in ((1, 3), (1, 0), (1, 3), (2, 3)):
        made.append(jobs.enqueue("predict", "Run", wake_worker=False, run_id=run_id))
        Job.objects.filter(pk=made[-1].pk).update(status="done", ended_at=timezone.now() - timedelta(days))
    jobs.delete_superseded()
    assert list(Job.objects.order_by("pk")) == made[1:]


def test_the_sqlite_broker_keeps_only_the_messages_that_nobody_has_taken(tmp_path, settings):
    settings.BROKER_FILE = tmp_path / "broker.sqlite3"
    with Connection(f"sqla+sqlite:///{settings.BROKER_FILE}") as real, real.SimpleQueue("short") as queue:
        for number in range(3):
            queue.put(number)
        queue.get_nowait().ack()
        broker.delete_taken_messages()
        with closing(sqlite3.connect(settings.BROKER_FILE)) as file:
            assert file.execute("SELECT count(*) FROM kombu_message").fetchall() == [(2,)]
        assert queue.get_nowait().payload == 1


def test_the_broker_can_be_asked_more_often_than_it_has_connections():
    queue = f"test-{uuid.uuid4().hex}"
    assert [broker.has_messages(queue) for _ in range(20)] == [False] * 20
    broker.send(0, queue)
    assert broker.has_messages(queue)


def no_space(*arguments, **options):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.django_db
def test_a_payment_batch_that_was_made_is_shown_although_the_disk_is_full_by_then(
    study, researcher, monkeypatch
):
    study.recruiting_document = {"format_version": 1, "recruiter": "prolific"}
    study.save()
    Taker(study, parameters={"PROLIFIC_PID": "a" * 24}).finish()
    monkeypatch.setattr(Path, "write_text", no_space)
    reply = researcher.post(admin_url(study, "pay") + "batches/add/approval/", {"csrfmiddlewaretoken": "t"})
    assert (reply.status_code, study.batches.count()) == (302, 1)


@pytest.mark.django_db
def test_a_page_and_a_job_that_meet_a_full_disk_say_so(study, researcher, monkeypatch):
    monkeypatch.setattr("studies.admin.editor.outline.checklist", no_space)
    monkeypatch.setattr(jobs, "resolve_name", lambda name: no_space)
    researcher.raise_request_exception = False
    reply = researcher.get(admin_url(study, "design"))
    job = jobs.enqueue("report", "Report", wake_worker=False)
    jobs.run(job.pk)
    job.refresh_from_db()
    assert (reply.status_code, reply.text.strip()) == (507, job.error)
    assert job.error.startswith("The server’s disk is full.")


@pytest.mark.django_db
def test_a_job_that_waits_for_room_or_for_participants_says_so(monkeypatch, settings, tmp_path):
    settings.ONLOOKER_HOME, job = tmp_path, jobs.enqueue("report", "Report", wake_worker=False)
    with monkeypatch.context() as full:
        full.setattr(disk, "LEAST_FREE_BYTES", float("inf"))
        assert "disk is full" in job.status_in_words
    assert job.status_in_words == "Queued"
    job.status = Job.Status.RUNNING
    load.Load().record([1.0])
    assert job.status_in_words.startswith("Paused")


@pytest.mark.parametrize(("least_free", "said"), [(float("inf"), "disk is full"), (0, "disk I/O error")])
def test_a_command_tells_a_full_disk_from_other_faults_of_sqlite(monkeypatch, capsys, least_free, said):
    def fail():
        raise OperationalError("disk I/O error") from sqlite3.OperationalError()

    monkeypatch.setattr(disk, "LEAST_FREE_BYTES", least_free)
    monkeypatch.setattr("studies.management.base.prepare_database", fail)
    monkeypatch.setattr("django.core.management.base.connections.close_all", lambda: None)
    with pytest.raises(SystemExit):
        serve.Command().run_from_argv(["onlooker", "serve"])
    assert said in capsys.readouterr().err


def test_an_upload_that_fills_the_disk_is_heard_to_its_end_and_told_so(monkeypatch):
    monkeypatch.setattr(buffering._Body, "write", no_space)
    unread, replies = [{"type": "http.request", "more_body": more} for more in (False, True, True)], []
    scope = {
        "method": "POST",
        "path": "/admin/",
        "query_string": b"",
        "server": ("localhost", 80),
        "headers": [],
    }

    async def receive():
        return unread.pop()

    async def send(message):
        replies.append(message)

    asyncio.run(buffering.answer(None, None, scope, receive, send))
    assert (unread, replies[0]["status"], b"disk is full" in replies[1]["body"]) == ([], 507, True)


@pytest.mark.django_db
def test_windows_gets_one_web_process_since_several_would_take_512_connections(monkeypatch, capsys):
    started = []
    monkeypatch.setattr(serve, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setattr(serve, "supervise", lambda address, processes, *rest: started.append(processes))
    call_command("serve", "--port", "0", "--web-processes", "2")
    assert (started, "one web process" in capsys.readouterr().err) == ([1], True)


HEAVY = {"av", "matplotlib", "numba", "pandas", "scipy", "torch"}
LOAD = """
import django, sys
from importlib import import_module
django.setup()
for name in sys.argv[1:]:
    import_module(name)
print(*sys.modules)
"""


def test_serving_participants_waiting_for_a_job_and_a_plain_export_load_no_heavy_library(tmp_path):
    commands = [f"studies.management.commands.{name}" for name in ("serve", "worker", "export")]
    modules = ["observer_site.asgi", "observer_site.participant_urls", *commands]
    environment = Site(tmp_path).environment
    loaded = subprocess.check_output([sys.executable, "-c", LOAD, *modules], env=environment, text=True)
    assert HEAVY.intersection(loaded.split()) == set()


WEB_SERVER_ERROR = """
import logging, uvicorn
uvicorn.Config("observer_site.asgi:application", access_log=False).load()
assert not logging.getLogger("uvicorn.access").hasHandlers()
logging.getLogger("uvicorn.error").error("/api/v1/media/secret/1")
"""


def test_the_web_servers_own_errors_are_logged_without_secrets_and_requests_not_at_all(tmp_path):
    command, environment = [sys.executable, "-c", WEB_SERVER_ERROR], Site(tmp_path).environment
    logged = subprocess.check_output(command, env=environment, text=True, stderr=subprocess.STDOUT)
    assert logged.endswith(" ERROR uvicorn.error: /api/v1/media/KEY/1\n")
