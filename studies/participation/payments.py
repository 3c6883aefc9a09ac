"""Who is owed what, and the ledger of what has been handed to a platform. Nothing here moves money."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from models_engine.errors import InputError
from studies.design.across_versions import Truths, is_correct, truths_of
from studies.document import Role
from studies.models import (
    Debt,
    Outcome,
    Payment,
    PaymentBatch,
    PaymentKind,
    PlatformStatus,
    Pool,
    Response,
    Study,
    User,
    Visit,
)
from studies.models.standing import PAY_HELD, PLATFORM_HOLD
from studies.recruiting import approval_id, platform_study
from studies.writing import insert_rows, short_transaction, update_rows

BATCH = 200
UNFINISHED_RESTORE = "unfinished-restore.json"
"""A file that stays in the data folder until a restore has carried the ledger over."""


def score_visit(visit: Visit, answers: Iterable[tuple[int, int, str]], truths: Truths) -> None:
    """Count the visit's right answers in the task, given each answer's position, slot and value. Nothing is saved."""
    visit.scored_by, visit.right_answers = truths.name, 0
    for position, slot, answer in answers:
        block, step = visit.step_at(position)
        if block.role is Role.TASK and is_correct(step.questions[slot], answer, truths.of(block, step, slot)):
            visit.right_answers += 1


def totals_owed(study: Study, kind: PaymentKind) -> tuple[int, Decimal]:
    """Return how many people are owed this kind of payment, and the total amount."""
    _rescore_unpaid(study, kind)
    unpaid = _unpaid(study, kind)
    people, total = 0, Decimal(0)
    for right_answers, count in unpaid.values_list("right_answers").annotate(Count("pk")):
        amount = amount_due(study, kind, right_answers)
        if amount is not None:
            people += count
            total += count * amount
    debts = _unpaid_debts(study, kind).values_list("amount", flat=True)
    return people + len(debts), total + sum(debts)


def make_batches(study: Study, kind: PaymentKind, *, by: User) -> list[PaymentBatch]:
    """Enter all who are owed into the ledger, in one batch for each platform study, as its bulk forms require."""
    # Scoring and reading first, with no lock, leave little to do under it.
    _rescore_unpaid(study, kind)
    payees = _payees(_unpaid(study, kind), kind)
    with transaction.atomic():
        study = study.locked()
        require_settled(study)
        _rescore_unpaid(study, kind)
        unpaid = list(_unpaid(study, kind).order_by("pk").values_list("identity", "right_answers"))
        if newcomers := [identity for identity, _ in unpaid if identity not in payees]:
            payees |= _payees(study.visits.filter(identity__in=newcomers), kind)
        owed: dict[tuple[str, str], dict[int, Decimal]] = defaultdict(dict)
        nameless = 0
        for identity, right_answers in unpaid:
            amount = amount_due(study, kind, right_answers)
            if amount is None:
                continue
            payee = payees[identity]
            owed[payee.platform, payee.platform_study][identity] = amount
            if not payee.name:
                nameless += 1
        for debt in _unpaid_debts(study, kind):
            owed[debt.platform, debt.platform_study][debt.identity_id] = debt.amount
        if not owed:
            raise InputError("Everyone who is owed this is in a batch already.")
        if nameless:
            raise InputError(
                f"{nameless} of them came with no platform id and got the study’s one code, so no file could name "
                "them. Pay them on your platform, and withhold their pay here."
            )
        return [_enter_batch(study, kind, amounts, by) for amounts in owed.values()]


class Payee(NamedTuple):
    name: str
    platform: str
    platform_study: str


def _payees(visits: QuerySet[Visit], kind: str) -> dict[int, Payee]:
    """Return how a batch names each of these people, by their identity's id."""
    return {
        visit.identity.pk: Payee(
            payee_of(visit, kind), visit.platform, platform_study(visit.identity.platform_fields)
        )
        for visit in visits.select_related("identity").defer("plan", "arrangements")
    }


def require_settled(study: Study) -> None:
    """Raise InputError while only some of a settlement's changes are made."""
    if study.settlements.filter(is_under_way=True).exists():
        raise InputError(f"Settling up is not finished in {study}. Under Pay, wait for it or undo it.")


def _enter_batch(study: Study, kind: PaymentKind, amounts: dict[int, Decimal], by: User) -> PaymentBatch:
    batch = study.batches.create(kind=kind, currency=study.currency, made_by=by)
    rows = [(identity, f"{amount:.2f}") for identity, amount in amounts.items()]
    insert_rows(Payment(batch=batch, kind=kind), ["identity", "amount"], rows)
    study.audit.create(
        actor=by,
        action=f"Made batch {batch}: {len(amounts)} people, {sum(amounts.values())} {batch.currency}",
    )
    return batch


def platform_studies(study: Study) -> dict[int, list[str]]:
    """Return, for each batch's id, the platform's studies that its people came from."""
    found = defaultdict(set)
    for batch, fields in Payment.objects.filter(batch__study=study).values_list(
        "batch", "identity__platform_fields"
    ):
        found[batch].add(platform_study(fields))
    debts = Debt.objects.filter(identity__study=study, identity__payments__kind=F("kind"))
    for batch, name in debts.values_list("identity__payments__batch", "platform_study"):
        found[batch].add(name)
    return {batch: sorted(names - {""}) for batch, names in found.items()}


def may_have_been_paid(study: Study, kind: PaymentKind) -> bool:
    """Return whether a restore may have lost a batch of this kind, and none has been made since."""
    if (settings.ONLOOKER_HOME / UNFINISHED_RESTORE).exists():
        return True
    since = study.ledger_gap_at
    return since is not None and not study.batches.filter(kind=kind, made_at__gt=since).exists()


