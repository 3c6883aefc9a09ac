"""`demo` and `serve`, with their child processes."""

import os
import re

import httpx
import pytest

from tests.site import new_site, wait_for


def log_in(browser, password):
    browser.get("/admin/login/")
    form = {
        "username": "researcher",
        "password": password,
        "csrfmiddlewaretoken": browser.cookies["csrftoken"],
    }
    return browser.post("/admin/login/", data=form)


@pytest.mark.slow
def test_the_demo_prints_a_working_login_has_a_report_and_stops_whole_on_control_c(tmp_path):
    with new_site(tmp_path) as site, site.serving("demo"):
        with httpx.Client(base_url=site.url, trust_env=False, follow_redirects=True, timeout=60) as browser:
            assert "Begin" in browser.get(re.search(r"Take part +(\S+)", site.output)[1]).text
            assert "Your studies" in log_in(browser, re.search(r"Password +(\S+)", site.output)[1]).text
            report = "/admin/studies/study/1/report/?simulated"
            wait_for(lambda: "24 simulated participants" in browser.get(report).text, within_s=150)

        assert site.press_control_c() == 0
        with pytest.raises(ProcessLookupError):
            wait_for(lambda: os.killpg(site.server.pid, 0), within_s=10)
        assert "Traceback" not in site.output
