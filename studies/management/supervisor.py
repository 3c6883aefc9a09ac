"""Running the web server and the workers as child processes, each only while it is needed, beside the sweeper."""

import logging
import math
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import urlsplit

from django.contrib.sessions.backends.db import SessionStore
from django.db import Error as DatabaseError
from django.db import connection

from models_engine.errors import InputError
from studies import broker, jobs
from studies.scratch import clear_abandoned

logger = logging.getLogger(__name__)

WEB, RESEARCHERS = "web server", "researchers' web server"
TICK_S = 0.25
SWEEP_EVERY_S = 2
TIDY_EVERY_S = 60
RESTART_AFTER_S = 2
RESEARCHERS_IDLE_S = 600
START_WITHIN_S = 120
STOP_WITHIN_S = 5
RESEARCHERS_NICENESS = 5
# The second is the most that macOS gives.
OPEN_FILES = (65_536, 10_240)

_reserved: list[socket.socket] = []


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def free_address(host: str, port: int) -> Address:
    """Return the address if it is free, since the web server would share a busy port. Port 0 picks a free one."""
    try:
        family, _, _, _, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server((str(place[0]), port), family=family) as probe:
            address = Address(*probe.getsockname()[:2])
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port."
        ) from error
    _reserve(address, family)
    return address


def _reserve(address: Address, family: socket.AddressFamily) -> None:
    """Hold the port, so that it goes to no other program while the web server starts or starts again.

    Only Linux lets the web server listen on a port that is held in this way.
    """
    if sys.platform == "linux":
        holder = socket.socket(family)
        _reserved.append(holder)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((address.host, address.port))


class Child(NamedTuple):
    command: list[str]
    environment: dict[str, str] = {}
    niceness: int = 0


def supervise(address: Address, web_processes: int, workers: bool, on_ready: Callable[[], None]) -> None:
    """Run the web server until Ctrl-C or SIGTERM, and the other processes while they are needed."""
    stop = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), lambda *_: stop.set())
    _allow_many_connections()
    broker.declare_queues(jobs.QUEUES)
    inner, children, sweeper = free_address("127.0.0.1", 0), _Children(), _Sweeper()
    researchers = Child(_web(inner, 1), niceness=RESEARCHERS_NICENESS)
    with _Knocks() as knocks:
        ports = {"ONLOOKER_RESEARCHERS_PORT": str(inner.port), "ONLOOKER_SUPERVISOR_PORT": str(knocks.port)}
        web = Child(_web(address, web_processes), ports)
        try:
            if _wait_until_healthy(address, children.keep_running(WEB, web), stop):
                on_ready()
            while not stop.is_set():
                children.keep_running(WEB, web)
                if knocks.silent_s < RESEARCHERS_IDLE_S:
                    children.keep_running(RESEARCHERS, researchers)
                else:
                    children.stop(RESEARCHERS)
                queues = sweeper.tick()
                for queue in queues if workers else ():
                    children.keep_running(f"{queue} worker", _worker(queue))
                children.forget_the_finished()
                knocks.hear_for(TICK_S)
        finally:
            children.stop(*children.running)


class _Knocks(socket.socket):
    """The port on which the web server says that a researcher wants a page."""

    def __init__(self) -> None:
        super().__init__(type=socket.SOCK_DGRAM)
        self.bind(("127.0.0.1", 0))
        self.port = self.getsockname()[1]
        self._last_s = -math.inf

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._last_s

    def hear_for(self, time_s: float) -> None:
        end_s = time.monotonic() + time_s
        while (left_s := end_s - time.monotonic()) > 0:
            self.settimeout(left_s)
            with suppress(OSError):
                self.recv(16)
                self._last_s = time.monotonic()


class _Children:
    def __init__(self) -> None:
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self._started_s: dict[str, float] = {}

    def keep_running(self, name: str, child: Child) -> subprocess.Popen[bytes]:
        """Start the child unless it is running, or has failed just after its last start."""
        process = self.running.get(name)
        if process and (process.poll() is None or time.monotonic() - self._started_s[name] < RESTART_AFTER_S):
            return process
        if process and process.returncode:
            logger.warning("The %s ended with status %s, and is being restarted.", name, process.returncode)
        self.running[name], self._started_s[name] = _start(child), time.monotonic()
        return self.running[name]

    def forget_the_finished(self) -> None:
        self.running = {name: process for name, process in self.running.items() if process.poll() != 0}

    def stop(self, *names: str) -> None:
        """Stop those that are running. The sweeper sends again any job that this cuts short."""
        processes = [self.running.pop(name) for name in names if name in self.running]
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + STOP_WITHIN_S
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            process.kill()
            process.wait()


class _Sweeper:
    def __init__(self) -> None:
        self._swept_s = self._tidied_s = -math.inf

    def tick(self) -> list[str]:
        """Send stale jobs again and clear up, as often as is due. Return the queues that need a worker now."""
        now_s = time.monotonic()
        is_sweep_due = now_s - self._swept_s >= SWEEP_EVERY_S
        try:
            if is_sweep_due:
                self._swept_s = now_s
                clear_abandoned()
                jobs.sweep()
            if now_s - self._tidied_s >= TIDY_EVERY_S:
                self._tidied_s = now_s
                broker.delete_taken_messages()
                jobs.delete_superseded()
                SessionStore.clear_expired()
            return jobs.in_demand()
        except (DatabaseError, OSError) as error:
            if is_sweep_due:
                logger.warning("The sweeper cannot do its work: %s", error)
            connection.close()
            return []


def _web(address: Address, processes: int) -> list[str]:
    """Return uvicorn's command line."""
    # Uvicorn logs the death of one of several processes as mere information.
    log_level = "info" if processes > 1 else "warning"
    return [
        *("uvicorn", "observer_site.asgi:application", "--host", address.host, "--port", str(address.port)),
        *("--workers", str(processes), "--lifespan", "on", "--ws", "none", "--log-level", log_level),
        *("--no-access-log", "--no-proxy-headers", "--no-server-header", "--timeout-graceful-shutdown", "3"),
        # Longer than a proxy keeps an idle connection, or it might send a request down one that is closing.
        *("--timeout-keep-alive", "150", "--timeout-worker-healthcheck", "60"),
    ]


def _worker(queue: str) -> Child:
    return Child(["observer_site", "worker", queue, "--until-idle"])


def _start(child: Child) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-m", *child.command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env={**os.environ, **child.environment},
        preexec_fn=None if sys.platform == "win32" else _ignore_control_c,
    )
    if child.niceness and hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + child.niceness)
    return process


def _ignore_control_c() -> None:
    """Spare a child that is still starting its traceback. It is stopped from here, or handles the key once ready."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _allow_many_connections() -> None:
    """Raise the limit on open files. Each connection is one, and many systems allow only 256 or 1,024."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in OPEN_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            return
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    logger.warning("A web process can hold only %s connections. Raise `ulimit -Hn` for more.", hard)


def _wait_until_healthy(address: Address, web: subprocess.Popen[bytes], stop: threading.Event) -> bool:
    deadline = time.monotonic() + START_WITHIN_S
    while not stop.wait(0.1):
        with (
            suppress(OSError, HTTPException),
            closing(HTTPConnection(urlsplit(address.url).netloc, timeout=5)) as probe,
        ):
            probe.request("GET", "/healthz", headers={"Host": "localhost"})
            if probe.getresponse().status == HTTPStatus.OK:
                return True
        if not stop.is_set() and (web.poll() is not None or time.monotonic() > deadline):
            raise InputError("The web server did not start. Its own messages are above.")
    return False
