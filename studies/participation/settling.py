"""Bringing places and pay into line with a platform's submissions: Prolific's export, or an MTurk-style batch file."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum, IntEnum
from typing import NamedTuple

from django.db import transaction

from models_engine.errors import InputError
from models_engine.tables import fault, read_table
from studies.models import Event, Identity, Outcome, Pool, Settlement, Study, User, Visit
from studies.participation.enrolment import keyed_hash
from studies.recruiting import platform_study

MAX_SUBMISSIONS = 50_000
PERSON_COLUMNS = ("participant_id", "workerid", "worker_id", "participantid")
STATUS_COLUMNS = ("status", "assignmentstatus", "assignment_status")
_CODE_COLUMN = re.compile(r"(answer\.)?(survey|completion|confirmation|exit|validation)?_?code")


class Standing(IntEnum):
    """How far a submission has got on the platform. If someone has several, the highest counts."""

    GONE = 0
    ACTIVE = 1
    SUBMITTED = 2


STANDINGS = {
    **dict.fromkeys(("returned", "timed out", "rejected", "screened out"), Standing.GONE),
    **dict.fromkeys(("active", "reserved"), Standing.ACTIVE),
    **dict.fromkeys(("awaiting review", "submitted", "approved", "partially approved"), Standing.SUBMITTED),
}


class Submitted(NamedTuple):
    platform_id: str
    status: str
    code: str = ""
    submission_id: str = ""

    @property
    def standing(self) -> Standing:
        return STANDINGS[self.status]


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
        found = Submitted(
            row[person],
            re.sub(r"[\s_-]+", " ", row[status]).casefold(),
            _tidied_code(row.get(code, "")),
            row.get("submission_id") or row.get("assignmentid", ""),
        )
        if not found.platform_id:
            raise fault(table, position, "the participant’s id is empty.")
        if found.status not in STANDINGS:
            raise fault(table, position, f"the status “{row[status]}” is none of {', '.join(STANDINGS)}.")
        submissions.append(found)
    return submissions


def _tidied_code(code: str) -> str:
    """Return a code that was typed by hand without wide letters, outer spaces or a full stop."""
    return unicodedata.normalize("NFKC", code).strip(" .")


EVENTS = {
    ("pay_withheld", True): "pay_withheld",
    ("pay_withheld", False): "pay_restored",
    ("place_freed", True): "place_freed",
    ("place_freed", False): "place_restored",
}
"""The kind of event that records each change, by the visit's field and its new value."""
FIELDS = {event: change for change, event in EVENTS.items()}
SUMMARIES = {
    "place_freed": "places freed",
    "pay_withheld": "payments held",
    "place_restored": "places given back",
    "pay_restored": "payments released",
}


class Finding(Enum):
    """How a person's visit and submission compare. Each value is a heading, and advice on what to do."""

    NOT_THERE = (
        "Finished here, but not there",
        "They did the work, but a batch cannot approve them. Approve each on the platform, or wait, and "
        "settle up again. Their answers stay in the report unless you exclude them.",
    )
    NO_ANSWERS = (
        "Submitted there, but did not finish here",
        "Nothing is owed to them here. Ask them before you reject.",
    )
    GONE = ("Returned, timed out or turned down there", "They did not finish here either.")
    SENT_AWAY = ("Submitted there, after this study ended their visit", "They were given a code for that.")
    ACTIVE = ("Still under way there", "")
    ERASED = ("Erased here", "")
    AGREED = ("Finished here and there", "")


class Change(NamedTuple):
    pseudonym: str
    event: str
    status: str


class Line(NamedTuple):
    finding: Finding
    submitted: Submitted
    visit: Visit | None
    changes: list[Change]


class Reconciliation(NamedTuple):
    lines: list[Line]
    elsewhere: int
    """How many finishers came from the platform's other studies, which the file does not cover."""

    @property
    def changes(self) -> list[Change]:
        return [change for line in self.lines for change in line.changes]


