"""The report, the Monitor and Pay, at 200 finishers and at 2,000.

    python benchmarks/large_study.py [--shuffled]

The people are copies of 20 simulated ones, with their models' predictions. With --shuffled each has a script of
their own, as when trials are shuffled. It runs on PostgreSQL if DATABASE_URL names one.
"""

import argparse
import time
from statistics import median

import httpx

from benchmarks.temporary_site import print_machine, temporary_site, usage_of
from tests.site import Site, logged_in

SIZES = (200, 2000)
GROW = """
from copy import copy
from itertools import cycle, islice
from random import random
from django.db import connection, transaction
from studies.models.visit import new_pseudonym, new_token

def clone(table, owner, new, old):
    names = [field.column for field in table._meta.fields if field.column not in ("id", owner)]
    connection.cursor().execute(
        f"INSERT INTO {{table._meta.db_table}} ({{owner}}, {{', '.join(names)}}) "
        f"SELECT %s, {{', '.join(names)}} FROM {{table._meta.db_table}} WHERE {{owner}} = %s", [new, old]
    )

with transaction.atomic():
    Visit.objects.update(pool="real")
    Study.objects.update(base_pay=2, bonus_per_correct="0.02", bonus_cap=1)
    for first in islice(cycle(Visit.objects.order_by("pk")[:20]), {size} - Visit.objects.count()):
        twin = copy(first)
        twin.pk, twin.pseudonym, twin.token, twin._state.adding = None, new_pseudonym(), new_token(), True
        if {shuffled}:
            twin.script = Script.objects.create(
                version=first.version, name=twin.pseudonym, order=twin.pseudonym, places=first.script.places
            )
            for own in first.script.passes.all():
                # A model that learns gives each order of trials predictions of its own.
                tilt = random() / 100 if own.run.model in ("ibl", "bayesian") else 0
                tilted = {{
                    item: {{option: (1 - tilt) * share + tilt / len(shares) for option, share in shares.items()}}
                    for item, shares in own.predictions.items()
                }}
                document = own.document | {{"predictions": tilted}}
                ScriptPass.objects.create(run=own.run, script=twin.script, document=document)
        twin.save()
        Identity.objects.create(study=first.study, keyed_hash=twin.token, visit=twin)
        clone(Response, "visit_id", twin.pk, first.pk)
connection.cursor().execute("ANALYZE")
"""


def fill(site: Site) -> None:
    site.add_login("ada")
    site.run("study", "new", "s", "--preset", "gridworld")
    site.run("study", "publish", "s")
    site.run("simulate", "s", "--participants", "20")
    site.run("score", "s", "--simulated", "--json")


def page_s(browser: httpx.Client, page: str) -> float:
    """Return the median time of five requests for the page, after one to warm up."""
    times_s = []
    for _ in range(6):
        started = time.perf_counter()
        browser.get(f"studies/study/1/{page}/").raise_for_status()
        times_s.append(time.perf_counter() - started)
    return median(times_s[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shuffled", action="store_true")
    arguments = parser.parse_args()
    print_machine()
    pages_s: dict[tuple[str, int], float] = {}
    with temporary_site() as site:
        fill(site)
        with site.serving("serve", "--no-workers"), logged_in(site.url) as browser:
            for size in SIZES:
                site.run("shell", "--command", GROW.format(size=size, shuffled=arguments.shuffled))
                pages_s |= {(page, size): page_s(browser, page) for page in ("monitor", "pay")}
        cpu_s, megabytes = usage_of(site, *site.program, "score", "s", "--json")
    print(f"The report takes {cpu_s:.1f} CPU s and {megabytes:.0f} MB")
    for page in ("monitor", "pay"):
        few_s, many_s = (pages_s[page, size] for size in SIZES)
        print(f"{page}: {1000 * few_s:.0f} ms, then {1000 * many_s:.0f} ms ({many_s / few_s:.1f} times)")


if __name__ == "__main__":
    main()
