"""Signs of a careless visit. Flags are for review; only the study's own rules, or a researcher, exclude."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from studies.modelling.derived import follow_return
from studies.models import Event, Outcome, Pool, Study, User, Visit
from studies.models.standing import matches
from studies.rules import Rules
from studies.writing import insert_rows, update_rows

HASTY_RT_MS = 500
HASTY_SHARE = 1 / 3
"""A finish is flagged as quick below this share of the duration that the study announces."""
MANY_ABSENCES = 5
MANY_STALLS = 5
MANY_REPLAYS = 30
_JUDGEMENT = ["judged_by_hand", "excluded", "included_despite"]
_RULED_ON = ("duration_s", "median_rt_ms", "failed_checks", "focus_lost", "pastes", "automated")
"""The fields of a visit that `broken_rules` reads."""


def flags_of(visit: Visit, announced_minutes: int) -> list[str]:
    return [flag for flag, lookups in _flags(announced_minutes).items() if matches(visit, lookups)]


def count_flags(visits: QuerySet[Visit], announced_minutes: int) -> Counter[str]:
    flags = _flags(announced_minutes)
    counts = visits.aggregate(
        **{f"flag{n}": Count("pk", filter=Q(**tests)) for n, tests in enumerate(flags.values())}
    )
    return Counter({flag: count for flag, count in zip(flags, counts.values(), strict=True) if count})


def _flags(announced_minutes: int) -> dict[str, dict[str, Any]]:
    """Return each flag's conditions as Django lookups, which both the database and Python can test."""
    return {
        "failed a check": {"failed_checks__gte": 1},
        "quick answers": {"median_rt_ms__lt": HASTY_RT_MS},
        "quick finish": {"outcome": Outcome.COMPLETE, "duration_s__lt": announced_minutes * 60 * HASTY_SHARE},
        "often left the page": {"focus_lost__gte": MANY_ABSENCES},
        "many replays": {"replays__gte": MANY_REPLAYS},
        "video stalled": {"stalls__gte": MANY_STALLS},
        "pasted text": {"pastes__gte": 1},
        "translated page": {"translated": True},
        "automated browser": {"automated": True},
        "over quota": {"over_quota": True},
    }


def broken_rules(visit: Visit, rules: Rules) -> Iterator[str]:
    """Yield, in words, each way in which the visit breaks the rules for exclusion."""
    duration_s, rt_ms = visit.duration_s, visit.median_rt_ms
    if rules.failed_checks and visit.failed_checks >= rules.failed_checks:
        yield f"{visit.failed_checks} failed checks"
    if rules.min_minutes and duration_s is not None and duration_s < rules.min_minutes * 60:
        yield f"finished in {duration_s} s"
    if rules.max_minutes and duration_s is not None and duration_s > rules.max_minutes * 60:
        yield f"took {duration_s} s"
    if rules.min_median_rt_ms and rt_ms is not None and rt_ms < rules.min_median_rt_ms:
        yield f"a median response time of {rt_ms} ms"
    if rules.focus_lost and visit.focus_lost >= rules.focus_lost:
        yield f"left the page {visit.focus_lost} times"
    if rules.pasted and visit.pastes:
        yield "pasted text"
    if rules.automated and visit.automated:
        yield "an automated browser"


def judge_by_rules(visit: Visit, rules: Rules, by: User | None = None) -> bool:
    """Exclude or include a visit by the rules, unless a researcher has decided. Return whether it changed."""
    reasons = list(broken_rules(visit, rules))
    if visit.judged_by_hand or visit.excluded == bool(reasons):
        return False
    return _set_excluded(visit, bool(reasons), by, _by_rule(reasons))


def _by_rule(reasons: list[str]) -> str:
    return f"By rule: {', '.join(reasons)}" if reasons else "It breaks no rule now"


@transaction.atomic
def set_rules(study: Study, rules: Rules, *, by: User) -> int:
    """Save the rules and apply them to past finishers. Return how many were newly excluded or included."""
    study.rules_document = rules.model_dump(mode="json") | {"format_version": 1}
    study.save(update_fields=["rules_document"])
    finishers = study.visits.filter(pool=Pool.REAL, outcome=Outcome.COMPLETE, judged_by_hand=False)
    # Bare rows are read and written, since every participant waits for this transaction.
    changes = []
    for row in finishers.select_for_update(no_key=True).values_list("pk", "excluded", *_RULED_ON, named=True):
        reasons = list(broken_rules(cast(Visit, row), rules))
        if row.excluded != bool(reasons):
            changes.append((row.pk, "excluded" if reasons else "included", _by_rule(reasons)))
    update_rows(Visit, ["excluded"], [(kind == "excluded", pk) for pk, kind, _ in changes])
    insert_rows(Event(actor=by), ["visit", "kind", "detail"], changes)
    return len(changes)


@transaction.atomic
def set_excluded(visit: Visit, excluded: bool, *, by: User, reason: str) -> None:
    """Exclude or include a visit by hand. That outranks the rules, and what the platform has said so far."""
    # The study is locked before the visit, as in erasure.
    visit.study.locked()
    stored = Visit.objects.select_for_update(no_key=True).filter(pk=visit.pk).first()
    if stored is None:
        return
    record_judgement(stored, excluded, "" if excluded else stored.platform_status, by=by, reason=reason)
    visit.refresh_from_db(fields=_JUDGEMENT)


def record_judgement(visit: Visit, excluded: bool, despite: str, *, by: User | None, reason: str) -> bool:
    """Save a researcher's decision on a locked visit, and return whether it is a new one."""
    if (visit.judged_by_hand, visit.excluded, visit.included_despite) == (True, excluded, despite):
        return False
    had_withdrawn = visit.has_withdrawn
    visit.judged_by_hand, visit.excluded, visit.included_despite = True, excluded, despite
    visit.save(update_fields=_JUDGEMENT)
    visit.events.create(kind="excluded" if excluded else "included", detail=reason, actor=by)
    if visit.has_withdrawn != had_withdrawn:
        follow_return(visit)
    return True


def _set_excluded(visit: Visit, excluded: bool, by: User | None, reason: str) -> bool:
    has_changed = Visit.objects.filter(pk=visit.pk).exclude(excluded=excluded).update(excluded=excluded)
    if has_changed:
        Event.objects.create(
            visit=visit, kind="excluded" if excluded else "included", detail=reason, actor=by
        )
    visit.excluded = excluded
    return bool(has_changed)
