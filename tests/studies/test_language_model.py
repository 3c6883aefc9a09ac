"""A language model in a study, against a stand-in server and a real one."""

import csv
import inspect
import io
import json
import re
import time
from collections import Counter
from functools import partial

import pytest
from django.core.management import call_command

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.gridworld.episode import Episode
from models_engine.llm.parameters import PREAMBLE
from models_engine.llm.protocol import as_text
from observer_site import settings as site_settings
from studies import jobs
from studies.admin.owned import admin_url
from studies.design.archive import copy_study, packed
from studies.design.blank_study import blank_study
from studies.design.drafts import change_draft
from studies.design.model_preview import preview_of
from studies.design.parts import changed, with_part
from studies.design.publishing import publish
from studies.design.trial_order import written_plan
from studies.document import Role
from studies.importing import EXAMPLE
from studies.modelling.language_models import interviews_in
from studies.modelling.predictions import complete_run
from studies.modelling.runs import add_run, design_teaches, note_for, remove_run, run_again
from studies.modelling.trained_models import model_kind
from studies.models import Job, ModelReply, Run, Script, Version
from studies.participation.simulation import simulate
from studies.results.cohort import Cohort
from studies.results.report import report_now, report_to_download
from tests.faults.cluster import COMPOSE
from tests.language_providers import Anthropic, LlamaCpp, OpenAIPlain, OpenAIReasoning
from tests.language_servers import KEY, SMALL_MODEL, completion, first_token_shares, llama_server, standing_in
from tests.studies.building import export, published, set_draft, small_design, unwatched, work
from tests.studies.by_hand import TASK, design_with
from tests.studies.folders import opened_study, written
from tests.studies.forms import submit
from tests.studies.taking import Taker, finishers
from tests.studies.test_no_leaks import TO_BLUE, TO_GREEN, WORLD

STORIES = "trial,text,question,prompt,type,options,truth\n" + "".join(
    f"t{number},Story {number}.,where,Where?,choice,Box|Basket,Box\n" for number in range(6)
)


@pytest.fixture
def stories(owner, tmp_path):
    return opened_study(owner, written(tmp_path, {"trials.csv": STORIES}), shuffle="true")


def ran(study, label="lm", requests=1000, **parameters):
    add_run(study, label, "language-model", {"model": "m"} | parameters, requests=requests)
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
    assert (page.context["preview"].items, page.context["preview"].need[:2]) == (6, (12, 12 + 6 * 64))
    assert 'name="requests" value="430"' in page.text

    fields["seen"] = page.context["seen"]
    assert "It needs at least 13" in submit(researcher, url, **fields, requests=12).text
    assert submit(researcher, url, **fields).status_code == 200
    assert submit(researcher, url, **fields, requests=13).status_code == 302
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
    assert (len(server.prompts), server.most_at_once) == (12, 3)
    ran(stories, "other", preamble="Be brief.")
    assert len(server.prompts) == 24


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
    assert (len(server.answered), len(set(server.answered)), len(server.prompts) >= 14) == (13, 13, True)


@pytest.mark.parametrize(
    ("reply", "cause", "tries"),
    [
        ((401, {"error": {"message": f"Bad key {KEY}"}}), "refused the key", 1),
        ((400, {"error": {"message": f"Too long, {KEY}"}}), "400: ", 1),
        ((503, b"Down"), "503: “Down", 4),
        (b"<html>A proxy", "no chat completion", 1),
        ({"choices": []}, "no chat completion", 1),
    ],
)
def test_a_run_that_fails_half_way_says_why_keeps_its_replies_and_goes_on_from_there(
    stories, server, settings, caplog, reply, cause, tries
):
    settings.LLM_CONCURRENCY, usual = 1, server.answer
    server.answer = lambda body: usual(body) if len(server.prompts) <= 5 else reply
    run = ran(stories)
    assert (cause in run.error, len(server.prompts), ModelReply.objects.count()) == (True, 5 + tries, 5)
    assert KEY not in run.error + caplog.text + "".join(Job.objects.values_list("error", flat=True))

    server.answer = usual
    run_again(stories, "lm")
    work()
    assert (len(server.prompts), shares(run)) == (12 + tries, [[0.5, 0.5]] * 6)


