"""Assigning a newcomer to a condition and to scenarios, by counting the visits that hold a place."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from sys import intern

from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from studies.design.arrangements import arrangement_ids
from studies.design.trial_order import Held, scenario_ids
from studies.document import Place
from studies.models import Outcome, Pool, Study, Visit
from studies.models.design import load_design
from studies.models.standing import COUNTED, EXCLUDED, GONE, WITHDRAWN


def held_since(study: Study) -> datetime:
    """Return the time before which an idle visit has lost its place. Such a visit may still finish."""
    return timezone.now() - timedelta(minutes=study.place_held_minutes)


def _holders(study: Study, pool: Pool) -> QuerySet[Visit]:
    """Return the visits that hold a place: valid finishers, and people who are still active."""
    active = Q(outcome=Outcome.UNDER_WAY, last_active_at__gt=held_since(study)) & ~(WITHDRAWN | EXCLUDED)
    return study.visits.filter(COUNTED | active, pool=pool).exclude(platform_status__in=GONE)


def places_taken(study: Study, pool: Pool) -> Counter[str]:
    return Counter(dict(_holders(study, pool).values_list("condition").annotate(Count("pk"))))


def scenarios_held(study: Study, pool: Pool, condition: str) -> dict[str, Held]:
    """Count the holders of each scenario, side and sampled question over all versions, for a newcomer to the condition.

    Lock the study first if the counts will decide what someone is dealt.
    """
    holders = list(_holders(study, pool).values_list("pk", "pseudonym", "condition", "outcome"))
    dealt = _dealt_scenarios(study.pk, pool)
    unseen = [pk for pk, pseudonym, _, _ in holders if pseudonym not in dealt]
    if unseen:
        since = study.visits.filter(pool=pool, pk__gte=min(unseen))
        # They are decoded one at a time, since thousands of plans at once would set off the garbage collector.
        plans = since.values_list(
            "pseudonym", "version__content", Cast("plan", TextField()), Cast("arrangements", TextField())
        )
        for pseudonym, content_hash, plan_text, arrangements in plans:
            openings, plan = _openings(content_hash), list(map(tuple, json.loads(plan_text)))
            arranged = arrangement_ids(load_design(content_hash), plan, json.loads(arrangements))
            dealt[pseudonym] = [
                *(openings[place] for place in plan if place in openings),
                *map(intern, arranged),
            ]
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for _, pseudonym, their_condition, outcome in holders:
        groups[their_condition, outcome] += dealt.get(pseudonym, ())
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
def _dealt_scenarios(study_id: int, pool: Pool) -> dict[str, list[str]]:
    """Return the cache of each visit's scenarios, by pseudonym. Reading every plan would hold the lock too long."""
    return {}


@lru_cache(maxsize=32)
def _openings(content_hash: str) -> dict[Place, str]:
    """Return the id of each scenario of a design, by the place of its first step."""
    return {
        (index, scenario[0]): scenario_id
        for index, block in enumerate(load_design(content_hash).blocks)
        for scenario, scenario_id in scenario_ids(block).items()
    }


def emptiest_condition(study: Study, pool: Pool, conditions: Sequence[str], rng: random.Random) -> str | None:
    """Return the condition with the smallest share of its quota taken, or None if all are full.

    Lock the study first if someone will be given the place.
    """
    taken = places_taken(study, pool)
    quotas = {key: study.quotas[key] for key in conditions if key in study.quotas and pool is Pool.REAL}
    # A condition with no limit keeps pace with the largest that has one.
    pace = max([1, *quotas.values()])
    shares = {
        key: taken[key] / quotas.get(key, pace)
        for key in conditions
        if key not in quotas or taken[key] < quotas[key]
    }
    emptiest = [key for key, share in shares.items() if share == min(shares.values())]
    return rng.choice(emptiest) if emptiest else None


def has_lost_its_place(visit: Visit) -> bool:
    study = visit.study
    return (
        visit.pool == Pool.REAL
        and visit.condition in study.quotas
        and (visit.place_freed or visit.last_active_at <= held_since(study))
        and places_taken(study, Pool.REAL)[visit.condition] >= study.quotas[visit.condition]
    )
