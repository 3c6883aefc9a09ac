"""What a restore must not undo: payments, paid requests, and what people have asked to be done with their answers.

It is read from the data that are about to be replaced, and written into the restored data.
"""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from typing import Literal

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from models_engine.questions import Value
from studies.modelling.derived import delete_comparisons
from studies.models import Comparison, Identity, Payment, PaymentBatch, Pool, Study, User, Visit
from studies.participation.carried_pay import CarriedPay, carry_pay, read_pay
from studies.participation.payments import void_batch
from studies.results.erasure import comparisons_naming, erase_person, withdraw

NOT_IN_BACKUP = "not_in_backup"
"""The `turned_away` of someone who finished after the backup. They are barred, but another backup may hold them."""


class Batch(Value):
    kind: str
    made_at: datetime
    currency: str
    maker: str | None
    amounts: dict[str, Decimal]


class Voided(Value):
    kind: str
    number: int
    made_at: datetime | None

    def is_of(self, batch: PaymentBatch) -> bool:
        """Return whether this records that batch. A restore may renumber batches, so any known time decides."""
        if self.made_at is None:
            return (self.kind, self.number) == (batch.kind, batch.pk)
        return (self.kind, self.made_at) == (batch.kind, batch.made_at)


class Record(Value):
    """What must be kept of one study. People are named by their keyed hashes."""

    slug: str
    created_at: datetime
    ledger_gap_at: datetime | None
    batches: list[Batch]
    voided: list[Voided]
    erased: list[str]
    withdrawn: list[str]
    pay: CarriedPay
    erased_imported: dict[str, str] = {}
    """The hash of each one's answers."""
    requests_left: dict[str, int] = {}
    """What each language model may still send, by its label."""


class Records(Value):
    format_version: Literal[2] = 2
    studies: list[Record] = []
    comparisons: list[datetime] | None = None
    """When each comparison that had not been deleted was made."""


def read_records() -> Records:
    return Records(
        studies=[_record_of(study) for study in Study.objects.all()],
        comparisons=list(Comparison.objects.values_list("created_at", flat=True)),
    )


def _record_of(study: Study) -> Record:
    people = study.identities.values_list("keyed_hash", flat=True)
    return Record(
        slug=study.slug,
        created_at=study.created_at,
        ledger_gap_at=study.ledger_gap_at,
        batches=_batches(study),
        voided=[Voided.read(fields) for fields in study.voided_batches.values(*Voided.model_fields)],
        erased=list(people.filter(erased=True, is_imported=False).exclude(turned_away=NOT_IN_BACKUP)),
        erased_imported=dict(
            study.identities.filter(erased=True, is_imported=True).values_list("keyed_hash", "answers_hash")
        ),
        withdrawn=list(people.filter(visit__withdrawn_at__isnull=False)),
        pay=read_pay(study),
        requests_left={budget.label: budget.left for budget in study.budgets.all()},
    )


def _batches(study: Study) -> list[Batch]:
    amounts: dict[tuple[str, datetime, str, str], dict[str, Decimal]] = defaultdict(dict)
    heading = ("kind", "batch__made_at", "batch__currency", "batch__made_by__username")
    payments = Payment.objects.filter(batch__study=study.pk).order_by("pk")
    for kind, made_at, currency, maker, person, amount in payments.values_list(
        *heading, "identity__keyed_hash", "amount"
    ):
        amounts[kind, made_at, currency, maker][person] = amount
    return [
        Batch.read({"kind": kind, "made_at": made_at, "currency": currency, "maker": maker, "amounts": own})
        for (kind, made_at, currency, maker), own in amounts.items()
    ]


@transaction.atomic
def carry_over(records: Records, *, is_whole: bool) -> list[str]:
    """Write the records into the restored data, and return notes for the operator.

    Unless `is_whole`, payments may be missing from the records, so each study's ledger is marked as having a gap.
    """
    notes, unmatched = [], {(record.slug, record.created_at): record for record in records.studies}
    for study in Study.objects.order_by("slug"):
        record = unmatched.pop((study.slug, study.created_at), None)
        if record:
            notes += _carry_into(study, record, records.comparisons)
        is_accounted_for = record is not None and is_whole
        if not is_accounted_for and study.visits.filter(pool=Pool.REAL).exists():
            Study.objects.filter(pk=study.pk).update(ledger_gap_at=timezone.now())
            notes.append(
                f"What was paid or erased in {study} after the backup is unknown. Its next batches will ask you to "
                "check. Erase again anyone who has asked for it since."
            )
    lost = [record.slug for record in unmatched.values() if record.batches]
    return notes + [f"The study {slug} is not in the backup, so its ledger is gone too." for slug in lost]


