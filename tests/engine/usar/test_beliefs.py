import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.networks.model_cards import read_card
from models_engine.plotting import figure_bytes
from models_engine.usar import (
    Belief,
    BeliefOptions,
    LabelledMission,
    Mission,
    Timeline,
    infer_timeline,
    load_belief_model,
    load_classifier,
    train_beliefs,
)
from models_engine.usar.beliefs.belief_models import STARTER_FOLDER
from models_engine.usar.beliefs.training import simulated_missions
from models_engine.usar.mission import Event, Player, Sighting, Utterance

pytestmark = pytest.mark.usefixtures("one_thread")

QUICK = BeliefOptions(epochs=2, restarts=2)
COUNTS = np.random.default_rng(0).poisson(1.0, (3, 6, 12))


def switching(team="", first=2, offset_s=0.0):
    """Red marks a regular victim with one number, talks, then marks two with the other number."""
    placed = [(20 + offset_s, first), (120, 3 - first), (150, 3 - first)]
    mission = Mission(
        trial=f"{team}-{offset_s}",
        team=team,
        duration_s=200,
        players=(Player("Red", "A"),),
        sightings=[Sighting(time_s - 2, time_s - 1, "Red", "regular") for time_s, _ in placed],
        events=[Event(time_s, "Red", "place_marker", str(number)) for time_s, number in placed],
        utterances=[
            Utterance(80, 85, "Red", r"marker $\cost$ <b>"),
            Utterance(95, 100, "Red", "my marker"),
            Utterance(160, 161, "Red", "hi"),
        ],
    )
    before, after = "AB" if first == 2 else "BA"
    return LabelledMission(mission, (Belief("Red", 0, 100, before), Belief("Red", 100, 200, after)))


def test_each_restart_is_torchs_own_gru_and_a_linear_layer():
    import torch

    from models_engine.usar.beliefs.network import Grus

    ours = Grus(BeliefOptions(restarts=3), "gru")
    for restart in range(3):
        gru = torch.nn.GRU(12, 32, batch_first=True)
        own = ours.w[restart].T, ours.u[restart].T, ours.b[restart, 0], ours.c[restart, 0]
        gru.load_state_dict(
            dict(zip(("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"), own, strict=True))
        )
        states = gru(torch.tensor(np.log1p(COUNTS), dtype=torch.float32))[0]
        torch.testing.assert_close(ours(COUNTS)[restart], states @ ours.out[restart] + ours.out_bias[restart])


@pytest.mark.parametrize("team", [False, True])
def test_only_the_team_model_looks_at_teammates_and_neither_at_their_order_or_the_future(team):
    from models_engine.usar.beliefs.network import Grus

    predict = Grus(QUICK, "team-gru" if team else "gru").probabilities
    np.testing.assert_allclose(predict(COUNTS[[2, 0, 1]]), predict(COUNTS)[[2, 0, 1]], atol=1e-6)
    np.testing.assert_allclose(predict(COUNTS[:, :4]), predict(COUNTS)[:, :4], atol=1e-6)
    assert np.allclose(predict(COUNTS[:2])[0], predict(COUNTS)[0], atol=1e-6) != team


def test_the_chain_cuts_at_the_talk_and_the_count_rule_follows_the_markers():
    mission, beliefs = switching()
    timeline = infer_timeline(mission, load_classifier("keywords"), load_belief_model("count-rule"), beliefs)
    first, second = timeline.rescuers[0].intervals
    assert (first.end_s, first.inferred, first.truth, first.probabilities["A"]) == (100, "A", "A", 2 / 4)
    assert (second.end_s, second.inferred, second.truth, second.probabilities["B"]) == (200, "B", "B", 3 / 6)
    assert timeline.notes == ("Right in 2 of 2 intervals.",)
    assert Timeline.model_validate_json(timeline.model_dump_json()) == timeline
    assert rb"marker $\cost$" in figure_bytes(timeline.figure(), "svg")


def test_with_no_votes_the_count_rule_is_undecided():
    timeline = infer_timeline(
        Mission(players=(Player("Red"),)), load_classifier("keywords"), load_belief_model("count-rule")
    )
    assert timeline.rescuers[0].intervals[0].inferred is None
    assert figure_bytes(timeline.figure(), "png").startswith(b"\x89PNG")


