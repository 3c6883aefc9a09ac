"""Who counts once the platform has spoken, second submissions, and debts. Every file and id here is invented."""

from itertools import product

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.db.migrations import RunPython
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from studies.admin.owned import admin_url
from studies.backup.carry_over import Records, carry_over, read_records
from studies.design.archive import copy_study
from studies.design.publishing import publish
from studies.models import Debt, Outcome, PaymentKind, PlatformStatus, Standing, Study, Visit
from studies.models.standing import COUNTED, EXCLUDED, PAY_HELD, STANDING, WITHDRAWN
from studies.participation.debts import close_debt, debts_to_show
from studies.participation.payments import batch_file, make_batches, set_pay_withheld, totals_owed, void_batch
from studies.participation.quality import set_excluded
from studies.participation.settling import Finding, read_submissions, reconcile, undo_settlement
from studies.results.cohort import Cohort
from studies.results.erasure import erase
from studies.results.fitting import counted_visits
from studies.results.monitoring import monitor
from studies.results.report import report_now
from tests.studies.building import export, unwatched
from tests.studies.by_hand import CONSENT, PROLIFIC, TASK, answer, from_prolific, open_study
from tests.studies.forms import post_and_wait, submit
from tests.studies.taking import Taker, enter
from tests.studies.test_settling import HEADER, arrive, click, export_of, found_in, study, visit_of

__all__ = ["study"]

SITE = "http://127.0.0.1:9"


def names(visits):
    return set(visits.values_list("identity__platform_id", flat=True))


def test_the_database_and_python_give_every_visit_the_same_standing(owner):
    like = Taker(open_study(owner, TASK)).visit
    shared = {
        name: getattr(like, name) for name in ("study", "version", "script", "pool", "plan", "last_active_at")
    }
    choices = {
        "outcome": Outcome.values,
        "platform_status": PlatformStatus.values,
        "withdrawn_at": (None, timezone.now()),
        "excluded": (False, True),
        "included_despite": ("", "returned", "rejected"),
        "paid_despite": ("", "rejected"),
    }
    Visit.objects.bulk_create(
        Visit(**shared, **dict(zip(choices, values, strict=True))) for values in product(*choices.values())
    )
    for visit in Visit.objects.annotate(a=STANDING, b=COUNTED, c=WITHDRAWN, d=EXCLUDED, e=PAY_HELD):
        in_python = (visit.standing, visit.counts, visit.has_withdrawn, visit.is_excluded, visit.pay_is_held)
        assert (visit.a, visit.b, visit.c, visit.d, visit.e) == in_python


def test_returned_is_withdrawn_and_rejected_or_unlisted_is_excluded_everywhere_until_it_is_undone(
    study, researcher, owner
):
    cohort = Cohort(study)

    def analysed():
        rows = export(study, "participants")
        exported = [row for row in rows if (row["finished"], row["excluded"]) == ("1", "0")]
        answered = {
            row["participant"]
            for row in export(study, "responses")
            if (row["finished"], row["excluded"]) == ("1", "0")
        }
        reported = report_now(cohort, unwatched).groups[0].participants
        return len(rows), {
            len(exported),
            len(answered),
            reported,
            counted_visits(cohort).count(),
            monitor(study).fill[0][1].finished,
        }

    assert analysed() == (12, {9})
    click(researcher, study, export_of())
    assert not study.reports.exists()
    assert analysed() == (10, {6})
    assert names(cohort.counted()) == {"pilot", "approved", "awaiting", "partly", "late", "unsent"}
    assert cohort.standings() == {"counted": 6, "returned": 2, "rejected": 1, "unlisted": 1, "unfinished": 2}
    undo_settlement(study, study.settlements.get().pk, by=owner)
    assert analysed() == (12, {9})


def test_a_researchers_decision_outranks_only_what_the_platform_had_said_by_then(study, researcher, owner):
    included = ("rejected", "returned", "unlisted")
    for name in (*included, "approved"):
        set_excluded(visit_of(name), name == "approved", by=owner, reason="Mine")
    click(researcher, study, export_of())
    assert [visit_of(name).standing for name in (*included, "approved")] == [*included, "excluded"]
    for name in included:
        assert "Include again" in researcher.get(admin_url(visit_of(name))).text
        submit(researcher, admin_url(visit_of(name), "include"), reason="They wrote to us")
        assert (visit_of(name).counts, visit_of(name).events.last().kind) == (True, "included")

    submit(researcher, admin_url(visit_of("unlisted"), "restore"), reason="They wrote to us")
    click(researcher, study, export_of(unlisted="REJECTED"))
    assert [visit_of(name).standing for name in included] == ["counted", "counted", "rejected"]
    assert visit_of("unlisted").pay_is_held
    undo_settlement(study, study.settlements.latest("pk").pk, by=owner)
    assert (visit_of("unlisted").counts, visit_of("unlisted").pay_is_held) == (True, False)


