"""Watching a study, excluding and paying its participants, and taking them out of it."""

import io
import json
import zipfile
from decimal import Decimal

import pytest
from django.apps import apps

from studies.admin.owned import admin_url
from studies.document import Role
from studies.models import Payment, Pool, Visit
from studies.participation.assignment import held_since
from studies.participation.debts import debts_to_show
from studies.participation.simulation import simulate
from studies.results.erasure import erase
from studies.results.exports import EXPORTS
from studies.results.monitoring import monitor
from studies.results.report import refresh_report
from tests.studies.building import export, export_bytes, unwatched, work
from tests.studies.by_hand import (
    CONSENT,
    PAGES,
    PROLIFIC,
    QUIZ,
    SURVEY,
    TASK,
    answer,
    asks,
    block,
    choice,
    from_prolific,
    open_study,
)
from tests.studies.forms import submit
from tests.studies.taking import Taker, enter


@pytest.fixture
def paid(owner):
    rates = {"base_pay": Decimal("1.50"), "bonus_per_correct": Decimal("0.10"), "bonus_cap": Decimal("0.25")}
    return open_study(owner, CONSENT, TASK, SURVEY, recruiting_document=PROLIFIC, **rates)


def finish(study, pid, right=3, comment="fine", **counts):
    taker = from_prolific(study, pid)
    answer(taker, "yes", *["left"] * right, *["right"] * (3 - right))
    answer(taker, comment, **counts)
    return taker


def whole_database():
    return str([list(model.objects.values()) for model in apps.get_app_config("studies").get_models()])


def test_the_monitor_counts_each_stage_and_where_people_stop(researcher, owner):
    study = open_study(owner, CONSENT, PAGES, QUIZ, TASK, quotas={"all": 3}, min_screen_width=500)
    enter(study, screen_width=300), enter(study, screen_width=900, begin=False), Taker(study, Pool.SIMULATED)
    ways = [
        ("no",),
        ("yes", "", "dogs", "dogs"),
        ("yes", "", "cats", "left"),
        ("yes", "", "cats", *["left"] * 3),
        (),
    ]
    takers = [Taker(study, screen_width=900) for _ in ways[:3]]
    for taker, values in zip(takers, ways, strict=False):
        answer(taker, *values)
    Visit.objects.filter(token=takers[2].token).update(last_active_at=held_since(study))
    for values in ways[3:]:
        answer(Taker(study, screen_width=900, automated=True), *values)

    now = monitor(study)
    assert now.funnel == [
        ("Arrived", 7),
        ("Began", 5),
        ("Consented", 3),
        ("Passed the quiz", 2),
        ("Finished the task", 1),
        ("Finished", 1),
    ]
    assert sorted(now.turned_away) == [("Did not press Begin", 1), ("Screen too small", 1)]
    assert dict(now.stopped) == {
        ("Consent: Consent (consent)", "Declined consent"): 1,
        ("Quiz: Quiz (quiz)", "Failed the quiz"): 1,
        ("Task: Trial2 (trial2)", "Went quiet"): 1,
    }
    ((_, fill),) = now.fill
    assert (fill.finished, fill.active, fill.lapsed, fill.free) == (1, 1, 1, 1)
    assert dict(now.flags) == {"automated browser": 2, "quick finish": 1}
    flagged = researcher.get("/admin/studies/visit/", {"review": "flagged", "study__id__exact": study.pk})
    assert flagged.context["cl"].result_count == 2
    researcher.get(admin_url(study, "report"))
    study.jobs.update(status="failed", error="<b>Out of memory")
    assert "&lt;b&gt;Out of memory" in researcher.get(admin_url(study, "monitor")).text


def test_rules_exclude_and_bring_back_with_a_log_and_a_decision_by_hand_stands(researcher, paid):
    early, pardoned, clean = finish(paid, "a", pastes=1), finish(paid, "b", pastes=1), finish(paid, "c")
    submit(researcher, admin_url(paid, "rules"), set_pasted=True)
    submit(researcher, admin_url(pardoned.visit, "include"), reason="Uses a screen reader")
    late = finish(paid, "d", pastes=2)
    submit(researcher, admin_url(paid, "rules"), set_focus_lost=3)
    assert [taker.visit.excluded for taker in (early, pardoned, clean, late)] == [True, False, False, True]
    assert late.look().json()["end"]["completion_code"] == "COMPLETE"

    submit(researcher, admin_url(paid, "rules"), set_pasted=False)
    assert not Visit.objects.filter(excluded=True).exists()
    assert [(row["event"], row["detail"], row["by"]) for row in export(paid, "events")[:2]] == [
        ("excluded", "By rule: pasted text", "owner"),
        ("included", "It breaks no rule now", "owner"),
    ]


