"""What the upgrade does with a language model's replies."""

import json

import pytest

from models_engine.llm.budget import need_of
from models_engine.llm.interview import Wording
from models_engine.llm.parameters import LanguageParameters
from studies import upgrades
from studies.modelling.language_models import StudyLedger
from studies.modelling.predictions import catch_up
from studies.modelling.runs import note_for
from studies.models import RequestBudget, Run
from studies.results.exports import replies_table
from tests.language_servers import standing_in
from tests.stored.opening import FOLDER, restore
from tests.stored.test_one_home import rewritten
from tests.studies.building import unwatched


@pytest.mark.parametrize(
    ("text", "first_token", "texts"),
    [
        ("B", {}, ["B"]),
        ("I cannot tell.", {}, ["I cannot tell."]),
        ("B) The bag, because she never saw it move.", {}, ["B) The bag, because she never saw it move."]),
        ("B) The bag, because she never saw it being moved to", {"B": 0.9}, []),
        ("C) She thinks that the ball is in the shed", {}, ["C) She thinks that the ball is in the shed"]),
        ("**The bag, because she never saw it move.**", {}, ["**The bag, because she never saw it move.**"]),
        ("步骤1：首先我们需要考虑她看到", {}, None),
        ("", {}, None),
        ("Step 1: Let me think about how many marbles the", {}, None),
        ("A. Drawer\nB. Bag\nC. Shed", {}, None),
        ("<think>Okay", {"<think>": 1}, None),
    ],
)
def test_an_answer_or_an_abstention_is_kept_and_a_failure_is_not(text, first_token, texts):
    prompt = "Where?\nA) Drawer\nB) Bag\nC) She thinks that the ball is in the shed"
    reply = upgrades.model_reply(
        {"text": text, "first_token": first_token, "served_as": ""},
        {"settings": {"max_tokens": 12}, "prompt": prompt},
    )
    assert (reply and reply["texts"]) == texts


def add_failures_and_samples(tables):
    """Returns the prompts of the rows, of which the first two fail, and the next two are samples of one wording."""
    rows = tables["studies_modelreply"]
    for row, text in zip(rows, ("", "Step 1: Let me think about how much the agent", "B", "C"), strict=False):
        row["document"] = json.dumps({"text": text, "first_token": {}, "served_as": "old"})
    rows[3]["question"] = rows[2]["question"]
    rows[4]["label"] = "since-removed"
    for stored in tables["studies_scriptpass"]:
        if "remarks" in stored["document"]:
            stored["document"]["remarks"] |= {"replies": 72, "unread": 2, "abstained": {"a sound": 2}}
    return [json.loads(row["question"])["prompt"] for row in rows]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_stored_replies_are_kept_less_the_failures_and_serve_their_run_again(settings, tmp_path):
    prompts = rewritten(FOLDER / "4" / "backup.zip", tmp_path / "backup.zip", add_failures_and_samples)
    (tmp_path / "home").mkdir()
    restore(tmp_path / "backup.zip", settings, tmp_path / "home")
    budget, run = RequestBudget.objects.get(), Run.objects.get(label="lm")
    table = replies_table(budget.study)
    assert [row[table.columns.index("prompt")] for row in table.rows] == prompts[2:]
    assert "2 of 72 replies could not be read; it abstained on 2 items with a sound" in note_for(run)
    assert "reading its replies has changed since it ran" in note_for(run)

    parameters = LanguageParameters(**run.parameters)
    wordings = [Wording((prompt,), parameters, run.seed, 2, marks=list("ABCDEFG")) for prompt in prompts]
    replies = StudyLedger(budget).stored([wording.digest for wording in wordings])
    assert wordings[2].texts(replies) == ["B", "C"]
    assert [need_of([wording], replies, None).least for wording in wordings] == [1, 1] + [0] * 70

    predictions = list(run.passes.values_list("pk", flat=True))
    with standing_in() as server:
        settings.LLM_URL = server.url
        catch_up(budget.study, unwatched, retry_failed=True)
    assert (list(run.passes.values_list("pk", flat=True)), budget.left, server.bodies) == (predictions, 0, [])
