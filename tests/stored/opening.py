"""Opening what a release stored, and comparing it with what that release exported."""

import gzip
import json
from pathlib import Path

from studies.backup import restore_backup
from studies.models import Study
from tests.stored.make import KEY
from tests.studies.building import export, unwatched

FOLDER = Path(__file__).parent


def expected_in(name):
    return json.loads(gzip.decompress((FOLDER / name / "expected.json.gz").read_bytes()))


def restore(path, settings, home, **options):
    """Returns the restore's notes."""
    settings.ONLOOKER_HOME, settings.SECRET_KEY, settings.SECRET_KEY_IS_GIVEN = home, KEY, True
    return restore_backup(path, unwatched, **options)[1]


def check_rows(rows, expected, but=()):
    columns = [column for column in (expected[0] if expected else ()) if column not in but]
    assert [[row[column] for column in columns] for row in rows] == [
        [row[column] for column in columns] for row in expected
    ]


def check_tables(name):
    for slug, expected in expected_in(name).items():
        study = Study.objects.get(slug=slug)
        assert study.live.hash == expected["hash"]
        for table, rows in expected["tables"].items():
            check_rows(export(study, table), rows)


def holds(now, then):
    """Whether today's JSON has all that the stored JSON had."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then