def test_batches_hold_everyone_who_finished_once_with_a_capped_bonus(researcher, paid):
    def batch(kind):
        researcher.post(admin_url(paid, "new_batch", kind))
        return researcher.get(admin_url(paid, "batch", paid.batches.latest("pk").pk)).text

    _, excluded, _, withheld = (
        finish(paid, pid, right) for pid, right in [("all", 3), ("one", 1), ("none", 0), ("bot", 2)]
    )
    answer(from_prolific(paid, "unfinished"), "yes", "left")
    answer(Taker(paid, Pool.PREVIEW), "yes", "left", "left", "left", "fine")
    submit(researcher, admin_url(excluded.visit, "exclude"), reason="Too quick")
    submit(researcher, admin_url(withheld.visit, "withhold"), reason="Under review")
    assert batch("approval") == "all\none\nnone\n"
    assert batch("bonus") == "all,0.25\none,0.10\n"

    assert "in a batch already" in researcher.post(admin_url(paid, "new_batch", "bonus"), follow=True).text
    submit(researcher, admin_url(withheld.visit, "restore"), reason="Fine after all")
    assert batch("bonus") == "bot,0.20\n"
    totals = [own.total for own, *_ in researcher.get(admin_url(paid, "pay")).context["batches"]]
    assert totals == [Decimal("0.20"), Decimal("0.35"), Decimal("4.50")]


def test_platform_ids_are_in_one_export_only_and_it_is_logged(researcher, paid):
    taker = finish(paid, "5f1aid")
    work()
    archive = zipfile.ZipFile(io.BytesIO(researcher.get(admin_url(paid, "zip")).getvalue()))
    assert archive.namelist() == [f"hand-{table}.csv" for table in EXPORTS]
    assert len(EXPORTS) == 8
    for table in EXPORTS:
        assert archive.read(f"hand-{table}.csv") == export_bytes(paid, table)
        assert b"5f1aid" not in export_bytes(paid, table)
    assert "5f1aid" not in researcher.get(admin_url(taker.visit)).text
    assert not paid.audit.exists()

    ids = researcher.post(admin_url(paid, "ids")).getvalue().decode()
    assert f"{taker.visit.pseudonym},5f1aid,complete,0,s1,session-5f1aid" in ids
    assert submit(researcher, admin_url(paid, "find"), platform_id="5F1AID").url == admin_url(taker.visit)
    assert [(entry.actor.username, entry.action) for entry in paid.audit.all()] == [
        ("owner", "Looked up a platform id"),
        ("owner", "Exported the platform ids"),
    ]


def test_the_wide_table_has_a_row_for_each_person_and_the_codebook_every_column(paid):
    finish(paid, "a", right=1, comment="=SUM(A1)"), finish(paid, "b", comment="-3.5")
    work()
    first, second = export(paid, "wide")
    assert [first[f"task.trial{n}.side"] for n in (1, 2, 3)] == ["left", "right", "right"]
    assert (first["task.trial2.side.correct"], first["task.trial2.side.rt_ms"]) == ("0", "900")
    assert (first["comment"], second["comment"]) == ("'=SUM(A1)", "-3.5")

    codebook = export(paid, "codebook")
    for table in set(EXPORTS) - {"codebook"}:
        header = export_bytes(paid, table).decode().partition("\r\n")[0].split(",")
        assert [row["column"] for row in codebook if row["table"] == table] == header
    values = {row["column"]: row["values"] for row in codebook}
    assert values["task.trial1.side"] == "left = Left; right = Right"
    assert first["consented_at"].endswith("Z")
    assert values["consent_version"] == f"{first['consent_version']} = Consent\nconsent\nconsent?"


def test_a_participant_who_withdraws_leaves_every_table_and_keeps_their_pay(researcher, paid):
    stays, finisher, halfway = (
        finish(paid, "a"),
        finish(paid, "b", comment="private words"),
        from_prolific(paid, "c"),
    )
    answer(halfway, "yes", "left")
    work()
    ends = [
        taker.client.post("/api/v1/visit/withdrawal/").json()["end"] for taker in (finisher, halfway, halfway)
    ]
    assert [(end["outcome"], end["completion_code"], end["withdrawn"]) for end in ends] == [
        ("complete", "COMPLETE", True),
        *[("withdrawn", "", True)] * 2,
    ]
    assert not paid.reports.exists()
    assert halfway.send(3, "left").json()["code"] == "visit_ended"
    for table in ("responses", "participants", "wide"):
        assert {row["participant"] for row in export(paid, table)} == {stays.visit.pseudonym}
    assert "private words" not in researcher.get(admin_url(finisher.visit)).text
    researcher.post(admin_url(paid, "new_batch", "approval"))
    assert Payment.objects.count() == 2


