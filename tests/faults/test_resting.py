"""Processes that run only while they are needed."""

import subprocess

import httpx
import psutil
import pytest

from tests.site import Site, logged_in, wait_for

pytestmark = pytest.mark.slow

IMPATIENT_WORKER = """
import os
from django.core.management import call_command
from studies import jobs
from studies.management.commands import worker
print(os.getpid(), Job.objects.filter(status="done").count(), flush=True)
if not Job.objects.exists():
    worker.IDLE_S = 3
    jobs.enqueue("predict", "Run a model that has gone", run_id=0)
    call_command("worker", "short", until_idle={until_idle})
"""
IMPATIENT_SERVER = """
from django.core.management import call_command
from studies.management import supervisor
supervisor.RESEARCHERS_IDLE_S = 8
call_command("serve", port=0)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("home"), DATABASE_URL="", REDIS_URL="")
    site.add_login("ada")
    return site


@pytest.mark.parametrize("until_idle", [False, True])
def test_an_idle_worker_stops_or_starts_afresh_as_the_same_process(site, until_idle):
    site.run("shell", "--command", "Job.objects.all().delete()")
    command = [*site.program, "shell", "-v1", "--command", IMPATIENT_WORKER.format(until_idle=until_idle)]
    printed = subprocess.check_output(command, env=site.environment, text=True, timeout=120)
    starts = [line.split() for line in printed.splitlines() if line[:1].isdigit() and len(line.split()) == 2]
    assert starts == [[starts[0][0], "0"], [starts[0][0], "1"]][: 1 if until_idle else 2]


def test_a_worker_does_not_load_the_admin(site):
    site.run("shell", "--command", "Job.objects.all().delete()")
    # Celery sends `print` to its log.
    script = IMPATIENT_WORKER.format(until_idle=True) + "import sys; print(*sys.modules, file=sys.__stdout__)"
    command = [*site.program, "shell", "--command", script]
    loaded = subprocess.check_output(command, env=site.environment, text=True, timeout=120).split()
    assert "studies.modelling.predictions" in loaded
    assert "studies.admin" not in loaded


def check_the_players_files(url):
    """From the second request on they come from memory, and must be the same."""
    with httpx.Client(trust_env=False) as client:
        first, second = client.get(url), client.get(url)
        for reply in first, second:
            del reply.headers["date"]
        assert (second.content, second.headers) == (first.content, first.headers)
        statuses = [
            client.get(url, headers={"If-None-Match": tag}).status_code
            for tag in (first.headers["ETag"], '"old"')
        ]
        assert (statuses, client.get(f"{url}x").status_code) == ([304, 200], 404)


def test_at_rest_only_the_participants_server_runs_and_a_researcher_wakes_theirs(site, monkeypatch):
    def children():
        return psutil.Process(site.server.pid).children()

    site.run("shell", "--command", "Job.objects.all().delete()")
    # The arguments that `serving` adds go to a script that ignores them.
    monkeypatch.setattr(
        site, "program", ("sh", "-c", 'exec "$0" "$1" shell --command "$2"', *site.program, IMPATIENT_SERVER)
    )
    with site.serving():
        (web,) = children()
        check_the_players_files(f"{site.url}/static/player/main.js")
        with logged_in(site.url) as browser:
            assert len(children()) == 2
            wait_for(lambda: children() == [web])
            assert "Your studies" in browser.get("").text
    assert "restarted" not in site.output
