"""Trials a second: Onlooker against oTree, in turn, on one PostgreSQL with durable commits.

    DATABASE_URL=postgres://USER@127.0.0.1/postgres python benchmarks/participants_speed.py

Fifty participants answer 26 trials of two questions as fast as they can. They have all entered before the
clock starts. Each server gets a new database, which is dropped afterwards, and one round to warm up.
"""

import argparse
import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

import psutil
import psycopg2
from platformdirs import user_cache_path

from benchmarks import otree_driver
from tests.crowd import Person
from tests.site import Site, new_site

PARTICIPANTS = 50
ONLY_THE_TASK = """
from studies.design.drafts import change_draft
from studies.design.parts import changed
change_draft(Study.objects.get(), "", lambda own: changed(own, blocks=[b for b in own.blocks if b.role == "task"]))
"""


class Round(NamedTuple):
    trials_per_s: float
    p95_ms: float
    cpu_ms: float
    """Of the server's own processes, for each trial. PostgreSQL's is not in it."""


Contender = tuple[int, Callable[[], Sequence[Any]]]
"""A server's process id, and a way to get participants who have entered."""


def cpu_s(pid: int) -> float:
    server = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children(recursive=True)))


def one_round(pid: int, entered: Callable[[], Sequence[Any]]) -> Round:
    people = entered()
    cpu_before_s, started = cpu_s(pid), time.perf_counter()
    with ThreadPoolExecutor(len(people)) as threads:
        list(threads.map(lambda person: person.finish(), people))
    elapsed_s, waits_s = time.perf_counter() - started, [wait for person in people for wait in person.waits_s]
    if len(waits_s) != PARTICIPANTS * otree_driver.TRIALS or any(
        getattr(own, "failures", ()) for own in people
    ):
        raise RuntimeError("some trials failed")
    return Round(
        len(waits_s) / elapsed_s,
        1000 * quantiles(waits_s, n=20)[-1],
        1000 * (cpu_s(pid) - cpu_before_s) / len(waits_s),
    )


@contextmanager
def onlooker(site: Site, processes: int) -> Iterator[Contender]:
    site.run("study", "new", "s", "--preset", "gridworld")
    site.run("shell", "--command", ONLY_THE_TASK)
    site.run("study", "publish", "s")

    def entered() -> list[Person]:
        people = [Person([site.port], "s") for _ in range(PARTICIPANTS)]
        for person in people:
            person.enter()
        return people

    with site.serving("serve", "--no-workers", "--web-processes", str(processes)):
        yield site.server.pid, entered


def on_otree(server: otree_driver.Server, app: str, kind: type[otree_driver.OnPages]) -> Contender:
    return server.pid, lambda: [
        kind(server.port, code) for code in server.participant_codes(app, PARTICIPANTS)
    ]


def check_durable(url: str) -> str:
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('fsync'), current_setting('synchronous_commit'), version()")
        *durability, version = cursor.fetchall()[0]
    if durability != ["on", "on"]:
        raise SystemExit("This PostgreSQL does not make commits durable.")
    return " ".join(version.split()[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--environment", type=Path, default=user_cache_path("onlooker") / "otree")
    arguments = parser.parse_args()
    if not os.environ.get("DATABASE_URL", "").startswith("postgres"):
        parser.error("set DATABASE_URL to a PostgreSQL server on which databases may be created")
    database = check_durable(os.environ["DATABASE_URL"])
    print(
        f"{platform.platform()}, {os.cpu_count()} cores, {database}, oTree {otree_driver.VERSION}", flush=True
    )

    with ExitStack() as stack:

        def folder() -> str:
            return stack.enter_context(tempfile.TemporaryDirectory())

        def site() -> Site:
            return stack.enter_context(new_site(folder()))

        programs = otree_driver.install(arguments.environment)
        peer = stack.enter_context(otree_driver.serving(programs, site().environment["DATABASE_URL"]))
        contenders = {
            "oTree, pages": on_otree(peer, "pages", otree_driver.OnPages),
            "oTree, WebSocket": on_otree(peer, "live", otree_driver.OnSocket),
            "Onlooker, 1 process": stack.enter_context(onlooker(site(), 1)),
            "Onlooker, 2 processes": stack.enter_context(onlooker(site(), 2)),
            "Onlooker, SQLite": stack.enter_context(onlooker(Site(folder(), DATABASE_URL=""), 1)),
        }
        rounds = [
            {name: one_round(*own) for name, own in contenders.items()} for _ in range(arguments.rounds + 1)
        ][1:]

    print(f"{'Medians of the rounds':24}{'trials/s':>9}{'p95 ms':>9}{'CPU ms':>9}  times oTree's pages")
    for name in contenders:
        speed, p95_ms, cpu_ms = (
            median(column) for column in zip(*(own[name] for own in rounds), strict=True)
        )
        ratios = sorted(own[name].trials_per_s / own["oTree, pages"].trials_per_s for own in rounds)
        print(
            f"{name:24}{speed:9.0f}{p95_ms:9.0f}{cpu_ms:9.1f}  "
            f"{median(ratios):.1f} ({ratios[0]:.1f} to {ratios[-1]:.1f})"
        )


if __name__ == "__main__":
    main()
