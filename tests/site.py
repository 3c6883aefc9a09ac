"""A real Onlooker, in its own processes and with its own data, driven through its command line."""

import csv
import io
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg2

from tests.forking import run_command

MANAGE = str(Path(__file__).parents[1] / "manage.py")
PASSWORD = uuid.uuid4().hex

# Sites that run at the same time must not take each other's messages.
_FIRST = 1 + 7 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 2)
_redis_databases = cycle(range(_FIRST, _FIRST + 7))


class Site:
    program: tuple = (sys.executable, MANAGE)

    def __init__(self, home, **environment):
        self.home = Path(home)
        self.environment = {
            **os.environ,
            "ONLOOKER_HOME": str(home),
            "DJANGO_SETTINGS_MODULE": "observer_site.settings",
            "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
            **environment,
        }
        self.url = None
        self.server: subprocess.Popen

    def attempt(self, *arguments):
        return run_command([*map(str, arguments)], self.environment, timeout_s=300)

    def run(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def export(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.run("export", *arguments))))

    def add_login(self, username):
        self.run("createsuperuser", "--noinput", "--username", username, "--email", "")

    @property
    def output(self):
        return self.log.read_text(encoding="utf-8")

    @contextmanager
    def serving(self, command="serve", *options):
        self.log = self.home / f"server-{uuid.uuid4().hex}.log"
        with self.log.open("w") as log:
            self.server = subprocess.Popen(
                [*self.program, command, "--port", "0", *options],
                env=self.environment,
                cwd=self.home,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_for(lambda: "Data folder" in self.output or self.server.poll() is not None, within_s=240)
            assert self.server.poll() is None, self.output
            self.url = re.search(r"http://127\.0\.0\.1:\d+", self.output).group()
            yield self
        finally:
            if self.server.poll() is None:
                self.press_control_c()

    @property
    def port(self):
        return urlsplit(self.url).port

    def press_control_c(self):
        os.killpg(self.server.pid, signal.SIGINT)
        return self.server.wait(30)


@contextmanager
def new_site(home, **environment):
    """On PostgreSQL, in a database made for the purpose, if DATABASE_URL names a server."""
    if broker := os.environ.get("REDIS_URL"):
        environment["REDIS_URL"] = urlsplit(broker)._replace(path=f"/{next(_redis_databases)}").geturl()
    url = os.environ.get("DATABASE_URL", "")
    if not url.startswith("postgres"):
        yield Site(home, **{**environment, "DATABASE_URL": ""})
        return
    name = f"test_onlooker_{uuid.uuid4().hex}"
    with closing(psycopg2.connect(url)) as server:
        server.autocommit = True
        server.cursor().execute(f"CREATE DATABASE {name}")
        try:
            yield Site(home, DATABASE_URL=urlsplit(url)._replace(path=f"/{name}").geturl(), **environment)
        finally:
            server.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def logged_in(url, username="ada", **options):
    """A researcher's browser at the admin, which sends the CSRF token with each form."""
    with httpx.Client(base_url=f"{url}/admin/", trust_env=False, timeout=120, **options) as browser:
        browser.get("login/")
        browser.headers.update({"X-CSRFToken": browser.cookies["csrftoken"], "Origin": url})
        assert browser.post("login/", data={"username": username, "password": PASSWORD}).status_code == 302
        browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
        yield browser


def wait_for(condition, within_s=60, poll_s=0.2):
    deadline = time.monotonic() + within_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {within_s} s"
        time.sleep(poll_s)
    return result
