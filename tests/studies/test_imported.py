"""Answers that were collected elsewhere, in a folder or uploaded."""

import json

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from models_engine.errors import InputError
from models_engine.fitting.result import FitOptions
from studies.admin.owned import admin_url
from studies.design.drafts import change_draft
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.importing.imported_answers import upload_answers
from studies.models import PaymentKind, Pool
from studies.participation.assignment import places_taken
from studies.participation.payments import totals_owed
from studies.results.cohort import Cohort
from studies.results.exports import EXPORTS
from studies.results.fitting import counted_visits, queue_fit
from studies.results.participants import ids_table
from studies.results.report import report_now
from tests.studies.building import export, export_bytes, unwatched, work
from tests.studies.folders import opened_study, read, written
from tests.studies.forms import submit_and_wait
from tests.studies.taking import Taker, finishers
from tests.studies.test_researcher_api import script_of

MEANS = [10, 30, 45, 50, 80, 95]
TRIALS = "trial,text,question,prompt,type\n" + "".join(
    f"t{n},Story {n},rate,How much?,slider\n" for n in range(6)
)
PEOPLE = "participant,item,answer,position\n" + "".join(
    f"{who},t{n}/rate,{mean + shift},{6 - n if shift else n}\n"
    for who, shift in (("ann", 0), ("bob", 4))
    for n, mean in enumerate(MEANS)
)
GUESSES = "model,item,answer\n" + "".join(f"mine,T{n}/rate,{n}\n" for n in range(6))


def imported_report(study):
    return report_now(Cohort(study, Pool.IMPORTED), unwatched)


@pytest.fixture
def old(owner, tmp_path):
    files = {"trials.csv": TRIALS, "responses.csv": PEOPLE, "predictions.csv": GUESSES}
    return opened_study(owner, written(tmp_path, files), source="Last year")


def test_imported_people_are_scored_labelled_and_never_counted_as_the_studys_own(old, owner, researcher):
    report = imported_report(old)
    expected = np.corrcoef(MEANS, range(6))[0, 1]
    assert report.groups[0].models["mine"]["correlation"].value == pytest.approx(expected)
    assert "imported from Last year" in report.findings()[0]
    assert "Last year" in report.figure(report.figure_names()[0]).get_suptitle()
    assert "imported from Last year" in researcher.get(admin_url(old, "report") + "?imported").text
    assert (
        script_of(owner).get("/api/v1/studies/s/report/?imported").json()["provenance"]["source"]
        == "Last year"
    )
    assert script_of(owner).get("/api/v1/studies/s/report/?imported&simulated").status_code == 400

    assert (export(old, "responses"), places_taken(old, Pool.REAL)) == ([], {})
    assert totals_owed(old, PaymentKind.APPROVAL)[0] == 0
    codebook = export(old, "codebook", imported=True)
    for table in set(EXPORTS) - {"items", "codebook", "events"}:
        rows = export(old, table, imported=True)
        assert {row["source"] for row in rows} == {"Last year"}
        assert list(rows[0]) == [row["column"] for row in codebook if row["table"] == table]
    people = export(old, "participants", imported=True)
    names = {row[0]: row[1] for row in ids_table(old, by=owner).rows}
    assert [(names[row["participant"]], row["started_at"]) for row in people] == [("ann", ""), ("bob", "")]
    assert not {"ann", "bob"} & {cell for row in people for cell in row.values()}
    assert researcher.get(admin_url(old.visits.first())).status_code == 200


def test_each_imported_person_has_a_script_in_their_own_order(old):
    orders = [[step.name for step in visit.script.steps()] for visit in old.visits.order_by("pk")]
    assert orders == [[f"t{n}" for n in range(6)], [f"t{n}" for n in reversed(range(6))]]
    assert not any("order" in note for note in imported_report(old).notes)
    upload_answers(old, PEOPLE.replace("position", "other").encode(), "again.csv", "Unordered")
    assert old.visits.values("script").distinct().count() == 1
    assert any("in the design's" in note for note in imported_report(old).notes)
    publish(old)
    assert (old.imported["source"], {row["position"] for row in export(old, "responses", imported=True)}) == (
        "Unordered",
        {""},
    )


def test_a_replication_is_drawn_against_the_original(old):
    given = [15, 20, 60, 40, 70, 99]
    taker = Taker(old)
    for number, answer in enumerate(given):
        taker.send(
            taker.go_until(lambda step, n=number: f"Story {n}" in step["html"])["step"]["position"],
            str(answer),
        )
    taker.finish()
    report = report_now(Cohort(old), unwatched)
    (replication,) = report.replications
    assert sorted(zip(replication.original_means, replication.means, strict=True)) == [
        (mean + 2, answer) for mean, answer in zip(MEANS, given, strict=True)
    ]
    assert replication.correlation.value == pytest.approx(np.corrcoef(MEANS, given)[0, 1])
    assert report.models == ["mine"]
    assert report.figure(report.figure_names()[-1]).axes[0].get_xlabel() == "Original mean"


