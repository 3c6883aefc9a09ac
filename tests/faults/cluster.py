"""The services of docker-compose.yml as processes on loopback, with a PostgreSQL and a Redis of their own."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg2
import pytest
import yaml

from tests.site import MANAGE, Site, logged_in, wait_for

COMPOSE = yaml.safe_load((Path(MANAGE).parent / "docker-compose.yml").read_text(encoding="utf-8"))
DOT_ENV = {
    "POSTGRES_PASSWORD": "unchecked",
    "ONLOOKER_SECRET_KEY": os.urandom(32).hex(),
    "WEB_PROCESSES": "1",
}


def filled(text):
    """As Compose fills in ${NAME:-default}, ${NAME:?error} and ${NAME:+value}."""

    def value(found):
        name, sign, word = found.groups()
        return word * (name in DOT_ENV) if sign == "+" else DOT_ENV.get(name, word if sign == "-" else None)

    return re.sub(r"\$\{(\w+):?([-?+])([^}]*)\}", value, text)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_healthy(port, path="healthz"):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/{path}", trust_env=False).is_success


class Cluster:
    def __init__(self, folder, postgres_bin):
        self.folder, self.postgres_bin = folder, postgres_bin
        self.postgres_port, self.redis_port, *self.ports = (free_port() for _ in range(4))
        self.processes = {}
        shared = {name: filled(text) for name, text in COMPOSE["x-onlooker"]["environment"].items()}
        self.database_url = shared["DATABASE_URL"].replace("@postgres/", f"@127.0.0.1:{self.postgres_port}/")
        redis_url = shared["REDIS_URL"].replace("//redis/", f"//127.0.0.1:{self.redis_port}/")
        self.site = Site(
            folder / "data", **shared | {"DATABASE_URL": self.database_url, "REDIS_URL": redis_url}
        )

    def postgres(self, program, *arguments):
        # It refuses to run as root.
        user = "postgres" if os.getuid() == 0 else None
        subprocess.run(
            [self.postgres_bin / program, "-D", self.folder / "pg", *arguments],
            user=user,
            cwd="/",
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start_postgres(self):
        options = COMPOSE["services"]["postgres"]["command"].removeprefix("postgres ")
        listening = f"-h 127.0.0.1 -p {self.postgres_port} -k {self.folder}"
        self.postgres(
            "pg_ctl", "start", "--wait", "--log", self.folder / "postgres.log", "-o", f"{options} {listening}"
        )

    def start_redis(self):
        listening = ["--bind", "127.0.0.1", "--port", str(self.redis_port), "--dir", self.folder]
        self._spawn("redis", [*COMPOSE["services"]["redis"]["command"], *listening])

    def command(self, service, number=0):
        """The service's own, but for where it listens and writes."""
        words = filled(COMPOSE["services"][service]["command"])
        words = words.replace("0.0.0.0 --port 8000", f"127.0.0.1 --port {self.ports[number]}")
        program, *arguments = shlex.split(
            words.replace("/tmp/healthy", f"{self.folder}/{service}-{number}.healthy")
        )
        assert program == "onlooker"
        return arguments

    def start(self, service, number):
        self._spawn((service, number), [sys.executable, MANAGE, *self.command(service, number)])

    def kill(self, key):
        process = self.processes.pop(key)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def sql(self, statement, *values, database="onlooker"):
        with closing(psycopg2.connect(self.database_url, dbname=database)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def wait_until_idle(self):
        wait_for(lambda: not self.sql("SELECT 1 FROM studies_job WHERE status IN ('queued', 'running')"), 150)

    def post_as_researcher(self, path, **form):
        with logged_in(f"http://127.0.0.1:{self.ports[0]}") as browser:
            reply = browser.post(path, data=form)
        assert reply.status_code == 302, reply.text

    @property
    def logs(self):
        return "".join(path.read_text(encoding="utf-8") for path in self.folder.glob("*.log"))

    def _spawn(self, key, command):
        with (self.folder / "services.log").open("a") as log:
            self.processes[key] = subprocess.Popen(
                command, env=self.site.environment, stdout=log, stderr=log, start_new_session=True
            )


@contextmanager
def running_cluster():
    """Two of each of Onlooker's services."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not (found and shutil.which("redis-server")):
        pytest.skip("PostgreSQL's initdb or redis-server is not installed")
    with tempfile.TemporaryDirectory(prefix="onlooker-cluster-") as folder:
        if os.getuid() == 0:
            shutil.chown(folder, "postgres")
        cluster = Cluster(Path(folder), Path(found).parent)
        cluster.postgres(
            "initdb", "--username", "onlooker", "--auth", "trust", "-E", "UTF8", "--no-locale", "--no-sync"
        )
        cluster.start_postgres()
        try:
            cluster.start_redis()
            cluster.sql("CREATE DATABASE onlooker", database="postgres")
            cluster.site.run(*cluster.command("migrate"))
            for service in ("web", "short-worker", "long-worker"):
                for number in (0, 1):
                    cluster.start(service, number)
            cluster.site.add_login("ada")
            wait_for(
                lambda: (
                    all(is_healthy(port, "admin/login/") for port in cluster.ports)
                    and len(list(cluster.folder.glob("*.healthy"))) == 4
                ),
                150,
            )
            yield cluster
        finally:
            for key in list(cluster.processes):
                cluster.kill(key)
            cluster.postgres("pg_ctl", "stop", "--mode", "immediate")
