"""Taking in what a platform says of its submissions: Prolific's or Connect's export, or an MTurk-style batch file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.tables import fault, read_table
from studies import jobs
from studies.modelling.derived import follow_return
from studies.models import (
    Debt,
    Event,
    Identity,
    Job,
    Outcome,
    PlatformStatus,
    Pool,
    Settlement,
    StatusChange,
    Study,
    User,
    Visit,
)
from studies.models.standing import GONE, HANDED_IN, WITHDRAWN
from studies.participation.debts import forget_approved_payees, submission_hash
from studies.participation.enrolment import keyed_hash
from studies.participation.payments import require_settled
from studies.recruiting import platform_study, submission_id
from studies.writing import ROWS, insert_rows, pieces, short_transaction

MAX_SUBMISSIONS = 50_000
CHANGE_WEIGHT = 4
PERSON_COLUMNS = ("participant_id", "workerid", "worker_id", "participantid")
STATUS_COLUMNS = ("status", "assignmentstatus", "assignment_status")
_CODE_COLUMN = re.compile(r"(answer\.)?(survey|completion|confirmation|exit|validation)?_?code")

STATUSES = {
    **dict.fromkeys(("approved", "partially approved"), PlatformStatus.APPROVED),
    **dict.fromkeys(("awaiting review", "submitted", "pending"), PlatformStatus.SUBMITTED),
    **dict.fromkeys(("active", "reserved"), PlatformStatus.ACTIVE),
    "returned": PlatformStatus.RETURNED,
    "timed out": PlatformStatus.TIMED_OUT,
    "rejected": PlatformStatus.REJECTED,
    "screened out": PlatformStatus.SCREENED_OUT,
    "unknown": PlatformStatus.UNKNOWN,
}
_BY_LETTERS = {words.replace(" ", ""): status for words, status in STATUSES.items()}


class Submitted(NamedTuple):
    platform_id: str
    status: PlatformStatus
    code: str = ""
    submission_id: str = ""


def read_submissions(data: bytes, name: str) -> list[Submitted]:
    """Read each row's person, status, code and submission id. The demographics in the file are not kept."""
    table = read_table(data, name, expected=(*PERSON_COLUMNS, *STATUS_COLUMNS, "submission_id"))
    person = next((column for column in PERSON_COLUMNS if column in table), None)
    status = next((column for column in STATUS_COLUMNS if column in table), None)
    if not (person and status):
        raise InputError(
            f"{name} needs the columns Participant id and Status, as in Prolific’s export, or WorkerId and "
            "AssignmentStatus, as in a batch file."
        )
    if not 0 < len(table) <= MAX_SUBMISSIONS:
        raise InputError(f"{name} has {len(table):,} submissions, and 1 to {MAX_SUBMISSIONS:,} can be read.")
    code = next(filter(_CODE_COLUMN.fullmatch, table), None)
    submissions = []
    for position, row in enumerate(table.to_dict("records")):
        if not row[person]:
            raise fault(table, position, "the participant’s id is empty.")
        known = _BY_LETTERS.get(re.sub(r"[\s_-]+", "", row[status]).casefold())
        if known is None:
            raise fault(table, position, f"the status “{row[status]}” is none of {', '.join(STATUSES)}.")
        submission = row.get("submission_id") or row.get("assignmentid") or row.get("assignment_id", "")
        submissions.append(Submitted(row[person], known, _tidied_code(row.get(code, "")), submission))
    return submissions


def _tidied_code(code: str) -> str:
    """Return a code that was typed by hand without wide letters, outer spaces or a full stop."""
    return unicodedata.normalize("NFKC", code).strip(" .")


class Finding(Enum):
    """How a person's visit and submission compare. Each value is a heading, and advice on what to do."""

    NOT_THERE = (
        "Finished here, but not there",
        "They did the work, but a batch cannot approve them. Whoever returned the study has withdrawn, and "
        "whoever was rejected or is not in the file is excluded. To pay any of them, approve them on the "
        "platform, and settle up again.",
    )
    SECOND = (
        "Another submission by someone who took part",
        "Their visit belongs to a different submission. Approving both would pay them twice.",
    )
    NO_ANSWERS = (
        "Submitted there, but did not finish here",
        "Nothing is owed to them here. Ask them before you reject.",
    )
    UNKNOWN = ("The platform does not know", "Look them up there. Until then, nothing is held against them.")
    GONE = ("Returned, timed out or turned down there", "They did not finish here either.")
    SENT_AWAY = ("Submitted there, after this study ended their visit", "They were given a code for that.")
    ACTIVE = ("Still under way there", "")
    ERASED = ("Erased here", "")
    AGREED = ("Finished here and there", "")


class Change(NamedTuple):
    identity: int
    before: str
    after: str