def test_means_of_options_and_of_ratings_come_in_one_table(owner, tmp_path):
    trials = TRIALS.replace("type\n", "type,options\n") + "".join(
        f"t{n},,pick,Which?,choice,x|y\n" for n in range(6)
    )
    means = "item,option,mean\n" + "".join(
        f"t{n}/rate,,{mean}\nt{n}/pick,X,{mean / 100}\nt{n}/pick,y,{1 - mean / 100}\n"
        for n, mean in enumerate(MEANS)
    )
    guesses = GUESSES + "".join(f"mine,t{n}/pick,{'x' if n > 2 else 'y'}\n" for n in range(6))
    study = opened_study(
        owner, written(tmp_path, {"trials.csv": trials, "responses.csv": means, "predictions.csv": guesses})
    )
    report = imported_report(study)
    shares = np.array(MEANS) / 100
    chosen = np.arange(6) > 2
    assert [group.models["mine"]["correlation"].value for group in report.groups] == pytest.approx(
        [np.corrcoef([*shares, *(1 - shares)], [*chosen, *~chosen])[0, 1], np.corrcoef(MEANS, range(6))[0, 1]]
    )
    assert report.participation.means_only
    assert export(study, "participants", imported=True) == []


def test_an_upload_lists_its_faults_and_keeps_what_was_there(old, researcher):
    bad = b"participant,item,answer\nann,t0/rate,101\nann,t9/rate,5\nann,t1/rate,NA\n"
    page = submit_and_wait(
        researcher, admin_url(old, "import_answers"), responses=SimpleUploadedFile("r.csv", bad), source="x"
    )
    (message,) = page.context["form"].non_field_errors()
    assert [line.partition(":")[0] for line in message.splitlines()[1:]] == [
        f"- r.csv, row {n}" for n in (2, 3, 4)
    ]
    with pytest.raises(InputError, match="simulated"):
        upload_answers(old, b"participant,item,answer,simulated\nann,t0/rate,1,1\n", "r.csv", "x")
    assert len(export(old, "responses", imported=True)) == 12


def test_a_condition_picks_among_namesakes_and_an_unknown_one_is_noted(owner, tmp_path):
    trials = "trial,condition,text,question,prompt,type\n"
    trials += "all,,Both,q,So?,slider\nt,A,One,q,So?,slider\nt,B,Two,q,So?,slider\nown,A,Three,q,So?,slider\n"
    people = "participant,condition,item,answer,age\nann,B,t/q,50%,9\nbob,b,all/q,7,9\ncy,Kids,own/q,8,9\n"
    study = opened_study(owner, written(tmp_path, {"trials.csv": trials, "responses.csv": people}))
    rows = export(study, "responses", imported=True)
    assert [(row["condition"], row["answer"]) for row in rows] == [("B", "50"), ("B", "7"), ("A", "8")]
    assert rows[0]["item"] == study.live.design.blocks[3].steps[1].item_ids[0]
    assert all(word in " ".join(study.imported["notes"]) for word in ("no conditions Kids", "not kept: age"))


@pytest.mark.parametrize(
    ("means", "cause"),
    [("t0/rate,-99", "not from 0 to 100"), ("t0/rate,1\nT0/rate,2", "row 3: an earlier row")],
)
def test_means_that_cannot_be_are_refused(tmp_path, means, cause):
    with pytest.raises(InputError, match=cause):
        read(written(tmp_path, {"trials.csv": TRIALS, "responses.csv": f"item,mean\n{means}\n"}))


def test_a_folders_people_follow_new_versions_and_stay_excluded(old):
    def republished(title):
        change_draft(old, "", lambda design: changed(design, title=title))
        publish(old)
        return set(old.visits.values_list("version__number", flat=True))

    assert republished("Second") == {2}
    old.visits.filter(identity__platform_id="ann").update(excluded=True)
    assert republished("Third") == {3}
    assert old.visits.get(excluded=True).identity.platform_id == "ann"


def test_a_studys_own_export_can_be_imported_and_fitted(study):
    finishers(study, 6)
    upload_answers(study, export_bytes(study, "responses"), "export.csv", "Itself")
    work()
    real, again = report_now(Cohort(study), unwatched), imported_report(study)
    assert [group.models["nearest"]["agreement"].value for group in again.groups] == pytest.approx(
        [group.models["nearest"]["agreement"].value for group in real.groups]
    )
    assert [each.correlation.value for each in real.replications] == pytest.approx([1] * len(real.groups))
    assert counted_visits(Cohort(study, Pool.IMPORTED)).count() == 6
    assert (
        queue_fit(Cohort(study, Pool.IMPORTED), FitOptions()).title
        == "Fit the models to the imported participants"
    )


def test_real_peoples_ratings_of_stories_have_their_known_ceiling(owner, outside_data):
    folder = outside_data / "people" / "stories"
    (group,) = imported_report(opened_study(owner, folder)).groups
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))["agree"]
    assert (group.participants, group.items) == (expected["participants"], expected["items"])
    assert group.humans["correlation_ceiling"].value == pytest.approx(
        expected["correlation_ceiling"], abs=0.005
    )
