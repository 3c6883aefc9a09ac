"""Arriving from a platform, being given a place or turned away, and going back."""

import logging
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from studies.admin.owned import admin_url
from studies.design.publishing import set_intake
from studies.models import Identity, Pool, Study, Visit
from studies.participation.assignment import held_since
from studies.participation.quality import set_excluded
from studies.recruiting import RECRUITERS
from tests.studies.by_hand import (
    CHECK,
    CONSENT,
    PAGES,
    PROLIFIC,
    QUIZ,
    TASK,
    answer,
    from_prolific,
    open_study,
)
from tests.studies.forms import submit
from tests.studies.taking import Taker, enter

RIGHT = ("yes", "left", "left", "left")
STAND_IN = "http://127.0.0.1:9"
FRAME = {"workerId": "A1B2", "assignmentId": "X1", "hitId": "H", "turkSubmitTo": STAND_IN}


def choose(researcher, study, slug, **fields):
    reply = submit(researcher, f"{admin_url(study, 'platform')}?from={RECRUITERS[slug].name}", **fields)
    study.refresh_from_db()
    return reply


@pytest.mark.parametrize(
    ("slug", "fields", "query", "parameters", "way_back"),
    [
        ("open", {}, "", {}, None),
        (
            "prolific",
            {"complete_code": "C0DE"},
            "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
            {"PROLIFIC_PID": "5f1a"},
            {"url": "https://app.prolific.com/submissions/complete?cc=C0DE", "form": None},
        ),
        (
            "mturk",
            {"complete_code": "C0DE", "origins": f"{STAND_IN}/"},
            "",
            FRAME,
            {"url": f"{STAND_IN}/mturk/externalSubmit", "form": {"assignmentId": "X1", "code": "C0DE"}},
        ),
        ("mturk", {"origins": "http://127.0.0.1:7"}, "", FRAME, None),
        (
            "connect",
            {"complete_url": f"{STAND_IN}/done/abc"},
            "",
            {"participantId": "AB12"},
            {"url": f"{STAND_IN}/done/abc", "form": None},
        ),
        (
            "sona",
            {"id_parameter": "id", "complete_url": f"{STAND_IN}/credit?credit_token=T0K&survey_code=XXXX"},
            "?id=%SURVEY_CODE%",
            {"id": "4711"},
            {"url": f"{STAND_IN}/credit?credit_token=T0K&survey_code=4711", "form": None},
        ),
    ],
)
def test_each_recruiter_has_its_link_and_its_way_back(
    researcher, owner, slug, fields, query, parameters, way_back
):
    study = open_study(owner)
    assert choose(researcher, study, slug, **fields).status_code == 302
    assert researcher.get(admin_url(study)).context["link"] == f"http://testserver/s/hand/{query}"

    taker = Taker(study, parameters=parameters)
    before = Client().get("/s/hand/").text + str(answer(taker, *RIGHT[:-1]))
    assert not any(secret in before for secret in ("C0DE", "T0K", "done/abc"))
    assert answer(taker, "left")["end"]["exit"] == way_back


@pytest.mark.parametrize(
    ("slug", "fields", "cause"),
    [
        ("prolific", {}, "needs its completion code"),
        ("sona", {"complete_url": STAND_IN}, "survey_code=XXXX"),
        ("open", {"complete_url": "javascript:alert(1)"}, "must start with https://"),
        ("open", {"complete_code": "=1+1"}, "Use letters"),
        ("mturk", {"origins": "https://a.example; script-src *"}, "write an origin"),
    ],
)
def test_settings_that_would_strand_a_finisher_are_refused(researcher, owner, slug, fields, cause):
    study = open_study(owner)
    assert cause in choose(researcher, study, slug, **fields).text
    assert study.recruiting_document == {"format_version": 1}


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({}, "lacks your PROLIFIC_PID"),
        ({"workerId": "A1"}, "lacks your PROLIFIC_PID"),
        ({"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"}, "placeholder"),
        ({"PROLIFIC_PID": "=cmd,1"}, "not valid"),
    ],
)
def test_a_link_without_a_proper_id_says_so(owner, parameters, cause):
    reply = enter(open_study(owner, recruiting_document=PROLIFIC), parameters=parameters)
    assert (reply.status_code, Identity.objects.count()) == (400, 0)
    assert cause in reply.json()["detail"]


