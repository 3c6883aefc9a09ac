"""Bringing places and pay into line with a platform's list of submissions.

A platform's own list of submissions: Prolific's export, or an MTurk-style batch file.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, IntEnum
from typing import NamedTuple

from django.db import transaction

from models_engine.errors import InputError
from models_engine.tables import fault, read_table
from studies.models import Event, Outcome, Pool, Settlement, Study, User, Visit
from studies.participation.enrolment import keyed_hash
from studies.recruiting import platform_study

MAX_SUBMISSIONS = 50_000
PERSON_COLUMNS = ("participant_id", "workerid", "worker_id", "participantid")
STATUS_COLUMNS = ("status", "assignmentstatus", "assignment_status")
_CODE_COLUMN = re.compile(r"(answer\.)?(survey|completion|confirmation|exit|validation)?_?code")


class Standing(IntEnum):
    """Of someone with several submissions, the highest counts."""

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
    """The other columns are demographics, and go no further than this."""
    table = read_table(data, name, expected=(*PERSON_COLUMNS, *STATUS_COLUMNS, "submission_id"))
    person, status = (
        next((each for each in names if each in table), None) for names in (PERSON_COLUMNS, STATUS_COLUMNS)
    )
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
            _as_meant(row.get(code, "")),
            row.get("submission_id") or row.get("assignmentid", ""),
        )
        if not found.platform_id:
            raise fault(table, position, "the participant’s id is empty.")
        if found.status not in STANDINGS:
            raise fault(table, position, f"the status “{row[status]}” is none of {', '.join(STANDINGS)}.")
        submissions.append(found)
    return submissions


def _as_meant(code: str) -> str:
    """People type it by hand, some with a keyboard's wide letters, or with a full stop."""
    return unicodedata.normalize("NFKC", code).strip(" .")


EVENTS = {
    ("pay_withheld", True): "pay_withheld",
    ("pay_withheld", False): "pay_restored",
    ("place_freed", True): "place_freed",
    ("place_freed", False): "place_restored",
}
"""By a visit's field and its new value."""
FIELDS = {event: change for change, event in EVENTS.items()}
SUMMARIES = {
    "place_freed": "places freed",
    "pay_withheld": "payments held",
    "place_restored": "places given back",
    "pay_restored": "payments released",
}


class Finding(Enum):
    """Each with its heading, and what to do about it."""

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
    """Finishers of the platform's other studies, which the file does not cover."""

    @property
    def changes(self) -> list[Change]:
        return [change for line in self.lines for change in line.changes]


def reconcile(study: Study, submissions: Sequence[Submitted]) -> Reconciliation:
    """It changes nothing."""
    real = study.visits.filter(pool=Pool.REAL)
    visits = list(real.select_related("identity").defer("plan").order_by("pk"))
    by_hash = {visit.identity.keyed_hash: visit for visit in visits}
    # Someone who came by an open link is known only by their own code, if nobody else gives it.
    claims = Counter(
        code for code, _ in {(each.code.casefold(), each.platform_id.casefold()) for each in submissions}
    )
    by_code = {
        code: visit
        for visit in visits
        if (code := visit.own_code.casefold()) and claims[code] == 1 and not visit.identity.platform_id
    }
    strangers = {identity.keyed_hash: identity for identity in study.identities.filter(visit=None)}
    by_hand = _decided_by_hand(study)
    lines, matched, arrived = [], set(), False
    people = defaultdict(list)
    for each in submissions:
        people[keyed_hash(Pool.REAL, platform_id=each.platform_id)].append(each)
    for person, own in people.items():
        of_the_visit = [each for each in own if person in by_hash and _is_of(each, by_hash[person])]
        each = max(of_the_visit or own, key=lambda each: each.standing)
        visit = by_hash[person] if of_the_visit else by_code.get(each.code.casefold())
        stranger = strangers.get(person)
        arrived |= bool(visit or stranger)
        if visit is None:
            finding = _finding(each.standing, is_sent_away=bool(stranger and stranger.turned_away))
            lines.append(Line(Finding.ERASED if stranger and stranger.erased else finding, each, None, []))
            continue
        matched.add(visit)
        wanted = {"place_freed": each.standing is Standing.GONE}
        # Someone who has gone there may still finish here, and would then be owed.
        wanted["pay_withheld"] = each.standing is Standing.GONE or (
            visit.finished and each.standing is Standing.ACTIVE
        )
        finding = _finding(each.standing, visit.finished, visit.outcome != Outcome.UNDER_WAY)
        lines.append(Line(finding, each, visit, list(_changes(visit, wanted, each.status, by_hand))))
    if not arrived:
        raise InputError("Nobody in this file came to this study. Is it the file of another?")

    covered = {_task_of(visit) for visit in matched}
    absent = [visit for visit in visits if visit.finished and visit not in matched]
    missing = [visit for visit in absent if platform_study(visit.identity.platform_fields) in {"", *covered}]
    for visit in missing:
        # With nothing to say which file someone belongs in, their absence from this one holds no pay.
        wanted = {"pay_withheld": True} if _task_of(visit) in covered - {""} else {}
        unlisted = Submitted(visit.identity.platform_id, "not in the file")
        lines.append(
            Line(Finding.NOT_THERE, unlisted, visit, list(_changes(visit, wanted, unlisted.status, by_hand)))
        )
    return Reconciliation(lines, len(absent) - len(missing))