def reconcile(study: Study, submissions: Sequence[Submitted]) -> Reconciliation:
    """Compare the platform's submissions with the study's visits, and propose changes. Nothing is saved."""
    visits = list(study.visits.filter(pool=Pool.REAL).select_related("identity").defer("plan").order_by("pk"))
    by_hash = {visit.identity.keyed_hash: visit for visit in visits}
    by_code = _visits_by_own_code(visits, submissions)
    without_visit = {identity.keyed_hash: identity for identity in study.identities.filter(visit=None)}
    by_hand = _decided_by_hand(study)
    people = defaultdict(list)
    for each in submissions:
        people[keyed_hash(Pool.REAL, platform_id=each.platform_id)].append(each)

    lines, matched = [], set()
    for person, own in people.items():
        of_the_visit = [each for each in own if person in by_hash and _belongs_to(each, by_hash[person])]
        submitted = max(of_the_visit or own, key=lambda each: each.standing)
        visit = by_hash[person] if of_the_visit else by_code.get(submitted.code.casefold())
        if visit:
            matched.add(visit)
            lines.append(_line_of_visit(submitted, visit, by_hand))
        else:
            lines.append(_line_without_visit(submitted, without_visit.get(person)))
    if not matched and people.keys().isdisjoint(without_visit):
        raise InputError("Nobody in this file came to this study. Is it the file of another?")

    covered = {_task_of(visit) for visit in matched}
    absent = [visit for visit in visits if visit.finished and visit not in matched]
    missing = [visit for visit in absent if platform_study(visit.identity.platform_fields) in {"", *covered}]
    for visit in missing:
        # With nothing to say which file someone belongs in, their absence from this one holds no pay.
        wanted = {"pay_withheld": True} if _task_of(visit) in covered - {""} else {}
        unlisted = Submitted(visit.identity.platform_id, "not in the file")
        changes = _changes(visit, wanted, unlisted.status, by_hand)
        lines.append(Line(Finding.NOT_THERE, unlisted, visit, changes))
    return Reconciliation(lines, len(absent) - len(missing))


def _visits_by_own_code(visits: list[Visit], submissions: Sequence[Submitted]) -> dict[str, Visit]:
    """Return the visits that came by an open link, by completion code, where just one person submitted that code."""
    claimants = defaultdict(set)
    for each in submissions:
        claimants[each.code.casefold()].add(each.platform_id.casefold())
    by_code = {visit.own_code.casefold(): visit for visit in visits if not visit.identity.platform_id}
    return {code: visit for code, visit in by_code.items() if code and len(claimants[code]) == 1}


def _line_of_visit(submitted: Submitted, visit: Visit, by_hand: set[tuple[int, str]]) -> Line:
    has_gone = submitted.standing is Standing.GONE
    awaits_submission = visit.finished and submitted.standing is Standing.ACTIVE
    # Pay is held even for an unfinished visit, since someone who has gone there may still finish here.
    wanted = {"place_freed": has_gone, "pay_withheld": has_gone or awaits_submission}
    finding = _finding(submitted.standing, visit.finished, is_sent_away=visit.outcome != Outcome.UNDER_WAY)
    return Line(finding, submitted, visit, _changes(visit, wanted, submitted.status, by_hand))


def _line_without_visit(submitted: Submitted, identity: Identity | None) -> Line:
    if identity and identity.erased:
        return Line(Finding.ERASED, submitted, None, [])
    finding = _finding(submitted.standing, is_sent_away=bool(identity and identity.turned_away))
    return Line(finding, submitted, None, [])