class Line(NamedTuple):
    finding: Finding
    submitted: Submitted
    visit: Visit | None = None
    change: Change | None = None
    debts: Sequence[Debt] = ()


class Reconciliation(NamedTuple):
    lines: list[Line]
    elsewhere: int
    """How many finishers came from the platform's other studies, which the file does not cover."""

    @property
    def changes(self) -> list[Change]:
        return [line.change for line in self.lines if line.change]


def reconcile(study: Study, submissions: Sequence[Submitted]) -> Reconciliation:
    """Compare the platform's submissions with the study's visits, and propose changes. Nothing is saved."""
    visits = list(study.visits.filter(pool=Pool.REAL).select_related("identity").defer("plan").order_by("pk"))
    by_hash = {visit.identity.keyed_hash: visit for visit in visits}
    by_code = _visits_by_own_code(visits, submissions)
    without_visit = {
        identity.keyed_hash: identity
        for identity in study.identities.filter(visit=None).prefetch_related("debts")
    }
    people = defaultdict(list)
    for each in submissions:
        people[keyed_hash(Pool.REAL, platform_id=each.platform_id)].append(each)

    lines, matched = [], set()
    for person, theirs in people.items():
        with_the_code = (by_code[each.code.casefold()] for each in theirs if each.code.casefold() in by_code)
        visit = by_hash.get(person) or next(with_the_code, None)
        if visit is None:
            lines.append(_line_without_visit(theirs, without_visit.get(person)))
            continue
        own = [each for each in theirs if _belongs_to(each, visit)]
        if own:
            matched.add(visit)
        lines += _lines_of_visit(visit, own, theirs)
    if not matched and people.keys().isdisjoint(without_visit):
        # Such a file is this study's only if it is of a task that nobody but its earlier participants took.
        findings = {line.finding for line in lines}
        if Finding.SECOND not in findings or Finding.NO_ANSWERS in findings:
            raise InputError("Nobody in this file came to this study. Is it the file of another?")

    covered = {_task_of(visit) for visit in matched}
    changed = {line.visit for line in lines if line.change}
    absent = [visit for visit in visits if visit.finished and visit not in matched and visit not in changed]
    missing = [visit for visit in absent if platform_study(visit.identity.platform_fields) in {"", *covered}]
    for visit in missing:
        unlisted = Submitted(visit.identity.platform_id, PlatformStatus.UNLISTED)
        # With nothing to say which file someone belongs in, their absence from this one means nothing.
        is_covered = _task_of(visit) in covered - {""}
        change = _change(visit.identity, visit.platform_status, unlisted.status) if is_covered else None
        lines.append(Line(Finding.NOT_THERE, unlisted, visit, change))
    erased = [identity for person, identity in without_visit.items() if person not in people]
    lines += _lines_of_unlisted_debts(erased, covered - {""})
    return Reconciliation(lines, len(absent) - len(missing))


def _lines_of_unlisted_debts(absent: list[Identity], covered: set[str]) -> list[Line]:
    """Return a line for each erased finisher who is still owed, and whom this file should have listed."""
    lines = []
    for identity in absent:
        debts = list(identity.debts.all())
        owed = [debt for debt in debts if debt.is_open and debt.platform_study in covered]
        if owed:
            change = _change(identity, owed[0].platform_status, PlatformStatus.UNLISTED)
            lines.append(
                Line(Finding.ERASED, Submitted(owed[0].payee, PlatformStatus.UNLISTED), None, change, debts)
            )
    return lines


def _visits_by_own_code(visits: list[Visit], submissions: Sequence[Submitted]) -> dict[str, Visit]:
    """Return the visits that came by an open link, by completion code, where just one person submitted that code."""
    claimants = defaultdict(set)
    for each in submissions:
        claimants[each.code.casefold()].add(each.platform_id.casefold())
    by_code = {visit.own_code.casefold(): visit for visit in visits if not visit.identity.platform_id}
    return {code: visit for code, visit in by_code.items() if code and len(claimants[code]) == 1}


def _furthest(submissions: Sequence[Submitted]) -> Submitted:
    return max(submissions, key=lambda each: PlatformStatus.values.index(each.status))


def _deciding(own: Sequence[Submitted], theirs: Sequence[Submitted]) -> Submitted | None:
    """Return the submission that gives someone's status: any that has paid them, or else their visit's own.

    A return of their own comes first, since it withdraws consent whatever else was paid. It holds their pay too.
    """
    if own and _furthest(own).status == PlatformStatus.RETURNED:
        return _furthest(own)
    approved = [each for each in (*own, *theirs) if each.status == PlatformStatus.APPROVED]
    return _furthest(approved or own) if approved or own else None