def test_both_missions_of_a_team_stay_on_one_side_and_the_saved_model_gives_the_scores(tmp_path):
    missions = [
        switching(f"{'team' if first == 1 else 'Team'}{n}", first, n + first / 4)
        for n in range(4)
        for first in (1, 2)
    ]
    card = train_beliefs(missions, tmp_path, BeliefOptions(restarts=2, learning_rate=0.02, epochs=5))
    assert (len(card.split.train_teams), card.split.train_size, card.split.test_size) == (3, 12, 4)
    scores = card.to_json()
    assert (scores["accuracy"]["value"], scores["simulated"]) == (1, False)
    assert {name: each["value"] for name, each in scores["baselines"].items()} == {
        "team_gru": 1,
        "split_gru": 1,
        "count_rule": 1,
        "majority": 0.5,
    }
    for team in (False, True):
        for mission, beliefs in missions:
            notes = infer_timeline(
                mission, load_classifier("keywords"), load_belief_model(tmp_path, team), beliefs
            ).notes
            assert notes[0] == "Right in 2 of 2 intervals."
            assert ("this very mission" in notes[-1]) == (mission.team.upper() in card.split.train_teams)


def test_the_test_teams_labels_do_not_reach_the_weights(short_missions, tmp_path):
    card = train_beliefs(short_missions, tmp_path / "a", QUICK)
    relabelled = [
        LabelledMission(
            mission,
            tuple(b._replace(legend="other") for b in beliefs)
            if mission.team in card.split.test_teams
            else beliefs,
        )
        for mission, beliefs in short_missions
    ]
    assert train_beliefs(relabelled, tmp_path / "b", QUICK).scores != card.scores
    assert (tmp_path / "a/gru.safetensors").read_bytes() == (tmp_path / "b/gru.safetensors").read_bytes()
    assert card.simulated
    assert load_belief_model(tmp_path / "a").simulated


def test_the_shipped_starter_is_simulated_and_each_of_its_networks_beats_counting():
    card = read_card(STARTER_FOLDER, "beliefs")
    accuracy = {name: scores["accuracy"].value for name, scores in card.scores.items()}
    assert card.simulated
    assert accuracy["count-rule"] < accuracy["gru"] < 0.8 < accuracy["split-gru"] < accuracy["near-ideal"]
    mission, beliefs = switching()
    split = load_belief_model(STARTER_FOLDER, split=True)
    assert (
        infer_timeline(mission, load_classifier("keywords"), split, beliefs)
        .rescuers[0]
        .intervals[-1]
        .inferred
        == "B"
    )


def test_progress_rises_to_the_end_and_can_cancel(short_missions, tmp_path):
    shares = []
    train_beliefs(short_missions, tmp_path / "a", QUICK, lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert shares[-1] == 1
    with pytest.raises(ZeroDivisionError):
        train_beliefs([], tmp_path / "b", QUICK, lambda done, total: 1 / 0)
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize(
    ("missions", "cause"),
    [
        ([switching("a")._replace(beliefs=())], "has no beliefs"),
        ([switching("a"), switching("b")], "given twice"),
        ([switching()._replace(mission=Mission(players=(Player("Red"),)))], "nothing to learn from"),
    ],
)
def test_missions_that_cannot_be_learnt_from_are_refused(missions, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train_beliefs(missions, tmp_path, QUICK)


@pytest.mark.slow
@pytest.mark.beyond_ci
def test_on_unseen_simulated_teams_the_gru_beats_the_majority_unless_its_labels_are_shuffled(tmp_path):
    options = BeliefOptions(simulated_teams=20, test_share=0.4)
    missions = simulated_missions(options)
    scores = train_beliefs(missions, tmp_path, options).scores
    control = train_beliefs(missions, tmp_path, options.model_copy(update={"shuffle_labels": True})).scores
    for measure in ("accuracy", "accuracy_detected_talk"):
        majority = scores["majority"][measure].value
        assert majority + 0.15 <= scores["gru"][measure].value < 0.95
        assert control["gru"][measure].value <= max(majority, 1 / 3) + 0.05
        assert control["split-gru"][measure].value <= max(majority, 1 / 3) + 0.05
    assert scores["gru"]["accuracy"].value < scores["split-gru"]["accuracy"].value
    assert scores["split-gru"]["accuracy"].value < scores["near-ideal"]["accuracy"].value
