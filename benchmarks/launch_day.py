"""A thousand participants at once, at a human pace, while models run and the data are exported over and over.

    DATABASE_URL=postgres://USER@127.0.0.1/postgres REDIS_URL=redis://127.0.0.1 python benchmarks/launch_day.py

They arrive within a minute, and take the gridworld study with its trials shuffled, so that each brings a new
script for every model. Without DATABASE_URL it runs on SQLite.
"""

import argparse
import os
import platform
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

import httpx

from tests.crowd import Crowd, Person
from tests.site import new_site

ARRIVE_WITHIN_S = 60
TOKEN = "from studies.access import issue_token; print(issue_token(User.objects.get(), 'export')[1])"
TALLY = "print(ScriptPass.objects.count(), Job.objects.filter(status='failed').count())"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--participants", type=int, default=1000)
    parser.add_argument("--seconds-a-step", type=float, default=8)
    arguments = parser.parse_args()
    print(f"{platform.platform()}, {os.cpu_count()} cores", flush=True)

    with tempfile.TemporaryDirectory() as home, new_site(home) as site:
        site.run(
            "study", "new", "s", "--preset", "gridworld", "--set=shuffle=true", "--set=questionnaires=false"
        )
        site.run("study", "publish", "s")
        bearer = site.run("shell", "-v0", "--command", TOKEN).strip()
        with site.serving("serve", "--web-processes", "2"):
            people = Crowd(Person([site.port], "s") for _ in range(arguments.participants))
            entries_s: list[float] = []
            exports: Counter[int] = Counter()
            most_at_once, has_ended = 0, threading.Event()

            def take_part(number: int) -> None:
                time.sleep(ARRIVE_WITHIN_S * number / len(people))
                started = time.perf_counter()
                people[number].enter()
                entries_s.append(time.perf_counter() - started)
                people[number].finish(arguments.seconds_a_step)

            def export() -> None:
                nonlocal most_at_once
                url, headers = (
                    f"{site.url}/api/v1/studies/s/export/responses.csv",
                    {"Authorization": f"Bearer {bearer}"},
                )
                while not has_ended.wait(10):
                    exports[httpx.get(url, headers=headers, timeout=300, trust_env=False).status_code] += 1
                    most_at_once = max(
                        most_at_once, sum(bool(own.screen and own.screen["step"]) for own in people)
                    )
                    print(f"{people.steps():,} steps", file=sys.stderr)

            with ThreadPoolExecutor(len(people) + 1) as threads:
                exporting = threads.submit(export)
                try:
                    list(threads.map(take_part, range(len(people))))
                finally:
                    has_ended.set()
                exporting.result()
        passes, failed_jobs = site.run("shell", "-v0", "--command", TALLY).split()
        stored = Counter((row["position"], row["answer"]) for row in site.export("s", "responses"))
        logged = site.output.count("ERROR")

    acknowledged = Counter((str(position), value) for _, position, _, value in people.answers())
    print(
        f"{most_at_once:,} at once; {people.steps():,} steps; failed requests: {Counter(people.failures()) or 0}"
    )
    for name, waits_s in (
        ("Entering", entries_s),
        ("A step", [wait for own in people for wait in own.waits_s]),
    ):
        median_ms, p95_ms, longest_ms = (
            1000 * own for own in (median(waits_s), quantiles(waits_s, n=20)[-1], max(waits_s))
        )
        print(f"{name}: median {median_ms:.0f} ms, p95 {p95_ms:.0f} ms, longest {longest_ms:.0f} ms")
    print(
        f"Meanwhile: exports by status {dict(exports)}, {passes} model passes, "
        f"{failed_jobs} failed jobs, {logged} errors logged"
    )
    print(
        f"{acknowledged.total():,} answers were acknowledged, "
        f"and {'just those' if stored == acknowledged else 'OTHERS'} stored"
    )


if __name__ == "__main__":
    main()