def _lines_of_visit(visit: Visit, own: list[Submitted], theirs: list[Submitted]) -> list[Line]:
    deciding, main = _deciding(own, theirs), _furthest(own) if own else None
    lines = []
    for each in dict.fromkeys(theirs):
        if each == main:
            finding = _finding(each.status, visit.finished, is_sent_away=visit.outcome != Outcome.UNDER_WAY)
        else:
            finding = Finding.SECOND
        is_under_way = each.status == PlatformStatus.ACTIVE and visit.outcome == Outcome.UNDER_WAY
        status = PlatformStatus.UNDER_WAY if is_under_way else each.status
        change = _change(visit.identity, visit.platform_status, status) if each == deciding else None
        lines.append(Line(finding, each, visit, change))
    return lines


def _line_without_visit(theirs: list[Submitted], identity: Identity | None) -> Line:
    furthest = _furthest(theirs)
    if not (identity and identity.erased):
        return Line(_finding(furthest.status, is_sent_away=bool(identity and identity.turned_away)), furthest)
    debts = list(identity.debts.all())
    if not debts:
        return Line(Finding.ERASED, furthest)
    here = debts[0].submission_hash
    own = [each for each in theirs if not here or submission_hash(each.submission_id) in ("", here)]
    deciding = _deciding(own, theirs)
    change = _change(identity, debts[0].platform_status, deciding.status) if deciding else None
    return Line(Finding.ERASED, deciding or furthest, None, change, debts)


def _change(identity: Identity, before: str, after: PlatformStatus) -> Change | None:
    """Return the change from one status to another, or None if the new one is no news."""
    # No platform takes an approval back, so a file that says otherwise is an older one.
    if before in (after, PlatformStatus.APPROVED):
        return None
    says_nothing = after in (PlatformStatus.UNLISTED, PlatformStatus.UNKNOWN)
    if says_nothing and before not in (PlatformStatus.UNSETTLED, PlatformStatus.UNLISTED):
        return None
    return Change(identity.pk, before, after.value)


@transaction.atomic
def settle(study: Study, changes: Sequence[Change], *, by: User | None) -> Settlement:
    """Apply the changes that `reconcile` proposed in one transaction, but for people whose status has changed since."""
    study.locked()
    settlement = study.settlements.create()
    for piece in _pieces(changes):
        _apply(piece, settlement, by)
    if not _end_settling(settlement, by):
        raise InputError("All of that has been done already.")
    return settlement


@transaction.atomic
def start_settling(study: Study, changes: Sequence[Change], *, by: User) -> Settlement:
    """Settle up, by a job if it is too much for one short transaction. Until the job is done, nobody can be paid."""
    require_settled(study.locked())
    if len(changes) * CHANGE_WEIGHT <= ROWS:
        return settle(study, changes, by=by)
    settlement = study.settlements.create(is_under_way=True)
    people = defaultdict(list)
    for identity, before, after in changes:
        people[before, after].append(identity)
    groups = [[before, after, identities] for (before, after), identities in people.items()]
    jobs.enqueue(
        "settle", "Settle up", study=study, settlement_id=settlement.pk, user_id=by.pk, groups=groups
    )
    return settlement


def settle_in_pieces(progress: Progress, settlement_id: int, user_id: int, groups: list[Any]) -> None:
    changes = [Change(identity, before, after) for before, after, people in groups for identity in people]
    under_way = Settlement.objects.filter(pk=settlement_id, is_under_way=True, is_undone=False)
    _in_pieces(changes, under_way, User.objects.filter(pk=user_id).first(), _end_settling, progress)


def _end_settling(settlement: Settlement, by: User | None) -> bool:
    """Sum up and log the settlement, and return True. If it has changed nothing, delete it instead."""
    done = dict(settlement.changes.values_list("after").annotate(Count("pk")))
    if not done:
        settlement.delete()
        return False
    forget_approved_payees(settlement.study)
    settlement.summary = ", ".join(
        f"{status.label.lower()}: {done[status]}" for status in reversed(PlatformStatus) if status in done
    )
    settlement.is_under_way = False
    settlement.save()
    settlement.study.audit.create(actor=by, action=f"Settled up with the platform ({settlement.summary})")
    return True


def last_settlement(study: Study) -> Settlement | None:
    """Return the last settlement that is in effect, in whole or in part."""
    return study.settlements.filter(Q(is_undone=False) | Q(is_under_way=True)).order_by("pk").last()


@transaction.atomic
def undo_settlement(study: Study, settlement_id: int, *, by: User) -> Settlement:
    """Give back the statuses that the last settlement changed, even if it is not finished. Many take a job."""
    study.locked()
    last = last_settlement(study)
    if last is None or last.pk != settlement_id:
        raise InputError("That is no longer the last settlement, so nothing was undone.")
    study.jobs.filter(name="settle", status=Job.Status.FAILED).update(status=Job.Status.CANCELLED)
    last.is_undone = last.is_under_way = True
    last.save()
    if last.changes.count() * CHANGE_WEIGHT > ROWS:
        jobs.enqueue("unsettle", "Undo settling up", study=study, settlement_id=last.pk, user_id=by.pk)
        return last
    for piece in _pieces(_changes_back(last.pk)):
        _apply(piece, last, by)
    _end_undoing(last, by)
    return last


