"""What a release stored must open, whole. Tables may gain columns, and lose none."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from models_engine.scoring import report_page
from studies.design.archive import import_study
from studies.design.publishing import publish
from studies.domains.media.clips import missing_clips
from studies.modelling.predictions import catch_up
from studies.models import CachedReport, Payment, ScriptPass, Study
from studies.participation.settling import last_settlement, undo_settlement
from studies.results.report import read_report
from tests.site import Site
from tests.stored.make import predictions_of
from tests.stored.opening import FOLDER, check_rows, check_tables, expected_in, holds, restore
from tests.studies.building import export, unwatched
from tests.studies.by_hand import from_prolific
from tests.studies.video_building import opened, worked

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("name", ["1", "4", "5"])]


def unpacked_database(name, path):
    path.write_bytes(gzip.decompress((FOLDER / name / "onlooker.sqlite3.gz").read_bytes()))
    return path


def test_a_database_file_opens(name, tmp_path):
    unpacked_database(name, tmp_path / "onlooker.sqlite3")
    rows = Site(tmp_path, DATABASE_URL="").export("gridworld", "responses")
    expected = expected_in(name)["gridworld"]["tables"]["responses"]
    if name != "1":
        # The one person who had not finished has returned the study, and so withdrawn.
        expected = [row for row in expected if row["finished"] == "1"]
    assert expected
    check_rows(rows, expected)


@pytest.mark.django_db(transaction=True)
def test_a_backup_restores_whole_and_someone_who_was_halfway_can_finish(name, settings, tmp_path):
    (note, *more_notes) = restore(FOLDER / name / "backup.zip", settings, tmp_path)
    assert all("after the backup is unknown" in each for each in (note, *more_notes))
    # Someone who returned the study has withdrawn. All their rows are kept, and come back if settling up is undone.
    grids = Study.objects.get(slug="gridworld")
    settlement = last_settlement(grids)
    assert (settlement is None) == (name == "1")
    if settlement:
        assert len(export(grids, "participants")) == 2
        undo_settlement(grids, settlement.pk, by=grids.owner)
    check_tables(name)
    for study in Study.objects.all():
        assert missing_clips(study.owner_id, study.live.design) == []
    assert [payment.amount for payment in Payment.objects.all()] == [2, 2]

    with closing(sqlite3.connect(unpacked_database(name, tmp_path / "then"))) as database:
        # A report that held the returned person's answers has been deleted.
        query = "SELECT id, document FROM studies_cachedreport WHERE study_id != ?"
        reports = dict(database.execute(query, [grids.pk if settlement else 0]))
    assert reports
    for pk, document in reports.items():
        report, then = read_report(CachedReport.objects.get(pk=pk).document), json.loads(document)
        is_old_method = then.pop("format_version") == 1
        del then["findings"]
        assert holds(report.to_json(), then)
        assert report.groups[0].title in report_page(report)
        assert ("Score again for a verdict" in report_page(report)) == is_old_method
        assert len(report.scores_frame())

    # Made again from scratch, the built-in models' predictions are those that were stored.
    passes = ScriptPass.objects.filter(run__version__study=grids).exclude(run__model="")
    then = {(each.run_id, each.script_id): each.predictions for each in passes}
    passes.delete()
    catch_up(grids, unwatched)
    assert then
    for (run, script), predictions in then.items():
        now = passes.get(run=run, script=script).predictions
        assert predictions
        for item, shares in predictions.items():
            assert now[item] == pytest.approx(shares, abs=1e-9)

    halfway = from_prolific(grids, "halfway")
    assert halfway.visit.steps_done > 0
    assert halfway.finish()["completion_code"] == "COMPLETE"


def test_archives_keep_their_hash_and_their_trained_models_their_predictions(
    name, admin_user, settings, tmp_path
):
    pytest.importorskip("transformers")
    settings.ONLOOKER_HOME = tmp_path
    expected = expected_in(name)
    for slug in expected:
        with (FOLDER / name / f"{slug}.zip").open("rb") as file:
            study = import_study(file, "it", slug, admin_user, unwatched)
        assert study.hash_of(study.draft_id) == expected[slug]["hash"]
    assert publish(Study.objects.get(slug="gridworld")).hash == expected["gridworld"]["hash"]
    now = predictions_of(opened(worked(Study.objects.get(slug="rescue"))))
    for label in ("gru", "team-gru"):
        then = expected["rescue"]["predictions"][label]
        assert then
        assert now[label] == {item: pytest.approx(shares, abs=1e-4) for item, shares in then.items()}
