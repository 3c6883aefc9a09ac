import re

import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.usar import (
    TINY_ENCODER,
    Card,
    Upload,
    UtteranceOptions,
    load_classifier,
    read_card,
    summarize_labels,
    train_utterances,
)
from models_engine.usar.held_out import detection_scores
from models_engine.usar.utterances.classifiers import classify_table
from tests.engine.usar.logs import table

pytestmark = pytest.mark.usefixtures("one_thread")

POSITIVE = ("i marked the room", "two means victim", "marker here")
NEGATIVE = ("go left", "okay go right", "there is a victim here", "okay", "one left", "the room there")


class Cancelled(Exception):
    pass


def speech(teams=("t1", "t2", "t3", "t4"), name="speech.csv", extra=""):
    rows = [
        f"{team},{text},{int(text in POSITIVE)}{extra and ',1'}"
        for team in teams
        for text in POSITIVE + NEGATIVE
    ]
    return table("\n".join([f"team,text,marker_related{extra}", *rows]), name)


@pytest.fixture
def options(toy_encoder):
    return lambda **more: UtteranceOptions(
        **{"encoder": toy_encoder, "learning_rate": 0.02, "repeats": 2} | more
    )


def test_the_defaults_are_the_papers_recipe():
    paper = UtteranceOptions()
    assert (paper.dropout, paper.hidden_size, paper.batch_size, paper.epochs, paper.repeats) == (
        0.3,
        64,
        16,
        1,
        20,
    )
    assert (paper.encoder, paper.rate_for(110_000_000)) == ("google-bert/bert-base-uncased", 1e-5)


def test_a_trained_model_is_scored_on_other_teams_and_loads_to_give_those_answers(options, tmp_path):
    card = train_utterances([speech()], tmp_path, options(epochs=25))
    assert (len(card.split.train_teams), len(card.split.test_teams), card.split.test_size) == (3, 1, 9)
    assert not set(card.split.train_teams) & set(card.split.test_teams)
    assert (card.scores["bert"]["f1"].value, card.scores["bert"]["recall_without_keyword"].value) == (1, 1)
    assert card.scores["keywords"]["recall"].value == pytest.approx(2 / 3)
    assert read_card(tmp_path) == Card.read(card.model_dump(mode="json")) == card
    assert {path.suffix for path in tmp_path.rglob("*.*")} <= {".json", ".safetensors", ".txt"}

    classified = classify_table(
        load_classifier(tmp_path), table("id,Utterance\n007,two means victim\n8,\n9,go left")
    )
    assert list(classified.columns) == ["id", "utterance", "probability", "predicted"]
    assert (classified["id"].tolist(), classified["predicted"].tolist()) == (["007", "8", "9"], [1, 0, 0])


def test_an_utterances_probability_does_not_depend_on_its_batch(options, tmp_path):
    train_utterances([speech()], tmp_path, options())
    model, texts = load_classifier(tmp_path), [*POSITIVE, *NEGATIVE, "go " * 500, "okay"]
    alone = [model.probabilities([text])[0] for text in texts]
    np.testing.assert_allclose(model.probabilities(texts), alone, atol=1e-5)
    assert len(set(alone)) == len(texts) - 1


def test_a_batch_in_parts_trains_as_the_whole_batch_would(options, toy_encoder, monkeypatch):
    from models_engine.usar.utterances import network

    def head(pass_cost):
        monkeypatch.setattr(network, "PASS_COST_TOKENS", pass_cost)
        monkeypatch.setattr(
            network.Bert, "train", lambda self, mode=True: super(network.Bert, self).train(False)
        )
        texts = ["go " * length for length in range(1, 17)]
        return network.fine_tune(texts, np.arange(16) % 2 == 0, options(repeats=1)).head[1].weight.grad

    np.testing.assert_allclose(head(1), head(10**6), atol=1e-6)


def test_the_threshold_is_tuned_without_a_look_at_the_test_table(options, tmp_path):
    tuned = options(validation="leave-one-team-out", tune_threshold=True)
    flipped = table("team,text,marker_related\nt9,go left,1\nt9,marker here,0")
    first = train_utterances([speech(("t1", "t2"))], tmp_path / "a", tuned, test=[speech(("t9",))])
    second = train_utterances([speech(("t1", "t2"))], tmp_path / "b", tuned, test=[flipped])
    assert (first.parameters, first.validation) == (second.parameters, second.validation)
    assert first.validation["bert"]["recall"].items == 18
    assert (tmp_path / "a/head.safetensors").read_bytes() == (tmp_path / "b/head.safetensors").read_bytes()


def test_simulated_speech_marks_the_model_and_never_enters_the_test_beside_real_speech(options, tmp_path):
    card = train_utterances(
        [speech(), speech([f"s{n}" for n in range(9)], "made.csv", ",simulated")], tmp_path, options()
    )
    assert (card.simulated, load_classifier(tmp_path).simulated) == (True, True)
    assert [(source.simulated, source.use) for source in card.data] == [
        (False, "train and test"),
        (True, "train"),
    ]
    assert "simulated" in card.tables()[0].title


def test_simulated_teams_alone_can_teach_map_talk(options, tmp_path):
    card = train_utterances([], tmp_path, options(label="about_map", simulated_teams=2))
    assert [(source.name.split(", ")[1], source.use) for source in card.data] == [
        ("training phrasings", "train"),
        ("test phrasings", "test"),
    ]
    with pytest.raises(InputError, match="finds map talk, and marker talk is needed"):
        load_classifier(tmp_path, "marker")