@transaction.atomic
def void_batch(batch: PaymentBatch, *, by: User | None) -> None:
    """Delete a batch that was never paid. Its people are owed again, at the rates that then hold."""
    amounts = list(batch.payments.values_list("amount", flat=True))
    action = f"Voided batch {batch}: {len(amounts)} people, {sum(amounts)} {batch.currency}"
    batch.study.audit.create(actor=by, action=action)
    batch.study.voided_batches.create(kind=batch.kind, number=batch.pk, made_at=batch.made_at)
    batch.delete()


def batches_with_withheld(study: Study, only: Visit | None = None) -> list[PaymentBatch]:
    """Return the batches that name someone whose pay was held after the batch was made."""
    held = study.visits.filter(PAY_HELD)
    if only:
        naming = Q(identity__visit__in=held.filter(pk=only.pk))
    else:
        debts = Debt.objects.filter(identity=OuterRef("identity"), kind=OuterRef("kind"), **PLATFORM_HOLD)
        naming = Q(identity__visit__in=held) | Q(Exists(debts.exclude(payee="")))
    payments = Payment.objects.filter(naming, batch__study=study)
    return list(study.batches.filter(pk__in=payments.values("batch")).order_by("pk"))


def payee_of(visit: Visit, kind: str) -> str:
    """Return what a batch calls this person: their assignment, their platform id or their own completion code."""
    identity = visit.identity
    assignment = approval_id(visit.platform, identity.platform_fields) if kind == PaymentKind.APPROVAL else ""
    return assignment or identity.platform_id or visit.own_code


def batch_file(batch: PaymentBatch, *, by: User) -> str:
    """Return the batch as the platforms' bulk forms take it: an id to a line, and for a bonus `id,amount`.

    Someone who was erased is named only while their debt is kept.
    """
    study = batch.study
    visits = study.visits.filter(identity__payments__batch=batch)
    payees = {identity: payee.name for identity, payee in _payees(visits, batch.kind).items()}
    with transaction.atomic():
        # Erasure takes this lock too, so it either keeps an id for this file or sees that the file has it.
        require_settled(study.locked())
        study.audit.create(actor=by, action=f"Downloaded the ids of batch {batch}")
        # A plain QuerySet may change a frozen row.
        QuerySet(PaymentBatch).filter(pk=batch.pk).update(is_downloaded=True)
        erased = study.identities.filter(erased=True).values_list("pk", flat=True)
        payees |= dict.fromkeys(erased, "")
        debts = Debt.objects.filter(identity__study=study, kind=batch.kind)
        payees |= dict(debts.values_list("identity", "payee"))
    return "".join(
        f"{payees[identity]},{amount:.2f}\n" if batch.kind == PaymentKind.BONUS else f"{payees[identity]}\n"
        for identity, amount in batch.payments.order_by("pk").values_list("identity", "amount")
        if payees.get(identity)
    )


@transaction.atomic
def set_pay_withheld(visit: Visit, withheld: bool, *, by: User | None, reason: str) -> None:
    """Withhold or release someone's pay by hand. A release outranks what the platform has said so far."""
    decision = {"pay_withheld": withheld, "paid_despite": "" if withheld else F("platform_status")}
    if Visit.objects.filter(pk=visit.pk).exclude(**decision).update(**decision):
        visit.events.create(kind="pay_withheld" if withheld else "pay_restored", detail=reason, actor=by)


def _unpaid(study: Study, kind: PaymentKind) -> QuerySet[Visit]:
    """Return the finishers who are in no batch of this kind yet, even if they are excluded from the analysis."""
    finishers = study.visits.filter(~PAY_HELD, pool=Pool.REAL, outcome=Outcome.COMPLETE)
    if kind == PaymentKind.APPROVAL:
        finishers = finishers.exclude(platform_status=PlatformStatus.APPROVED)
    in_a_batch = study.visits.filter(identity__payments__kind=kind).values("pk")
    # Someone whose finish was lost in a restore has a debt, and may have finished again.
    with_a_debt = Debt.objects.filter(identity__study=study, kind=kind).values("identity")
    return finishers.exclude(pk__in=in_a_batch).exclude(identity__in=with_a_debt)


def _unpaid_debts(study: Study, kind: PaymentKind) -> QuerySet[Debt]:
    """Return the debts that the next batch of this kind takes."""
    debts = Debt.objects.filter(identity__study=study, kind=kind).exclude(payee="").exclude(**PLATFORM_HOLD)
    return (
        debts.exclude(identity__payments__kind=kind)
        .exclude(identity__visit__pay_withheld=True)
        .order_by("pk")
    )


def amount_due(study: Study, kind: PaymentKind, right_answers: int) -> Decimal | None:
    """Return what a finisher is owed, or None for a bonus of zero. An approval is owed even if it pays nothing."""
    if kind == PaymentKind.APPROVAL:
        return study.base_pay
    return min(study.bonus_per_correct * right_answers, study.bonus_cap) or None


def _rescore_unpaid(study: Study, kind: PaymentKind) -> None:
    """Count again the right answers of unpaid finishers who were scored before a right answer was corrected."""
    if kind != PaymentKind.BONUS:
        return
    truths = truths_of(study)
    outdated = _unpaid(study, kind).exclude(scored_by=truths.name).select_related("version")
    while batch := list(outdated[:BATCH]):
        answers = defaultdict(list)
        for pk, position, slot, answer in Response.objects.filter(visit__in=batch).values_list(
            "visit", "position", "slot", "answer"
        ):
            answers[pk].append((position, slot, answer))
        for visit in batch:
            score_visit(visit, answers[visit.pk], truths)
        with short_transaction():
            scores = [(visit.right_answers, visit.scored_by, visit.pk) for visit in batch]
            update_rows(Visit, ["right_answers", "scored_by"], scores)