def test_without_probabilities_it_samples_and_nonsense_is_counted_and_stays_text(stories, server, researcher):
    nonsense = f"=HYPERLINK(1) <script>\0\ud800 {KEY}"
    server.answer = lambda body: completion(
        nonsense if "Story 0" in body["messages"][0]["content"] else "Basket"
    )
    run = ran(stories, samples=4)
    assert (shares(run), len(server.prompts)) == ([pytest.approx([0.1, 0.9])] * 5, 24)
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
    add_run(stories, "lm", "language-model", {"model": "m"}, requests=99)
    job = Job.objects.get(queue="language")
    assert "still running" in report_to_download(Cohort(stories)).provenance.runs["lm"].note

    jobs.run(job.pk, lambda done, total: ModelReply.objects.count() >= 3 and jobs.cancel(job))
    finishers(stories, 1)
    call_command("score", "s")
    work()
    assert 3 <= len(server.prompts) == ModelReply.objects.count() < 12
    assert "cancelled" in report_now(Cohort(stories), unwatched).provenance.runs["lm"].note
    run_again(stories, "lm")
    work()
    assert len(server.prompts) == 12
    assert report_now(Cohort(stories), unwatched).groups[0].models["lm"]["log_loss"].responses == 18


def test_neither_a_new_version_a_simulation_nor_a_copy_sends_what_was_cancelled(owner, server):
    study = blank_study("s", owner, "A study")
    set_draft(study, changed(design_with(TASK)))
    add_run(study, "lm", "language-model", {"model": "m"}, requests=99)
    publish(study)
    jobs.cancel(Job.objects.get(queue="language"))
    change_draft(study, "An edit", lambda design: changed(design, minutes=9))
    publish(study)
    publish(copy_study(study, "copy", owner))
    with pytest.raises(InputError, match="lm was cancelled"):
        simulate(study, 1, batch="b", observer="lm", progress=unwatched)
    work()
    assert server.bodies == []


def test_the_cap_holds_before_and_during_a_run_and_a_copy_of_the_study_sends_nothing(
    stories, server, settings
):
    settings.LLM_MAX_REQUESTS = 11
    with pytest.raises(InputError, match="more than 11 requests"):
        preview_of(stories, "language-model", {"model": "m"}, 0)
    settings.LLM_MAX_REQUESTS, server.answer = 20, lambda body: completion("A")
    with pytest.raises(InputError, match="limit for a run is 20"):
        ran(stories, requests=21)
    assert ("needs at least 384 more" in ran(stories, requests=20).error, len(server.bodies)) == (True, 1)
    copy = copy_study(stories, "copy", stories.owner)
    publish(copy)
    assert not copy.live.runs.filter(model="language-model").exists()


def test_a_presets_instructions_are_sent_and_by_default_the_reveals_too_if_they_fit(owner, server):
    study = published(small_design(conditions=1), owner)
    study.live.runs.all().delete()
    assert "not shown the earlier trials" in note_for(ran(study, history=False))
    alone, server.bodies = server.prompts, []
    assert all(
        prompt.startswith(PREAMBLE) and "It likes one of the objects best" in prompt for prompt in alone
    )
    assert {prompt.count("A grid,") for prompt in alone} == {2}
    assert "not shown" not in note_for(ran(study, "yoked"))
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


def command(*arguments):
    printed = io.StringIO()
    call_command("study", *arguments, stdout=printed, stderr=printed)
    return printed.getvalue()


def last_prompts(owner, slug, design):
    """The prompts of the design's last trial, with the default parameters."""
    study = blank_study(slug, owner, "A study")
    set_draft(study, design)
    places = design.script_in(written_plan(design, design.conditions[0]))
    asked = interviews_in(
        Script(version=Version(study=study, content_id=study.draft_id), places=places), {"model": "m"}, 0
    )
    last = design.at(places[-1])[1].item_ids
    return [as_text(wording.prompt) for item, each in asked if item in last for wording in each.wordings]