def test_cancelling_leaves_an_older_model_as_it_was_and_makes_no_folder(options, tmp_path):
    def cancel(done, total):
        if done > total / 2:
            raise Cancelled

    older = train_utterances([speech()], tmp_path / "old", options())
    for name in ("old", "new"):
        with pytest.raises(Cancelled):
            train_utterances([speech()], tmp_path / name, options(seed=1), cancel)
    assert read_card(tmp_path / "old") == older
    assert sorted(path.name for path in tmp_path.glob("*/*")) == [
        "card.json",
        "encoder",
        "head.safetensors",
        "heard.json",
    ]
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("tables", "test", "cause"),
    [
        ([], [], "at least one table"),
        ([table("words,marker_related\nhi,1")], [], "no column 'text'"),
        ([table("text,marker_related\nhi,1\nho,maybe")], [], "row 3: marker_related must be 1 or 0"),
        ([table("text,marker_related\nhi,0\nho,0")], [], "needs both 1s and 0s"),
        ([speech()], [speech(("t1",))], "Team t1 is in both"),
        ([speech()], [speech(("T1",))], "Team t1 is in both"),
    ],
)
def test_tables_that_cannot_be_learnt_are_refused(options, tmp_path, tables, test, cause):
    with pytest.raises(InputError, match=cause):
        train_utterances(tables, tmp_path, options(), test=test)


def test_a_folder_of_other_files_is_not_written_over(options, tmp_path):
    (tmp_path / "thesis.tex").write_text("")
    with pytest.raises(InputError, match="is not a trained model"):
        train_utterances([speech()], tmp_path, options())


def test_an_encoder_that_cannot_be_had_is_named_and_keywords_offered(options, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(
        InputError, match=r"nobody/nothing .* could not be downloaded .* `keywords` needs no download"
    ):
        train_utterances([speech()], tmp_path / "model", options(encoder="nobody/nothing"))


@pytest.mark.parametrize("lost", ["head.safetensors", "encoder/model.safetensors", "card.json"])
def test_a_damaged_model_is_refused(options, tmp_path, lost):
    train_utterances([speech()], tmp_path, options())
    (tmp_path / lost).write_bytes(b"{")
    with pytest.raises(InputError, match=r"damaged|no usable encoder"):
        load_classifier(tmp_path)


def test_a_label_table_is_summarized():
    summary = summarize_labels(
        table("Team,Text,Marker related,map_related,start_s\na,hi,yes,0,5\nb,ho,TRUE,,9")
    )
    assert (summary.utterances, summary.teams, summary.labels) == (
        2,
        2,
        {"marker_related": 2, "map_related": 0},
    )
    with pytest.raises(InputError, match="no column of 1s and 0s"):
        summarize_labels(table("text\nhi"))


def test_precision_recall_and_f1_match_a_hand_count():
    truth, predicted = np.array([1, 1, 1, 1, 0, 0], bool), np.array([1, 1, 0, 0, 1, 0], bool)
    scores = detection_scores(truth, predicted, list("ababab"))
    assert [each.value for each in scores.values()] == pytest.approx([2 / 3, 1 / 2, 4 / 7])


def test_keywords_score_on_real_speech_as_the_datas_notes_say(outside_data):
    frame = classify_table(load_classifier("keywords"), Upload.at(outside_data / "speech/test.csv"))
    scores = detection_scores(
        (frame["marker_related"] == "1").to_numpy(), frame["predicted"].to_numpy(bool), frame["team"]
    )
    assert [round(scores[name].value, 2) for name in ("precision", "recall")] == [0.99, 0.87]


@pytest.mark.slow
@pytest.mark.beyond_ci
@pytest.mark.parametrize("seeds", [1, 3])
def test_the_tiny_encoder_finds_marker_talk_in_real_speech_of_unseen_teams(outside_data, tmp_path, seeds):
    train, test = ([Upload.at(outside_data / "speech" / name)] for name in ("train.csv", "test.csv"))
    cards = [
        train_utterances(train, tmp_path, UtteranceOptions(encoder=TINY_ENCODER, seed=seed), test=test)
        for seed in range(seeds)
    ]
    assert np.mean([card.scores["bert"]["f1"].value for card in cards]) >= 0.80


@pytest.mark.slow
def test_the_card_records_the_encoders_commit_and_that_commit_is_what_is_loaded(
    options, tmp_path, monkeypatch
):
    """By any other revision than main, transformers never asks its public service to convert weights."""
    import transformers

    load, revisions = transformers.AutoModel.from_pretrained, []

    def watched(name, **settings):
        revisions.append(settings.get("revision"))
        return load(name, **settings)

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", watched)
    commit = train_utterances([speech()], tmp_path / "first", options(encoder=TINY_ENCODER)).parameters[
        "revision"
    ]
    again = train_utterances([speech()], tmp_path / "again", options(encoder=TINY_ENCODER, revision=commit))
    assert re.fullmatch("[0-9a-f]{40}", commit)
    assert (revisions, again.parameters["revision"]) == ([commit, commit], commit)
    assert len(load_classifier(tmp_path / "again", "marker").detect(["A marker"])) == 1


def test_a_folder_has_no_revision(options, tmp_path):
    with pytest.raises(InputError, match="is a folder, which has no revision"):
        train_utterances([speech()], tmp_path, options(revision="main"))
