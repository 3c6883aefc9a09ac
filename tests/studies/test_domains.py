"""Each domain is registered once, loads lightly, and can be deleted."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings

ROOT = Path(__file__).parents[2]
ENGINE_FOLDERS = {"walks": ["gridworld", "mazes", "observers"], "media": ["media"], "usar": ["usar"]}
HEAVY = {"av", "matplotlib", "numba", "scipy", "torch"}

LOAD_THE_DOMAINS = """
import json, sys, django
django.setup()
from studies.catalog import domains
print(json.dumps({"domains": [domain.name for domain in domains()], "modules": list(sys.modules)}))
"""

OPEN_THE_ADMIN = """
import re
from django.test import Client
from studies.models import User

client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.get(is_superuser=True))
# It follows links, but to one page of each kind, and to no download.
waiting, seen = ["/admin/", "/admin/studies/study/1/report/?simulated"], set()
while waiting:
    url = waiting.pop()
    kind = re.sub(r"[0-9a-f]{12,}|[0-9]+", "N", url)
    if kind not in seen:
        seen.add(kind)
        page = client.get(url)
        assert page.status_code in (200, 302), (url, page.status_code)
        print(url)
        links = re.findall(r'href="(/admin/[^"#.?]*/)"', page.text)
        links += [url + query for query in re.findall(r'href="([?]from=[^"]*)"', page.text)]
        waiting += links
"""


def test_a_process_that_serves_participants_loads_the_domains_without_heavy_libraries():
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    done = subprocess.run(
        [sys.executable, "-c", LOAD_THE_DOMAINS], env=environment, capture_output=True, text=True
    )
    assert done.stderr == ""
    loaded = json.loads(done.stdout)
    assert [f"studies.domains.{name}" for name in loaded["domains"]] == settings.DOMAINS
    assert HEAVY & set(loaded["modules"]) == set()


def copy_without(domains, target):
    """Copy the source, and delete the domains' folders and their lines in the two catalogs."""
    for folder in ("observer_site", "studies", "models_engine", "static", "templates"):
        shutil.copytree(ROOT / folder, target / folder)
    packages = [f"studies.domains.{name}" for name in domains]
    packages += [f"models_engine.{folder}" for name in domains for folder in ENGINE_FOLDERS[name]]
    for package in packages:
        shutil.rmtree(target.joinpath(*package.split(".")))
    for catalog in (target / "observer_site/settings.py", target / "models_engine/catalog.py"):
        lines = catalog.read_text(encoding="utf-8").splitlines(keepends=True)
        kept = [line for line in lines if not any(f'"{package}' in line for package in packages)]
        catalog.write_text("".join(kept), encoding="utf-8")


FOLDER = ["--preset", "folder", "--files", str(ROOT / "studies/importing/example")]
FOOD_TRUCKS = ["--preset", "food-trucks", "--set", "scenarios=6"]
UTTERANCES = ["--preset", "utterances", "--set", "sets=1", "--set", "utterances=6", "--set", "networks=false"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("deleted", "new_study", "model"),
    [
        (["walks"], UTTERANCES, "keywords"),
        (["usar"], FOLDER, "chance"),
        (["media", "usar"], FOOD_TRUCKS, "btom"),
    ],
    ids=["walks", "usar", "media"],
)
@pytest.mark.sqlite_only
def test_a_site_without_a_domain_runs_its_other_studies(tmp_path, deleted, new_study, model):
    source = tmp_path / "source"
    copy_without(deleted, source)
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "observer_site.settings",
        "ONLOOKER_HOME": str(tmp_path / "home"),
        "PYTHONPATH": str(source),
        "DATABASE_URL": "",
        "REDIS_URL": "",
    }

    def onlooker(*arguments):
        command = [sys.executable, "-m", "observer_site", *arguments]
        done = subprocess.run(command, cwd=source, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    onlooker("study", "new", "left", *new_study)
    onlooker("study", "publish", "left")
    onlooker("simulate", "left", "--participants", "4", "--observer", model)
    assert model in onlooker("score", "left", "--simulated")
    assert f"\n{model}," in onlooker("export", "left", "predictions", "--simulated")
    onlooker("export", "left", "zip", "--simulated", "--out", str(tmp_path / "tables.zip"))
    onlooker("study", "export", "left", str(tmp_path / "archive.zip"))
    onlooker("study", "import", str(tmp_path / "archive.zip"), "--slug", "again")

    opened = onlooker("shell", "--command", OPEN_THE_ADMIN)
    assert "/steps/" in opened
    for domain, table in {"walks": "replication", "media": "recording", "usar": "mission"}.items():
        assert (f"/admin/studies/{table}/" in opened) == (domain not in deleted)
