"""A site of format 1 that was upgraded in the middle of its work.

`4-at-work` was written by the same release as `4`, with scripted participants. One of them is half-way, five jobs are
queued, a batch has been voided, two tables are in Windows' Western code page, and it has fits and a power plan.
"""

import json
import zipfile

import pytest
from django.core.management import call_command
from django.db import connection

from studies import upgrades
from studies.admin.owned import admin_url
from studies.backup import restore as restoring
from studies.design.archive import import_study
from studies.design.drafts import draft_of
from studies.design.generation import regenerate
from studies.design.publishing import publish
from studies.document import Role
from studies.modelling.predictions import catch_up
from studies.modelling.runs import is_outdated, note_for
from studies.models import Comparison, Job, Payment, Study
from studies.results import fitting
from studies.results.cohort import Cohort
from studies.results.comparisons import queue_comparison
from studies.results.planning import read_power
from studies.results.report import report_now
from tests.stored.opening import FOLDER, check_rows, expected_in, restore
from tests.studies.building import export, unwatched, work
from tests.studies.by_hand import from_prolific
from tests.studies.folders import item_ids
from tests.studies.taking import Taker

NAME = "4-at-work"
STORED = FOLDER / NAME

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]


def task_of(design):
    return [(step.item_ids, step.truths) for block, step in design.steps() if block.role is Role.TASK]


def hash_of_the_draft_in_the_backup():
    with zipfile.ZipFile(STORED / "backup.zip") as archive:
        columns = json.loads(archive.read("backup.json"))["columns"]["studies_study"]
        rows = archive.read("tables/studies_study.jsonl").splitlines()
    studies = [dict(zip(columns, json.loads(row), strict=True)) for row in rows]
    return next(study["draft_id"] for study in studies if study["slug"] == "draft")


def check_that_it_opens_whole():
    queued = Job.objects.filter(status=Job.Status.QUEUED).order_by("pk")
    assert list(queued.values_list("name", "queue")) == [
        *(("predict_new", "short"), ("report", "short"), ("fit", "long")),
        *(("build", "short"), ("build", "long")),
    ]
    unpublished = Study.objects.get(slug="draft")
    assert unpublished.hash_of(unpublished.draft_id) == hash_of_the_draft_in_the_backup()
    # Predictions are not exported while the newcomer's are missing.
    catch_up(Study.objects.get(slug="gridworld"), unwatched)
    for slug, expected in expected_in(NAME).items():
        study, tables = Study.objects.get(slug=slug), expected["tables"]
        assert study.live.hash == expected["hash"]
        # The release's tables were exported before the last visit began.
        known = {row["participant"] for row in tables["participants"]}
        # Its two conditions had one script, though not the same instructions.
        may_differ = ["script"] if slug == "instructions" else []
        for table, rows in tables.items():
            now = [row for row in export(study, table) if row.get("participant") in (None, *known)]
            if (slug, table) == ("mazes", "predictions"):
                rows = [row for row in rows if row["model"] != "btom-fitted"]
            check_rows(now, rows, but=may_differ)
    assert [payment.amount for payment in Payment.objects.all()] == [2] * 7


def check_its_fits_and_its_plan(client):
    grids, mazes = Study.objects.get(slug="gridworld"), Study.objects.get(slug="mazes")
    assert set(fitting.read_fit(grids.fits.get()).models) == {"ibl", "bayesian"}
    assert (fitting.is_current(grids.fits.get()), fitting.is_current(mazes.fits.get())) == (True, False)
    assert "decay" in client.get(admin_url(grids, "fit")).text
    assert "has since been corrected" in client.get(admin_url(mazes, "fit")).text
    assert [model.label for model in read_power(grids.power_plans.get()).models] == ["bayesian", "nearest"]
    assert "Compute it again" in client.get(admin_url(grids, "power")).text
    ibl = grids.live.runs.get(label="ibl")
    assert (is_outdated(ibl), "ignores the walk" in note_for(ibl)) == (False, True)
    paper = grids.live.runs.get(label="paper")
    assert (paper.model, paper.parameters["decay"]) == ("ibl-paper", 0.8)


def check_that_its_work_goes_on():
    grids, draft, video = (Study.objects.get(slug=slug) for slug in ("gridworld", "draft", "video"))
    halfway = from_prolific(grids, "halfway")
    assert halfway.visit.steps_done > 0
    end = halfway.finish()
    assert (end["completion_code"], end["contact"]) == ("COMPLETE", "The lab")
    assert not grids.has_unpublished_draft

    # The fit has tests of its own, and would take a minute.
    grids.live.runs.filter(model="ibl").update(held=["decay", "noise", "default_utility"])
    folder = Study.objects.get(slug="folder")
    regenerate(folder, folder.recipe["parameters"], 0)
    queue_comparison(Comparison.objects.get())
    work()
    assert list(Job.objects.exclude(status=Job.Status.DONE).values_list("title", "error")) == []
    assert "café" in json.loads(Comparison.objects.get().document)["groups"][0]["item_answers"][0]["options"]
    for study in (video, folder, draft):
        study.refresh_from_db()
    for study in (video, folder):
        assert task_of(draft_of(study)) == task_of(study.live.design) != []
    assert not folder.has_unpublished_draft
    assert (draft.recipe["seed"], draft.recipe["parameters"]["pause"]) == (1, "half")
    runs = {run.label: run for run in publish(draft).runs.all()}
    assert (runs["sharp"].parameters["beta"], fitting.held_parameters(runs["sharp"]), "ibl" in runs) == (
        5,
        ["beta"],
        True,
    )