def test_pay_that_was_restored_before_a_rejection_is_held_by_it(study, researcher, owner):
    for withheld in (True, False):
        set_pay_withheld(visit_of("rejected"), withheld, by=owner, reason="A slip")
    click(researcher, study, export_of())
    assert visit_of("rejected").pay_is_held


def test_someone_who_was_under_way_at_settling_is_owed_once_they_finish(study, researcher, owner):
    click(researcher, study, export_of())
    answer(arrive(study, "busy"), "left", "left")
    batches = make_batches(study, PaymentKind.APPROVAL, by=owner)
    assert [batch_file(batch, by=owner) for batch in batches] == ["pilot\n", "awaiting\nbusy\n"]


def test_a_restore_keeps_the_later_decision_to_exclude_or_include(study, researcher, owner):
    set_excluded(visit_of("partly"), True, by=owner, reason="Mine")
    earlier, backup = read_records(), transaction.savepoint()
    click(researcher, study, export_of())
    decided = {"partly": False, "returned": False, "rejected": False, "approved": True}
    for name, excluded in decided.items():
        set_excluded(visit_of(name), excluded, by=owner, reason="Mine")
    later = Records.model_validate_json(read_records().model_dump_json())
    transaction.savepoint_rollback(backup)
    assert "decisions to exclude or include: 4" in carry_over(later, is_whole=True)[0]
    carry_over(earlier, is_whole=True)
    assert {name: not visit_of(name).counts for name in decided} == decided


def test_after_settling_up_everyone_is_in_one_column_and_holds_are_the_platforms(study, researcher):
    click(researcher, study, export_of())
    now = monitor(study)
    fill = now.fill[0][1]
    assert (fill.finished, fill.active, fill.lapsed, fill.excluded, fill.withdrew, fill.sent_away) == (
        6,
        2,
        0,
        2,
        2,
        0,
    )
    assert (fill.replaced, fill.free, now.withdrawn) == (1, 5, 2)
    assert [how for (_, how), _ in now.stopped] == ["Returned on the platform"]
    page = researcher.get(admin_url(study, "pay")).text
    assert ("withheld the pay" in page, "The pay of 5 who finished is held" in page) == (False, True)


def test_whoever_the_platform_has_approved_is_in_no_batch_even_after_an_older_file(study, researcher, owner):
    click(researcher, study, export_of())
    click(researcher, study, export_of(approved="AWAITING REVIEW", late="APPROVED"))
    batches = make_batches(study, PaymentKind.APPROVAL, by=owner)
    assert [batch_file(batch, by=owner) for batch in batches] == ["pilot\n", "awaiting\n"]


def test_pending_and_unknown_are_read_and_unknown_changes_nothing_that_is_known(study, researcher):
    (pending,) = read_submissions(b"ParticipantId,AssignmentId,Status\np,a,Pending", "connect.csv")
    assert (pending.status, pending.submission_id) == (PlatformStatus.SUBMITTED, "a")
    click(researcher, study, export_of(awaiting="UNKNOWN"))
    click(researcher, study, export_of(returned="UNKNOWN"))
    assert [visit_of(name).standing for name in ("awaiting", "returned")] == ["counted", "returned"]


def hit(worker, number):
    return {
        "workerId": worker,
        "assignmentId": f"{worker}-a{number}",
        "hitId": f"h{number}",
        "turkSubmitTo": SITE,
    }


def test_a_second_hit_gets_no_submit_and_the_first_is_the_one_that_is_approved(owner):
    study = open_study(owner, TASK, recruiting_document={"recruiter": "mturk", "origins": [SITE]})
    end = Taker(study, parameters=hit("w", 1)).finish()
    refusal = enter(study, parameters=hit("w", 2)).json()
    assert (refusal["code"], refusal["end"]["completion_code"], refusal["end"]["exit"]) == (
        "already_taken",
        "",
        None,
    )
    assert Taker(study, parameters=hit("w", 1)).look().json()["end"] == end

    data = b"WorkerId,AssignmentId,AssignmentStatus\nw,w-a2,Submitted"
    found = reconcile(study, read_submissions(data, "batch.csv"))
    assert (found.lines[0].finding, found.lines[0].visit, found.changes) == (
        Finding.SECOND,
        visit_of("w"),
        [],
    )
    assert batch_file(*make_batches(study, PaymentKind.APPROVAL, by=owner), by=owner) == "w-a1\n"


