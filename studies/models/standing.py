"""The one rule that says whether a visit counts, holds a place and may be paid.

Each part is written once, as Django lookups, which both the database and Python can test.
"""

import operator
from collections.abc import Mapping
from typing import Any

from django.db import models
from django.db.models import Case, F, Q, Value, When


@models.CharField.register_lookup
class NotEqual(models.Lookup):
    lookup_name = "ne"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        left, left_params = self.process_lhs(compiler, connection)
        right, right_params = self.process_rhs(compiler, connection)
        return f"{left} <> {right}", (*left_params, *right_params)


class Outcome(models.TextChoices):
    UNDER_WAY = "under_way", "Under way"
    COMPLETE = "complete", "Complete"
    NO_CONSENT = "no_consent", "Declined consent"
    FAILED_QUIZ = "failed_quiz", "Failed the quiz"
    FAILED_ATTENTION = "failed_attention", "Failed the attention checks"
    WITHDRAWN = "withdrawn", "Withdrew"


class PlatformStatus(models.TextChoices):
    """What the platform's files say of a submission, from the least advanced to the most."""

    UNSETTLED = "", "Not settled up"
    UNLISTED = "unlisted", "Not in the file"
    UNKNOWN = "unknown", "Unknown"
    TIMED_OUT = "timed_out", "Timed out"
    SCREENED_OUT = "screened_out", "Screened out"
    REJECTED = "rejected", "Rejected"
    RETURNED = "returned", "Returned"
    UNDER_WAY = "under_way", "Still under way"
    """Active there, and unfinished here. It says nothing of what they did once they had finished."""
    ACTIVE = "active", "Active"
    SUBMITTED = "submitted", "Awaiting review"
    APPROVED = "approved", "Approved"


class Standing(models.TextChoices):
    """That a visit counts in the analysis, or the one reason why it does not."""

    COUNTED = "counted", "Counted"
    WITHDREW = "withdrew", "Withdrew"
    NO_CONSENT = "no_consent", "Declined consent"
    FAILED_QUIZ = "failed_quiz", "Failed the quiz"
    FAILED_ATTENTION = "failed_attention", "Failed the attention checks"
    RETURNED = "returned", "Withdrew by returning the study"
    EXCLUDED = "excluded", "Excluded"
    REJECTED = "rejected", "Rejected on the platform"
    UNLISTED = "unlisted", "Not in the platform’s file"
    UNFINISHED = "unfinished", "Did not finish"


WITHDRAWALS = (Standing.WITHDREW, Standing.RETURNED)
EXCLUSIONS = (Standing.EXCLUDED, Standing.REJECTED, Standing.UNLISTED)
SENT_AWAY = (Standing.NO_CONSENT, Standing.FAILED_QUIZ, Standing.FAILED_ATTENTION)

TURNED_DOWN = (PlatformStatus.REJECTED, PlatformStatus.SCREENED_OUT)
GONE = (PlatformStatus.RETURNED, PlatformStatus.TIMED_OUT, *TURNED_DOWN)
"""The statuses with which the platform gives the place to someone else."""
HANDED_IN = (PlatformStatus.SUBMITTED, PlatformStatus.APPROVED)

_NOT_OVERRULED = {"included_despite__ne": F("platform_status")}
"""A researcher's decision outranks what the platform had said by then, and nothing that it says later."""

REASONS: dict[Standing, dict[str, Any]] = {
    Standing.WITHDREW: {"withdrawn_at__isnull": False},
    # These people are asked to return the study, which must not hide why they left.
    Standing.NO_CONSENT: {"outcome": Outcome.NO_CONSENT},
    Standing.FAILED_QUIZ: {"outcome": Outcome.FAILED_QUIZ},
    Standing.FAILED_ATTENTION: {"outcome": Outcome.FAILED_ATTENTION},
    Standing.RETURNED: {"platform_status": PlatformStatus.RETURNED, **_NOT_OVERRULED},
    Standing.EXCLUDED: {"excluded": True},
    Standing.REJECTED: {"platform_status__in": TURNED_DOWN, **_NOT_OVERRULED},
    Standing.UNLISTED: {"platform_status": PlatformStatus.UNLISTED, **_NOT_OVERRULED},
    Standing.UNFINISHED: {"outcome__in": (Outcome.UNDER_WAY, Outcome.WITHDRAWN)},
}
"""The reasons why a visit may not count. The first that applies is its standing."""

PLATFORM_HOLD: dict[str, Any] = {
    "platform_status__in": (*GONE, PlatformStatus.ACTIVE, PlatformStatus.UNLISTED),
    "paid_despite__ne": F("platform_status"),
}
"""A batch could not approve such a submission, so its pay waits unless a researcher has released it since."""

STANDING = Case(
    *(When(Q(**lookups), then=Value(reason.value)) for reason, lookups in REASONS.items()),
    default=Value(Standing.COUNTED.value),
)
COUNTED = ~Q(*(Q(**lookups) for lookups in REASONS.values()), _connector=Q.OR)
WITHDRAWN = Q(**REASONS[Standing.WITHDREW]) | Q(**REASONS[Standing.RETURNED])
"""The visits whose answers go nowhere, whatever their standing."""
EXCLUDED = Q(*(Q(**REASONS[reason]) for reason in EXCLUSIONS), _connector=Q.OR)
PAY_HELD = Q(pay_withheld=True) | Q(**PLATFORM_HOLD)

_COMPARISONS = {
    "exact": operator.eq,
    "ne": operator.ne,
    "gte": lambda value, limit: value is not None and value >= limit,
    "lt": lambda value, limit: value is not None and value < limit,
    "in": lambda value, values: value in values,
    "isnull": lambda value, is_null: (value is None) == is_null,
}


def matches(row: object, lookups: Mapping[str, Any]) -> bool:
    """Return whether a row in memory passes all the lookups, as it would in the database."""
    for lookup, operand in lookups.items():
        field, _, comparison = lookup.partition("__")
        other = getattr(row, operand.name) if isinstance(operand, F) else operand  # type: ignore[attr-defined]
        if not _COMPARISONS[comparison or "exact"](getattr(row, field), other):
            return False
    return True
