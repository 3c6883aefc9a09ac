"""Places: who holds one, and which a newcomer gets."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import chain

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
    # As text, since decoding every plan for each newcomer would hold the lock for too long.
    rows = _holders(study, pool).values_list("version", "condition", "outcome", Cast("plan", TextField()))
    plans: dict[tuple[int, str, str], list[str]] = defaultdict(list)
    for version, their_condition, outcome, plan in rows:
        plans[version, their_condition, outcome].append(plan)
    contents = dict(study.versions.values_list("pk", "content"))
    here: Counter[str] = Counter()
    overall: Counter[str] = Counter()
    finished: Counter[str] = Counter()
    for (version, their_condition, outcome), group in plans.items():
        counts = Counter(chain.from_iterable(_scenarios_in(contents[version], plan) for plan in group))
        overall.update(counts)
        if their_condition == condition:
            here.update(counts)
        if outcome == Outcome.COMPLETE:
            finished.update(counts)
    return {scenario: Held(here[scenario], count, finished[scenario]) for scenario, count in overall.items()}


@lru_cache(maxsize=20_000)
def _scenarios_in(content_hash: str, plan: str) -> tuple[str, ...]:
    openings = _openings(content_hash)
    return tuple(openings[block, step] for block, step in json.loads(plan) if (block, step) in openings)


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
