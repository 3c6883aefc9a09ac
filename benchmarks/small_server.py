"""What a small server needs: memory at rest and at work, and the start of a command.

    python -m benchmarks.small_server [--release DIR] [--cgroup DIR]

200 people take the gridworld study, and a researcher opens their report. `--cgroup` names a Linux control group
with a limit on memory, into which the site is put.
"""

import argparse
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.temporary_site import (
    add_release,
    checkouts,
    memory_mb,
    print_machine,
    temporary_site,
    usage_of,
)
from tests.crowd import Person
from tests.site import Site, logged_in, wait_for

PEOPLE = 200
SETTLING_S = 45
LIBRARIES = "import django.db.models, celery.app, pydantic.main"


def export_cost(site: Site) -> float:
    """Return the CPU time of a small export over that of importing the libraries, as the median of turns."""
    export = (*site.program, "export", "s", "responses", "--simulated")
    return median(
        usage_of(site, *export)[0] / usage_of(site, sys.executable, "-c", LIBRARIES)[0] for _ in range(7)
    )


def take_and_score(site: Site) -> None:
    def take(person: Person) -> None:
        person.enter()
        person.finish(think_s=0.2)

    people = [Person([site.port], "s") for _ in range(PEOPLE)]
    with ThreadPoolExecutor(PEOPLE) as threads:
        list(threads.map(take, people))
    if any(person.failures for person in people):
        raise RuntimeError("some requests failed")
    with logged_in(site.url) as browser:
        wait_for(lambda: f"{PEOPLE} participants" in browser.get("studies/study/1/report/").text, 600, 2)


def peak_mb(site: Site) -> float:
    """Return the most memory that the site holds while the people take part and are scored."""
    sizes, has_ended = [], threading.Event()
    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(take_and_score, site)
        work.add_done_callback(lambda _: has_ended.set())
        while not has_ended.wait(0.25):
            sizes.append(memory_mb(site)[0])
        work.result()
    return max(sizes)


def measure(site: Site, cgroup: Path | None) -> None:
    def at_rest(when: str) -> None:
        time.sleep(SETTLING_S)
        print("  {}: {:.0f} MB in {} processes".format(when, *memory_mb(site)), flush=True)

    site.add_login("ada")
    site.run("study", "new", "s", "--preset", "gridworld")
    site.run("study", "publish", "s")
    site.run("simulate", "s", "--participants", "1")
    site.run("score", "s", "--simulated", "--json")
    print(f"  A small export: {export_cost(site):.1f} times the CPU of importing the libraries", flush=True)
    if cgroup:
        site.program = (
            "sh",
            "-c",
            'echo $$ > "$0" && exec "$@"',
            str(cgroup / "cgroup.procs"),
            *site.program,
        )
    with site.serving():
        at_rest("At rest")
        print(f"  At most, for {PEOPLE} people and their report: {peak_mb(site):.0f} MB", flush=True)
        at_rest(f"{SETTLING_S} s after that")
    if "is being restarted" in site.output:
        print("  A process was killed, and started again.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_release(parser)
    parser.add_argument("--cgroup", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    print_machine()
    for name, release in checkouts(arguments.release).items():
        print(f"{name}:", flush=True)
        with temporary_site(release) as site:
            measure(site, arguments.cgroup)


if __name__ == "__main__":
    main()
