"""How long a participant's step waits while a folder with 500,000 earlier answers is loaded and published.

    python -m benchmarks.intake [--release DIR]

The answers are simulated, and the site uses SQLite. One participant after another takes a second study, with a step
every 50 ms: first at rest, and then while the commands `study new` and `study publish` run.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.report_memory import STORIES, write_folder
from benchmarks.temporary_site import add_release, checkouts, print_machine, temporary_site
from tests.crowd import Person
from tests.site import Site

THINK_S = 0.05
REST_S = 10
TRIALS = "trial,text,question,prompt,options\n" + "".join(
    f"t{number},Story {number}.,where,Where?,Box|Basket\n" for number in range(500)
)


def waits_until(site: Site, is_over: Callable[[], bool]) -> list[float]:
    """Return the seconds that each step took, with any retries."""
    waits_s = []
    while not is_over():
        person = Person([site.port], "taken")
        person.enter()
        while person.screen and person.screen["step"] and not is_over():
            person.step()
            time.sleep(THINK_S)
        waits_s += person.waits_s
    return waits_s


def waits_during(site: Site, *command: object) -> tuple[list[float], float]:
    """Return the steps' waits while a command runs, and the seconds that it took."""
    started = time.perf_counter()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(site.run, *command)
        waits_s = waits_until(site, running.done)
        running.result()
    return waits_s, time.perf_counter() - started


def measure(site: Site, people: int) -> None:
    write_folder(site.home / "lab", people)
    (site.home / "taken").mkdir()
    (site.home / "taken/trials.csv").write_text(TRIALS, encoding="utf-8")
    site.add_login("ada")
    site.run("study", "new", "taken", "--preset", "folder", "--files", site.home / "taken")
    site.run("study", "publish", "taken")
    with site.serving():
        # The first round only warms the server up.
        for _ in range(2):
            end = time.monotonic() + REST_S
            at_rest = waits_until(site, lambda end=end: time.monotonic() > end)  # type: ignore[misc]
        median_s = statistics.median(at_rest)
        print(f"  At rest: median {1000 * median_s:.1f} ms, longest {1000 * max(at_rest):.0f} ms", flush=True)
        commands = {
            "Loading": ("study", "new", "s", "--preset", "folder", "--files", site.home / "lab"),
            "Publishing": ("study", "publish", "s"),
        }
        for name, command in commands.items():
            waits_s, took_s = waits_during(site, *command)
            print(
                f"  {name}, which took {took_s:.0f} s: median {1000 * statistics.median(waits_s):.1f} ms, "
                f"longest {1000 * max(waits_s):.0f} ms ({max(waits_s) / median_s:.0f} times the median at rest)",
                flush=True,
            )
    stored = site.run("export", "s", "responses", "--imported").count("\n") - 1
    if stored != 2 * STORIES * people:
        raise RuntimeError(f"Only {stored:,} answers were taken in.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_release(parser)
    parser.add_argument("--people", type=int, default=5000, help="each has 100 answers; default: 5000")
    arguments = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    print_machine()
    for name, release in checkouts(arguments.release).items():
        print(f"{name}:", flush=True)
        with temporary_site(release) as site:
            measure(site, arguments.people)


if __name__ == "__main__":
    main()
