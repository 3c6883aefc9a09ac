"""What finishers are still owed once their answers are gone, until it is paid or waived."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils.crypto import salted_hmac

from studies.design.across_versions import truths_of
from studies.models import Debt, Payment, PaymentBatch, PaymentKind, PlatformStatus, Pool, Study, User, Visit
from studies.models.payment import OPEN_DEBT, PAID_BY_PLATFORM
from studies.models.standing import PLATFORM_HOLD, TURNED_DOWN
from studies.participation.payments import amount_due, payee_of, score_visit
from studies.recruiting import platform_study, submission_id

_WILL_NOT_PAY = (PlatformStatus.RETURNED, *TURNED_DOWN)


def submission_hash(submission: str) -> str:
    return (
        submission
        and salted_hmac("onlooker.submission", submission.casefold(), algorithm="sha256").hexdigest()
    )


def debts_if_erased(visit: Visit) -> list[Debt]:
    """Return the debts that erasing this visit would leave, unsaved.

    An id is kept only for money that is expected to be paid. Where it is not, the bare amount is kept, in case a
    batch is voided or the platform changes its mind.
    """
    if visit.pool != Pool.REAL or not visit.finished or visit.pay_withheld:
        return []
    study, fields = visit.study, visit.identity.platform_fields
    if study.bonus_per_correct:
        truths = truths_of(study)
        if visit.scored_by != truths.name:
            score_visit(visit, visit.responses.values_list("position", "slot", "answer"), truths)
    payments = {payment.kind: payment for payment in visit.identity.payments.select_related("batch")}
    is_given_up = visit.pay_is_held and visit.platform_status in _WILL_NOT_PAY
    debts = []
    for kind in PaymentKind:
        payment = payments.get(kind)
        amount = payment.amount if payment else amount_due(study, kind, visit.right_answers)
        # A lab may set the reward only on its platform, so an approval is owed there even if it pays nothing here.
        if amount is None or not (amount or visit.identity.platform_id):
            continue
        debt = Debt(
            identity=visit.identity,
            kind=kind,
            amount=amount,
            submission_hash=submission_hash(submission_id(fields)),
            platform_status=visit.platform_status,
            paid_despite=visit.paid_despite,
        )
        is_handed_over = payment is not None and payment.batch.is_downloaded
        if debt.is_open and not (is_given_up or is_handed_over):
            debt.payee = payee_of(visit, kind)
            debt.platform, debt.platform_study = visit.platform, platform_study(fields)
        debts.append(debt)
    return debts


def keep_debts(visit: Visit) -> None:
    """Save what the person is owed. Call it with the study locked, before their visit and their id are erased."""
    Debt.objects.bulk_create(debts_if_erased(visit), ignore_conflicts=True)


def what_erasure_keeps(visit: Visit) -> str:
    """Return the sentences that tell a researcher which id erasure would keep, and until when. They may be none."""
    study = visit.study
    owed = [f"{debt.amount} {study.currency} ({debt.kind})" for debt in debts_if_erased(visit) if debt.payee]
    if not owed:
        return ""
    return (
        f"In {study} they are still owed {' and '.join(owed)}. That amount, and the id that a batch needs to pay "
        "it, are kept until you close the debt under Pay, as paid or waived."
    )


def debts_to_show(study: Study) -> QuerySet[Debt]:
    """Return the debts that keep an id or wait to be paid, each with the number of any `batch` that it is in."""
    payment = Payment.objects.filter(identity=OuterRef("identity"), kind=OuterRef("kind"))
    debts = Debt.objects.filter(OPEN_DEBT, identity__study=study).annotate(
        batch=Subquery(payment.values("batch"))
    )
    is_handed_over = Exists(payment.filter(batch__is_downloaded=True))
    return debts.filter(~Q(payee="") | ~is_handed_over & ~Q(**PLATFORM_HOLD)).order_by("pk")


def unnamed_in(batch: PaymentBatch) -> int:
    """Return how many of the batch's people its file leaves out, since they were erased."""
    named = Debt.objects.filter(identity__study=batch.study_id, kind=batch.kind).exclude(payee="")
    return batch.payments.filter(identity__erased=True).exclude(identity__in=named.values("identity")).count()


@transaction.atomic
def close_debt(debt: Debt, *, is_paid: bool, by: User) -> None:
    """Delete the debt's id. Its amount stays, so that no restore owes it again."""
    study = debt.identity.study.locked()
    if Debt.objects.filter(pk=debt.pk, is_closed=False).update(is_closed=True, payee="", platform_study=""):
        how = "paid" if is_paid else "waived"
        action = f"Closed a debt ({debt.kind}, {debt.amount} {study.currency}) as {how}"
        study.audit.create(actor=by, action=action)


def forget_approved_payees(study: Study) -> None:
    """Delete the ids that were kept for approvals that the platform has now paid."""
    Debt.objects.filter(identity__study=study, **PAID_BY_PLATFORM).update(payee="", platform_study="")
