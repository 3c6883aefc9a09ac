"""Asking a language model, against a stand-in for each kind of server."""

import copy
import csv
import threading
from contextlib import closing
from pathlib import Path

import pytest

from models_engine.errors import InputError
from models_engine.llm.asking import FIRST_FEW, ask
from models_engine.llm.budget import NotAcceptedError, need_of, wordings_of
from models_engine.llm.client import Connection, Server
from models_engine.llm.interview import Interview
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.reading import number_given, option_chosen
from models_engine.progress import unwatched
from models_engine.questions import Choice, Number, Option, Question
from tests import language_providers as providers
from tests.language_servers import KEY, MemoryLedger, completion, is_trial, standing_in


def choice(*labels):
    options = [Option(value=label, label=label) for label in labels]
    return Question(key="where", prompt="Where?", format=Choice(options=options))


WHERE = choice("Box", "Basket")
HOW_MANY = Question(key="count", prompt="How many?", format=Number(minimum=-100, maximum=10_000))
SMOOTHED = (6 + 0.5) / (8 + 1)
"""Basket's share of 8 samples, with the imagined one."""


@pytest.fixture
def server():
    with standing_in() as server:
        yield server


@pytest.fixture
def ledger():
    return MemoryLedger()


def interviews_of(stories=("A story.",), questions=(WHERE,), **parameters):
    parameters = LanguageParameters(**{"model": "m", "samples": 8} | parameters)
    return [Interview((story,), question, parameters, 0) for story in stories for question in questions]


def asked(server, ledger, *arguments, retries=6, **options):
    interviews = interviews_of(*arguments, **options)
    replies = ask(wordings_of(interviews), Server(server.url, KEY, retries=retries), ledger, unwatched)
    return [interview.answer(replies) for interview in interviews]


def after_the_trial(server, reply):
    server.answer = lambda body: completion("A", A=1) if is_trial(body) else reply


@pytest.mark.parametrize(
    ("provider", "basket", "requests", "thinks"),
    [
        (providers.OpenAIPlain, 0.75, 1 + 2 + 1, False),
        (providers.OpenAIOptionalReasoning, 0.75, 1 + 2 + 1, False),
        (providers.OpenAIReasoning, SMOOTHED, 2 + 2 + 1, True),
        (providers.Anthropic, SMOOTHED, 1 + 8 + 8, False),
        (providers.Gemini, SMOOTHED, 2 + 8 + 8, True),
        (providers.OpenRouter, SMOOTHED, 1 + 8 + 8, False),
        (providers.Ollama, 0.75, 1 + 2 + 8, False),
        (providers.VLLM, 0.75, 1 + 2 + 1, False),
        (providers.VLLMThinking, SMOOTHED, 2 + 2 + 1, True),
        (providers.LlamaCpp, 0.75, 1 + 2 + 2, False),
    ],
)
def test_each_server_works_with_only_a_name_in_as_few_requests_as_it_allows(
    server, ledger, provider, basket, requests, thinks
):
    """The requests are the trial's, the choice's and the number's."""
    served = provider().serve(server)
    offered = need_of(wordings_of(interviews_of(questions=(WHERE, HOW_MANY))).values(), {}, None).with_spare
    where, how_many = asked(server, ledger, questions=(WHERE, HOW_MANY))
    assert (where.prediction["Basket"], how_many.prediction) == pytest.approx((basket, 25))
    assert ledger.used == (requests, 0, served.tokens_in, served.tokens_out)
    assert len(server.answered) == requests <= offered
    assert bool(ledger.dialect.thinking_tokens) == thinks

    last = server.bodies[-1]
    refuses_top_p = provider in (providers.OpenAIReasoning, providers.Anthropic)
    assert (last["temperature"], last.get("top_p")) == (1, None if refuses_top_p else 1)
    assert ("seed" in last) == (provider is not providers.Gemini)
    assert served.limit(last) < 10_000
    assert all("response_format" in body for body in server.bodies if "logprobs" not in body)
    assert len({body.get("seed", number) for number, body in enumerate(server.bodies[-2:])}) == 2


def test_the_default_samples_come_in_one_request_for_each_order_where_the_server_can(server, ledger):
    providers.OpenAIPlain().serve(server)
    (answer,) = asked(server, ledger, samples=64, probabilities=False)
    assert (answer.replies, [body["n"] for body in server.bodies[-2:]], len(server.prompts)) == (
        64,
        [32, 32],
        2,
    )