def test_a_test_trials_prompt_changes_with_each_training_walk_and_with_no_truth_or_future(owner):
    design = small_design(conditions=1)
    training, test = (number for number, block in enumerate(design.blocks) if block.role is Role.TASK)

    def walked(actions, **changes):
        return {"stimulus": Episode(world=WORLD, actions=actions), "cut": 1} | changes

    def prompts(slug, last_trial, trained_on=None):
        edited = design
        for place, changes in {
            (test, len(design.blocks[test].steps) - 1): last_trial,
            **(trained_on or {}),
        }.items():
            edited = with_part(edited, place, partial(changed, **changes))
        return last_prompts(owner, slug, edited)

    goal = next(name for name in design.blocks[test].steps[-1].truths if "goal" in name)
    usual = prompts("usual", walked(TO_BLUE, truths={goal: "blue"}))
    assert usual == prompts(
        "other", walked(TO_GREEN, truths={goal: "green"}, factors={"level": "x"}, reveal=True)
    )
    for number in range(3):
        blue, green = (
            prompts(f"{name}{number}", walked(TO_BLUE), {(training, number): walked(actions)})
            for name, actions in (("blue", TO_BLUE), ("green", TO_GREEN))
        )
        assert set(blue).isdisjoint(green)


def test_the_endings_of_practice_trials_are_in_the_prompts_by_default(owner):
    design = small_design(conditions=1)
    training = next(number for number, block in enumerate(design.blocks) if block.role is Role.TASK)
    practised = with_part(design, (training,), partial(changed, role=Role.PRACTICE))
    assert design_teaches(practised)
    assert {prompt.count("It has reached") for prompt in last_prompts(owner, "s", practised)} == {1 + 3}


def test_feedback_turns_history_on_and_people_who_saw_the_same_things_share_requests(owner, server, tmp_path):
    study = opened_study(owner, written(tmp_path, {"trials.csv": STORIES}), feedback="true", shuffle="false")
    assert "Each prompt holds the earlier trials" in " ".join(
        preview_of(study, "language-model", {"model": "m"}, 0).sentences()
    )
    ran(study)
    finishers(study, 3)
    work()
    assert len(server.prompts) == 12
    assert {
        prompt.count("The right answer was: Box") for prompt in server.prompts if "Story 5" in prompt
    } == {5}


def test_a_condition_that_is_shown_no_endings_gets_history_like_the_others(owner):
    design = small_design(conditions=2)
    for number, block in enumerate(design.blocks):
        if block.role is Role.TASK and block.condition == design.conditions[0]:
            steps = [changed(step, reveal=False) for step in block.steps]
            design = with_part(design, (number,), partial(changed, steps=steps))
    assert {prompt.count("A grid,") for prompt in last_prompts(owner, "s", design)} == {7}


@pytest.mark.parametrize(
    ("provider", "reasoning_tokens", "note"),
    [
        (OpenAIPlain, 0, "it was asked to answer at once"),
        (OpenAIPlain, 2000, "the server reported no thinking"),
        (Anthropic, 2000, "the server reported no thinking"),
        (OpenAIReasoning, 0, "it thought before answering"),
    ],
)
def test_the_note_says_that_a_model_thought_only_if_it_did(stories, server, provider, reasoning_tokens, note):
    provider().serve(server)
    assert note in note_for(ran(stories, samples=2, reasoning_tokens=reasoning_tokens))


def test_the_preview_says_how_much_output_a_request_may_hold(stories, server):
    said = command("add-model", "s", "language-model", "--set", "model=m", "--preview")
    assert "64 samples, with up to 32 in one request. A model that thinks may write 8,400 tokens" in said


def test_a_removed_run_spends_nothing_that_was_accepted_for_the_next_with_its_label(stories, server):
    add_run(stories, "lm", "language-model", {"model": "dear"}, requests=99)
    removed = Run.objects.get(label="lm")
    remove_run(stories, "lm")
    add_run(stories, "lm", "language-model", {"model": "cheap"}, requests=99)
    with pytest.raises(InputError, match="has been removed"):
        complete_run(removed, unwatched)
    assert server.bodies == []


