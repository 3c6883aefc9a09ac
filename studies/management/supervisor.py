"""Running the web server and the workers as child processes, and the sweeper beside them."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import httpx
from django.db import Error as DatabaseError
from django.db import connection

from models_engine.errors import InputError
from studies import jobs
from studies.scratch import clear_abandoned

logger = logging.getLogger(__name__)

TICK_S = 2.0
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
    """Run the web servers and workers until Ctrl-C or SIGTERM, and start again any that dies."""
    inner = free_address("127.0.0.1", 0)
    wanted = {
        "web server": Child(_web(address, web_processes), {"ONLOOKER_RESEARCHERS_PORT": str(inner.port)}),
        "researchers' web server": Child(_web(inner, 1), niceness=RESEARCHERS_NICENESS),
    }
    if workers:
        wanted |= {f"{queue} worker": _worker(queue) for queue in ("short", "long")}
    stop = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), lambda *_: stop.set())
    _allow_many_connections()
    children: dict[str, subprocess.Popen[bytes]] = {}
    jobs.declare_queues()
    try:
        children |= {name: _start(child) for name, child in wanted.items()}
        servers = zip((address, inner), children.values(), strict=False)
        if all(_wait_until_healthy(*server, stop) for server in servers):
            on_ready()
        while not stop.wait(TICK_S):
            for queue in _sweep():
                name = f"{queue} worker"
                if workers and name not in wanted:
                    wanted[name] = _worker(queue)
                    children[name] = _start(wanted[name])
            for name, child in children.items():
                if child.poll() is not None and not stop.is_set():
                    logger.warning(
                        "The %s ended with status %s, and is being restarted.", name, child.returncode
                    )
                    children[name] = _start(wanted[name])
    finally:
        _stop(list(children.values()))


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
    return Child(["observer_site", "worker", queue])


def _start(child: Child) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-m", *child.command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env={**os.environ, **child.environment},
    )
    if child.niceness and hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + child.niceness)
    return process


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
    with httpx.Client(headers={"Host": "localhost"}, trust_env=False) as client:
        while not stop.wait(0.1):
            with suppress(httpx.TransportError):
                if client.get(f"{address.url}/healthz").is_success:
                    return True
            if not stop.is_set() and (web.poll() is not None or time.monotonic() > deadline):
                raise InputError("The web server did not start. Its own messages are above.")
    return False


def _sweep() -> list[str]:
    """Send stale jobs again, and return which of the queues `clips` and `language` need a worker started now."""
    clear_abandoned()
    try:
        jobs.sweep()
        return jobs.in_demand()
    except DatabaseError as error:
        logger.warning("The sweeper cannot reach the database: %s", error)
        connection.close()
        return []


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    """Stop the children. The next sweeper sends again any job that this cuts short."""
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_WITHIN_S
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(deadline - time.monotonic(), 0))
        child.kill()
        child.wait()
