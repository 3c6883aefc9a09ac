"""What a restore must keep, beside the batches, so that nobody is paid twice, left out, or wrongly analysed."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Self

from django.db.models import F, Max, Q, QuerySet

from models_engine.questions import Value
from studies.models import Debt, Identity, Outcome, PaymentBatch, Pool, Study
from studies.participation.debts import debts_if_erased
from studies.participation.quality import record_judgement
from studies.participation.settling import Change, settle

_REASON = "As it was before the restore"
_STATUS_EVENTS = Q(events__kind="platform_status") | Q(events__settlement__isnull=False)
_PAY_EVENTS = Q(events__kind__in=("pay_withheld", "pay_restored"), events__settlement=None)


class CarriedDebt(Value):
    kind: str
    amount: Decimal
    payee: str
    platform: str
    platform_study: str
    submission_hash: str
    platform_status: str
    paid_despite: str
    is_closed: bool

    @classmethod
    def of(cls, debt: Debt) -> Self:
        return cls.model_validate(debt, from_attributes=True)


class Person(Value):
    platform_status: str
    status_at: datetime | None
    pay_withheld: bool
    paid_despite: str
    pay_decided_at: datetime | None
    finished: bool
    platform_fields: dict[str, str]
    debts_if_lost: list[CarriedDebt]


class Judgement(Value):
    """A researcher's last decision to exclude or include someone."""

    excluded: bool
    included_despite: str
    judged_at: datetime | None


class CarriedPay(Value):
    """One study's statuses, decisions by hand, and debts. People are named by their keyed hashes."""

    people: dict[str, Person]
    judgements: dict[str, Judgement] = {}
    debts: dict[str, list[CarriedDebt]]
    """It lists everyone who was erased, even with no debts."""
    downloaded: list[datetime]
    """When each batch that has been downloaded was made."""

    @property
    def finishers(self) -> list[str]:
        """The people who have had their code, and so must not begin again."""
        with_a_visit = [person for person, state in self.people.items() if state.finished]
        return with_a_visit + [person for person, debts in self.debts.items() if debts]


def _with_times(study: Study) -> QuerySet[Any]:
    visits = study.visits.filter(pool=Pool.REAL).prefetch_related("identity")
    return visits.annotate(
        status_at=Max("events__at", filter=_STATUS_EVENTS),
        pay_decided_at=Max("events__at", filter=_PAY_EVENTS),
    )


def _with_judged_at(study: Study) -> QuerySet[Any]:
    visits = study.visits.filter(pool__in=(Pool.REAL, Pool.IMPORTED)).prefetch_related("identity")
    return visits.annotate(judged_at=Max("events__at", filter=Q(events__kind__in=("excluded", "included"))))


def read_pay(study: Study) -> CarriedPay:
    people = {
        visit.identity.keyed_hash: Person(
            platform_status=visit.platform_status,
            status_at=visit.status_at,
            pay_withheld=visit.pay_withheld,
            paid_despite=visit.paid_despite,
            pay_decided_at=visit.pay_decided_at,
            finished=visit.finished,
            platform_fields=visit.identity.platform_fields,
            debts_if_lost=[CarriedDebt.of(debt) for debt in debts_if_erased(visit)],
        )
        for visit in _with_times(study)
    }
    # Whoever is barred for being in no backup has a `turned_away`, and another backup may know more of them.
    erased = study.identities.filter(erased=True, is_imported=False, turned_away="").values_list(
        "keyed_hash", flat=True
    )
    debts: dict[str, list[CarriedDebt]] = {person: [] for person in erased}
    for debt in (
        Debt.objects.filter(identity__study=study).annotate(person=F("identity__keyed_hash")).order_by("pk")
    ):
        debts.setdefault(debt.person, []).append(CarriedDebt.of(debt))
    downloaded = study.batches.filter(is_downloaded=True).values_list("made_at", flat=True)
    judgements = {
        visit.identity.keyed_hash: Judgement.model_validate(visit, from_attributes=True)
        for visit in _with_judged_at(study).filter(judged_by_hand=True)
    }
    return CarriedPay(people=people, judgements=judgements, debts=debts, downloaded=list(downloaded))


