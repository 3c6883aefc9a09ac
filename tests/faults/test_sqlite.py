"""The default set-up, on SQLite, when its disk fills and its server is killed."""

import os
import resource
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.crowd import crowd
from tests.site import Site, wait_for

STORED = "SELECT token, position, slot, answer FROM studies_response JOIN studies_visit v ON v.id = visit_id"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files, as only Linux can")
def test_a_full_disk_and_then_a_killed_server_lose_nothing(tmp_path):
    site = Site(tmp_path, DATABASE_URL="", REDIS_URL="")
    site.run("study", "import", Path(__file__).parents[1] / "stored" / "1" / "gridworld.zip", "--slug", "s")
    site.run("study", "publish", "s")

    def stored():
        with closing(sqlite3.connect(tmp_path / "onlooker.sqlite3")) as database:
            return sorted(database.execute(STORED))

    with site.serving("serve", "--no-workers"), crowd([site.port], "s", think_s=0.1) as people:
        wait_for(lambda: people.steps() >= len(people), poll_s=0.01)
        web = psutil.Process(site.server.pid).children(recursive=True)
        for process in web:
            process.rlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        wait_for(lambda: all(person.failures for person in people))
        assert stored() == people.answers()
        assert set(people.failures()) == {503}

        for process in web:
            process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        steps = people.steps()
        wait_for(lambda: people.steps() >= steps + len(people), poll_s=0.01)
        for process in web:
            os.kill(process.pid, signal.SIGKILL)
    assert set(people.failures()) > {503}
    assert stored() == people.answers()
    assert {person.screen["end"]["outcome"] for person in people} == {"complete"}
