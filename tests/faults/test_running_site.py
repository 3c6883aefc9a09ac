"""What an operator or a researcher may do to a site that is running."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import httpx
import psutil
import pytest

from tests.crowd import Person
from tests.faults.slow_clients import STORED
from tests.language_servers import completion, standing_in
from tests.site import Site, logged_in, wait_for

pytestmark = pytest.mark.slow

SETTINGS = """
from tests.studies.by_hand import PROLIFIC
Study.objects.update(recruiting_document=PROLIFIC, base_pay=2)
"""
BROKEN_MODELS = """
import os, time
from models_engine.questions import Observer

class Dies(Observer):
    kinds = frozenset({"gridworld"})

    def predict(self, evidence, question):
        os._exit(9)

class Hangs(Dies):
    def predict(self, evidence, question):
        time.sleep(600)
"""


def site_with_a_study(home, **environment):
    site = Site(home, DATABASE_URL="", REDIS_URL="", **environment)
    site.add_login("ada")
    site.run("study", "import", STORED / "gridworld.zip", "--slug", "s")
    site.run("shell", "--command", SETTINGS)
    site.run("study", "publish", "s")
    return site


def sql(site, statement):
    with closing(sqlite3.connect(site.home / "onlooker.sqlite3", timeout=30)) as database, database:
        return database.execute(statement).fetchall()


def arrived(site, platform_id):
    person = Person([site.port], "s")
    person.enter(
        parameters={"PROLIFIC_PID": platform_id, "STUDY_ID": "a", "SESSION_ID": "b"}, screen_width=2000
    )
    return person


def waive_the_debt(site, browser):
    ((debt,),) = sql(site, "SELECT id FROM studies_debt WHERE NOT is_closed")
    assert browser.post(f"studies/study/1/pay/debts/{debt}/close/", data={"how": "waived"}).status_code == 302


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    site = site_with_a_study(tmp_path_factory.mktemp("home"))
    with site.serving("serve", "--no-workers", "--web-processes", "2"), logged_in(site.url) as browser:
        yield site, browser


@pytest.mark.xdist_group("running-site")
class TestOnOneSite:
    def test_an_erased_id_is_nowhere_in_the_data_folder(self, shared):
        def holders():
            return [
                path for path in site.home.rglob("*") if path.is_file() and b"forgetme" in path.read_bytes()
            ]

        site, browser = shared
        arrived(site, "forgetme").finish()
        assert holders()
        ((visit,),) = sql(site, "SELECT visit_id FROM studies_identity WHERE platform_id = 'forgetme'")
        assert browser.post(f"studies/visit/{visit}/erase/", data={"sure": "on"}).status_code == 302
        # The id is kept for as long as their approval is owed.
        assert holders()
        waive_the_debt(site, browser)
        assert holders() == []

    def test_a_clock_that_is_set_back_excludes_nobody(self, shared):
        site, browser = shared
        assert (
            browser.post("studies/study/1/recruiting/rules/", data={"set_min_minutes": 3}).status_code == 302
        )
        hasty, unlucky = arrived(site, "hasty"), arrived(site, "unlucky")
        unlucky.step()
        later = "datetime('now', '+1 hour')"
        sql(
            site,
            f"UPDATE studies_visit SET started_at = {later}, last_active_at = {later} WHERE steps_done = 1",
        )
        hasty.finish(), unlucky.finish()
        judged = "SELECT excluded, duration_s IS NULL FROM studies_visit WHERE token = '{}'"
        assert [sql(site, judged.format(person.token)) for person in (hasty, unlucky)] == [[(1, 0)], [(0, 1)]]
        assert sql(site, "SELECT 1 FROM studies_job WHERE name = 'report'") == []

    def test_the_api_gives_a_report_whose_refresh_was_cancelled(self, shared):
        site, browser = shared
        arrived(site, "counted").finish()
        browser.get("studies/study/1/report/")
        ((job,),) = sql(site, "SELECT id FROM studies_job WHERE name = 'report'")
        assert browser.post(f"studies/job/{job}/cancel/").status_code == 302
        assert sql(site, "SELECT status FROM studies_job WHERE name = 'report'") == [("cancelled",)]
        issuing = "from studies.access import issue_token; print(issue_token(User.objects.first(), 'a')[1])"
        bearer = {"Authorization": f"Bearer {site.run('shell', '-v0', '--command', issuing).strip()}"}
        httpx.get(f"{site.url}/api/v1/studies/s/report/", headers=bearer, trust_env=False, timeout=120)
        assert sql(site, "SELECT 1 FROM studies_job WHERE name = 'report' AND status <> 'cancelled'")

    def test_a_preview_link_ends_with_its_makers_access(self, shared):
        def status():
            entry = {"entry_key": "k" * 24, "entry_pass": link.partition("#pass=")[2], "begin": False}
            return httpx.post(f"{site.url}/api/v1/studies/s/visits/", json=entry, trust_env=False).status_code

        site, _ = shared
        site.add_login("guest")
        sql(site, "UPDATE studies_user SET is_superuser = 0 WHERE username = 'guest'")
        sql(site, "INSERT INTO studies_collaborator (study_id, user_id, can_edit) VALUES (1, 2, 0)")
        with logged_in(site.url, "guest") as guest:
            link = guest.get("studies/study/1/preview/").headers["Location"]
        assert status() == 200
        sql(site, "DELETE FROM studies_collaborator")
        assert status() == 403

    def test_a_web_process_that_dies_is_in_the_log(self, shared):
        site, _ = shared
        processes = psutil.Process(site.server.pid).children(recursive=True)
        victim = next(process for process in processes if "spawn_main" in " ".join(process.cmdline()))
        victim.kill()
        wait_for(lambda: re.search(rf"{victim.pid}.* died", site.output))
        arrived(site, "afterwards").finish()


def test_a_restore_waits_for_an_orphaned_server_and_then_keeps_what_was_paid_and_erased(tmp_path):
    site, backup = site_with_a_study(tmp_path / "home"), tmp_path / "backup.zip"
    with site.serving("serve", "--no-workers"), logged_in(site.url) as browser:
        arrived(site, "paid").finish(), arrived(site, "forgetme").finish()
        site.run("backup", backup)
        arrived(site, "later").finish()
        browser.post("studies/visit/2/erase/", data={"sure": "on"})
        waive_the_debt(site, browser)
        browser.post("studies/study/1/pay/batches/add/approval/")
        assert browser.get("studies/study/1/pay/batches/1/").text == "paid\nlater\n"

        children = psutil.Process(site.server.pid).children()
        (theirs,) = (child for child in children if str(site.port) not in child.cmdline())
        site.server.kill(), site.server.wait(), theirs.kill()
        try:
            wait_for(lambda: "run `onlooker serve` again" in browser.get("").text, within_s=30)
            assert "Stop it first" in site.attempt("restore", backup, "--overwrite").stderr
        finally:
            os.killpg(site.server.pid, signal.SIGKILL)
    restored = wait_for(
        lambda: (done := site.attempt("restore", backup, "--overwrite")).returncode == 0 and done
    )
    assert "(batches: 1, erasures: 1)" in restored.stderr
    assert sql(site, "SELECT platform_id FROM studies_identity WHERE platform_id > ''") == [("paid",)]
    with site.serving("serve", "--no-workers"), logged_in(site.url) as browser:
        again = browser.post("studies/study/1/pay/batches/add/approval/", follow_redirects=True)
        assert "in a batch already" in again.text
        assert browser.get("studies/study/1/pay/batches/1/").text.split() == ["paid"]

    elsewhere = Site(tmp_path / "elsewhere", DATABASE_URL="", REDIS_URL="")
    assert "after the backup is unknown" in elsewhere.attempt("restore", backup).stderr
    with elsewhere.serving("serve", "--no-workers"), logged_in(elsewhere.url) as browser:
        assert "would be paid twice" in browser.post("studies/study/1/pay/batches/add/approval/").text
        assert sql(elsewhere, "SELECT 1 FROM studies_payment") == []
        browser.post("studies/study/1/pay/batches/add/approval/", data={"checked": "on"})
        assert len(sql(elsewhere, "SELECT 1 FROM studies_payment")) == 2


def test_models_that_die_or_hang_fail_alone_and_hold_up_neither_the_report_nor_clips(tmp_path):
    (record := tmp_path / "broken-1.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[onlooker.observers]\ndies = broken:Dies\nhangs = broken:Hangs\n"
    )
    (tmp_path / "broken.py").write_text(BROKEN_MODELS)
    # The name is one that a URL would misread, and the broker's file is in this folder.
    site = site_with_a_study(tmp_path / "a%20b what?", PYTHONPATH=str(tmp_path))
    sql(site, "DELETE FROM studies_job")
    sql(site, "DELETE FROM studies_run WHERE model <> 'nearest'")

    with site.serving(), logged_in(site.url) as browser:
        arrived(site, "someone").finish()
        for model in ("dies", "hangs"):
            added = browser.post(
                f"studies/study/1/models/add/?from={model}", data={"label": model, "seed": 0}
            )
            assert added.status_code == 302
        hanging = "SELECT 1 FROM studies_job WHERE title LIKE 'Run hangs%' AND status = 'running'"
        wait_for(lambda: sql(site, hanging))
        site.run(
            "shell",
            "--command",
            "from studies.domains.media import clips; clips.queue_clips(Study.objects.get())",
        )
        page = wait_for(
            lambda: "nearest" in (text := browser.get("studies/study/1/report/").text) and text, 120
        )
        assert "Its process ended with status 9" in page
        assert "It is still running" in page
        wait_for(lambda: sql(site, "SELECT 1 FROM studies_job WHERE name = 'media' AND status = 'done'"))
        assert sql(site, hanging)
        assert "restarted" not in site.output
    with pytest.raises(ProcessLookupError):
        wait_for(lambda: os.killpg(site.server.pid, 0), within_s=10)
    assert sorted(path.name for path in tmp_path.glob("a*")) == [site.home.name]

    sql(site, "DELETE FROM studies_job")
    site.environment["ONLOOKER_MODEL_TIMEOUT_S"] = "4"
    scored = subprocess.check_output([*site.program, "score", "s", "--json"], env=site.environment, text=True)
    assert "took more than 4 s over one script" in scored


def test_a_language_models_run_that_is_killed_half_way_asks_only_for_what_it_had_not_heard(tmp_path):
    stories = "".join(f"t{number},Story {number}.,where,Where?,choice,Box|Basket\n" for number in range(6))
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/trials.csv").write_text(f"trial,text,question,prompt,type,options\n{stories}")
    with standing_in() as server:
        limits = {"ONLOOKER_LLM_URL": server.url, "ONLOOKER_LLM_CONCURRENCY": "1"}
        site = Site(tmp_path / "home", DATABASE_URL="", REDIS_URL="", **limits)
        site.run("study", "new", "s", "--preset", "folder", "--files", tmp_path / "lab")
        site.run("study", "publish", "s")
        site.run("study", "add-model", "s", "language-model", "--set", "model=m", "--requests", "20")
        killed = threading.Event()
        server.answer = lambda body: (len(server.prompts) == 6 and killed.wait(120), completion("A", A=1))[1]
        with subprocess.Popen([*site.program, "export", "s", "predictions"], env=site.environment) as command:
            wait_for(
                lambda: len(server.prompts) == 6 and len(sql(site, "SELECT 1 FROM studies_modelreply")) == 5
            )
            command.kill()
        killed.set()
        # As it would be half a minute later.
        sql(site, "UPDATE studies_job SET signalled_at = '2000-01-01 00:00:00' WHERE status = 'running'")
        site.export("s", "predictions")
        asked = Counter(server.prompts)
    assert (len(site.export("s", "replies")), sorted(asked.values())) == (12, [1] * 11 + [2])
    assert sql(site, "SELECT requests FROM studies_requestbudget")[0][0] == len(server.bodies) == 14


@pytest.mark.skipif(sys.platform != "linux", reason="needs a folder that not even root can write to")
def test_a_data_folder_that_cannot_be_written_gets_a_sentence():
    failed = Site(Path("/proc/self")).attempt("study", "list")
    assert re.fullmatch(r"Error: ONLOOKER_HOME .* can write to: .*\n", failed.stderr)
