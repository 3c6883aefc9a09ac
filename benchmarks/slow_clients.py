"""A step's wait beside stalled headers, bodies, uploads, exports and clips; and the choice of web server.

    python benchmarks/slow_clients.py [--servers]

--servers needs `pip install waitress granian`. It runs on PostgreSQL if DATABASE_URL names one.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

import psutil

from benchmarks.temporary_site import print_machine, temporary_site
from tests.crowd import Person
from tests.faults.cluster import free_port, is_healthy
from tests.faults.slow_clients import add_studies, stalled, stalling_requests
from tests.site import Site, wait_for

SERVERS = {
    "waitress": "waitress --listen 127.0.0.1:{} --threads 4 --connection-limit 2000 --asyncore-use-poll "
    "--max-request-body-size 68719476736 observer_site.wsgi:application",
    "Granian, ASGI": "granian --port {} --interface asgi --no-ws observer_site.asgi:application",
    "uvicorn": "uvicorn --port {} --no-access-log --timeout-keep-alive 150 observer_site.asgi:application",
}


@contextmanager
def served_by(site: Site, command: str) -> Iterator[None]:
    port = free_port()
    site.url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    arguments = [sys.executable, "-m", *command.format(port).split()]
    with subprocess.Popen(arguments, env=site.environment, stdout=quiet, stderr=quiet) as site.server:
        try:
            wait_for(lambda: is_healthy(port))
            yield
        finally:
            site.server.terminate()


def entered(site: Site, count: int) -> list[Person]:
    people = [Person([site.port], "gridworld") for _ in range(count)]
    for person in people:
        person.enter()
    return people


def median_ms(people: list[Person]) -> float:
    """Return the median wait as the people finish in turn, or infinity if a step gets no reply in 30 s."""
    for person in people:
        person.give_up_after_s = 0
        try:
            person.finish(0.005)
        except AssertionError:
            return float("inf")
    return 1000 * median(wait for person in people for wait in person.waits_s)


def memory_mb(site: Site) -> float:
    server = psutil.Process(site.server.pid)
    return sum(own.memory_info().rss for own in (server, *server.children(recursive=True))) / 2**20


def measure(name: str, site: Site) -> None:
    requests = stalling_requests(site)
    people = entered(site, 50)
    with ThreadPoolExecutor(len(people)) as threads:
        started = time.perf_counter()
        list(threads.map(Person.finish, people))
    speed = sum(len(person.waits_s) for person in people) / (time.perf_counter() - started)
    later, free_ms = entered(site, 8), median_ms(entered(site, 8))
    free_mb = memory_mb(site)
    with stalled(site.port, requests, 500):
        time.sleep(5)
        stalled_ms, more_mb = median_ms(later), memory_mb(site) - free_mb
    print(
        f"{name:16}{speed:9.0f}{free_ms:12.1f}{stalled_ms:12.1f}{stalled_ms / free_ms:8.2f}{more_mb:9.0f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--servers", action="store_true", help="also try each server, as one process")
    arguments = parser.parse_args()
    print_machine()
    print(f"{'':16}{'steps/s':>9}{'ms, none':>12}{'ms, 500':>12}{'ratio':>8}{'more MB':>9}")
    with temporary_site() as site:
        add_studies(site)
        with site.serving("serve", "--no-workers"):
            measure("onlooker serve", site)
    if arguments.servers:
        for name, command in SERVERS.items():
            with temporary_site() as site:
                add_studies(site)
                with served_by(site, command):
                    measure(name, site)


if __name__ == "__main__":
    main()