def test_a_command_sends_nothing_until_its_requests_are_accepted_and_then_shows_the_tokens(
    stories, server, researcher
):
    served, adding = OpenAIPlain().serve(server), ("add-model", "s", "language-model", "--set", "model=m")
    for too_few in ((), ("--requests", "12")):
        with pytest.raises(
            InputError, match=r"needs 12 to 396 new requests.*Nothing was sent.*--requests 430"
        ):
            command(*adding, *too_few)
    work()
    assert (server.bodies, stories.budgets.count()) == ([], 0)
    command(*adding, "--requests", "20")
    work()
    used = f"13 requests, with {served.tokens_in:,} input and {served.tokens_out} output tokens. It may send 7 more."
    assert used in command("requests", "s", "language-model")
    assert f"<strong>{served.tokens_in:,}</strong> input" in researcher.get(admin_url(stories)).text
    with pytest.raises(InputError, match="has no language model other"):
        command("requests", "s", "other")


def test_new_participants_stay_within_what_was_accepted_and_a_mere_visitor_costs_no_report_its_row(
    owner, server, tmp_path, researcher
):
    study = opened_study(owner, written(tmp_path, {"trials.csv": STORIES}), feedback="true", shuffle="true")
    finishers(study, 2)
    preview = preview_of(study, "language-model", {"model": "m"}, 0)
    assert "each new participant, real or simulated, adds about 12 to 396" in " ".join(preview.sentences())
    assert "one more request for each order of trials" in " ".join(preview.sentences())
    run = ran(study, requests=preview.need.least + 1)
    sent = len(server.bodies)
    while study.live.scripts.count() == run.passes.count():
        visitor = Taker(study)
    work()
    assert len(server.bodies) == sent == preview.need.least + 1
    assert "waiting for you to accept" in researcher.get(admin_url(study, "monitor")).text
    assert report_now(Cohort(study), unwatched).groups[0].models["lm"]["log_loss"].responses == 12

    visitor.finish()
    report = report_now(Cohort(study), unwatched)
    work()
    assert ("lm" in [each.model for each in report.groups[0].answering], len(server.bodies)) == (False, sent)
    assert "0 left of those accepted" in report.provenance.runs["lm"].note
    assert submit(researcher, admin_url(study, "model_requests", run.pk)).status_code == 302
    work()
    assert report_now(Cohort(study), unwatched).groups[0].models["lm"]["log_loss"].responses == 18
    assert "waiting" not in researcher.get(admin_url(study)).text


def reword(study, text):
    def edit(design):
        number = next(number for number, block in enumerate(design.blocks) if block.role is Role.TASK)
        return with_part(design, (number, 0), partial(changed, stimulus=None, text=text))

    change_draft(study, "An edit", edit)
    study.refresh_from_db()


def test_publishing_says_what_it_will_send_and_sends_no_more_than_was_accepted(stories, server, researcher):
    ran(stories, requests=15)
    url = admin_url(stories, "publish")
    reword(stories, "A new story.")
    assert "lm will need 2 to 66 new requests" in command("publish", "s")
    work()
    assert len(server.bodies) == 15

    reword(stories, "A third story.")
    assert "It has 0 left of those accepted, so it will wait" in researcher.get(url).text
    assert submit(researcher, url).status_code == 302
    work()
    assert len(server.bodies) == 15

    reword(stories, "A fourth story.")
    assert "lm will need 4 to 132 new requests" in researcher.get(url).text
    assert submit(researcher, url, requests_lm=4).status_code == 302
    work()
    assert (len(server.bodies), Run.objects.exclude(error="").count()) == (19, 0)


def test_the_note_counts_the_replies_that_versions_share_once(stories, server):
    server.answer = lambda body: completion("Hm" if "Story 3" in body["messages"][0]["content"] else "A")
    before = note_for(ran(stories, samples=2))
    change_draft(stories, "An edit", lambda design: changed(design, minutes=9))
    publish(stories)
    work()
    assert "2 of 12 replies could not be read; it abstained on 1 item" in before
    assert note_for(stories.live.runs.get(label="lm")) == before


def test_other_weights_under_the_same_name_get_no_old_replies_and_join_no_old_run(stories, server):
    LlamaCpp().serve(server)
    ran(stories)
    first = server.pages
    server.pages = first | {"/props": {"model_path": "/models/second.gguf"}}
    ran(stories, "second")
    assert len(server.prompts) == 24

    reword(stories, "A new story.")
    publish(stories)
    work()
    assert ("must not mix two models" in stories.live.runs.get(label="lm").error, len(server.prompts)) == (
        True,
        26,
    )
    server.pages = first
    command("requests", "s", "lm", "--requests", "2")
    work()
    assert (stories.live.runs.get(label="lm").error, len(server.prompts)) == ("", 28)