def carry_pay(study: Study, carried: CarriedPay) -> dict[str, int]:
    """Write the record into the restored study, and return how many of each kind changed.

    Its batches and erasures must be in already, with an identity for each of the record's finishers.
    """
    # A plain QuerySet may change a frozen row.
    QuerySet(PaymentBatch).filter(study=study, made_at__in=carried.downloaded).update(is_downloaded=True)
    counts = {"withheld payments": 0, "released payments": 0}
    changes = []
    for visit in _with_times(study):
        person = carried.people.get(visit.identity.keyed_hash)
        if person is None:
            continue
        if _is_later(person.status_at, visit.status_at) and person.platform_status != visit.platform_status:
            changes.append(Change(visit.identity.pk, visit.platform_status, person.platform_status))
        # Pay that is withheld stays so even if the backup is the later one, since that can still be put right.
        is_later = _is_later(person.pay_decided_at, visit.pay_decided_at)
        is_new = (person.pay_withheld, person.paid_despite) != (visit.pay_withheld, visit.paid_despite)
        if is_new and (person.pay_withheld or is_later):
            visit.pay_withheld, visit.paid_despite = person.pay_withheld, person.paid_despite
            visit.save(update_fields=["pay_withheld", "paid_despite"])
            visit.events.create(
                kind="pay_withheld" if person.pay_withheld else "pay_restored", detail=_REASON
            )
            counts["withheld payments" if person.pay_withheld else "released payments"] += 1
        # They may have come back with a new submission, and that is the one to pay.
        if not visit.finished and person.platform_fields != visit.identity.platform_fields:
            Identity.objects.filter(visit=visit).update(platform_fields=person.platform_fields)
    if changes:
        settle(study, changes, by=None)
    return counts | {
        "statuses on the platform": len(changes),
        "decisions to exclude or include": _carry_judgements(study, carried.judgements),
        "debts": _carry_debts(study, carried),
    }


def _carry_judgements(study: Study, judgements: dict[str, Judgement]) -> int:
    """Apply each decision unless the restored visit has a later one, and return how many were new."""
    count = 0
    for visit in _with_judged_at(study):
        kept = judgements.get(visit.identity.keyed_hash)
        if kept and (not visit.judged_by_hand or _is_later(kept.judged_at, visit.judged_at)):
            count += record_judgement(visit, kept.excluded, kept.included_despite, by=None, reason=_REASON)
    return count


def _carry_debts(study: Study, carried: CarriedPay) -> int:
    """Give a debt to each finisher who has no finished visit in the restored data. Return how many keep an id."""
    identities = dict(study.identities.values_list("keyed_hash", "pk"))
    finished = set(study.visits.filter(outcome=Outcome.COMPLETE).values_list("identity", flat=True))
    lost = {
        person: state.debts_if_lost
        for person, state in carried.people.items()
        if state.debts_if_lost and identities[person] not in finished
    }
    stored = Debt.objects.filter(identity__study=study, is_closed=False)
    # Erasing again has made debts by the backup's ledger, which is out of date.
    stored.filter(identity__keyed_hash__in=[*carried.debts, *lost]).delete()
    carried_debts = (
        Debt(identity_id=identities[person], **debt.model_dump())
        for person, own in (*carried.debts.items(), *lost.items())
        for debt in own
    )
    debts = [debt for debt in carried_debts if not debt.is_open or debt.identity_id not in finished]
    Debt.objects.bulk_create(debts, ignore_conflicts=True)
    return sum(bool(debt.payee) for debt in debts)


def _is_later(carried_at: datetime | None, restored_at: datetime | None) -> bool:
    return carried_at is not None and (restored_at is None or carried_at > restored_at)