def test_an_id_has_one_visit_in_any_browser_and_a_finisher_sees_the_code_again(owner):
    study = open_study(owner, recruiting_document=PROLIFIC)
    end = answer(from_prolific(study, "ab12"), *RIGHT)["end"]
    set_intake(study, "closed")
    assert from_prolific(study, " AB12").look().json()["end"] == end
    assert Visit.objects.count() == 1


def test_an_assignment_id_identifies_nobody_and_a_preview_takes_no_place(owner):
    study = open_study(owner, recruiting_document={"recruiter": "mturk", "origins": [STAND_IN]})
    preview = enter(study, parameters={"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE"})
    assert (preview.json()["code"], Identity.objects.count()) == ("not_accepted", 0)
    assert Taker(study, parameters=FRAME).token != Taker(study, parameters=FRAME | {"workerId": "Z9"}).token

    again = Taker(study, parameters=FRAME | {"assignmentId": "X2"})
    assert answer(again, *RIGHT)["end"]["exit"]["form"]["assignmentId"] == "X2"


def test_only_listed_sites_may_frame_the_study(owner):
    open_study(owner, slug="framed", recruiting_document={"recruiter": "mturk", "origins": [STAND_IN]})
    open_study(owner, slug="plain")
    framed, plain = (Client().get(f"/s/{slug}/").headers for slug in ("framed", "plain"))
    assert f"frame-ancestors {STAND_IN}" in framed["Content-Security-Policy"]
    assert "X-Frame-Options" not in framed
    assert "frame-ancestors 'none'" in plain["Content-Security-Policy"]


def test_a_full_study_turns_people_away_until_a_place_is_freed(owner):
    study = open_study(owner, recruiting_document=PROLIFIC, quotas={"all": 1})
    Taker(study, Pool.SIMULATED), Taker(study, Pool.PREVIEW)
    assert enter(study, parameters={"PROLIFIC_PID": "looker"}, begin=False).json() == {"token": None}
    first = from_prolific(study, "first")

    full = enter(study, parameters={"PROLIFIC_PID": "second"}).json()
    assert (full["code"], full["end"]["exit"]["url"]) == ("study_full", f"{STAND_IN}/back?cc=STUDY_FULL")
    answer(first, *RIGHT)
    set_excluded(first.visit, True, by=owner, reason="A bot")
    assert enter(study, parameters={"PROLIFIC_PID": "second"}).status_code == 201


def test_someone_whose_place_lapsed_may_finish_and_is_flagged_if_it_has_gone(owner):
    study = open_study(owner, quotas={"all": 2})
    late, lucky = Taker(study), Taker(study)
    Visit.objects.update(last_active_at=held_since(study))
    Taker(study)
    for taker in (lucky, late):
        assert answer(taker, *RIGHT)["end"]["outcome"] == "complete"
    assert (lucky.visit.over_quota, late.visit.over_quota) == (False, True)


def test_unequal_quotas_fill_in_step(owner):
    study = open_study(owner, conditions=("a", "b", "c"), quotas={"a": 2, "b": 6, "c": 0})
    assert sorted(Taker(study).visit.condition for _ in range(4)) == list("abbb")
    assert sorted(Taker(study).visit.condition for _ in range(4)) == list("abbb")
    assert enter(study).json()["code"] == "study_full"


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_200_simultaneous_arrivals_fill_four_conditions_and_no_more(owner):
    study = open_study(owner, conditions=tuple("abcd"), quotas=dict.fromkeys("abcd", 50))

    def arrive(number):
        try:
            return enter(study).status_code
        finally:
            connection.close()

    # PostgreSQL allows 100 connections, as a server's threads do; the others queue behind them.
    with ThreadPoolExecutor(40) as crowd:
        statuses = list(crowd.map(arrive, range(210)))
    assert (statuses.count(201), statuses.count(403)) == (200, 10)
    assert [Visit.objects.filter(condition=key).count() for key in "abcd"] == [50] * 4


