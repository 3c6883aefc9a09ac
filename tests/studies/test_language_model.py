"""A language model in a study, against a stand-in server and a real one."""

import csv
import io
import json
import threading
import time
from collections import Counter

import pytest
from django.core.management import call_command

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.llm.client import Server, send
from models_engine.llm.parameters import PREAMBLE, LanguageParameters
from models_engine.llm.protocol import Request
from studies import jobs
from studies.admin.owned import admin_url
from studies.design.archive import copy_study, packed
from studies.design.blank_study import blank_study
from studies.design.drafts import change_draft
from studies.design.model_preview import preview_of
from studies.design.parts import changed
from studies.design.publishing import publish
from studies.importing import EXAMPLE
from studies.modelling.runs import add_run, note_for, remove_run, run_again
from studies.models import Job, ModelReply, Run
from studies.participation.simulation import simulate
from studies.results.cohort import Cohort
from studies.results.report import report_now, report_to_download
from tests.language_servers import KEY, SMALL_MODEL, completion, llama_server, standing_in
from tests.studies.building import export, published, set_draft, small_design, unwatched, work
from tests.studies.by_hand import TASK, design_with
from tests.studies.folders import opened_study, written
from tests.studies.forms import submit
from tests.studies.taking import finishers

STORIES = "trial,text,question,prompt,type,options,truth\n" + "".join(
    f"t{number},Story {number}.,where,Where?,choice,Box|Basket,Box\n" for number in range(6)
)


@pytest.fixture
def stories(owner, tmp_path):
    return opened_study(owner, written(tmp_path, {"trials.csv": STORIES}), shuffle="true")


def ran(study, label="lm", **parameters):
    add_run(study, label, "language-model", {"model": "m"} | parameters)
    work()
    return Run.objects.get(version=study.live, label=label)


def shares(run):
    return [list(prediction.values()) for prediction in run.passes.first().predictions.values()]


def test_a_server_on_this_machine_is_reached_without_the_environments_proxy(stories, server, monkeypatch):
    with standing_in() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        assert not ran(stories).error
    assert server.bodies


def test_with_no_server_nothing_is_added_and_the_message_says_what_to_set(stories, researcher):
    with pytest.raises(InputError, match="ONLOOKER_LLM_URL"):
        call_command("study", "add-model", "s", "language-model", "--set", "model=m")
    assert (
        "ONLOOKER_LLM_URL"
        in researcher.get(admin_url(stories, "add_model") + "?from=language-model", follow=True).text
    )
    assert not Run.objects.filter(model="language-model").exists()


def test_the_form_shows_the_very_prompt_and_the_count_before_anything_is_sent(stories, server, researcher):
    url, fields = (
        admin_url(stories, "add_model") + "?from=language-model",
        {"set_model": "m", "set_preamble": "<b>Hi"},
    )
    page = submit(researcher, url, **fields)
    other = submit(researcher, url, **fields | {"set_model": "n"}, seen=page.context["seen"])
    work()
    assert (other.status_code, server.bodies, "&lt;b&gt;Hi" in page.text) == (200, [], True)
    assert "6 items in 12 new requests, or up to 48" in page.text

    assert submit(researcher, url, **fields, seen=page.context["seen"]).status_code == 302
    work()
    assert (len(server.prompts), page.context["preview"].prompt in server.prompts) == (12, True)
    assert server.keys == {f"Bearer {KEY}"}


def test_a_first_picker_is_uniform_and_neither_people_nor_reports_nor_a_new_run_ask_again(
    stories, server, settings
):
    settings.LLM_CONCURRENCY, server.delay_s = 3, 0.05
    assert shares(ran(stories)) == [[0.5, 0.5]] * 6
    finishers(stories, 3)
    work()
    note = report_now(Cohort(stories), unwatched).provenance.runs["lm"].note
    assert ("training data" in note, "served as stand-in-1" in note) == (True, True)
    assert {row["probability"] for row in export(stories, "predictions") if row["model"] == "lm"} == {"0.5"}
    remove_run(stories, "lm")
    ran(stories)
    assert (len(server.bodies), server.most_at_once) == (12, 3)
    ran(stories, "other", preamble="Be brief.")
    assert len(server.bodies) == 24


