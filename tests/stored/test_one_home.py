"""What the upgrade does with people's data that an earlier site kept in several places.

The stored backup lacks these cases, so its rows are changed here as that site would have changed them.
"""

import base64
import json
import zipfile

import pytest

from studies.design.drafts import change_draft
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.models import Comparison, Event, Pool, Study, Visit
from studies.results.erasure import erase
from tests.stored.opening import FOLDER, restore

IMPORTED_VISIT, FIRST, SECOND = 5, 1, 2
"""The ids of an imported visit, and of two real ones."""
STRAY_ID = "5f0c1e2d3b4a59687766aabb"


def rewritten(source, target, change):
    """Writes a backup whose tables, as lists of dicts, `change` has changed. Returns what that returned."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        files = {name: old.read(name) for name in old.namelist()}
        manifest = json.loads(files["backup.json"])
        tables = {
            table: [
                dict(zip(columns, json.loads(line), strict=True))
                for line in files[f"tables/{table}.jsonl"].splitlines()
            ]
            for table, columns in manifest["columns"].items()
        }
        result = change(tables)
        for table, rows in tables.items():
            files[f"tables/{table}.jsonl"] = "".join(f"{json.dumps(list(row.values()))}\n" for row in rows)
        files["backup.json"] = json.dumps(manifest | {"rows": sum(map(len, tables.values()))})
        for name, data in files.items():
            new.writestr(name, data)
    return result


def add_like_the_first(rows, **fields):
    rows.append(rows[0] | {"id": max(row["id"] for row in rows) + 1} | fields)


def use_the_site(tables):
    """Returns the name of the imported person who was erased."""
    visits = tables["studies_visit"]
    (gone,) = (visit for visit in visits if visit["id"] == IMPORTED_VISIT)
    visits.remove(gone)
    for table in ("studies_identity", "studies_response", "studies_heldoutpass"):
        tables[table] = [row for row in tables[table] if row["visit_id"] != IMPORTED_VISIT]

    reason = f"Lives with SECOND, whose other id is {STRAY_ID}"
    add_like_the_first(
        tables["studies_event"], kind="excluded", detail=reason, visit_id=FIRST, settlement_id=None
    )
    export = f"participant,item,answer\n{visits[0]['pseudonym']},a,left\n".encode()
    add_like_the_first(
        tables["studies_comparison"],
        responses_name="export.csv",
        responses=base64.b64encode(export).decode(),
        job_id=None,
    )

    add_like_the_first(tables["studies_auditentry"], action="Removed viewer", at="2026-12-31 12:00:00+00:00")
    for token, hour in (("before", 11), ("after", 13)):
        started_at = f"2026-12-31 {hour}:00:00+00:00"
        add_like_the_first(visits, pool="preview", pseudonym=token, token=token, started_at=started_at)
    return gone["imported_as"]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_the_upgrade_reaches_every_earlier_copy(settings, tmp_path):
    erased_name = rewritten(FOLDER / "4" / "backup.zip", tmp_path / "backup.zip", use_the_site)
    uploading = settings.FILE_UPLOAD_TEMP_DIR = tmp_path / "home" / "uploading"
    (uploading / "tmpk1ll3d").mkdir(parents=True)
    (uploading / "tmpk1ll3d" / "responses.csv").write_text("typed answers")
    restore(tmp_path / "backup.zip", settings, tmp_path / "home")

    assert list(uploading.glob("tmp*")) == []
    assert (
        Event.objects.get(kind="excluded").detail == "Lives with [id removed], whose other id is [id removed]"
    )
    assert [visit.token for visit in Visit.objects.filter(pool=Pool.PREVIEW)] == ["after"]

    study = Study.objects.get(slug="folder")
    names = set(study.visits.filter(pool=Pool.IMPORTED).values_list("identity__platform_id", flat=True))
    erased = study.identities.get(erased=True)
    assert (erased.platform_id, erased_name in names) == ("", False)
    assert not study.folder_answers.filter(document__contains=erased.keyed_hash).exists()
    change_draft(study, "", lambda design: changed(design, title="Again"))
    publish(study)
    assert (
        set(study.visits.filter(pool=Pool.IMPORTED).values_list("identity__platform_id", flat=True)) == names
    )

    erase(Visit.objects.get(pk=SECOND), by=None)
    assert Comparison.objects.count() == 2
    erase(Visit.objects.get(pk=FIRST), by=None)
    assert Comparison.objects.get().responses_name == "means.csv"
