"""Many participants at once, at a human pace, while models run and the data are exported over and over.

    DATABASE_URL=postgres://USER@127.0.0.1/postgres REDIS_URL=redis://127.0.0.1 python benchmarks/launch_day.py

They arrive at 1,000 a minute, and take the gridworld study with its trials shuffled, so that each brings a new
script for every model. Without DATABASE_URL it runs on SQLite. It can try several numbers of people, in turn.
"""

import argparse
import math
import sys
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from itertools import product
from statistics import median, quantiles

import httpx

from benchmarks.temporary_site import add_release, checkouts, print_machine, temporary_site
from tests.crowd import Crowd, Person
from tests.site import Site

ARRIVALS_A_SECOND = 1000 / 60
TOKEN = "from studies.access import issue_token; print(issue_token(User.objects.get(), 'export')[1])"
TALLY = "print(ScriptPass.objects.count(), Job.objects.filter(status='failed').count())"


def launch(site: Site, size: int, step_s: float, hold_s: float) -> None:
    site.run("study", "new", "s", "--preset", "gridworld", "--set=shuffle=true", "--set=questionnaires=false")
    site.run("study", "publish", "s")
    bearer = site.run("shell", "-v0", "--command", TOKEN).strip()
    with site.serving("serve", "--web-processes", "2"):
        people = Crowd(Person([site.port], "s") for _ in range(size))
        entries_s: list[float] = []
        all_in_s: list[float] = []
        exports: Counter[int] = Counter()
        opened = time.monotonic()
        all_in_at = math.inf
        most_at_once, has_ended = 0, threading.Event()

        def take_part(number: int) -> None:
            nonlocal all_in_at
            person = people[number]
            if has_ended.wait(max(opened + number / ARRIVALS_A_SECOND - time.monotonic(), 0)):
                return
            started = time.monotonic()
            person.enter()
            entries_s.append(time.monotonic() - started)
            if len(entries_s) == size:
                all_in_at = time.monotonic()
            while person.screen["step"]:
                time.sleep(step_s * person.rng.uniform(0.5, 1.5))
                if (now := time.monotonic()) > all_in_at + hold_s or has_ended.is_set():
                    break
                person.step()
                if now > all_in_at:
                    all_in_s.append(person.waits_s[-1])
            person.connection.close()

        def export() -> None:
            nonlocal most_at_once
            url = f"{site.url}/api/v1/studies/s/export/responses.csv"
            with httpx.Client(
                headers={"Authorization": f"Bearer {bearer}"}, timeout=300, trust_env=False
            ) as client:
                while not has_ended.wait(10):
                    exports[client.get(url).status_code] += 1
                    most_at_once = max(
                        most_at_once, sum(bool(own.screen and own.screen["step"]) for own in people)
                    )
                    print(f"{people.steps():,} steps", end="\r", file=sys.stderr)

        with ThreadPoolExecutor(size + 1) as threads:
            exporting = threads.submit(export)
            taking = [threads.submit(take_part, number) for number in range(size)]
            # Once one person has given up, the rest leave too.
            wait(taking, return_when=FIRST_EXCEPTION)
            has_ended.set()
        gave_up = sum(own.exception() is not None for own in taking)
        exporting.result()
    passes, failed_jobs = site.run("shell", "-v0", "--command", TALLY).split()
    stored = Counter((row["position"], row["answer"]) for row in site.export("s", "responses"))
    acknowledged = Counter((str(position), value) for _, position, _, value in people.answers())

    print(
        f"  {most_at_once:,} at once; {people.steps():,} steps; failed requests: {Counter(people.failures()) or 0}"
    )
    told = sum(person.was_told_to_wait for person in people)
    print(
        f"  {len(entries_s):,} were let in, {told:,} were told to wait at the door, and {gave_up:,} gave up"
    )
    steps_s = [wait_s for own in people for wait_s in own.waits_s]
    for name, waits_s in (
        ("Entering", entries_s),
        ("A step", steps_s),
        ("A step, once all have come", all_in_s),
    ):
        if len(waits_s) < 2:
            continue
        median_ms, p95_ms, longest_ms = (
            1000 * own for own in (median(waits_s), quantiles(waits_s, n=20)[-1], max(waits_s))
        )
        print(f"  {name}: median {median_ms:.0f} ms, p95 {p95_ms:.0f} ms, longest {longest_ms:.0f} ms")
    print(
        f"  Meanwhile: exports by status {dict(exports)}, {passes} model passes, "
        f"{failed_jobs} failed jobs, {site.output.count('ERROR')} errors logged"
    )
    verdict = "just those" if stored == acknowledged else "OTHERS"
    print(f"  {acknowledged.total():,} answers were acknowledged, and {verdict} stored", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--participants", type=int, nargs="+", default=[1000])
    parser.add_argument("--seconds-a-step", type=float, default=8)
    parser.add_argument(
        "--hold", type=float, default=600, help="seconds from when the last is let in until all leave"
    )
    add_release(parser)
    arguments = parser.parse_args()
    # A thread that waits for the GIL wakes once an interval. Thousands of them would take both cores from the site.
    sys.setswitchinterval(1)
    print_machine()
    for size, (name, release) in product(arguments.participants, checkouts(arguments.release).items()):
        print(f"{name}, {size:,} people:", flush=True)
        with temporary_site(release) as site:
            launch(site, size, arguments.seconds_a_step, arguments.hold)


if __name__ == "__main__":
    main()