def test_a_second_prolific_study_gives_no_code_and_approving_it_pays_the_person(study, researcher):
    refusal = enter(study, parameters={"PROLIFIC_PID": "pilot", "STUDY_ID": "main", "SESSION_ID": "again"})
    assert (refusal.json()["code"], "COMPLETE" in refusal.text) == ("already_taken", False)
    data = export_of() + b"\nagain,pilot,APPROVED,,,,"
    assert found_in(study, data)[Finding.SECOND] == {"pilot"}
    click(researcher, study, data)
    assert totals_owed(study, PaymentKind.APPROVAL)[0] == 1


def test_someone_who_returns_half_way_and_accepts_again_has_not_withdrawn(study, researcher):
    click(researcher, study, export_of())
    again = Taker(study, parameters={"PROLIFIC_PID": "left", "STUDY_ID": "main", "SESSION_ID": "again"})
    again.finish()
    assert (again.visit.counts, again.visit.pay_is_held) == (True, False)


def test_one_id_cannot_take_two_copies_even_with_both_open_at_once(owner):
    english = open_study(owner, CONSENT, TASK, recruiting_document=PROLIFIC)
    german, french = (copy_study(english, slug, owner) for slug in ("german", "french"))
    for copy in (german, french):
        copy.recruiting_document = PROLIFIC
        copy.save()
        publish(copy)
    waiting = from_prolific(english, "both")
    from_prolific(german, "both").finish()
    assert waiting.send(1, "yes").json()["code"] == "ineligible"
    for other in (english, french):
        assert enter(other, parameters={"PROLIFIC_PID": "both"}).json()["code"] == "ineligible"


@pytest.fixture
def owing(owner):
    study = open_study(
        owner, TASK, recruiting_document=PROLIFIC, base_pay=2, bonus_per_correct="0.10", bonus_cap=1
    )
    answer(arrive(study, "gone"), "left", "left", "right")
    return Study.objects.get(pk=study.pk)


def test_erasure_keeps_a_debt_and_its_id_until_it_is_closed(owing, researcher, owner):
    page = admin_url(visit_of("gone"), "erase")
    assert "still owed 2.00 GBP (approval) and 0.20 GBP (bonus)" in researcher.get(page).text
    submit(researcher, page, sure=True)
    assert "Goes into the next batch" in researcher.get(admin_url(owing, "pay")).text
    void_batch(*make_batches(owing, PaymentKind.BONUS, by=owner), by=owner)
    (bonus,) = make_batches(owing, PaymentKind.BONUS, by=owner)
    assert batch_file(bonus, by=owner) == "gone,0.20\n"

    click(researcher, owing, f"{HEADER}\ns-gone,gone,APPROVED,,,,".encode())
    researcher.post(admin_url(owing, "end_debt", debts_to_show(owing).get().pk), {"how": "paid"})
    assert "gone" not in str(list(Debt.objects.values())) + str(list(owing.identities.values()))
    assert [totals_owed(owing, kind)[0] for kind in PaymentKind] == [0, 0]


def test_no_id_is_kept_for_someone_who_returned_but_the_amount_is_owed_if_that_was_wrong(
    owing, researcher, owner
):
    click(researcher, owing, f"{HEADER}\ns-gone,gone,RETURNED,,,,".encode())
    erase(visit_of("gone"), by=owner)
    assert (set(Debt.objects.values_list("payee", flat=True)), debts_to_show(owing).count()) == ({""}, 0)
    undo_settlement(owing, owing.settlements.get().pk, by=owner)
    assert researcher.get(admin_url(owing, "pay")).text.count("No id is kept") == 2


def test_an_approval_is_kept_as_a_debt_even_if_the_reward_is_set_only_on_the_platform(owing, owner):
    Study.objects.update(base_pay=0, bonus_per_correct=0)
    erase(visit_of("gone"), by=owner)
    (batch,) = make_batches(Study.objects.get(), PaymentKind.APPROVAL, by=owner)
    assert "gone" in batch_file(batch, by=owner)


def test_an_approved_second_submission_does_not_cancel_a_withdrawal(owing, researcher):
    click(researcher, owing, f"{HEADER}\ns-gone,gone,RETURNED,,,,\ns-other,gone,APPROVED,,,,".encode())
    assert visit_of("gone").standing == Standing.RETURNED
    assert totals_owed(owing, PaymentKind.APPROVAL)[0] == 0


