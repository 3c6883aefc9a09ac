"""Two of each service, run by docker-compose.yml's commands, while their parts fail."""

import json
import time

import psutil
import pytest
import redis

from tests.crowd import Person, crowd
from tests.faults.cluster import is_healthy, running_cluster
from tests.site import Site, logged_in, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]

SMALL = (
    "more_models=",
    "conditions=1",
    "training_trials=8",
    "test_grids_per_level=1",
    "questionnaires=false",
    "shuffle=true",
)
STORED = (
    "SELECT token, position, slot, answer FROM studies_response "
    "JOIN studies_visit visit ON visit.id = visit_id WHERE token = ANY(%s)"
)


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as cluster:
        cluster.site.run("study", "new", "s", "--preset", "gridworld", *(f"--set={own}" for own in SMALL))
        cluster.post_as_researcher("studies/study/1/publish/")
        # Scoring is not under test in most of these, and would take the processor from all of them.
        cluster.post_as_researcher("studies/study/1/models/2/remove/")
        yield cluster


def check_nothing_is_lost(cluster, people):
    tokens = [person.token for person in people]
    assert sorted(cluster.sql(STORED, tokens)) == people.answers()
    assert {person.screen["end"]["outcome"] for person in people} == {"complete"}
    assert not [token for token in tokens if token in cluster.logs]


def under_way(people):
    wait_for(lambda: people.steps() >= 2 * len(people), poll_s=0.01)


@pytest.mark.parametrize("lull_s", [0, 36])
def test_bursts_and_lulls_open_no_more_connections_than_the_manual_says(cluster, lull_s):
    def opened_by_a_burst():
        with crowd(cluster.ports[:1], "s", size=12, think_s=0):
            pass
        (server,) = (
            child
            for child in psutil.Process(cluster.processes["web", 0].pid).children()
            if str(cluster.ports[0]) in child.cmdline()
        )
        return {
            own.laddr
            for own in server.net_connections()
            if own.raddr and own.raddr.port == cluster.postgres_port
        }

    first = opened_by_a_burst()
    time.sleep(lull_s)
    assert 1 < len(first | opened_by_a_burst()) <= 7


def test_killing_a_web_server_loses_nothing(cluster):
    with crowd(cluster.ports, "s") as people:
        under_way(people)
        cluster.kill(("web", 1))
    cluster.start("web", 1)
    assert people.failures()
    check_nothing_is_lost(cluster, people)
    wait_for(lambda: is_healthy(cluster.ports[1]))


def test_a_researchers_form_waits_for_their_process_to_start_again(cluster):
    with logged_in(f"http://127.0.0.1:{cluster.ports[0]}") as browser:
        (theirs,) = (
            child
            for child in psutil.Process(cluster.processes["web", 0].pid).children()
            if str(cluster.ports[0]) not in child.cmdline()
        )
        port = theirs.cmdline()[theirs.cmdline().index("--port") + 1]
        theirs.kill()
        wait_for(lambda: not is_healthy(port), poll_s=0.01)
        assert browser.post("logout/").status_code == 200


def test_a_crash_of_postgresql_loses_nothing(cluster):
    with crowd(cluster.ports, "s") as people:
        under_way(people)
        cluster.postgres("pg_ctl", "stop", "--mode", "immediate")
        try:
            wait_for(people.failures)
            assert not is_healthy(cluster.ports[0])
        finally:
            cluster.start_postgres()
    assert set(people.failures()) == {503}
    check_nothing_is_lost(cluster, people)


def test_a_commit_that_fails_as_on_a_full_disk_is_not_acknowledged(cluster):
    cluster.sql(
        "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$"
    )
    with crowd(cluster.ports, "s") as people:
        under_way(people)
        cluster.sql(
            "CREATE CONSTRAINT TRIGGER full_disk AFTER UPDATE ON studies_visit "
            "DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION full_disk()"
        )
        try:
            wait_for(lambda: all(person.failures for person in people))
            assert sorted(cluster.sql(STORED, [person.token for person in people])) == people.answers()
            assert not any(person.screen["end"] for person in people)
        finally:
            cluster.sql("DROP TRIGGER full_disk ON studies_visit")
    assert set(people.failures()) == {503}
    check_nothing_is_lost(cluster, people)