@pytest.mark.parametrize("trouble", [429, 500, "slow"])
def test_a_request_that_fails_is_sent_again_and_one_that_was_answered_is_not(
    stories, server, settings, trouble
):
    settings.LLM_TIMEOUT_S, settings.LLM_CONCURRENCY, tries = 1, 12, Counter()

    def answer(body):
        tries[json.dumps(body)] += 1
        if tries[json.dumps(body)] > 1 or "Story 2" not in body["messages"][0]["content"]:
            return completion("B", B=1)
        time.sleep(1.5 * (trouble == "slow"))
        return 504 if trouble == "slow" else trouble, {"error": {"message": "Later"}}

    server.answer = answer
    assert shares(ran(stories)) == [[0.5, 0.5]] * 6
    assert (len(server.answered), len(set(server.answered)), len(server.bodies) >= 14) == (12, 12, True)


@pytest.mark.parametrize(
    ("reply", "cause", "tries"),
    [
        ((401, {"error": {"message": f"Bad key {KEY}"}}), "refused the key (401)", 1),
        ((400, {"error": {"message": f"Too long, {KEY}"}}), "400: ", 1),
        ((503, b"Down"), "503: Down", 4),
        (b"<html>A proxy", "no chat completion", 1),
        ({"choices": []}, "no chat completion", 1),
    ],
)
def test_a_run_that_fails_half_way_says_why_keeps_its_replies_and_goes_on_from_there(
    stories, server, settings, caplog, reply, cause, tries
):
    settings.LLM_CONCURRENCY, usual = 1, server.answer
    server.answer = lambda body: usual(body) if len(server.bodies) <= 5 else reply
    run = ran(stories)
    assert (cause in run.error, len(server.bodies), ModelReply.objects.count()) == (True, 5 + tries, 5)
    assert KEY not in run.error + caplog.text + "".join(Job.objects.values_list("error", flat=True))

    server.answer = usual
    run_again(stories, "lm")
    work()
    assert (len(server.bodies), shares(run)) == (12 + tries, [[0.5, 0.5]] * 6)


def test_without_probabilities_it_samples_and_nonsense_is_counted_and_stays_text(stories, server, researcher):
    nonsense = f"=HYPERLINK(1) <script>\0\ud800 {KEY}"
    server.answer = lambda body: completion(
        nonsense if "Story 0" in body["messages"][0]["content"] else "Basket"
    )
    run = ran(stories, samples=4)
    assert (shares(run), len(server.bodies)) == ([[0, 1]] * 5, 24)
    assert "4 of 24 replies could not be read; it abstained on 1 item with replies" in note_for(run)
    record = b"".join(researcher.get(admin_url(stories, "replies")).streaming_content).decode()
    rows = list(csv.DictReader(io.StringIO(record)))
    assert {row["reply"] for row in rows} == {"Basket", "'=HYPERLINK(1) <script>? [the key]"}
    assert sorted(row["prompt"] for row in rows) == sorted(server.prompts)
    assert KEY.encode() not in b"".join(packed(stories))


def test_a_cancelled_run_sends_no_more_holds_up_no_report_and_waits_to_be_run_again(
    stories, server, settings, monkeypatch
):
    monkeypatch.setattr("studies.jobs.PROGRESS_INTERVAL_S", 0)
    settings.LLM_CONCURRENCY, server.delay_s = 2, 0.02
    finishers(stories, 2)
    work()
    add_run(stories, "lm", "language-model", {"model": "m"})
    job = Job.objects.get(queue="language")
    assert "still running" in report_to_download(Cohort(stories)).provenance.runs["lm"].note

    jobs.run(job.pk, lambda done, total: ModelReply.objects.count() >= 3 and jobs.cancel(job))
    finishers(stories, 1)
    call_command("score", "s")
    work()
    assert 3 <= len(server.bodies) == ModelReply.objects.count() < 12
    assert "cancelled" in report_now(Cohort(stories), unwatched).provenance.runs["lm"].note
    run_again(stories, "lm")
    work()
    assert len(server.bodies) == 12
    assert report_now(Cohort(stories), unwatched).groups[0].models["lm"]["log_loss"].responses == 18


