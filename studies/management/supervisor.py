"""Running the web server and the workers as child processes, and the sweeper beside them."""

import logging
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import httpx
from django.db import Error as DatabaseError
from django.db import connection

from models_engine.errors import InputError
from studies import jobs

logger = logging.getLogger(__name__)

TICK_S = 2.0
START_WITHIN_S = 120
STOP_WITHIN_S = 5
WEB_THREADS = 8


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def free_address(host: str, port: int) -> Address:
    """The web server would share a busy port with its holder, so that is ruled out first. Port 0 picks one."""
    try:
        family, _, _, _, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server((str(place[0]), port), family=family) as probe:
            return Address(*probe.getsockname()[:2])
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port."
        ) from error


def supervise(address: Address, web_processes: int, workers: bool, on_ready: Callable[[], None]) -> None:
    """Until Ctrl-C or SIGTERM. A child that dies is started again."""
    commands = {"web server": _web(address, web_processes)}
    if workers:
        commands |= {f"{queue} worker": ["observer_site", "worker", queue] for queue in jobs.QUEUES}
    stop = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), lambda *_: stop.set())
    children: dict[str, subprocess.Popen[bytes]] = {}
    jobs.declare_queues()
    try:
        children |= {name: _start(command) for name, command in commands.items()}
        if _wait_until_healthy(address, children["web server"], stop):
            on_ready()
        while not stop.wait(TICK_S):
            _sweep()
            for name, child in children.items():
                if child.poll() is not None and not stop.is_set():
                    logger.warning(
                        "The %s ended with status %s, and is being restarted.", name, child.returncode
                    )
                    children[name] = _start(commands[name])
    finally:
        _stop(list(children.values()))


def _web(address: Address, processes: int) -> list[str]:
    return [
        *("granian", "observer_site.wsgi:application", "--interface", "wsgi", "--log-level", "error"),
        *("--host", address.host, "--port", str(address.port), "--no-ws", "--respawn-failed-workers"),
        *("--workers", str(processes), "--blocking-threads", str(WEB_THREADS), "--workers-kill-timeout", "3"),
        # Idle keep-alive connections count towards this, so it must be far above the number of threads.
        *("--backpressure", "4096"),
    ]


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-m", *command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )


def _wait_until_healthy(address: Address, web: subprocess.Popen[bytes], stop: threading.Event) -> bool:
    deadline = time.monotonic() + START_WITHIN_S
    while not stop.wait(0.2):
        with suppress(httpx.TransportError):
            if httpx.get(f"{address.url}/healthz", headers={"Host": "localhost"}, trust_env=False).is_success:
                return True
        if not stop.is_set() and (web.poll() is not None or time.monotonic() > deadline):
            raise InputError("The web server did not start. Its own messages are above.")
    return False


def _sweep() -> None:
    try:
        jobs.sweep()
    except DatabaseError as error:
        logger.warning("The sweeper cannot reach the database: %s", error)
        connection.close()


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    """A job that is cut short here is sent again by the next sweeper."""
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_WITHIN_S
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(deadline - time.monotonic(), 0))
        child.kill()
        child.wait()