@transaction.atomic
def settle(study: Study, changes: Sequence[Change], *, by: User | None) -> Settlement:
    """Those that still apply: the researcher may have decided about someone since they were shown."""
    study.locked()
    by_hand = _decided_by_hand(study)
    visits = dict(study.visits.filter(pool=Pool.REAL).values_list("pseudonym", "pk"))
    settlement = study.settlements.create()
    done = Counter(
        change.event
        for change in changes
        if (pk := visits.get(change.pseudonym))
        and (pk, FIELDS[change.event][0]) not in by_hand
        and _set(pk, *FIELDS[change.event], settlement, by, f"On the platform: {change.status}")
    )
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
    """What the researcher has decided since stands."""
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


def _is_of(submitted: Submitted, visit: Visit) -> bool:
    """Someone from the pilot may have a submission in the main run too, which is not this visit's."""
    fields = visit.identity.platform_fields
    ids = {
        submitted.submission_id.casefold(),
        (fields.get("SESSION_ID") or fields.get("assignmentId", "")).casefold(),
    }
    return "" in ids or len(ids) == 1


def _task_of(visit: Visit) -> str:
    fields = visit.identity.platform_fields
    return platform_study(fields) or fields.get("hitId", "")


def _changes(
    visit: Visit, wanted: dict[str, bool], status: str, by_hand: set[tuple[int, str]]
) -> Iterator[Change]:
    """A visit that ended early holds no place, and is owed nothing."""
    for field, value in wanted.items() if visit.outcome in (Outcome.COMPLETE, Outcome.UNDER_WAY) else ():
        if getattr(visit, field) != value and (visit.pk, field) not in by_hand:
            yield Change(visit.pseudonym, EVENTS[field, value], status)


def _decided_by_hand(study: Study) -> set[tuple[int, str]]:
    """The visits whose pay a researcher withheld or restored. So was any that is withheld with no event to say why."""
    events = Event.objects.filter(visit__study=study, kind__in=("pay_withheld", "pay_restored"))
    latest = {
        pk: (kind, settlement)
        for pk, kind, settlement in events.order_by("pk").values_list("visit", "kind", "settlement")
    }
    withheld = study.visits.filter(pay_withheld=True).values_list("pk", flat=True)
    unexplained = (pk for pk in withheld if latest.get(pk, ("", None))[0] != "pay_withheld")
    return {
        (pk, "pay_withheld")
        for pk in (*unexplained, *(pk for pk, (_, settlement) in latest.items() if not settlement))
    }


def _set(pk: int, field: str, value: bool, settlement: Settlement, by: User | None, reason: str) -> bool:
    has_changed = Visit.objects.filter(pk=pk, **{field: not value}).update(**{field: value})
    if has_changed:
        settlement.events.create(visit_id=pk, kind=EVENTS[field, value], detail=reason, actor=by)
    return bool(has_changed)