def undo_in_pieces(progress: Progress, settlement_id: int, user_id: int) -> None:
    under_way = Settlement.objects.filter(pk=settlement_id, is_under_way=True, is_undone=True)
    by = User.objects.filter(pk=user_id).first()
    _in_pieces(_changes_back(settlement_id), under_way, by, _end_undoing, progress)


def _changes_back(settlement_id: int) -> list[Change]:
    made = StatusChange.objects.filter(settlement=settlement_id)
    return [Change(*row) for row in made.values_list("identity", "after", "before")]


def _end_undoing(settlement: Settlement, by: User | None) -> None:
    settlement.is_under_way = False
    settlement.save()
    summary = settlement.summary or "it was not finished"
    settlement.study.audit.create(actor=by, action=f"Undid settling up ({summary})")


def _in_pieces(
    changes: Sequence[Change],
    under_way: QuerySet[Settlement],
    by: User | None,
    end: Callable[[Settlement, User | None], object],
    progress: Progress,
) -> None:
    """Apply the changes and then `end`, for as long as the settlement is under way. One that is made is skipped."""
    settlement = under_way.first()
    if settlement is None:
        return
    all_pieces = list(_pieces(changes))
    for done, piece in enumerate(all_pieces):
        progress(done, len(all_pieces))
        with short_transaction():
            settlement.study.locked()
            if not under_way.exists():
                return
            _apply(piece, settlement, by)
    with transaction.atomic():
        settlement.study.locked()
        if under_way.exists():
            end(settlement, by)
    # The debts that it closed had ids.
    jobs.enqueue("scrub", "Clear deleted ids from the database’s log", study=settlement.study)


def _pieces(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """Yield the changes in lists that each fit a short transaction, and go from one status to one other."""
    alike = defaultdict(list)
    for change in changes:
        alike[change.before, change.after].append(change)
    for group in alike.values():
        yield from pieces(group, lambda change: CHANGE_WEIGHT)


def _apply(piece: list[Change], settlement: Settlement, by: User | None) -> None:
    """Change the status of those of these people's visits and debts that still have the old one."""
    _, before, after = piece[0]
    own = Identity.objects.filter(pk__in=[change.identity for change in piece]).values_list("pk", "study")
    as_before = {
        "identity__in": [identity for identity, study in own if study == settlement.study_id],
        "platform_status": before,
    }
    visits = Visit.objects.select_for_update(no_key=True, of=["self"]).filter(**as_before)
    identity_of = dict(visits.values_list("pk", "identity"))
    changed = Visit.objects.filter(pk__in=identity_of)
    withdrawn = changed.filter(WITHDRAWN).values_list("pk", flat=True)
    had_withdrawn = set(withdrawn.all())
    changed.update(platform_status=after)
    if turned := had_withdrawn.symmetric_difference(withdrawn.all()):
        follow_return(*Visit.objects.filter(pk__in=turned).only("study", "pool", "pseudonym"))
    debts = Debt.objects.filter(**as_before)
    people = {*identity_of.values(), *debts.values_list("identity", flat=True)}
    debts.update(platform_status=after)
    if settlement.is_undone:
        reason = "Settling up was undone"
    else:
        reason = f"On the platform: {PlatformStatus(after).label.lower()}"
        like = StatusChange(settlement=settlement, before=before, after=after)
        insert_rows(like, ["identity"], [(identity,) for identity in sorted(people)])
    event = Event(settlement=settlement, kind="platform_status", detail=reason, actor=by)
    insert_rows(event, ["visit"], [(visit,) for visit in identity_of])


def _finding(status: PlatformStatus, has_finished: bool = False, is_sent_away: bool = False) -> Finding:
    if status == PlatformStatus.UNKNOWN:
        return Finding.UNKNOWN
    if has_finished:
        return Finding.AGREED if status in HANDED_IN else Finding.NOT_THERE
    if status in HANDED_IN:
        return Finding.SENT_AWAY if is_sent_away else Finding.NO_ANSWERS
    return Finding.GONE if status in GONE else Finding.ACTIVE


def _belongs_to(submitted: Submitted, visit: Visit) -> bool:
    """Return whether the submission can be this visit's. Someone from the pilot may have one in the main run too."""
    here, there = submission_id(visit.identity.platform_fields), submitted.submission_id
    return not here or not there or here.casefold() == there.casefold()


def _task_of(visit: Visit) -> str:
    fields = visit.identity.platform_fields
    return platform_study(fields) or fields.get("hitId", "")
