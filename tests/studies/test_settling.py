"""Settling up with a platform. Every file and id here is invented."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F

from models_engine.errors import InputError
from studies.admin.owned import admin_url
from studies.backup.carry_over import carry_over, read_records
from studies.models import PaymentKind, Pool, Visit
from studies.participation.assignment import places_taken
from studies.participation.payments import batch_file, make_batches, set_pay_withheld, totals_owed
from studies.participation.quality import set_rules
from studies.participation.settling import Finding, read_submissions, reconcile, settle
from studies.results.erasure import erase
from studies.rules import Rules
from tests.studies.building import small_design
from tests.studies.by_hand import PROLIFIC, TASK, answer, open_study
from tests.studies.forms import post_and_wait
from tests.studies.taking import Taker, enter

HEADER = "Submission id,Participant id,Status,Started at,Completion code,Age,Nationality"
# Each person's status there, and how far they got here.
PEOPLE = {
    "approved": ("APPROVED", "finished"),
    "awaiting": ("AWAITING REVIEW", "finished"),
    "partly": ("PARTIALLY APPROVED", "finished"),
    "returned": ("RETURNED", "finished"),
    "late": ("TIMED-OUT", "finished"),
    "rejected": ("REJECTED", "finished"),
    "unsent": ("ACTIVE", "finished"),
    "unlisted": ("", "finished"),
    "left": ("RETURNED", "began"),
    "busy": ("ACTIVE", "began"),
    "guesser": ("AWAITING REVIEW", "began"),
    "ghost": ("AWAITING REVIEW", ""),
    "screened": ("SCREENED OUT", ""),
    "reserved": ("RESERVED", ""),
}


def export_of(**changes):
    statuses = {name: status for name, (status, _) in PEOPLE.items()} | changes
    rows = (
        f"s-{name},{name},{status},2026-01-05T10:00:00Z,COMPLETE,31,Ruritania"
        for name, status in statuses.items()
        if status
    )
    return "\n".join([HEADER, *rows]).encode()


def arrive(study, name, study_id="main"):
    return Taker(study, parameters={"PROLIFIC_PID": name, "STUDY_ID": study_id, "SESSION_ID": f"s-{name}"})


@pytest.fixture
def study(owner):
    study = open_study(owner, TASK, recruiting_document=PROLIFIC, base_pay=2, quotas={"all": 12})
    arrive(study, "pilot", "pilot").finish()
    for name, (_, here) in PEOPLE.items():
        if here:
            answer(arrive(study, name), *["left"] * (3 if here == "finished" else 1))
    return study


def visit_of(name):
    return Visit.objects.get(identity__platform_id=name)


def standing(study):
    """The places taken, and the people and the sum that are owed."""
    return places_taken(study, Pool.REAL)["all"], *totals_owed(study, PaymentKind.APPROVAL)


def found_in(study, data):
    lines = reconcile(study, read_submissions(data, "export.csv")).lines
    return {
        finding: names
        for finding in Finding
        if (names := {line.submitted.platform_id for line in lines if line.finding is finding})
    }


def click(researcher, study, data):
    page = post_and_wait(
        researcher, admin_url(study, "settle"), {"submissions": SimpleUploadedFile("export.csv", data)}
    )
    return researcher.post(
        admin_url(study, "apply_settlement"), {"changes": page.context["changes"]}, follow=True
    )


def test_an_export_with_every_status_reconciles_to_a_hand_calculation_and_can_be_undone(
    study, researcher, settings, tmp_path
):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    assert found_in(study, export_of()) == {
        Finding.AGREED: {"approved", "awaiting", "partly"},
        Finding.NOT_THERE: {"returned", "late", "rejected", "unsent", "unlisted"},
        Finding.NO_ANSWERS: {"guesser", "ghost"},
        Finding.GONE: {"left", "screened"},
        Finding.ACTIVE: {"busy", "reserved"},
    }
    replacement = {"parameters": {"PROLIFIC_PID": "replacement"}, "begin": False}
    assert (standing(study), enter(study, **replacement).json()["code"]) == ((12, 9, 18), "study_full")

    # Five places: returned, late, rejected, unlisted and left. Of the finishers, only the pilot and the one who
    # awaits review are owed, since two are approved already.
    summary = (
        "approved: 2, awaiting review: 2, active: 1, still under way: 1, returned: 2, rejected: 1, timed out: 1, "
        "not in the file: 1"
    )
    assert summary in click(researcher, study, export_of()).text
    assert (standing(study), enter(study, **replacement).status_code) == ((7, 2, 4), 200)
    assert visit_of("late").events.get(kind="platform_status").detail == "On the platform: timed out"
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]

    researcher.post(admin_url(study, "unsettle", study.settlements.get().pk))
    assert standing(study) == (12, 9, 18)
    assert [action.split(" (")[0] for action in study.audit.order_by("pk").values_list("action", flat=True)][
        -2:
    ] == [
        "Settled up with the platform",
        "Undid settling up",
    ]


def test_a_later_export_releases_what_an_earlier_held_but_never_what_the_researcher_decided(
    study, researcher, owner
):
    set_pay_withheld(visit_of("approved"), True, by=owner, reason="A duplicate")
    click(researcher, study, export_of())
    set_pay_withheld(visit_of("rejected"), False, by=owner, reason="We agreed to pay")
    page = click(researcher, study, export_of(late="APPROVED", unsent="AWAITING REVIEW"))
    assert "approved: 1, awaiting review: 1" in page.text
    assert [visit_of(name).pay_is_held for name in ("approved", "rejected", "late", "unsent")] == [
        True,
        False,
        False,
        False,
    ]
    first, second = study.settlements.order_by("pk")
    assert "no longer the last" in researcher.post(admin_url(study, "unsettle", first.pk), follow=True).text
    for settlement in (second, first):
        researcher.post(admin_url(study, "unsettle", settlement.pk))
    assert list(Visit.objects.filter(pay_withheld=True)) == [visit_of("approved")]


def test_a_look_at_someone_leaves_the_comparison_open(study, researcher):
    file = SimpleUploadedFile("export.csv", export_of())
    page = post_and_wait(researcher, admin_url(study, "settle"), {"submissions": file})
    rests = [part.partition(">")[0] for part in page.context["tables"].split("<a ")[1:]]
    assert {'target="_blank"' in rest for rest in rests} == {True}


def test_the_click_does_what_was_shown_and_only_once(study, owner):
    changes = reconcile(study, read_submissions(export_of(), "export.csv")).changes
    answer(arrive(study, "busy"), "left", "left")
    erase(visit_of("returned"), by=owner)
    assert settle(study, changes, by=owner).changes.count() == 11
    # They finished after the file was made, so it holds nothing against them.
    assert (visit_of("busy").counts, visit_of("busy").pay_is_held) == (True, False)
    with pytest.raises(InputError, match="done already"):
        settle(study, changes, by=owner)
    assert found_in(study, export_of())[Finding.ERASED] == {"returned"}


def test_someone_from_the_pilot_who_opens_the_main_run_stays_the_pilots(study):
    enter(study, parameters={"PROLIFIC_PID": "pilot", "STUDY_ID": "main", "SESSION_ID": "again"})
    of_the_pilot = f"{HEADER}\ns-pilot,pilot,APPROVED,,,,".encode()
    assert found_in(study, of_the_pilot) == {Finding.AGREED: {"pilot"}}
    main = export_of() + b"\nagain,pilot,RETURNED,,,,\nolder,approved,RETURNED,,,,"
    changed = {
        change.identity: change.after for change in reconcile(study, read_submissions(main, "f.csv")).changes
    }
    pilot, approved = (changed.get(visit_of(name).identity.pk) for name in ("pilot", "approved"))
    assert (len(changed), pilot, approved) == (11, None, "approved")


def test_pay_that_was_held_after_a_backup_is_held_after_a_restore_and_can_still_be_released(
    study, researcher
):
    click(researcher, study, export_of())
    records = read_records()
    study.settlements.all().delete()
    Visit.objects.update(platform_status="")
    carry_over(records, is_whole=True)
    assert standing(study) == (7, 2, 4)
    click(researcher, study, export_of(late="AWAITING REVIEW"))
    assert standing(study) == (8, 3, 6)


def test_someone_who_returned_and_then_finishes_anyway_is_not_owed_and_holds_no_place(study, researcher):
    click(researcher, study, export_of())
    answer(arrive(study, "left"), "left", "left")
    assert (visit_of("left").finished, standing(study)) == (True, (7, 2, 4))


@pytest.mark.parametrize(
    "spelt",
    [
        lambda text: text.replace(",", ";"),
        lambda text: "My export\n\n" + text.lower().replace("\n", "\r\n\r\n"),
        lambda text: text.replace("TIMED-OUT", "Timed out").replace("AWAITING REVIEW", "awaiting_review"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(spelt):
    clean, saved = (
        read_submissions(data, "f.csv")
        for data in (export_of(), spelt(export_of().decode()).encode("utf-16"))
    )
    assert [each[:2] for each in saved] == [each[:2] for each in clean]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (export_of(late="LOST"), "row 6: the status “LOST”"),
        (b"name,age\nx,3", "needs the columns"),
        (HEADER.encode(), "has 0 submissions"),
        (f"{HEADER}\ns,,APPROVED,,,,".encode(), "id is empty"),
        (f"{HEADER}\ns,stranger,APPROVED,,,,".encode(), "Nobody in this file"),
    ],
)
def test_a_faulty_file_names_its_cause(owner, researcher, data, cause):
    url = admin_url(open_study(owner, TASK, recruiting_document=PROLIFIC), "settle")
    assert cause in post_and_wait(researcher, url, {"submissions": SimpleUploadedFile("f.csv", data)}).text


def test_a_batch_file_is_matched_by_each_persons_own_code_unless_two_give_the_same(owner):
    study = open_study(owner, TASK)
    own, shared, unused = (Taker(study).finish()["completion_code"] for _ in range(3))
    rows = [
        f"W1,Submitted,1,{own.lower()}．",
        f"W2,Approved,2,{shared}",
        f"W3,Submitted,3,{shared}",
        "W4,Submitted,4,<b>",
    ]
    data = "\n".join(["WorkerId,AssignmentStatus,Answer.zipcode,Answer.surveycode", *rows]).encode()
    found = reconcile(study, read_submissions(data, "batch.csv"))
    assert (found_in(study, data)[Finding.NO_ANSWERS], [change.after for change in found.changes]) == (
        {"W2", "W3", "W4"},
        ["submitted"],
    )
    assert {line.visit.own_code for line in found.lines if line.finding is Finding.NOT_THERE} == {
        shared,
        unused,
    }


def test_each_of_the_platforms_studies_gets_a_batch_of_its_own(study, owner, researcher):
    pilot, main = make_batches(study, PaymentKind.APPROVAL, by=owner)
    assert (batch_file(pilot, by=owner), len(batch_file(main, by=owner).split())) == ("pilot\n", 8)
    assert "For the platform’s study pilot" in researcher.get(admin_url(study, "pay")).text
    assert totals_owed(study, PaymentKind.APPROVAL) == (0, Decimal(0))


def test_a_rule_excludes_those_who_took_too_long(owner):
    study = open_study(owner, TASK)
    set_rules(study, Rules(max_minutes=10), by=owner)
    quick, slow = Taker(study), Taker(study)
    Visit.objects.filter(token=slow.token).update(started_at=F("started_at") - timedelta(minutes=11))
    for taker in (quick, slow):
        taker.finish()
    assert (quick.visit.excluded, slow.visit.excluded) == (False, True)
    with pytest.raises(InputError, match="everyone is excluded"):
        Rules.read({"min_minutes": 10, "max_minutes": 5})


def test_the_preset_can_have_two_attention_checks():
    (checks,) = (block for block in small_design(attention_checks=2).blocks if block.key == "attention")
    assert [step.truths for step in checks.steps] == [{"attention": "sometimes"}, {"attention_2": "tea"}]


def test_the_site_that_takes_the_form_need_not_be_the_one_that_frames(owner, client):
    frame, taker = "http://127.0.0.1:7", "http://127.0.0.1:9"
    study = open_study(
        owner, TASK, recruiting_document={"recruiter": "mturk", "origins": [frame], "submit_origins": [taker]}
    )
    policy = dict(
        rule.strip().split(" ", 1)
        for rule in client.get("/s/hand/").headers["Content-Security-Policy"].split(";")
    )
    assert (policy["frame-ancestors"], taker in policy["form-action"]) == (frame, True)
    exits = [
        Taker(
            study, parameters={"workerId": f"w{number}", "assignmentId": "a", "turkSubmitTo": target}
        ).finish()["exit"]
        for number, target in enumerate((taker, frame))
    ]
    assert [way_out and way_out["url"] for way_out in exits] == [f"{taker}/mturk/externalSubmit", None]