def _carry_into(study: Study, record: Record, comparisons: list[datetime] | None) -> list[str]:
    """Apply one study's record to its restored data, and return the notes for the operator."""
    counts = _carry_ledger(study, record)
    withdrawn = list(_visits_of(study, record.withdrawn).filter(withdrawn_at=None))
    returned = Q(keyed_hash__in=record.erased, visit__isnull=False) | Q(keyed_hash__in=record.erased_imported)
    erased = list(study.identities.filter(returned, erased=False))
    counts |= {"withdrawals": len(withdrawn), "erasures": len(erased)}
    notes = _delete_comparisons_again(erased, comparisons)
    for visit in withdrawn:
        withdraw(visit.token)
    for identity in erased:
        erase_person(identity, by=None)
    for person, answers_hash in record.erased_imported.items():
        marks = {"erased": True, "is_imported": True, "answers_hash": answers_hash}
        study.identities.update_or_create(keyed_hash=person, defaults=marks)
    for person in record.erased:
        study.identities.update_or_create(keyed_hash=person, defaults={"erased": True, "turned_away": ""})
    counts |= carry_pay(study, record.pay)
    counts["language models with fewer requests left"] = _carry_budgets(study, record)

    if any(counts.values()):
        carried = ", ".join(f"{what}: {count}" for what, count in counts.items() if count)
        study.audit.create(action=f"Restored from a backup, and kept what came after it ({carried})")
        notes.append(f"{study} keeps what came after the backup ({carried}).")
    if absent := study.identities.filter(turned_away=NOT_IN_BACKUP).count():
        notes.append(
            f"Of the finishers of {study}, {absent:,} came after the backup. Their answers are only in the data that "
            "were set aside. What they were paid still counts, and what they are owed is listed under Pay."
        )
    return notes


def _delete_comparisons_again(erased: list[Identity], kept: list[datetime] | None) -> list[str]:
    """Delete the comparisons that hold these people's ids and were deleted before. Return a note on each other."""
    naming = comparisons_naming(erased)
    deleted = [] if kept is None else [each for each in naming if each.created_at not in kept]
    delete_comparisons(deleted)
    return [
        f"The comparison {comparison}, which {comparison.owner} can delete, holds the id of someone who was erased."
        for comparison in naming
        if comparison not in deleted
    ]


def _carry_ledger(study: Study, record: Record) -> dict[str, int]:
    """Bring the restored batches up to date, and return how many of each kind changed."""
    gaps = [at for at in (study.ledger_gap_at, record.ledger_gap_at) if at]
    if gaps:
        Study.objects.filter(pk=study.pk).update(ledger_gap_at=max(gaps))

    # Voiding comes first, since the people of a voided batch may be in a later one.
    voided = sum(_void(batch, record) for batch in study.batches.all())
    added = sum(_add_batch(study, batch) for batch in record.batches)
    for person in record.pay.finishers:
        _identity(study, person)
    # A later restore, of another backup, must know of these too.
    for batch in record.voided:
        if batch.made_at and not study.voided_batches.filter(made_at=batch.made_at).exists():
            study.voided_batches.create(**batch.model_dump())
    return {"voided batches": voided, "batches": added}


def _carry_budgets(study: Study, record: Record) -> int:
    """Leave no language model more requests than it had before the restore. Return how many that lowered."""
    lowered = 0
    for budget in study.budgets.all():
        left = record.requests_left.get(budget.label, 0)
        if left < budget.left:
            lowered += study.budgets.filter(pk=budget.pk).update(accepted=budget.requests + left)
    return lowered


def _visits_of(study: Study, people: list[str]) -> QuerySet[Visit]:
    return study.visits.filter(identity__keyed_hash__in=people)


def _void(batch: PaymentBatch, record: Record) -> bool:
    """Delete a restored batch if it has been voided since, and return whether it was."""
    is_voided = any(voided.is_of(batch) for voided in record.voided)
    if not is_voided or any(kept.made_at == batch.made_at for kept in record.batches):
        return False
    void_batch(batch, by=None)
    return True


def _add_batch(study: Study, batch: Batch) -> bool:
    """Enter the batch's payments that the restored ledger lacks, and return whether there were any."""
    paid = set(study.identities.filter(payments__kind=batch.kind).values_list("keyed_hash", flat=True))
    missing = [(person, amount) for person, amount in batch.amounts.items() if person not in paid]
    if not missing:
        return False
    made_by = User.objects.filter(username=batch.maker).first() or study.owner
    added = study.batches.create(kind=batch.kind, currency=batch.currency, made_by=made_by)
    # A plain QuerySet may change a frozen row, which would otherwise keep the time of the restore.
    QuerySet(PaymentBatch).filter(pk=added.pk).update(made_at=batch.made_at)
    Payment.objects.bulk_create(
        Payment(batch=added, identity=_identity(study, person), kind=batch.kind, amount=amount)
        for person, amount in missing
    )
    return True


def _identity(study: Study, person: str) -> Identity:
    """Return the identity with this keyed hash. Someone who has no visit in the backup is barred from entering."""
    identity = study.identities.get_or_create(keyed_hash=person)[0]
    study.identities.filter(pk=identity.pk, visit=None, erased=False).update(
        erased=True, turned_away=NOT_IN_BACKUP
    )
    return identity