@pytest.mark.parametrize("provider", [providers.OpenAIOptionalReasoning, providers.Ollama])
def test_a_model_whose_thinking_can_be_turned_off_thinks_if_it_is_given_tokens(server, ledger, provider):
    served = provider().serve(server)
    (answer,) = asked(server, ledger, reasoning_tokens=2000)
    assert answer.prediction["Basket"] == pytest.approx(SMOOTHED)
    assert served.thinks(server.bodies[-1])


def test_a_model_that_thinks_only_about_hard_questions_is_given_room_then(server, ledger):
    served = providers.OpenRouter().serve(server)
    served.thinks = lambda body: not is_trial(body)
    (answer,) = asked(server, ledger)
    assert (answer.prediction["Basket"], ledger.used.failures) == (pytest.approx(SMOOTHED), 1)


def test_the_room_to_think_shrinks_to_what_a_long_prompt_leaves(server, ledger):
    providers.VLLMThinking().serve(server)
    (answer,) = asked(server, ledger, ["so " * 5000])
    assert (answer.prediction["Basket"], ledger.dialect.thinking_tokens) == (pytest.approx(SMOOTHED), 2000)


def test_a_refusal_that_names_no_setting_leads_to_plainer_requests(server, ledger):
    server.answer = lambda body: (400, b"Bad request") if "response_format" in body else completion("A", A=1)
    assert asked(server, ledger)[0].prediction == {"Box": 0.5, "Basket": 0.5}
    assert ledger.used.requests == 3


@pytest.mark.parametrize(
    ("story", "keeps_half"),
    [
        ("so " * 9000, False),
        ("so " * 4100, False),
        ("so " * 4100, True),
        ("故事" * 9000, False),
        ("故事" * 9000, True),
    ],
    ids=["far over", "just over", "halved", "no spaces", "no spaces, halved"],
)
def test_a_prompt_that_ollama_cuts_short_stops_the_run_before_anything_is_kept(
    server, ledger, story, keeps_half
):
    providers.Ollama().serve(server).keeps_half = keeps_half
    with pytest.raises(
        InputError, match=r"cut a prompt short: it read only [24],0\d\d tokens.*OLLAMA_CONTEXT_LENGTH"
    ):
        asked(server, ledger, ["A short one.", story])
    assert (ledger.replies, ledger.used.requests <= 3) == ({}, True)


@pytest.mark.parametrize("provider", [providers.Ollama, providers.LlamaCpp])
@pytest.mark.parametrize("words", [2000, 4060])
def test_a_long_prompt_that_fits_is_checked_with_one_more_request(server, ledger, provider, words):
    provider().serve(server)
    answers = asked(server, ledger, ["so " * 1500, "so " * words])
    assert [answer.prediction["Basket"] for answer in answers] == pytest.approx([0.75, 0.75])
    assert len(server.prompts) == 4 + 1


def test_a_prompt_that_is_halved_is_found_although_one_with_more_characters_fitted(server, ledger):
    providers.Ollama().serve(server).keeps_half = True
    with pytest.raises(InputError, match="cut a prompt short"):
        asked(server, ledger, ["故事故事" * 3800 + "。" * 200, "故事故事" * 3600 + "。" * 600])
    assert len(ledger.replies) <= 2


@pytest.mark.parametrize("opening", ["A) Box\nB) Basket\n\nLet me", "A good way to think about"])
def test_the_first_token_of_recited_options_or_of_a_sentence_is_no_answer(server, ledger, opening):
    def answer(body):
        is_for_probabilities = "logprobs" in body and not is_trial(body)
        return completion(opening, "length", A=1) if is_for_probabilities else served.answer(body)

    served, server.answer = providers.Provider(), answer
    assert asked(server, ledger)[0].prediction["Basket"] == pytest.approx(SMOOTHED)


def test_a_placeholder_for_a_key_changes_no_answer_and_is_still_hidden_in_an_error(server, ledger):
    (interview,) = interviews_of(questions=[HOW_MANY])
    server.answer = lambda body: completion("10")
    replies = ask(wordings_of([interview]), Server(server.url, "1"), ledger, unwatched)
    assert interview.answer(replies).prediction == 10
    server.answer = lambda body: (401, {"error": "The text x is no key"})
    with pytest.raises(InputError, match=r"The text \[the key\] is"):
        ask(wordings_of([interview]), Server(server.url, "x"), MemoryLedger(), unwatched)


