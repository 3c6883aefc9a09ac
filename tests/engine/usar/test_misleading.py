"""Files that could be read as something that they do not say."""

import datetime
import io
import json

import openpyxl
import pytest

from models_engine.errors import InputError
from models_engine.networks.model_cards import format_score
from models_engine.usar import (
    BeliefOptions,
    LabelledMission,
    Upload,
    load_classifier,
    read_beliefs,
    read_mission,
    read_missions,
    summarize,
    train_beliefs,
    train_utterances,
)
from models_engine.usar.beliefs.examples import UNLABELLED, Example
from models_engine.usar.held_out import share

EVENTS = (
    "time_s,callsign,event,value,trial\n10,Red,place_marker,1,t1\n100,Red,place_marker,2,t1\n180,,end,,t1"
)
BELIEFS = "callsign,start_s,end_s,legend\n"


def read(*texts):
    return read_mission([Upload(text.encode(), f"{place}.csv") for place, text in enumerate(texts)])


def coded(reading):
    example = Example.of(
        LabelledMission(reading.mission, reading.beliefs), load_classifier("keywords"), BeliefOptions()
    )
    counts, labels = example.sequences(detected=False)
    return [
        (label, actions) for label, actions in zip(labels[0], counts[0].sum(axis=1), strict=True) if actions
    ]


@pytest.fixture
def messages(simulated_files):
    (log,) = (data for name, data in simulated_files.items() if name.endswith(".metadata"))
    return [json.loads(line) for line in log.splitlines()]


def as_log(messages, name="t1.metadata"):
    return Upload("\n".join(map(json.dumps, messages)).encode(), name)


def test_markers_in_view_are_numbered_by_their_placement_if_the_frames_do_not(simulated, messages):
    for message in messages:
        for block in message["data"].get("blocks") or ():
            block.pop("marker_type", None), block.pop("owner", None)
    assert summarize(read_mission([as_log(messages)])).players == summarize(simulated).players

    unplaced = [message for message in messages if "marker_x" not in message["data"]]
    assert "markers with no number" in read_mission([as_log(unplaced)]).notes[0]


def test_a_renamed_log_finds_its_fields_of_view_and_is_told_if_they_match_nothing(simulated, messages):
    views = [message for message in messages if "blocks" in message["data"]]
    main = as_log(message for message in messages if "blocks" not in message["data"])
    (reading,) = read_missions([as_log(views, "t1_FoV.metadata"), main])
    assert reading.mission.sightings == simulated.mission.sightings
    for view in views:
        view["data"]["observation"] += 10**6
    assert "match no state" in read_mission([as_log(views, "t1_FoV.metadata"), main]).notes[0]


def test_beliefs_coded_in_short_bins_keep_their_change_of_legend():
    bins = "\n".join(f"Red,{start},{start + 15},{'AB'[start >= 90]}" for start in range(0, 180, 15))
    assert coded(read(EVENTS, BELIEFS + bins)) == [(0, 1), (1, 1)]


def test_a_label_is_not_stretched_over_what_was_not_coded():
    reading = read(EVENTS, BELIEFS + "Red,0,30,A")
    assert coded(reading) == [(0, 1), (UNLABELLED, 1)]
    assert "17% for Red" in reading.notes[0]


def test_rows_of_a_mistyped_trial_are_reported():
    reading = read(EVENTS, "trial," + BELIEFS + "t1,Red,0,180,A\nt11,Red,0,180,B")
    assert reading.notes == ("Rows of 1.csv were left out, as no log is of their trial: T11.",)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["time_s,callsign,event,team\n1,Red,see_rubble,a\n2,Red,see_rubble,b"], "row 3: a second team"),
        ([EVENTS + "\n200,Red,place_marker,1,t1"], "row 5: it comes after the mission's end"),
        ([EVENTS, "start_s,text\n5,hello", "start,transcript\n0:05,Hello"], "the same speech"),
    ],
)
def test_tables_that_would_be_merged_wrongly_are_refused(texts, cause):
    with pytest.raises(InputError, match=cause):
        read(*texts)


def test_minutes_that_a_spreadsheet_took_for_hours_are_refused():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["time_s", "callsign", "event"], [datetime.time(1, 35), "Red", "see_rubble"]):
        workbook.active.append(row)
    workbook.save(file)
    with pytest.raises(InputError, match="takes a typed 1:35 for 1 hour 35"):
        read_mission([Upload(file.getvalue(), "events.xlsx")])


def test_a_victim_that_was_rescued_does_not_count_even_with_no_places():
    table = (
        "time_s,callsign,event,value\n1,Red,see_victim,regular\n2,Red,rescue,regular\n3,Red,place_marker,1"
    )
    assert summarize(read(table)).players[0].action_counts == (1, *[0] * 11)


def test_simulated_beliefs_cannot_be_attached_to_a_real_mission():
    table = Upload(b"callsign,start_s,end_s,legend,simulated\nRed,0,180,A,1", "b.csv")
    with pytest.raises(InputError, match="marked simulated"):
        read_beliefs(table, read(EVENTS).mission)


def test_one_test_team_gives_no_interval_and_unnamed_teams_say_how_theirs_was_made():
    hits = [1, 0] * 20
    assert format_score(share(hits, [1] * 40, ["a"] * 40, "")) == "0.50 (no interval from one team)"
    assert format_score(share(hits, [1] * 40, [""] * 40, "")).endswith("] (rows were resampled, not teams)")


def test_a_table_without_teams_cannot_smuggle_test_speech_into_training(tmp_path):
    pytest.importorskip("torch")
    rows = [f"this is sentence number {number},{number % 2}" for number in range(8)]
    named = "\n".join(f"{row},team{place // 2}" for place, row in enumerate(rows))
    teams = Upload(f"text,marker_related,team\n{named}".encode(), "teams.csv")
    bare = Upload("\n".join(["text,marker_related", *rows]).encode(), "bare.csv")
    with pytest.raises(InputError, match=r"bare\.csv names no teams"):
        train_utterances([teams, bare], tmp_path)
    with pytest.raises(InputError, match="in the training tables too"):
        train_utterances([teams], tmp_path, test=[bare])


def test_a_card_says_when_the_talk_model_has_heard_a_test_team(short_missions, tmp_path, one_thread):
    talk = load_classifier("keywords")
    talk.teams = frozenset(mission.team for mission, _ in short_missions)
    card = train_beliefs(short_missions, tmp_path, BeliefOptions(restarts=1, epochs=1), talk=talk)
    assert f"the speech of test teams ({card.split.test_teams[0]})" in " ".join(card.notes)