def check_the_study_whose_conditions_had_their_own_instructions(client):
    study = Study.objects.get(slug="instructions")
    scripts = {visit.condition: visit.script for visit in study.visits.all()}
    pages = {
        condition: study.live.design.at(script.places[0])[1].text for condition, script in scripts.items()
    }
    assert pages == {"kind": "It is kind.", "unkind": "It is unkind."}
    newcomer = Taker(study)
    newcomer.finish()
    assert newcomer.visit.script == scripts[newcomer.visit.condition]
    assert len({row["participant"] for row in export(study, "predictions") if row["model"] == "mine"}) == 3

    def where_the_doubts_show():
        study.refresh_from_db()
        pages = (client.get(admin_url(study, page)).text for page in ("change", "design"))
        texts = [*pages, " ".join(report_now(Cohort(study), unwatched).notes)]
        return ["is “1”, but “2” may have" in text and "but “50%” may have" in text for text in texts]

    assert upgrades.UNASKED_TRIALS in study.notes
    assert upgrades.UNASKED_TRIALS not in Study.objects.get(slug="gridworld").notes
    assert where_the_doubts_show() == [True, True, True]
    client.post(admin_url(study, "clear_notes"))
    assert where_the_doubts_show() == [False, False, False]
    assert study.audit.filter(action__contains="“50%” may have").exists()


def test_it_opens_whole_and_its_work_goes_on(settings, tmp_path, client):
    restore(STORED / "backup.zip", settings, tmp_path)
    client.force_login(Study.objects.get(slug="gridworld").owner)
    check_that_it_opens_whole()
    check_its_fits_and_its_plan(client)
    check_that_its_work_goes_on()
    check_the_study_whose_conditions_had_their_own_instructions(client)


def test_a_batch_that_it_voided_stays_void_when_an_older_backup_is_restored_over_it(settings, tmp_path):
    """Its database is left as the release had it, as it is when a restore is the first command after an upgrade."""
    with zipfile.ZipFile(STORED / "backup.zip") as archive:
        restoring._replace_database(archive, restoring._manifest(archive, STORED), unwatched)
    try:
        assert "studies_voidedbatch" not in connection.introspection.table_names()
        notes = restore(STORED / "backup-before-voiding.zip", settings, tmp_path, overwrite=True)
    finally:
        call_command("migrate", verbosity=0)
    assert "voided batches: 1, batches: 1" in " ".join(notes)
    (batch,) = Study.objects.get(slug="gridworld").batches.all()
    assert batch.payments.count() == 7


@pytest.mark.parametrize("slug", ["video", "folder"])
def test_its_archives_are_generated_anew_with_the_same_items(slug, admin_user, settings, tmp_path):
    settings.ONLOOKER_HOME = tmp_path
    with (STORED / f"{slug}.zip").open("rb") as file:
        study = import_study(file, "it", slug, admin_user, unwatched)
    before = draft_of(study)
    job = regenerate(study, study.recipe["parameters"], 0)
    work()
    job.refresh_from_db()
    study.refresh_from_db()
    assert (job.status, job.error) == (Job.Status.DONE, "")
    assert item_ids(draft_of(study)) == item_ids(before)


def test_an_archive_s_doubtful_right_answers_become_notes_unless_they_were_confirmed(admin_user):
    with (STORED / "instructions.zip").open("rb") as file:
        assert len(import_study(file, "it", "s", admin_user, unwatched).notes) == 2
    with zipfile.ZipFile(STORED / "instructions.zip") as archive:
        first, later = (json.loads(archive.read("design.json")) for _ in range(2))
    _, count, share = later["blocks"][-1]["steps"]
    count["checked_truths"], share["truths"] = {"count": "2"}, {"share": "50"}
    assert upgrades.notes_on_designs([first, later], None) == []
    assert len(upgrades.notes_on_designs([first], later)) == 2


def test_a_doubt_is_kept_beside_a_twin_question_that_has_none():
    with zipfile.ZipFile(STORED / "instructions.zip") as archive:
        design = json.loads(archive.read("design.json"))
    steps = design["blocks"][-1]["steps"]
    steps.append(steps[1] | {"truths": {"count": "4"}})
    assert len(upgrades.notes_on_designs([design], None)) == 2


def test_the_first_release_s_dial_which_counted_a_neighbour_as_right_gets_a_note():
    with zipfile.ZipFile(FOLDER / "1" / "gridworld.zip") as archive:
        design = json.loads(archive.read("design.json"))
    dial = {
        "key": "angle",
        "subject": "",
        "prompt": "Point.",
        "format": {"kind": "angle", "tolerance_deg": 22.5},
    }
    design["blocks"][0]["steps"][0] |= {
        "stimulus": {"kind": "ring", "icons": list("abcdefgh")},
        "questions": [dial],
        "truths": {"angle": "90"},
    }
    (note,) = upgrades.notes_on_designs([design], None)
    assert "neighbour as right" in note
    dial["format"]["tolerance_deg"] = 11.25
    assert upgrades.notes_on_designs([design], None) == []


def test_a_recipe_no_longer_asks_for_ibl_walk_and_a_design_with_two_kinds_of_walk_is_noticed():
    parameters = upgrades.preset_parameters({"more_models": "ibl-paper ibl-walk halfway"}, "gridworld")
    assert parameters["more_models"] == "ibl-paper halfway"
    steps = [{"stimulus": stimulus} for stimulus in ({"kind": "maze"}, None, {"kind": "gridworld"})]
    assert [upgrades.has_mixed_walks({"blocks": [{"steps": steps[:end]}]}) for end in (2, 3)] == [False, True]
