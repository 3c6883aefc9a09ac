"""An acknowledged answer is never lost or doubled."""

import re

import pytest
from django.db import IntegrityError, connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from studies.design.publishing import set_intake
from studies.models import Event, Outcome, Response
from studies.participation import responses
from tests.studies.taking import Taker


def stored(taker):
    rows = taker.visit.responses.order_by("position", "slot")
    return list(rows.values_list("position", "answer"))


def test_every_answer_is_stored_in_order_and_the_end_gives_a_code(study):
    taker = Taker(study)
    end = taker.finish()

    assert stored(taker) == [
        (position, value) for position, values in taker.given.items() for value in values
    ]
    assert len(stored(taker)) == 1 + 2 * 6 + 1 + 3
    assert re.fullmatch("C[A-Z2-9]{7}", end["completion_code"])
    assert taker.look().json()["end"] == end


def test_timing_replays_and_lost_focus_are_kept(study):
    taker = Taker(study)
    position = taker.go_to_trial()
    taker.send(position, "up", "blue", submit_ms=1500, replays=2, focus_lost=1)

    rows = Response.objects.filter(position=position).values_list(
        "rt_ms", "submit_ms", "replays", "focus_lost"
    )
    assert list(rows) == [(900, 1500, 2, 1)] * 2


def test_a_repeat_gets_the_same_reply_and_stores_nothing_even_much_later(study):
    taker = Taker(study)
    position = taker.go_to_trial()
    first = taker.send(position, "up", "blue")
    end = taker.finish()
    before = stored(taker)

    assert taker.send(position, "up", "blue").content == first.content
    assert taker.send(len(taker.visit.plan)).json()["end"] == end
    assert stored(taker) == before


@pytest.mark.parametrize(
    ("ahead", "values", "status", "code", "cause"),
    [
        (0, ["sideways", "blue"], 400, "invalid_answer", "must be one of up, "),
        (0, ["up", " "], 400, "invalid_answer", "an answer is required"),
        (0, ["up"], 400, "invalid_answer", "takes 2 answers, not 1"),
        (0, ["up", "blue", "blue"], 400, "invalid_answer", "takes 2 answers, not 3"),
        (0, ["up", None], 400, "invalid_request", "value"),
        (0, ["up", "blue\0"], 400, "invalid_request", "null character"),
        (0, ["up", "x" * 10_001], 400, "invalid_request", "10000 characters"),
        (1, ["up", "blue"], 409, "out_of_order", "The next step is 4, not 5"),
        (-4, [], 409, "out_of_order", "The next step is 4, not 0"),
        (10**30, [], 409, "out_of_order", "The next step is 4"),
        (-3, ["no"], 409, "already_answered", "answers are final"),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause_and_stores_nothing(study, ahead, values, status, code, cause):
    taker = Taker(study)
    position = taker.go_to_trial()

    reply = taker.send(position + ahead, *values)

    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert cause in reply.json()["detail"]
    assert stored(taker) == [(1, "yes")]
    assert taker.visit.steps_done == position - 1


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        ("{", "application/json", 400),
        ("[]", "application/json", 400),
        ("null", "application/json", 400),
        ('{"answers": [{"value": "yes", "rt_ms": -1}]}', "application/json", 400),
        ('{"answers": [{"value": "yes"}], "replays": 1e99}', "application/json", 400),
        ('{"answers": [{"value": "\\ud800"}]}', "application/json", 400),
        ("[" * 100_000, "application/json", 400),
        ("answers=yes", "text/plain", 415),
        ('{"answers": "' + "x" * 3_000_000 + '"}', "application/json", 413),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_request_is_refused_in_the_same_shape(study, body, content_type, status):
    reply = Taker(study).client.post("/api/v1/visit/steps/1/", body, content_type)

    assert (reply.status_code, set(reply.json())) == (status, {"code", "detail"})
    assert not Response.objects.exists()


@pytest.mark.parametrize("header", [{}, {"Authorization": "Visit "}, {"Authorization": "Visit unknown"}])
def test_only_the_token_opens_a_visit(study, header):
    Taker(study)
    reply = Client(headers=header).get("/api/v1/visit/")

    assert (reply.status_code, reply.json()["code"]) == (401, "no_such_visit")


def test_the_database_refuses_a_second_row_for_a_question(study):
    Taker(study).send(1, "yes")
    row = Response.objects.values().get()

    with pytest.raises(IntegrityError):
        Response.objects.create(**row | {"id": None, "answer": "no"})


def test_declining_consent_ends_the_visit_without_a_code(study):
    taker = Taker(study)

    assert taker.send(1, "no").json()["end"] == {
        "outcome": "no_consent",
        "completion_code": "",
        "exit": None,
        "withdrawn": False,
        "contact": "",
    }
    assert taker.send(2).json()["code"] == "visit_ended"


def test_there_is_no_code_unless_every_answer_is_stored(study):
    taker = Taker(study)
    last = len(taker.visit.plan)
    taker.go_until(lambda step: step["position"] == last)
    Response.objects.filter(position=1).delete()

    assert taker.send(last).json()["code"] == "answers_missing"
    assert (taker.visit.outcome, taker.visit.completion_code) == (Outcome.UNDER_WAY, "")


def test_someone_who_has_begun_can_finish_a_closed_study(study):
    taker = Taker(study)
    set_intake(study, "closed")

    assert taker.finish()["outcome"] == "complete"


def test_a_failed_attention_check_is_flagged_and_the_visit_goes_on(study):
    taker = Taker(study)
    step = taker.go_until(lambda step: step["title"] == "A quick question")["step"]
    taker.send(step["position"], "daily")
    taker.finish()

    assert (taker.visit.failed_checks, taker.visit.finished, taker.visit.excluded) == (1, True, False)


def test_storing_a_trial_takes_three_queries(study):
    taker = Taker(study)
    position = taker.go_to_trial()
    with CaptureQueriesContext(connection) as queries:
        taker.send(position, "up", "blue")

    verbs = [query["sql"].split()[0] for query in queries if "SAVEPOINT" not in query["sql"]]
    assert verbs == ["SELECT", "INSERT", "UPDATE"]


def test_a_browser_can_log_only_known_events_and_only_so_many(study, monkeypatch):
    monkeypatch.setattr(responses, "MAX_BROWSER_EVENTS", 2)
    client = Taker(study).client
    statuses = [
        client.post("/api/v1/visit/events/", {"kind": kind}, "application/json").status_code
        for kind in ("excluded", "resumed", "reconnected", "resumed")
    ]

    assert statuses == [400, 204, 204, 204]
    assert list(Event.objects.order_by("pk").values_list("kind", flat=True)) == ["resumed", "reconnected"]
