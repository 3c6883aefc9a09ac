"""Places: who holds one, and which a newcomer gets."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from studies.design.trial_order import Held, scenario_ids
from studies.document import Place
from studies.models import Outcome, Pool, Study, Visit
from studies.models.design import load_design


def held_since(study: Study) -> datetime:
    """A visit that has been still since before this has lost its place, though it may finish."""
    return timezone.now() - timedelta(minutes=study.place_held_minutes)


def _holders(study: Study, pool: Pool) -> QuerySet[Visit]:
    """Valid finishers, and people who are still active."""
    active = Q(outcome=Outcome.UNDER_WAY, last_active_at__gt=held_since(study))
    return study.visits.filter(
        Q(outcome=Outcome.COMPLETE) | active, pool=pool, excluded=False, withdrawn_at=None, place_freed=False
    )


def places_taken(study: Study, pool: Pool) -> Counter[str]:
    return Counter(dict(_holders(study, pool).values_list("condition").annotate(Count("pk"))))


def scenarios_held(study: Study, pool: Pool, condition: str) -> dict[str, Held]:
    """Over all versions, as a newcomer to the condition finds them. Lock the study to take any."""
    holders = list(_holders(study, pool).values_list("pk", "pseudonym", "condition", "outcome"))
    hands = _hands_seen(study.pk, pool)
    if unseen := [pk for pk, pseudonym, _, _ in holders if pseudonym not in hands]:
        since = study.visits.filter(pool=pool, pk__gte=min(unseen))
        # Decoded one at a time, since thousands of plans at once would set off the garbage collector.
        plans = since.values_list("pseudonym", "version__content", Cast("plan", TextField()))
        for pseudonym, content_hash, plan in plans:
            openings = _openings(content_hash)
            hands[pseudonym] = [
                openings[place] for place in map(tuple, json.loads(plan)) if place in openings
            ]
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for _, pseudonym, their_condition, outcome in holders:
        groups[their_condition, outcome] += hands.get(pseudonym, ())
    here: Counter[str] = Counter()
    overall: Counter[str] = Counter()
    finished: Counter[str] = Counter()
    for (their_condition, outcome), scenarios in groups.items():
        counts = Counter(scenarios)
        overall.update(counts)
        if their_condition == condition:
            here.update(counts)
        if outcome == Outcome.COMPLETE:
            finished.update(counts)
    return {scenario: Held(here[scenario], count, finished[scenario]) for scenario, count in overall.items()}


@lru_cache(maxsize=32)
def _hands_seen(study_id: int, pool: Pool) -> dict[str, list[str]]:
    """Each visit's scenarios, by its pseudonym. A plan never changes, and reading all would hold the lock long."""
    return {}


@lru_cache(maxsize=32)
def _openings(content_hash: str) -> dict[Place, str]:
    """Each scenario, by the place of its first step."""
    return {
        (index, scenario[0]): scenario_id
        for index, block in enumerate(load_design(content_hash).blocks)
        for scenario, scenario_id in scenario_ids(block).items()
    }


def emptiest_condition(study: Study, pool: Pool, conditions: Sequence[str], rng: random.Random) -> str | None:
    """By the share of its quota that is taken. None if all are full. Lock the study to take the place."""
    taken = places_taken(study, pool)
    quotas = {key: study.quotas[key] for key in conditions if key in study.quotas and pool is Pool.REAL}
    # A condition with no limit keeps pace with the largest that has one.
    pace = max([1, *quotas.values()])
    shares = {
        key: taken[key] / quotas.get(key, pace)
        for key in conditions
        if key not in quotas or taken[key] < quotas[key]
    }
    return rng.choice([key for key, share in shares.items() if share == min(shares.values())] or [None])


def has_lost_its_place(visit: Visit) -> bool:
    study = visit.study
    return (
        visit.pool == Pool.REAL
        and visit.condition in study.quotas
        and (visit.place_freed or visit.last_active_at <= held_since(study))
        and places_taken(study, Pool.REAL)[visit.condition] >= study.quotas[visit.condition]
    )
