import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from models_engine.errors import InputError
from studies.design.generation import create_study
from studies.design.publishing import publish, set_intake
from studies.design.trial_order import draw_plan, written_plan
from studies.document import Role
from studies.models import Identity, Job, Pool, Response, Script, Study, Visit
from studies.participation import enrolment
from studies.participation.assignment import held_since
from studies.participation.enrolment import issue_pass
from studies.participation.quality import set_excluded
from studies.results.erasure import erase
from tests.studies.building import export, published, set_draft, small_design, work
from tests.studies.by_hand import PROLIFIC, TASK, design_with, from_prolific, open_study
from tests.studies.taking import Taker, enter

KEY = "a-key-kept-by-one-browser"


def together(count, action):
    start = Barrier(count)

    def act(number):
        try:
            start.wait()
            return action(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(act, range(count)))


def test_opening_the_link_takes_no_place(study, client):
    assert client.get("/s/s/").status_code == 200
    assert not Visit.objects.exists()


def test_the_same_key_finds_the_same_visit_and_is_not_stored(study):
    first, second = enter(study, key=KEY), enter(study, key=KEY)

    assert (first.status_code, second.status_code) == (201, 200)
    assert first.json() == second.json()
    assert KEY not in str(Identity.objects.values().get())


def test_a_closed_study_takes_nobody_new_but_knows_those_who_have_begun(study):
    token = enter(study, key=KEY).json()["token"]
    set_intake(study, "closed")

    assert enter(study).json()["code"] == "not_open"
    assert enter(study, key=KEY).json() == {"token": token}


def test_an_unpublished_study_takes_nobody(owner):
    study = create_study("s", owner, "gridworld", {}, seed=0)

    assert [enter(study, pool).status_code for pool in Pool] == [403] * len(Pool)


def test_a_pass_for_one_study_does_not_open_another(study, owner, client):
    other = published(small_design(), owner, "other")
    body = {"entry_key": KEY, "entry_pass": issue_pass(other, Pool.PREVIEW)}

    assert client.post("/api/v1/studies/s/visits/", body, "application/json").json()["code"] == "bad_pass"
    assert not Visit.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_people_who_arrive_together_fill_the_conditions_evenly(owner):
    study = published(small_design(conditions=4), owner)

    assert together(24, lambda _: enter(study).status_code) == [201] * 24
    assert Counter(Visit.objects.values_list("condition", flat=True)) == {f"set{n}": 6 for n in range(1, 5)}


@pytest.mark.django_db(transaction=True)
def test_many_clicks_at_once_make_one_visit(study):
    tokens = together(8, lambda _: enter(study, key=KEY).json()["token"])

    assert set(tokens) == {Visit.objects.get().token}


@pytest.mark.django_db(transaction=True)
def test_a_tab_that_only_looks_never_undoes_one_that_begins(study):
    for person in range(4):
        key = f"{KEY}{person}"
        replies = together(6, lambda number, key=key: enter(study, key=key, begin=bool(number % 2)))

        (token,) = {reply.json()["token"] for reply in replies} - {None}
        assert Identity.objects.get(visit__token=token).turned_away == ""
    assert (Identity.objects.count(), Visit.objects.count()) == (4, 4)


def test_a_newcomer_s_script_is_predicted_even_if_its_job_is_lost(owner):
    study = published(small_design(shuffle=True), owner)
    while Script.objects.count() < 3:
        work()
        taker = Taker(study)
    taker.finish()
    Job.objects.filter(status="queued").delete()

    with pytest.raises(InputError, match="still running"):
        export(study, "predictions")
    work()
    assert taker.visit.script.name in {row["script"] for row in export(study, "predictions")}


