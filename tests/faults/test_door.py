"""The door of a real web server, which is made to feel full."""

import json
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.site import Site

SERVER = """
import pathlib, socket, sys, uvicorn
from observer_site import asgi
asgi.door._is_full = pathlib.Path(sys.argv[1]).exists
uvicorn.Server(uvicorn.Config(asgi.application)).run([socket.socket(fileno=int(sys.argv[2]))])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="hands a socket to another process by its number")
def test_someone_who_closes_the_page_leaves_the_line_and_takes_no_place(tmp_path):
    site, full = Site(tmp_path, DATABASE_URL="", REDIS_URL=""), tmp_path / "full"
    site.run("study", "import", Path(__file__).parents[1] / "stored" / "1" / "gridworld.zip", "--slug", "s")
    site.run("study", "publish", "s")
    full.touch()

    def ask(connection, key):
        body = json.dumps({"entry_key": key * 24})
        connection.request("POST", "/api/v1/studies/s/visits/", body, {"Content-Type": "application/json"})
        return connection

    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-c", SERVER, full, str(listener.fileno())]
        leaver, stayer = (HTTPConnection(*listener.getsockname(), timeout=60) for _ in range(2))
        with (
            subprocess.Popen(command, env=site.environment, pass_fds=[listener.fileno()]) as server,
            closing(leaver),
            closing(stayer),
        ):
            try:
                assert json.load(ask(leaver, "a").getresponse())["ahead"] == 0
                ask(leaver, "a").close()
                assert json.load(ask(stayer, "b").getresponse())["ahead"] == 0
                full.unlink()
                assert "token" in json.load(ask(stayer, "b").getresponse())
            finally:
                server.kill()
    assert site.run("shell", "-v0", "--command", "print(Visit.objects.count())").strip() == "1"
