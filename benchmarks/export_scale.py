"""The time and memory that `export responses` takes at 100,000 rows and at a million.

    python benchmarks/export_scale.py

It runs on PostgreSQL if DATABASE_URL names one. The rows are copies of one simulated visit's.
"""

import os
import platform
import subprocess
import sys
import tempfile
import time

from tests.site import MANAGE, Site, new_site

GROW = """
from copy import copy
from django.db import connection
from studies.models.visit import new_pseudonym, new_token
first = Visit.objects.earliest("pk")
last, each = Visit.objects.latest("pk").pk, first.responses.count()
twins = [copy(first) for _ in range(-(-{rows} // each) - Visit.objects.count())]
for twin in twins:
    twin.pk, twin.pseudonym, twin.token = None, new_pseudonym(), new_token()
Visit.objects.bulk_create(twins, 500)
names = [field.column for field in Response._meta.fields if field.column not in ("id", "visit_id")]
connection.cursor().execute(
    f"INSERT INTO studies_response (visit_id, {{', '.join(names)}}) "
    f"SELECT v.id, {{', '.join('r.' + name for name in names)}} FROM studies_visit v, studies_response r "
    f"WHERE v.id > {{last}} AND r.visit_id = {{first.pk}} ORDER BY v.id"
)
connection.cursor().execute("ANALYZE")
"""


def export(site: Site) -> tuple[int, float, float]:
    """Rows, seconds, and peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, MANAGE, "export", "s", "responses", "--simulated"]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.PIPE) as process:
        rows = sum(1 for _ in process.stdout or ()) - 1
        usage = os.wait4(process.pid, 0)[2]
    return rows, time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    print(f"{platform.platform()}, {os.cpu_count()} cores", flush=True)
    with tempfile.TemporaryDirectory() as home, new_site(home) as site:
        site.run("study", "new", "s", "--preset", "gridworld")
        site.run("study", "publish", "s")
        site.run("simulate", "s", "--participants", "1", "--observer", "chance")
        results = [export(site)]
        for rows in (100_000, 1_000_000):
            site.run("shell", "--command", GROW.format(rows=rows))
            results.append(export(site))
    for rows, seconds, megabytes in results:
        print(f"{rows:>9,} rows: {seconds:5.1f} s, {megabytes:4.0f} MB")
    (_, start_s, base_mb), (_, small_s, _), (_, large_s, large_mb) = results
    print(
        f"A million rows add {large_mb - base_mb:.0f} MB, and take {large_s / small_s:.1f} times as long as 100,000"
    )
    print(
        f"({(large_s - start_s) / (small_s - start_s):.1f} times, without the time that the command takes to start)"
    )


if __name__ == "__main__":
    main()