def test_a_run_that_failed_on_a_mistyped_address_goes_on_once_that_is_mended(stories, server, settings):
    with standing_in() as wrong:
        settings.LLM_URL, wrong.answer = wrong.url, lambda body: (404, b"Not found")
        run = ran(stories)
    assert "check ONLOOKER_LLM_URL" in run.error
    settings.LLM_URL = server.url
    run_again(stories, "lm")
    work()
    assert shares(run) == [[0.5, 0.5]] * 6


def test_outdated_predictions_are_replaced_only_when_the_researcher_says_so_and_can_pay(stories, server):
    run = ran(stories)
    finishers(stories, 1)
    work()
    passes = run.passes.count()
    Run.objects.filter(pk=run.pk).update(code_version="1")
    ModelReply.objects.all().delete()
    call_command("score", "s", stdout=io.StringIO())
    with pytest.raises(InputError, match="Replacing its predictions takes 12 to"):
        command("requests", "s", "lm", "--requests", "5")
    assert (run.passes.count(), len(server.prompts)) == (passes, 12)


def test_it_takes_every_format_that_is_scored():
    from models_engine.llm.observer import SCORED
    from models_engine.scoring.scales import SCALES

    assert set(SCORED) == set(SCALES)
    assert not catalog.observer_class("language-model").runs_by_default


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_a_real_servers_probabilities_are_its_models_and_reach_the_right_options(owner, settings, tmp_path):
    table = "trial,text,question,prompt,type,options\n" + "".join(
        f"{pet},Ann has one pet. It is a {pet}.,pet,What is Ann's pet?,choice,A cat|A horse\n"
        for pet in ("cat", "horse")
    )
    study = opened_study(owner, written(tmp_path / "lab", {"trials.csv": table}), instructions="")
    with llama_server(tmp_path) as settings.LLM_URL:
        run = ran(study, model=SMALL_MODEL, preamble="")
        sampled = ran(
            study, "sampled", model=SMALL_MODEL, preamble="Be brief.", probabilities=False, samples=4
        )
    # So small a model goes by an option's place more than by the story, so which pet wins shows nothing.
    predictions, replies = run.passes.first().predictions, ModelReply.objects.filter(label=run.label)
    assert (len(predictions), len(replies)) == (2, 4)
    expected = Counter()
    for reply in replies:
        prompt, served = json.loads(reply.question)["prompt"], json.loads(reply.document)["first_token"]
        letters = dict(re.findall(r"^([A-Z])\) (.+)$", prompt, re.MULTILINE))
        for letter, option in letters.items():
            # The server's weights are rounded to 8 bits, and its sums vary, by up to a tenth in all.
            assert served[letter] == pytest.approx(first_token_shares(prompt)[letter], rel=0.25)
            expected[reply.item, option] += served[letter] / sum(served[each] for each in letters) / 2
    found = {(item, option): share for item, each in predictions.items() for option, share in each.items()}
    assert found == pytest.approx(dict(expected))
    assert f"served as {SMALL_MODEL}" in note_for(run)
    # The schema makes every sample readable, and the server's two slots give two for a request.
    budget = study.budgets.get(label="sampled")
    assert (len(shares(sampled)), "could not be read" in note_for(sampled)) == (2, False)
    assert (budget.requests, budget.failures, budget.dialect["samples"]) == (1 + 4, 0, 2)
    assert budget.input_tokens > budget.output_tokens > 0


def test_compose_passes_on_the_settings_of_models_and_lets_them_reach_the_host():
    names = set(re.findall(r'"(ONLOOKER_(?:LLM|MODEL|LIBRARY)_\w+)"', inspect.getsource(site_settings)))
    for service in ("web", "short-worker", "language-worker"):
        assert {"ONLOOKER_MODEL_TIMEOUT_S"} < names <= set(COMPOSE["services"][service]["environment"])
        assert COMPOSE["services"][service]["extra_hosts"] == ["host.docker.internal:host-gateway"]


def test_the_starters_encoder_is_pinned_to_a_commit():
    assert re.fullmatch("[0-9a-f]{40}", model_kind("utterances").starter_options["revision"])
