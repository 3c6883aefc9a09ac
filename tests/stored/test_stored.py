"""What earlier releases stored must open, whole. Tables may gain columns, and lose none."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from models_engine.scoring import report_page
from studies.backup import restore_backup
from studies.design.archive import import_study
from studies.domains.media.clips import missing_clips
from studies.models import Payment, Study
from studies.results.report import read_report
from tests.site import Site
from tests.stored.make import KEY, predictions_of
from tests.studies.building import export, unwatched
from tests.studies.by_hand import from_prolific
from tests.studies.video_building import opened, worked

NEVER_RELEASED = ("2", "3")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize(
        "stored",
        [
            pytest.param(path, id=path.name, marks=[pytest.mark.beyond_ci] * (path.name in NEVER_RELEASED))
            for path in sorted(Path(__file__).parent.glob("[0-9]*"))
        ],
    ),
]


def expected_in(stored):
    return json.loads(gzip.decompress((stored / "expected.json.gz").read_bytes()))


def check_rows(rows, expected):
    assert [{column: row[column] for column in expected[0]} for row in rows] == expected


def test_a_database_file_opens(stored, tmp_path):
    (tmp_path / "onlooker.sqlite3").write_bytes(
        gzip.decompress((stored / "onlooker.sqlite3.gz").read_bytes())
    )
    rows = Site(tmp_path, DATABASE_URL="").export("gridworld", "responses")
    check_rows(rows, expected_in(stored)["gridworld"]["tables"]["responses"])


def holds(now, then):
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_its_reports_open_whole_and_can_be_shown(stored, tmp_path):
    (tmp_path / "db").write_bytes(gzip.decompress((stored / "onlooker.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        documents = [
            document for (document,) in database.execute("SELECT document FROM studies_cachedreport")
        ]
    assert documents
    for document in documents:
        report, then = read_report(document), json.loads(document)
        del then["findings"]
        assert holds(report.to_json(), then)
        assert report.groups[0].title in report_page(report)
        assert len(report.scores_frame())


@pytest.mark.django_db(transaction=True)
def test_a_backup_restores_and_someone_who_was_halfway_can_finish(stored, settings, tmp_path):
    settings.ONLOOKER_HOME, settings.SECRET_KEY, settings.SECRET_KEY_IS_GIVEN = tmp_path, KEY, True
    assert all(
        "after the backup is unknown" in note for note in restore_backup(stored / "backup.zip", unwatched)[1]
    )
    for slug, expected in expected_in(stored).items():
        study = Study.objects.get(slug=slug)
        assert missing_clips(study.owner_id, study.live.design) == []
        for table, rows in expected["tables"].items():
            check_rows(export(study, table), rows)
    assert Payment.objects.count() == 2
    halfway = from_prolific(Study.objects.get(slug="gridworld"), "halfway")
    assert halfway.visit.steps_done > 0
    assert halfway.finish()["completion_code"] == "COMPLETE"


def test_archives_keep_their_hash_and_their_trained_models_their_predictions(
    stored, admin_user, settings, tmp_path
):
    pytest.importorskip("transformers")
    settings.ONLOOKER_HOME = tmp_path
    expected = expected_in(stored)
    for slug in expected:
        with (stored / f"{slug}.zip").open("rb") as file:
            assert import_study(file, "it", slug, admin_user, unwatched).draft_id == expected[slug]["hash"]
    now = predictions_of(opened(worked(Study.objects.get(slug="rescue"))))
    for label in ("gru", "team-gru"):
        then = expected["rescue"]["predictions"][label]
        assert then
        assert now[label] == {item: pytest.approx(shares, abs=1e-4) for item, shares in then.items()}