@transaction.atomic
def settle(study: Study, changes: Sequence[Change], *, by: User | None) -> Settlement:
    """Apply the changes that `reconcile` proposed, except for people whom a researcher has decided about since."""
    study.locked()
    by_hand = _decided_by_hand(study)
    visits = dict(study.visits.filter(pool=Pool.REAL).values_list("pseudonym", "pk"))
    settlement = study.settlements.create()
    done: Counter[str] = Counter()
    for change in changes:
        pk = visits.get(change.pseudonym)
        field, value = FIELDS[change.event]
        if pk is None or (pk, field) in by_hand:
            continue
        if _set(pk, field, value, settlement, by, f"On the platform: {change.status}"):
            done[change.event] += 1
    if not done:
        raise InputError("All of that has been done already.")
    settlement.summary = ", ".join(
        f"{words}: {done[event]}" for event, words in SUMMARIES.items() if done[event]
    )
    settlement.save()
    study.audit.create(actor=by, action=f"Settled up with the platform ({settlement.summary})")
    return settlement


def last_settlement(study: Study) -> Settlement | None:
    return study.settlements.filter(is_undone=False).order_by("pk").last()


@transaction.atomic
def undo_settlement(study: Study, settlement_id: int, *, by: User) -> None:
    """Reverse the last settlement, except for people whom a researcher has decided about since."""
    study.locked()
    last = last_settlement(study)
    if last is None or last.pk != settlement_id:
        raise InputError("That is no longer the last settlement, so nothing was undone.")
    by_hand = _decided_by_hand(study)
    for pk, event in list(last.events.values_list("visit", "kind")):
        field, value = FIELDS[event]
        if (pk, field) not in by_hand:
            _set(pk, field, not value, last, by, "Settling up was undone")
    last.is_undone = True
    last.save()
    study.audit.create(actor=by, action=f"Undid settling up ({last.summary})")


def _finding(standing: Standing, has_finished: bool = False, is_sent_away: bool = False) -> Finding:
    if has_finished:
        return Finding.AGREED if standing is Standing.SUBMITTED else Finding.NOT_THERE
    if standing is Standing.SUBMITTED:
        return Finding.SENT_AWAY if is_sent_away else Finding.NO_ANSWERS
    return Finding.ACTIVE if standing is Standing.ACTIVE else Finding.GONE


def _belongs_to(submitted: Submitted, visit: Visit) -> bool:
    """Return whether the submission can be this visit's. Someone from the pilot may have one in the main run too."""
    fields = visit.identity.platform_fields
    here = fields.get("SESSION_ID") or fields.get("assignmentId", "")
    there = submitted.submission_id
    return not here or not there or here.casefold() == there.casefold()


def _task_of(visit: Visit) -> str:
    fields = visit.identity.platform_fields
    return platform_study(fields) or fields.get("hitId", "")


def _changes(
    visit: Visit, wanted: dict[str, bool], status: str, by_hand: set[tuple[int, str]]
) -> list[Change]:
    """Return the changes that give the visit's fields the wanted values, except where a researcher has decided."""
    # A visit that ended early holds no place, and is owed nothing.
    if visit.outcome not in (Outcome.COMPLETE, Outcome.UNDER_WAY):
        return []
    return [
        Change(visit.pseudonym, EVENTS[field, value], status)
        for field, value in wanted.items()
        if getattr(visit, field) != value and (visit.pk, field) not in by_hand
    ]


def _decided_by_hand(study: Study) -> set[tuple[int, str]]:
    """Return the visit's id and the field's name for each decision on pay that settling up must leave alone."""
    events = Event.objects.filter(visit__study=study, kind__in=("pay_withheld", "pay_restored"))
    latest = {event.visit_id: event for event in events.order_by("pk")}
    decided = {pk for pk, event in latest.items() if event.settlement_id is None}
    # Pay that is withheld with no event to say why counts as a researcher's decision too.
    withheld = set(study.visits.filter(pay_withheld=True).values_list("pk", flat=True))
    explained = {pk for pk, event in latest.items() if event.kind == "pay_withheld"}
    return {(pk, "pay_withheld") for pk in decided | (withheld - explained)}


def _set(pk: int, field: str, value: bool, settlement: Settlement, by: User | None, reason: str) -> bool:
    has_changed = Visit.objects.filter(pk=pk, **{field: not value}).update(**{field: value})
    if has_changed:
        settlement.events.create(visit_id=pk, kind=EVENTS[field, value], detail=reason, actor=by)
    return bool(has_changed)