def test_an_erased_participant_is_nowhere_and_can_neither_return_nor_be_paid_again(researcher, owner, paid):
    other = open_study(owner, CONSENT, TASK, SURVEY, slug="other", recruiting_document=PROLIFIC)
    finish(paid, "stays"), finish(other, "goneid", comment="private words")
    visit = finish(paid, "goneid", comment="private words").visit
    researcher.post(admin_url(paid, "new_batch", "approval"))
    researcher.get(admin_url(paid, "batch", paid.batches.get().pk))
    work()
    traces = (visit.pseudonym, visit.token, "goneid", "private words")
    assert all(trace in whole_database() for trace in traces)

    submit(researcher, admin_url(visit, "erase"), sure=True)
    # Their bonus is still owed.
    assert [trace for trace in traces if trace in whole_database()] == ["goneid"]
    researcher.post(admin_url(paid, "end_debt", debts_to_show(paid).get().pk), {"how": "waived"})
    # So is their approval in the other study.
    researcher.post(admin_url(other, "end_debt", debts_to_show(other).get().pk), {"how": "paid"})
    assert not any(trace in whole_database() for trace in traces)
    assert not paid.reports.exists()
    assert enter(paid, parameters={"PROLIFIC_PID": "goneid"}).json()["code"] == "already_taken"
    assert Payment.objects.count() == 2
    assert researcher.get(admin_url(paid, "batch", paid.batches.get().pk)).text == "stays\n"


def test_a_report_that_was_under_way_does_not_bring_an_erased_participant_back(owner, paid):
    finish(paid, "stays")
    doomed = [finish(paid, "gone").visit]
    refresh_report(lambda done, total: doomed and erase(doomed.pop(), by=owner), paid.pk, "real")
    assert not doomed
    assert json.loads(paid.reports.get().document)["groups"][0]["participants"] == 1


def test_a_voided_batch_is_owed_again_at_the_new_rate_and_all_of_it_is_logged(researcher, paid):
    finish(paid, "a")
    researcher.post(admin_url(paid, "new_batch", "bonus"))
    submit(researcher, admin_url(paid, "void", paid.batches.get().pk), unpaid=True)
    submit(researcher, admin_url(paid, "rates"), bonus_cap="1.00")
    researcher.post(admin_url(paid, "new_batch", "bonus"))
    assert Payment.objects.get().amount == Decimal("0.30")
    changed, voided = [entry.action for entry in paid.audit.all()][1:3]
    assert (changed, voided.split()[0]) == ("Changed: Largest bonus (0.25 to 1.00)", "Voided")


def test_voiding_says_how_many_erased_people_will_not_be_owed_again(researcher, owner, paid):
    finish(paid, "a")
    researcher.post(admin_url(paid, "new_batch", "bonus"))
    void = admin_url(paid, "void", paid.batches.get().pk)
    assert "erased" not in researcher.get(void).text
    researcher.get(admin_url(paid, "batch", paid.batches.get().pk))
    erase(paid.visits.get(), by=owner)
    assert "1 of them can no longer be named" in researcher.get(void).text


def test_an_answer_that_was_cleared_has_no_response_time(owner):
    optional = choice("side", "left", "right").model_copy(update={"required": False})
    taker = Taker(open_study(owner, block(Role.TASK, asks("trial", optional))))
    assert taker.send(taker.go_to_trial(), "").status_code == 200
    assert (taker.visit.responses.get().rt_ms, taker.visit.median_rt_ms) == (None, None)


def test_the_study_s_own_code_is_in_no_table_and_names_nobody_in_a_batch(researcher, owner):
    study = open_study(owner, recruiting_document={"exits": {"complete": {"code": "SHARED1"}}})
    answer(taker := Taker(study), "yes", "left", "left", "left")
    pages = [researcher.get(url).text for url in (admin_url(taker.visit), "/admin/studies/visit/")]
    assert "SHARED1" not in str([pages, export(study, "participants"), export(study, "wide")])
    assert researcher.get("/admin/studies/visit/?q=SHARED").context["cl"].result_count == 0
    assert (
        "no file could name them"
        in researcher.post(admin_url(study, "new_batch", "approval"), follow=True).text
    )


@pytest.mark.django_db(transaction=True)
def test_participants_can_be_simulated_behind_https_in_a_study_with_no_model(owner, settings):
    settings.SECURE_SSL_REDIRECT = True
    assert simulate(open_study(owner, CONSENT, QUIZ, TASK), 2, batch="b", progress=unwatched).responses == 10