@pytest.fixture
def just_before(monkeypatch):
    """Lets something else happen, once, when an arrival has got as far as this function."""

    def arrange(name, event):
        function = getattr(enrolment, name)

        def late(*arguments):
            monkeypatch.setattr(enrolment, name, function)
            event()
            return function(*arguments)

        monkeypatch.setattr(enrolment, name, late)

    return arrange


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"intake": "closed"}, "not_open"),
        ({"intake": "paused"}, "paused"),
        ({"quotas": {"all": 0}}, "study_full"),
    ],
)
def test_someone_who_waits_for_a_place_meets_the_study_as_it_then_is(owner, just_before, change, refusal):
    study = open_study(owner)
    just_before("_admit", lambda: Study.objects.update(**change))
    assert enter(study).status_code == 403
    assert (Identity.objects.get().turned_away, Visit.objects.count()) == (refusal, 0)


def test_someone_who_waits_while_a_version_is_published_takes_that_one(owner, just_before):
    study = open_study(owner)
    set_draft(study, design_with(TASK))
    just_before("_admit", lambda: publish(study))
    assert Taker(study).visit.version.number == 2


def test_whoever_takes_the_last_place_in_one_tab_is_not_turned_away_in_another(owner, just_before):
    study = open_study(owner, quotas={"all": 1})
    just_before("_free_condition", lambda: enter(study, key=KEY))
    assert enter(study, key=KEY, begin=False).json()["token"] == Visit.objects.get().token


def test_coming_back_during_an_erasure_stores_no_id(owner, just_before):
    study = open_study(owner, recruiting_document=PROLIFIC)
    visit = from_prolific(study, "a").visit
    just_before("_returning_visit", lambda: erase(visit, by=owner))
    enter(study, parameters={"PROLIFIC_PID": "a", "STUDY_ID": "s1", "SESSION_ID": "another"})
    assert list(Identity.objects.values_list("erased", "platform_id", "platform_fields")) == [(True, "", {})]


@pytest.mark.django_db(transaction=True)
def test_of_answers_sent_at_once_one_is_stored_and_only_that_one_is_acknowledged(study):
    taker = Taker(study)
    position = taker.go_to_trial()
    colours = ["blue", "green", "orange", "purple"] * 2

    statuses = together(8, lambda number: taker.send(position, "up", colours[number]).status_code)

    kept = Response.objects.get(position=position, slot=1).answer
    assert statuses == [200 if colour == kept else 409 for colour in colours]


@pytest.mark.parametrize("leaves_by", ["declining", "exclusion", "silence"])
def test_a_place_that_is_given_up_goes_to_the_next_person(owner, leaves_by):
    study = published(small_design(conditions=4), owner)
    takers = [Taker(study) for _ in range(4)]
    for taker in takers:
        if leaves_by == "declining":
            taker.send(1, "no")
        elif leaves_by == "exclusion":
            set_excluded(taker.visit, True, by=owner, reason="a bot")
        else:
            Visit.objects.filter(token=taker.token).update(last_active_at=held_since(study))

        assert Taker(study).visit.condition == taker.visit.condition


def trials_in(design, plan):
    return [place for place in design.script_in(plan) if design.at(place)[0].role is Role.TASK]


def test_the_attention_check_comes_before_any_trial_but_the_first():
    design = small_design()
    trials = trials_in(design, written_plan(design, "set1"))
    followers = set()
    for seed in range(100):
        plan = draw_plan(design, "set1", random.Random(seed))
        (check,) = (index for index, place in enumerate(plan) if design.at(place)[0].role is Role.ATTENTION)
        assert design.script_in(plan) == design.script_in(written_plan(design, "set1"))
        followers.add(plan[check + 1])

    assert followers == set(trials[1:])


def test_shuffling_keeps_trials_within_their_blocks():
    design = small_design(shuffle=True)
    written = trials_in(design, written_plan(design, "set2"))
    scripts = {
        tuple(trials_in(design, draw_plan(design, "set2", random.Random(seed)))) for seed in range(500)
    }

    assert len(scripts) == 6 * 6
    assert all(sorted(script[:3]) + sorted(script[3:]) == written for script in scripts)