def test_a_prompt_that_llama_cpp_refuses_as_too_long_says_what_to_change(server, ledger):
    providers.LlamaCpp().serve(server)
    with pytest.raises(InputError, match=r"exceeds the available context size.*--ctx-size"):
        asked(server, ledger, ["A short one.", "so " * 5000])
    assert (ledger.replies, ledger.used.requests) == ({}, 1)


def rows_of_replies():
    with (Path(__file__).parents[1] / "inputs/replies/replies.csv").open(
        encoding="utf-8", newline=""
    ) as file:
        return [tuple(row.values()) for row in csv.DictReader(file)]


@pytest.mark.parametrize(("question", "reply", "finish_reason", "right"), rows_of_replies())
def test_no_reply_is_misread(server, ledger, question, reply, finish_reason, right):
    after_the_trial(server, completion(reply, finish_reason))
    asking = {"look": choice("Drawer", "Bag", "Shed"), "count": HOW_MANY}[question]
    (interview,) = interviews_of(questions=[asking], samples=1, probabilities=False)
    if finish_reason == "length":
        with pytest.raises(InputError, match="cut off"):
            ask(wordings_of([interview]), Server(server.url, ""), ledger, unwatched)
        assert ledger.replies == {}
        return
    first = interview.wordings[0]
    (text,) = first.texts(ask({first.digest: first}, Server(server.url, ""), ledger, unwatched))
    if question == "look":
        read = {None: "abstain", 0: "A", 1: "B", 2: "C"}[option_chosen(text, first.marks, first.labels)]
    else:
        number = number_given(text, -100, 10_000)
        read = "abstain" if number is None else f"{number:g}"
    assert read in right.removesuffix(" (out of range)").split(" or ")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion("Step 1: Let me", "length"), "limit of 400 tokens.*reasoning_tokens=1600"),
        (completion(""), "empty"),
        ({"error": {"code": 502, "message": "Upstream is down"}}, "502: “Upstream is down"),
        (completion("A", "error"), "broken off"),
    ],
)
def test_if_the_first_few_replies_all_fail_it_stops_and_says_what_to_change(server, ledger, reply, cause):
    after_the_trial(server, reply)
    with pytest.raises(InputError, match=f"first {FIRST_FEW} replies all failed.*{cause}"):
        asked(server, ledger, [f"Story {number}" for number in range(50)])
    assert (len(server.prompts), ledger.used.failures, ledger.replies) == (FIRST_FEW, FIRST_FEW, {})


def test_a_model_that_spends_all_its_tokens_on_thinking_stops_at_the_trial(server, ledger, monkeypatch):
    monkeypatch.setattr(providers, "THOUGHT_TOKENS", 20_000)
    providers.OpenAIReasoning().serve(server)
    with pytest.raises(InputError, match=r"cut off.*8,400 tokens.*reasoning_tokens=33600"):
        asked(server, ledger)
    assert server.prompts == []


def test_samples_that_are_cut_off_are_asked_again_with_another_seed_and_the_rest_are_kept(server, ledger):
    def answer(body):
        whole = providers.Provider().answer(body)
        if not is_trial(body) and len(server.prompts) <= 2:
            for cut in whole["choices"][: 8 if len(server.prompts) == 1 else 3]:
                cut |= {"finish_reason": "length", "message": {"content": "1"}}
        return whole

    server.answer = answer
    (answer,) = asked(server, ledger, questions=[HOW_MANY])
    assert (answer.replies, answer.prediction) == (8, 25)
    assert [body["n"] for body in server.bodies[1:]] == [8, 8, 3]
    assert len({body["seed"] for body in server.bodies}) == 4


def test_an_outage_inside_a_200_is_not_kept_and_is_asked_again_when_the_server_is_well(server, ledger):
    served = providers.OpenRouter().serve(server)
    asked(server, ledger, ["First."])
    served.is_down, before = True, copy.deepcopy(ledger.replies)
    with pytest.raises(InputError, match="502: “Provider disconnected"):
        asked(server, ledger, ["First.", "Second."])
    assert ledger.replies == before
    served.is_down = False
    answers = asked(server, ledger, ["First.", "Second."])
    assert [(answer.prediction["Basket"], answer.unread) for answer in answers] == [
        (pytest.approx(SMOOTHED), 0)
    ] * 2


