"""Running oTree in an environment of its own, and taking its study."""

import html
import http.client
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from websockets.sync.client import connect

from tests.faults.cluster import free_port
from tests.site import wait_for

VERSION = "6.0.15"
TRIALS = 26


def install(folder: Path) -> Path:
    if not (folder / "bin" / "otree").exists():
        venv.create(folder, with_pip=True)
        command = [str(folder / "bin" / "pip"), "install", "--quiet", f"otree=={VERSION}", "psycopg2-binary"]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return folder / "bin"


class Server:
    def __init__(self, pid: int, port: int, key: str) -> None:
        self.pid, self.port = pid, port
        self.api = httpx.Client(
            base_url=f"http://127.0.0.1:{port}/api/",
            headers={"otree-rest-key": key},
            timeout=120,
            trust_env=False,
        )

    def is_up(self) -> bool:
        with suppress(httpx.TransportError):
            return self.api.get("otree_version").is_success
        return False

    def participant_codes(self, app: str, count: int) -> list[str]:
        session = self.api.post(
            "sessions", json={"session_config_name": app, "num_participants": count}
        ).json()
        return [
            own["code"]
            for own in self.api.post(f"get_session/{session['code']}", json={}).json()["participants"]
        ]


@contextmanager
def serving(programs: Path, database_url: str) -> Iterator[Server]:
    key, port = secrets.token_hex(16), free_port()
    environment = os.environ | {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "DATABASE_URL": database_url,
        **{
            "OTREE_PRODUCTION": "1",
            "OTREE_AUTH_LEVEL": "STUDY",
            "OTREE_ADMIN_PASSWORD": key,
            "OTREE_REST_KEY": key,
        },
    }
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(__file__).parent / "otree_peer", folder, dirs_exist_ok=True)
        (Path(folder) / "_static").mkdir()
        subprocess.run(
            ["otree", "resetdb", "--noinput"], cwd=folder, env=environment, check=True, capture_output=True
        )
        process = subprocess.Popen(
            ["otree", "prodserver", f"127.0.0.1:{port}"],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            server = Server(process.pid, port, key)
            wait_for(server.is_up)
            yield server
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class OnPages:
    """A trial is a form's POST, and the GET of the page that it redirects to."""

    def __init__(self, port: int, code: str) -> None:
        self.port, self.connection = port, http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self.waits_s: list[float] = []
        self.path, self.page = self._follow("GET", f"/InitializeParticipant/{code}")

    def finish(self) -> None:
        # The server closes a connection that has been idle for a few seconds.
        self.connection.close()
        for _ in range(TRIALS):
            started = time.perf_counter()
            self.path, self.page = self._follow("POST", self.path, b"goal=blue&action=up")
            self.waits_s.append(time.perf_counter() - started)
        if "OutOfRange" not in self.path:
            raise RuntimeError(f"oTree did not take all the answers: it ended at {self.path}")

    def _follow(self, method: str, path: str, body: bytes | None = None) -> tuple[str, str]:
        while True:
            self.connection.request(method, path, body, {"Content-Type": "application/x-www-form-urlencoded"})
            reply = self.connection.getresponse()
            page = reply.read().decode()
            if reply.status == 200:
                return path, page
            if reply.status >= 400:
                raise RuntimeError(f"oTree answered {reply.status} at {path}")
            method, path, body = "GET", re.sub(r"^http://[^/]+", "", reply.headers["Location"]), None


class OnSocket(OnPages):
    def finish(self) -> None:
        (path,) = re.findall(r'id="otree-live"[^>]*data-socket-url="([^"]+)"', self.page)
        with connect(
            f"ws://127.0.0.1:{self.port}{html.unescape(path)}", proxy=None, open_timeout=120
        ) as socket:
            for _ in range(TRIALS):
                started = time.perf_counter()
                socket.send(json.dumps({"goal": "blue", "action": "up"}))
                if "grid" not in json.loads(socket.recv())["live_method_payload"]:
                    raise RuntimeError("oTree did not send the next trial")
                self.waits_s.append(time.perf_counter() - started)