def test_neither_a_new_version_a_simulation_nor_a_copy_sends_what_was_cancelled(owner, server):
    study = blank_study("s", owner, "A study")
    set_draft(study, changed(design_with(TASK)))
    add_run(study, "lm", "language-model", {"model": "m"})
    publish(study)
    jobs.cancel(Job.objects.get(queue="language"))
    change_draft(study, "An edit", lambda design: changed(design, minutes=9))
    publish(study)
    publish(copy_study(study, "copy", owner))
    with pytest.raises(InputError, match="lm was cancelled"):
        simulate(study, 1, batch="b", observer="lm", progress=unwatched)
    work()
    assert server.bodies == []


def test_a_request_is_not_tried_again_once_the_run_is_cancelled(server):
    def answer(body):
        cancelled.wait(30)
        time.sleep(0.2)
        return 429, {}

    def progress(done, total):
        if server.bodies:
            cancelled.set()
            raise KeyboardInterrupt

    cancelled, server.answer = threading.Event(), answer
    with pytest.raises(KeyboardInterrupt):
        send(
            Server(server.url, "", retries=2),
            [Request(("Which?",), LanguageParameters(model="m"), 0, True)],
            print,
            progress,
        )
    assert len(server.bodies) == 1


def test_the_cap_holds_before_and_during_a_run_and_a_copy_of_the_study_sends_nothing(
    stories, server, settings
):
    settings.LLM_MAX_REQUESTS = 11
    with pytest.raises(InputError, match="more than 11 requests"):
        preview_of(stories, "language-model", {"model": "m"}, 0)
    settings.LLM_MAX_REQUESTS, server.answer = 20, lambda body: completion("A")
    assert ("more than 20 requests" in ran(stories).error, len(server.bodies)) == (True, 12)
    copy = copy_study(stories, "copy", stories.owner)
    publish(copy)
    assert not copy.live.runs.filter(model="language-model").exists()


def test_a_presets_instructions_are_sent_and_history_adds_the_reveals_if_they_fit(owner, server):
    study = published(small_design(conditions=1), owner)
    study.live.runs.all().delete()
    ran(study)
    alone, server.bodies = server.prompts, []
    assert all(
        prompt.startswith(PREAMBLE) and "It likes one of the objects best" in prompt for prompt in alone
    )
    assert {prompt.count("A grid,") for prompt in alone} == {2}
    ran(study, "yoked", history=True)
    assert {(prompt.count("A grid,"), prompt.count("It has reached")) for prompt in server.prompts} == {
        (3, 2), (4, 3), (5, 4), (6, 4), (7, 4),
    }  # fmt: skip
    with pytest.raises(InputError, match="max_characters is 2,500"):
        preview_of(study, "language-model", {"model": "m", "history": True, "max_characters": 2500}, 0)


def test_it_abstains_on_what_it_cannot_be_shown_and_one_that_sees_gets_pictures_and_frames(owner, server):
    study = opened_study(owner, EXAMPLE)
    assert "with pictures or film, which it was not set to see" in note_for(ran(study))
    assert all(isinstance(prompt, str) for prompt in server.prompts)
    note = note_for(ran(study, "sees", sees=True, frames=3))
    assert ("with a sound" in note, "not set to see" in note) == (True, False)
    parts = [prompt for prompt in server.prompts if isinstance(prompt, list)]
    assert {1, 3} <= {sum(part["type"] == "image_url" for part in prompt) for prompt in parts}
    assert not any(name.name in json.dumps(server.bodies) for name in (EXAMPLE / "media").iterdir())


def test_it_takes_every_format_that_is_scored():
    from models_engine.llm.observer import SCORED
    from models_engine.scoring.scales import SCALES

    assert set(SCORED) == set(SCALES)
    assert not catalog.observer_class("language-model").runs_by_default


@pytest.mark.slow
def test_a_real_small_model_reads_a_plain_story(owner, settings, tmp_path):
    table = "trial,text,question,prompt,type,options\n" + "".join(
        f"{pet},Ann has one pet. It is a {pet}.,pet,What is Ann's pet?,choice,A cat|A horse\n"
        for pet in ("cat", "horse")
    )
    study = opened_study(owner, written(tmp_path / "lab", {"trials.csv": table}), instructions="")
    with llama_server(tmp_path) as settings.LLM_URL:
        run = ran(study, model=SMALL_MODEL, preamble="")
    cat, horse = shares(run)
    assert cat[0] > horse[0]
    assert all(json.loads(reply.document)["first_token"] for reply in ModelReply.objects.all()[:4])
    assert f"served as {SMALL_MODEL}" in note_for(run)