def test_one_flagged_prompt_is_an_abstention_with_the_servers_words_and_the_rest_go_on(server, ledger):
    providers.OpenRouter().serve(server).flags = "knife"
    flagged, plain = asked(server, ledger, ["A story with a knife.", "A story."])
    assert (flagged.prediction, flagged.abstention) == (
        None,
        "a prompt that the server’s content filter blocked",
    )
    assert plain.prediction["Basket"] == pytest.approx(SMOOTHED)
    blocked = {reply.blocked for own in ledger.replies.values() for reply in own.values()}
    assert blocked == {"", "m requires moderation, and your input was flagged"}


def test_one_filtered_sample_among_others_costs_only_that_sample(server, ledger):
    served = providers.Anthropic()
    filtered = completion("", "content_filter")
    server.answer = lambda body: filtered if len(server.prompts) == 1 else served.answer(body)
    (answer,) = asked(server, ledger)
    assert (answer.replies, answer.unread, answer.prediction["Basket"] > 0.5) == (8, 1, True)


@pytest.mark.parametrize(
    ("status", "error", "cause"),
    [
        (429, {"message": "Over your quota", "code": "insufficient_quota"}, "Over your quota.*no credit"),
        (402, {"message": "Add credits", "code": 402}, "Add credits.*no credit"),
        (401, {"message": f"Wrong: {KEY}"}, r"Wrong: \[the key\].*ONLOOKER_LLM_KEY"),
        (400, {"message": "API key not valid"}, "ONLOOKER_LLM_KEY"),
        (404, {"message": "No model m"}, "No model m.*Check the model’s name"),
    ],
)
def test_what_no_retry_can_mend_is_sent_once_and_keeps_the_servers_words(
    server, ledger, status, error, cause
):
    server.answer = lambda body: (status, {"error": error})
    with pytest.raises(InputError, match=cause):
        asked(server, ledger)
    assert (len(server.bodies), ledger.used.requests) == (1, 0)


def test_a_403_is_not_called_a_bad_key(server, ledger):
    server.answer = lambda body: (403, {"error": {"message": "Not in your region"}})
    with pytest.raises(InputError, match=r"^The server answered 403: “Not in your region”\.$"):
        asked(server, ledger)


@pytest.mark.parametrize("accepted", range(14))
def test_no_more_is_sent_than_was_accepted_whatever_fails(server, accepted):
    """Every third reply is empty, and is paid for."""
    ledger = MemoryLedger(accepted)
    server.answer = lambda body: completion("") if len(server.bodies) % 3 == 0 else completion("A", A=1)
    try:
        asked(server, ledger, [f"Story {number}" for number in range(4)])
    except NotAcceptedError:
        assert len(ledger.replies) < 8
    assert len(server.bodies) == ledger.used.requests <= accepted
    assert bool(server.bodies) == (accepted > 8)


def test_a_request_is_not_tried_again_once_the_run_is_cancelled(server, ledger):
    def answer(body):
        cancelled.wait(30)
        return 429, {}

    def progress(done, total):
        if server.bodies:
            cancelled.set()
            raise KeyboardInterrupt

    cancelled, server.answer = threading.Event(), answer
    with pytest.raises(KeyboardInterrupt):
        ask(wordings_of(interviews_of()), Server(server.url, "", retries=2), ledger, progress)
    assert (len(server.bodies), ledger.used.requests) == (1, 0)


def identity(server):
    with closing(Connection(Server(server.url, "", retries=0))) as connection:
        return connection.identity("m")


@pytest.mark.parametrize(
    ("provider", "same", "other"),
    [
        (providers.LlamaCpp, {"created": 5}, {"meta": {"n_params": 8, "size": 9}}),
        (providers.VLLM, {"created": 5}, {"root": "lab/second"}),
        (providers.Ollama, {"object": "model"}, {"created": 1800000000}),
    ],
)
def test_other_weights_under_one_name_are_told_apart(server, provider, same, other):
    server.pages = copy.deepcopy(provider.pages)
    (entry,), first = server.pages["/v1/models"]["data"], identity(server)
    entry |= same
    assert identity(server) == first
    entry |= other
    assert identity(server) != first


def test_so_are_two_files_of_one_size_and_two_servers(server):
    server.pages = copy.deepcopy(providers.LlamaCpp.pages)
    first = identity(server)
    with standing_in() as elsewhere:
        elsewhere.pages = server.pages
        assert identity(elsewhere) != first
    server.pages["/props"]["model_path"] = "/models/tuned.gguf"
    assert identity(server) != first


def test_a_loopback_address_that_does_not_answer_mentions_docker():
    with standing_in() as gone:
        pass
    with pytest.raises(InputError, match=r"cannot be reached.*host\.docker\.internal"):
        identity(gone)