def test_a_paused_study_asks_newcomers_to_wait_and_lets_others_finish(researcher, owner):
    study = open_study(owner)
    taker = Taker(study)
    researcher.post(admin_url(study, "intake", "paused"))
    assert enter(study).json() == {
        "code": "paused",
        "detail": "This study is paused. Please try again later.",
    }
    assert answer(taker, *RIGHT)["end"]["outcome"] == "complete"


def test_people_who_took_a_barred_study_are_turned_away(researcher, owner):
    earlier = open_study(owner, slug="earlier", recruiting_document=PROLIFIC)
    answer(from_prolific(earlier, "took"), "yes")
    answer(from_prolific(earlier, "declined"), "no")
    study = open_study(owner, recruiting_document=PROLIFIC)
    submit(researcher, admin_url(study, "places"), barred_studies=[earlier.pk])
    replies = [enter(study, parameters={"PROLIFIC_PID": pid}) for pid in ("took", "declined", "new")]
    assert [reply.json().get("code") for reply in replies] == ["ineligible", None, None]


def test_a_small_screen_is_turned_away_and_may_come_back_on_a_large_one(owner):
    study = open_study(owner, min_screen_width=1000, min_screen_height=600)
    small = enter(study, key="k" * 16, screen_width=390, screen_height=844).json()
    assert (small["code"], Visit.objects.count()) == ("unsuitable_device", 0)
    assert enter(study, key="k" * 16, screen_width=1000, screen_height=600).status_code == 201


def test_a_quiz_allows_two_tries_with_the_instructions_at_hand(owner):
    study = open_study(owner, PAGES, QUIZ, TASK, recruiting_document=PROLIFIC)
    passer, failer = from_prolific(study, "passer"), from_prolific(study, "failer")
    second = answer(passer, "", "dogs")
    assert (second["steps_done"], second["step"]["attempt"]) == (1, 2)
    assert [page["html"] for page in second["step"]["quiz"]["instructions"]] == [
        "<p>Pick <strong>cats</strong>.</p>\n"
    ]
    assert passer.send(2, "cats").json()["code"] == "already_answered"
    assert answer(passer, "cats", *RIGHT[1:])["end"]["outcome"] == "complete"
    assert passer.send(2, "dogs").json() == second
    assert list(
        passer.visit.responses.filter(position=2).order_by("attempt").values_list("answer", flat=True)
    ) == ["dogs", "cats"]

    assert failer.send(1, attempt=2).json()["code"] == "out_of_order"
    end = answer(failer, "", "dogs", "dogs")["end"]
    assert (end["outcome"], end["exit"]["url"]) == ("failed_quiz", f"{STAND_IN}/back?cc=FAILED_QUIZ")


def test_a_second_try_that_was_never_earned_stores_nothing(owner):
    taker = Taker(open_study(owner, QUIZ, TASK))
    answer(taker, "cats")
    assert taker.send(1, "dogs", attempt=2).json()["code"] == "already_answered"
    assert taker.visit.responses.count() == 1


def test_failed_checks_end_the_visit_only_where_the_study_says_so(owner):
    study = open_study(owner, CONSENT, CHECK, PAGES)
    assert answer(Taker(study), "yes", "never", "")["end"]["outcome"] == "complete"
    Study.objects.update(rules_document={"end_at_failed_checks": 1})
    assert answer(Taker(study), "yes", "never")["end"]["outcome"] == "failed_attention"


def test_no_token_id_or_address_reaches_a_log_or_the_answers(owner, caplog):
    caplog.set_level(logging.DEBUG)
    study = open_study(owner, recruiting_document=PROLIFIC)
    Client().get("/s/missing/?PROLIFIC_PID=secretpid")
    taker = from_prolific(study, "secretpid")
    taker.client.defaults["REMOTE_ADDR"] = "127.9.9.9"
    assert taker.send(1, "maybe").status_code == 400
    answer(taker, *RIGHT)
    assert "Bad Request" in caplog.text
    stored = str([list(rows.values()) for rows in (taker.visit.responses, taker.visit.events)])
    for secret in (taker.token, "secretpid", "127.9.9.9"):
        assert secret not in caplog.text + stored
