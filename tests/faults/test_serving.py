"""`demo`, with its child processes, from a wheel that is installed outside the checkout."""

import os
import re
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest

from studies.management import supervisor
from studies.management.supervisor import free_address
from tests.site import MANAGE, new_site, wait_for


def log_in(browser, password):
    browser.get("/admin/login/")
    form = {
        "username": "researcher",
        "password": password,
        "csrfmiddlewaretoken": browser.cookies["csrftoken"],
    }
    return browser.post("/admin/login/", data=form)


@pytest.fixture
def site(tmp_path):
    """The new environment borrows this one's libraries, which take minutes to install, but not its Onlooker."""
    venv.create(tmp_path / "environment", symlinks=True)
    programs = tmp_path / "environment" / "bin"
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", programs / "python"]
    subprocess.run([*pip, "install", "--no-deps", Path(MANAGE).parent], check=True)
    (libraries,) = tmp_path.glob("environment/lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = [programs / "python", "-c", "import studies; print(studies.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(libraries))
    (tmp_path / "home").mkdir()
    with new_site(tmp_path / "home") as site:
        site.program = (programs / "onlooker",)
        yield site


@pytest.mark.slow
def test_the_demo_prints_a_working_login_has_a_report_and_stops_whole_on_control_c(site):
    with site.serving("demo"):
        with httpx.Client(base_url=site.url, trust_env=False, follow_redirects=True, timeout=60) as browser:
            assert "Begin" in browser.get(re.search(r"Take part +(\S+)", site.output)[1]).text
            assert browser.get("/static/player/main.js").headers["Content-Type"].startswith("text/javascript")
            assert "Your studies" in log_in(browser, re.search(r"Password +(\S+)", site.output)[1]).text
            report = "/admin/studies/study/1/report/?simulated"
            wait_for(lambda: "24 simulated participants" in browser.get(report).text, within_s=150)

        assert site.press_control_c() == 0
        with pytest.raises(ProcessLookupError):
            wait_for(lambda: os.killpg(site.server.pid, 0), within_s=10)
        assert "Traceback" not in site.output
        assert "/static/player/main.js" not in site.output


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_control_c_does_not_break_a_process_that_is_still_starting(tmp_path):
    (tmp_path / "starting.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    child = supervisor.Child(["starting"], {"PYTHONPATH": str(tmp_path)})
    assert supervisor._start(child).wait() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hold a port for another process")
def test_a_port_that_was_picked_goes_to_nobody_else_and_the_web_server_can_still_take_it():
    ports = [free_address("127.0.0.1", 0).port for _ in range(400)]
    assert len(set(ports)) == len(ports)
    socket.create_server(("127.0.0.1", ports[0])).close()
    while supervisor._reserved:
        supervisor._reserved.pop().close()