def test_people_go_on_without_redis_and_the_jobs_follow_when_it_is_back_empty(cluster):
    cluster.kill("redis")
    try:
        with crowd(cluster.ports, "s", think_s=0) as people:
            pass
        assert people.failures() == []
        assert cluster.sql("SELECT 1 FROM studies_job WHERE status = 'queued'")
    finally:
        cluster.start_redis()
    check_nothing_is_lost(cluster, people)
    broker = redis.Redis("127.0.0.1", cluster.redis_port)
    time.sleep(1)
    broker.flushall()
    # As if the time had passed after which the sweeper sends a waiting job again.
    cluster.sql(
        "UPDATE studies_job SET signalled_at = signalled_at - interval '1 minute' WHERE status = 'queued'"
    )
    cluster.wait_until_idle()
    with logged_in(f"http://127.0.0.1:{cluster.ports[0]}") as browser:
        browser.get("studies/study/1/report/")
    cluster.wait_until_idle()
    ((document,),) = cluster.sql("SELECT document FROM studies_cachedreport")
    ((finishers,),) = cluster.sql("SELECT count(*) FROM studies_visit WHERE outcome = 'complete'")
    assert json.loads(document)["groups"][0]["participants"] == finishers


def test_a_job_whose_worker_is_killed_ends_in_one_result_on_the_other(cluster):
    simulated = "SELECT count(*), count(ended_at) FROM studies_visit WHERE pool = 'simulated'"
    cluster.post_as_researcher("studies/study/1/simulate/", participants=12, observer="nearest")
    wait_for(lambda: cluster.sql(simulated)[0][0] >= 2, poll_s=0.01)
    ((worker,),) = cluster.sql(
        "SELECT worker FROM studies_job WHERE name = 'simulate' AND status = 'running'"
    )
    (victim,) = (key for key, process in cluster.processes.items() if worker.startswith(f"{process.pid}@"))
    cluster.kill(victim)
    assert cluster.sql(simulated)[0][1] < 12
    # As if it had been silent for the half minute that the sweeper allows.
    cluster.sql(
        "UPDATE studies_job SET signalled_at = signalled_at - interval '1 minute' WHERE name = 'simulate'"
    )
    cluster.wait_until_idle()
    assert cluster.sql("SELECT status, attempts FROM studies_job WHERE name = 'simulate'") == [("done", 2)]
    assert cluster.sql(simulated) == [(12, 12)]
    assert cluster.sql("SELECT title, error FROM studies_job WHERE status <> 'done'") == []


def test_a_run_over_many_scripts_is_shared_between_the_workers(cluster):
    while cluster.sql("SELECT count(*) FROM studies_script")[0][0] < 60:
        Person(cluster.ports, "s").enter()
    cluster.wait_until_idle()
    ((last,),) = cluster.sql("SELECT max(id) FROM studies_job")
    cluster.post_as_researcher("studies/study/1/models/add/?from=nearest", label="again", seed=0)
    cluster.wait_until_idle()
    parts = cluster.sql(
        "SELECT worker, status FROM studies_job WHERE name = 'predict_part' AND id > %s", last
    )
    assert len({worker for worker, _ in parts}) == 2
    assert {status for _, status in parts} == {"done"}
    scripts = cluster.sql("SELECT count(*) FROM studies_script")
    assert cluster.sql("SELECT DISTINCT count(*) FROM studies_scriptpass GROUP BY run_id") == scripts


def test_a_backup_of_the_live_site_is_whole_and_restores_on_either_engine(cluster, tmp_path):
    backup = tmp_path / "backup.zip"
    with crowd(cluster.ports, "s", size=3, think_s=0.4) as people:
        under_way(people)
        before = set(people.answers())
        cluster.site.run("backup", backup)
    assert people.failures() == []

    cluster.sql("CREATE DATABASE restored")
    shared = {"ONLOOKER_SECRET_KEY": cluster.site.environment["ONLOOKER_SECRET_KEY"], "REDIS_URL": ""}
    on_postgresql = Site(
        tmp_path / "pg", DATABASE_URL=cluster.database_url.rpartition("/")[0] + "/restored", **shared
    )
    on_sqlite = Site(tmp_path / "lite", DATABASE_URL="", **shared)
    for site in (on_postgresql, on_sqlite):
        _, warning = site.attempt("restore", backup).stderr.splitlines()
        assert "after the backup is unknown" in warning
    assert on_sqlite.run("export", "s", "wide") == on_postgresql.run("export", "s", "wide")
    tokens = [person.token for person in people]
    assert before <= set(cluster.sql(STORED, tokens, database="restored")) <= set(people.answers())
    ahead_of_its_visit = (
        "SELECT 1 FROM studies_response JOIN studies_visit v ON v.id = visit_id WHERE position > steps_done"
    )
    assert cluster.sql(ahead_of_its_visit, database="restored") == []
    # New rows must not meet the restored ids.
    on_postgresql.run("simulate", "s", "--participants", "1", "--observer", "nearest")
