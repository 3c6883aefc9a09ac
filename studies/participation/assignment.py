"""Choosing a condition for someone who has just arrived."""

import random
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Count, Q
from django.utils import timezone

from studies.models import Outcome, Pool, Study

PLACE_HELD_FOR = timedelta(minutes=30)
"""Since a visit's last step. After it the place is given out again, though the visit may still finish."""


def emptiest_condition(study: Study, pool: Pool, conditions: Sequence[str], rng: random.Random) -> str:
    """Counts valid finishers and people still active. Call it with the study locked."""
    active = Q(outcome=Outcome.UNDER_WAY, last_active_at__gt=timezone.now() - PLACE_HELD_FOR)
    holders = study.visits.filter(Q(outcome=Outcome.COMPLETE) | active, pool=pool, excluded=False)
    filled = dict(holders.values_list("condition").annotate(Count("pk")))
    fewest = min(filled.get(condition, 0) for condition in conditions)
    return rng.choice([condition for condition in conditions if filled.get(condition, 0) == fewest])
