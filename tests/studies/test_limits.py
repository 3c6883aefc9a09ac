"""Requests that are too large, too many or malformed, and text that tries to be markup."""

import logging
import os
import subprocess
import sys
from html.parser import HTMLParser

import pytest
import schemathesis
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from models_engine.questions import Choice, Option, Question, Text
from observer_site.logs import WithoutSecrets
from observer_site.wsgi import application
from studies.access import issue_token
from studies.admin.owned import admin_url
from studies.document import Block, Role, Step
from studies.participation import enrolment
from tests.site import MANAGE
from tests.studies.building import work
from tests.studies.by_hand import CONSENT, PAGES, QUIZ, SURVEY, TASK, answer, block, choice, open_study
from tests.studies.forms import submit
from tests.studies.taking import Taker, enter

MARKUP = '"><marquee onstart=alert(1)>'


@pytest.mark.parametrize("questions", [1, 40])
def test_storing_a_step_takes_three_queries(owner, questions):
    step = Step(key="s", title="S", questions=tuple(choice(f"q{n}", "a", "b") for n in range(questions)))
    taker = Taker(open_study(owner, PAGES, block(Role.TASK, step), PAGES))
    taker.look()

    def statements(position, *values):
        with CaptureQueriesContext(connection) as made:
            assert taker.send(position, *values).status_code == 200
        return [query["sql"].split()[0] for query in made if "SAVEPOINT" not in query["sql"]]

    # A visit's first step also asks whether the person has meanwhile taken a study that bars them.
    assert statements(1) == ["SELECT", "SELECT", "UPDATE"]
    assert statements(2, *["a"] * questions) == ["SELECT", "INSERT", "UPDATE"]


def test_arrivals_past_the_rate_wait_while_those_who_have_come_go_on(owner, monkeypatch):
    monkeypatch.setattr(enrolment, "MAX_ARRIVALS_A_MINUTE", 3)
    study, other = open_study(owner), open_study(owner, slug="other")
    assert [enter(study, key=letter * 16).status_code for letter in "abcda"] == [201, 201, 201, 429, 200]
    assert enter(other).status_code == 201
    study.identities.update(arrived_at="2000-01-01T00:00Z")
    assert enter(study).status_code == 201


def test_a_stranger_cannot_upload_a_large_file_and_a_researcher_can(researcher):
    def status(client, url):
        return client.post(url, {"archive": SimpleUploadedFile("a.zip", bytes(3 * 2**20))}).status_code

    assert status(Client(enforce_csrf_checks=True), "/admin/login/") == 413
    assert status(researcher, "/admin/studies/study/add/?from=an archive") == 200


def test_the_log_has_no_media_key_and_no_quoted_row():
    text = "Not Found: /api/v1/media/pabc-3.SECRET/clip.mp4\nDETAIL:  Key (token)=(SECRET) already exists."
    line = WithoutSecrets().format(logging.makeLogRecord({"msg": text}))
    assert line == "Not Found: /api/v1/media/KEY/clip.mp4\nDETAIL: (left out)"


@pytest.mark.slow
def test_the_deployment_checks_are_clean_behind_https():
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "observer_site.settings",
        "ONLOOKER_BEHIND_HTTPS_PROXY": "1",
    }
    command = [sys.executable, MANAGE, "check", "--deploy", "--fail-level", "WARNING"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "no issues" in result.stdout, result.stderr


def test_every_page_has_a_strict_policy(researcher, owner):
    for url in (admin_url(open_study(owner)), "/s/hand/", "/admin/login/"):
        directives = set(researcher.get(url).headers["Content-Security-Policy"].split("; "))
        assert directives == {
            *("default-src 'self'", "img-src 'self' data:", "object-src 'none'"),
            *("base-uri 'none'", "form-action 'self'", "frame-ancestors 'none'"),
        }


def test_markup_stays_text_on_every_page(researcher, owner):
    class Finder(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag != "marquee"
            assert "onstart" not in dict(attributes)

    options = Choice(options=(Option(value=MARKUP, label=MARKUP), Option(value="b", label="B")))
    questions = (
        Question(key="pick", prompt=MARKUP, format=options),
        Question(key="say", prompt=MARKUP, format=Text()),
    )
    steps = (
        Step(
            key=f"s{n}",
            title=MARKUP,
            text=f"{MARKUP} {n}",
            questions=questions,
            truths={"pick": MARKUP},
            factors={"f": f"{MARKUP}{n}"},
        )
        for n in range(2)
    )
    study = open_study(owner, Block(key="b", title=MARKUP, role=Role.TASK, steps=tuple(steps)))
    submit(researcher, admin_url(study, "basics"), title=MARKUP)
    submit(researcher, admin_url(study, "publish"))
    takers = [Taker(study) for _ in range(3)]
    Finder().feed(takers[0].look().json()["step"]["html"])
    for taker, pick in zip(takers, (MARKUP, "b", "b"), strict=True):
        taker.send(1, pick, MARKUP), taker.send(2, MARKUP, MARKUP)
    submit(researcher, admin_url(takers[2].visit, "exclude"), reason=MARKUP)
    researcher.get(admin_url(study, "report"))
    work()
    pages = [
        (),
        ("design",),
        ("block", 0),
        ("step", 0, 0),
        ("edit_step", 0, 0),
        ("question", 0, 0, 0),
        ("report",),
    ]
    for url in (*(admin_url(study, *page) for page in pages), admin_url(takers[2].visit), "/s/hand/"):
        page = researcher.get(url).text
        assert "marquee" in page, url
        Finder().feed(page)


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_generated_requests_meet_no_server_error_and_replies_keep_to_the_schema(owner):
    study = open_study(owner, CONSENT, PAGES, QUIZ, TASK, SURVEY)
    finished, fresh = Taker(study), Taker(study)
    answer(finished, "yes", "", "cats", "left", "left", "left", "ok")
    work()
    bearer = issue_token(owner, "fuzz")[1]
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", application)
    statuses = set()
    for result in schema.get_all_operations():
        operation = result.ok()
        visit = finished if "withdrawal" in operation.path else fresh
        authorization = f"Visit {visit.token}" if "/visit" in operation.path else f"Bearer {bearer}"
        cases = operation.as_strategy()
        if operation.body or operation.query:
            cases |= operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)

        def check(case, authorization=authorization):
            near = {"slug": "hand", "position": 1}
            for parts in ({}, {name: near[name] for name in near if name in case.path_parameters}):
                case.path_parameters = case.path_parameters | parts
                reply = case.call(headers={"Authorization": authorization})
                is_json = "json" in reply.headers.get("content-type", [""])[0]
                case.validate_response(
                    reply, checks=[not_a_server_error, *[response_schema_conformance] * is_json]
                )
                statuses.add(reply.status_code)

        fuzzed = settings(max_examples=40 if operation.body else 10, suppress_health_check=list(HealthCheck))
        fuzzed(given(cases)(lambda case: check(case)))()
    assert {200, 201, 204, 400, 404} <= statuses