def test_the_debt_of_an_erased_person_who_is_in_no_file_is_held(owing, researcher, owner):
    answer(arrive(owing, "here"), "left", "left", "right")
    erase(visit_of("gone"), by=owner)
    click(researcher, owing, f"{HEADER}\ns-here,here,AWAITING REVIEW,,,,".encode())
    (batch,) = make_batches(owing, PaymentKind.BONUS, by=owner)
    assert batch_file(batch, by=owner) == "here,0.20\n"


@pytest.mark.parametrize("is_erased_first", [True, False])
def test_undoing_an_approval_opens_its_debt_again(owing, researcher, owner, is_erased_first):
    def open_kinds():
        return {debt.kind for debt in researcher.get(admin_url(owing, "pay")).context["debts"]}

    if is_erased_first:
        erase(visit_of("gone"), by=owner)
    click(researcher, owing, f"{HEADER}\ns-gone,gone,APPROVED,,,,".encode())
    if not is_erased_first:
        erase(visit_of("gone"), by=owner)
    assert (open_kinds(), Debt.objects.get(kind="approval").payee) == ({"bonus"}, "")
    undo_settlement(owing, owing.settlements.get().pk, by=owner)
    assert open_kinds() == {"approval", "bonus"}
    upload = SimpleUploadedFile("p.csv", f"{HEADER}\ns-gone,gone,AWAITING REVIEW,,,,".encode())
    named = post_and_wait(researcher, admin_url(owing, "settle"), {"submissions": upload}).text
    assert f"{Debt.objects.get(kind='approval')} (approval)" in named


def test_a_debt_that_was_closed_by_hand_stays_closed_when_an_approval_is_undone(owing, researcher, owner):
    erase(visit_of("gone"), by=owner)
    close_debt(Debt.objects.get(kind="approval"), is_paid=True, by=owner)
    click(researcher, owing, f"{HEADER}\ns-gone,gone,APPROVED,,,,".encode())
    undo_settlement(owing, owing.settlements.get().pk, by=owner)
    assert [debt.kind for debt in debts_to_show(owing)] == ["bonus"]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_a_study_that_was_settled_up_before_visits_had_a_status_is_migrated(study, owner, monkeypatch):
    executor = MigrationExecutor(connection)
    # Models' replies cannot be migrated back, but this study has none.
    for operation in executor.loader.get_migration("studies", "0018_requests_and_replies").operations:
        if not operation.reversible:
            monkeypatch.setattr(operation, "reverse_code", RunPython.noop)
    (migration,) = (key for key in executor.loader.graph.nodes if key[1].endswith("standing_and_debts"))
    before = [parent.key for parent in executor.loader.graph.node_map[migration].parents]
    latest = executor.loader.graph.leaf_nodes()
    old = executor.loader.project_state(before).apps
    try:
        executor.migrate(before)
        visits = old.get_model("studies", "Visit").objects
        settlement = old.get_model("studies", "Settlement").objects.create(study_id=study.pk)
        said = {
            "returned": "returned",
            "rejected": "rejected",
            "late": "timed out",
            "unlisted": "not in the file",
        }
        for name, status in said.items():
            visit = visits.get(identity__platform_id=name)
            visit.events.create(
                kind="pay_withheld", detail=f"On the platform: {status}", settlement=settlement
            )
        visits.get(identity__platform_id="unlisted").events.create(kind="included", actor_id=owner.pk)
        visits.filter(identity__platform_id__in=["rejected", "unlisted"]).update(judged_by_hand=True)
        visits.get(identity__platform_id="awaiting").events.create(kind="pay_withheld", actor_id=owner.pk)
        visits.get(identity__platform_id="late").events.create(kind="pay_restored", actor_id=owner.pk)
        visits.filter(identity__platform_id__in=["returned", "rejected", "unlisted", "awaiting"]).update(
            pay_withheld=True
        )
    finally:
        MigrationExecutor(connection).migrate(latest)
    assert [visit_of(name).standing for name in said] == [
        Standing.RETURNED,
        Standing.REJECTED,
        Standing.COUNTED,
        Standing.COUNTED,
    ]
    assert visit_of("unlisted").platform_status == PlatformStatus.UNLISTED
    assert names(Visit.objects.filter(PAY_HELD)) == {"returned", "rejected", "unlisted", "awaiting"}
    assert set(Visit.objects.values_list("platform", flat=True)) == {"prolific"}
    undo_settlement(study, settlement.pk, by=owner)
    assert (Cohort(study).counted().count(), names(Visit.objects.filter(PAY_HELD))) == (9, {"awaiting"})
