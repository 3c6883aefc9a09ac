"""Nobody's bad line holds up anyone else, with or without Caddy."""

import http.client
import os
import re
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.crowd import Person
from tests.faults.caddy import caddy_before
from tests.faults.slow_clients import add_studies, stalled, stalling_requests
from tests.site import Site, logged_in, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("slow-clients")]

KINDS = ("headers", "body", "upload", "export", "clip")
MORE_THAN_ITS_THREADS = 9
FEW_FILES = ("sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("home"), DATABASE_URL="", REDIS_URL="")
    add_studies(site)
    site.program = (*FEW_FILES, *site.program)
    with site.serving("serve", "--no-workers"):
        site.requests = stalling_requests(site)
        yield site


def check_others_are_served(site):
    person = Person([site.port], "gridworld")
    person.enter(), person.finish()
    assert (person.screen["end"]["outcome"], person.failures) == ("complete", [])
    with logged_in(site.url) as browser:
        assert browser.get("studies/study/1/pay/").is_success


def rest_of(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply.status, reply.read()


def test_stalled_clients_of_every_kind_hold_up_nobody_and_get_all_of_their_replies_later(site):
    with stalled(site.port, site.requests, MORE_THAN_ITS_THREADS * len(KINDS), KINDS) as connections:
        check_others_are_served(site)
        assert rest_of(dict(connections)["clip"]) == (206, bytes(20_000_000))
        status, export = rest_of(dict(connections)["export"])
        assert (status, export.count(b"x" * 200_000)) == (
            200,
            site.run("export", "gridworld", "responses").count("x" * 200_000),
        )
        assert len(export) > 2_000_000
    assert "Traceback" not in site.output


def test_more_connections_are_taken_than_the_shell_allowed_files(site):
    with stalled(site.port, site.requests, 300, ["headers"]):
        check_others_are_served(site)


def test_a_large_upload_goes_to_the_disk_and_a_strangers_is_not_read(site, tmp_path):
    def peak_mb():
        statuses = (Path(f"/proc/{child.pid}/status") for child in psutil.Process(site.server.pid).children())
        return (
            sum(int(re.search(r"VmHWM:\s*(\d+)", path.read_text(encoding="utf-8"))[1]) for path in statuses)
            / 1024
        )

    if sys.platform != "linux":
        pytest.skip("reads the peak of a process's memory, as only Linux keeps it")
    (large := tmp_path / "large.zip").touch()
    os.truncate(large, 400_000_000)
    with logged_in(site.url) as browser, large.open("rb") as file:
        before_mb = peak_mb()
        reply = browser.post(
            "studies/study/add/?from=an archive", data={"slug": "large"}, files={"archive": file}
        )
    assert reply.status_code in (200, 302)
    assert peak_mb() - before_mb < 100

    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as stranger:
        stranger.sendall(site.requests["upload"].replace("sessionid", "other").encode())
        assert rest_of(stranger)[0] == 413


def test_behind_caddy_the_site_is_https_and_stalled_clients_hold_up_nobody(site, tmp_path):
    proxied = Site(site.home, DATABASE_URL="", REDIS_URL="", ONLOOKER_BEHIND_HTTPS_PROXY="1")
    with proxied.serving("serve", "--no-workers"), caddy_before(proxied, tmp_path) as (url, trust):
        with (
            stalled(
                urlsplit(url).port, site.requests, MORE_THAN_ITS_THREADS * len(KINDS), KINDS, trust
            ) as connections,
            logged_in(url, verify=trust) as browser,
        ):
            assert all(cookie.secure for cookie in browser.cookies.jar)
            page = browser.get("studies/study/1/")
            assert f"{url}/s/gridworld/" in page.text
            assert "max-age" in page.headers["Strict-Transport-Security"]
            entry = browser.post(f"{url}/api/v1/studies/gridworld/visits/", json={"entry_key": "k" * 24})
            visit = {"Authorization": f"Visit {entry.json()['token']}"}
            assert browser.get(f"{url}/api/v1/visit/", headers=visit).json()["steps_done"] == 0
            assert rest_of(dict(connections)["clip"]) == (206, bytes(20_000_000))

        proxied.press_control_c()
        reply = httpx.get(
            f"{url}/s/gridworld/?PROLIFIC_PID=secret-id", headers=visit, verify=trust, trust_env=False
        )
        assert reply.status_code == 502
        log = wait_for(
            lambda: "502" in (text := (tmp_path / "caddy.log").read_text(encoding="utf-8")) and text
        )
        assert "secret-id" not in log
        assert entry.json()["token"] not in log
