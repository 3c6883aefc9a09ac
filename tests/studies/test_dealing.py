"""Which scenarios a newcomer gets, when each person gets only some."""

import random
from collections import Counter
from datetime import timedelta
from itertools import combinations

import pytest
from django.utils import timezone

from studies.design.publishing import publish
from studies.document import Role
from studies.models import Outcome, Pool, Visit
from studies.participation import enrolment
from tests.studies.building import set_draft
from tests.studies.by_hand import PAGES, asks, block, choice, design_with, open_study
from tests.studies.taking import Taker

LONG_AGO = timezone.now() - timedelta(days=2)


@pytest.fixture(autouse=True)
def seeded_dealer(monkeypatch):
    monkeypatch.setattr(enrolment, "_RNG", random.Random(0))


def task(numbers, per_person):
    steps = (asks(f"s{number}", choice(f"q{number}", "a", "b")) for number in numbers)
    return block(Role.TASK, *steps, per_person=per_person)


def hand(visit):
    steps = (visit.version.design.at(place)[1] for place in visit.plan)
    return frozenset(question.key for step in steps for question in step.questions)


def arrives(study, pool=Pool.REAL, **then):
    visit = Taker(study, pool).visit
    Visit.objects.filter(pk=visit.pk).update(**then)
    return visit


def recruit(study, finishers, at_once, rng):
    """A quarter drop out, which shows only after the others of their wave have been dealt to."""
    hands = []
    while len(hands) < finishers:
        for taker in [Taker(study) for _ in range(min(at_once, finishers - len(hands)))]:
            if rng.random() < 0.25:
                Visit.objects.filter(token=taker.token).update(last_active_at=LONG_AGO)
            else:
                taker.finish()
                hands.append(hand(taker.visit))
    return hands


def raters(hands):
    counts = Counter(key for each in hands for key in each)
    return [counts[f"q{number}"] for number in range(40)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("at_once", [1, 4])
@pytest.mark.slow
def test_with_a_quarter_dropping_out_every_scenario_ends_within_one_rater_of_the_plan(owner, at_once, seed):
    hands = recruit(open_study(owner, task(range(40), 10)), 40, at_once, random.Random(seed))
    assert set(raters(hands)) <= {9, 10, 11}


@pytest.mark.parametrize("seed", range(5))
def test_twelve_finishers_leave_no_scenario_under_two_raters(owner, seed):
    hands = recruit(open_study(owner, task(range(40), 10)), 12, 4, random.Random(seed))
    assert min(raters(hands)) >= 2


@pytest.mark.slow
def test_scenarios_keep_no_fixed_company(owner):
    study = open_study(owner, task(range(6), 2))
    hands = {hand(arrives(study)) for _ in range(90)}
    assert len(hands) == len(list(combinations(range(6), 2)))


@pytest.mark.parametrize(
    "gone",
    [
        {"last_active_at": LONG_AGO},
        {"outcome": Outcome.FAILED_QUIZ},
        {"outcome": Outcome.COMPLETE, "excluded": True},
        {"outcome": Outcome.COMPLETE, "withdrawn_at": LONG_AGO},
        {"platform_status": "timed_out"},
    ],
)
def test_whoever_holds_no_place_holds_no_scenario(owner, gone):
    study = open_study(owner, task(range(30), 10))
    arrives(study)
    arrives(study, outcome=Outcome.COMPLETE, last_active_at=LONG_AGO)
    left = arrives(study, **gone)
    arrives(study, Pool.SIMULATED)
    assert hand(arrives(study)) == hand(left)


def test_a_scenario_is_known_by_its_items_in_a_later_version(owner):
    study = open_study(owner, task(range(20), 10))
    first = hand(arrives(study))
    set_draft(study, design_with(PAGES, task(reversed(range(20)), 10)))
    publish(study)
    later = arrives(study)
    assert later.version.number == 2
    assert not hand(later) & first


def test_the_newcomers_condition_counts_first_and_then_the_others(owner):
    study = open_study(owner, task(range(20), 10), conditions=("a", "b"))
    first, second = arrives(study), arrives(study)
    assert first.condition != second.condition
    assert not hand(first) & hand(second)
    for _ in range(2):
        newcomer = arrives(study)
        (earlier,) = (visit for visit in (first, second) if visit.condition == newcomer.condition)
        assert not hand(newcomer) & hand(earlier)


def test_among_equals_those_with_fewer_finishers_are_dealt(owner):
    study = open_study(owner, task(range(20), 10))
    arrives(study, outcome=Outcome.COMPLETE)
    active = arrives(study)
    assert hand(arrives(study)) == hand(active)
