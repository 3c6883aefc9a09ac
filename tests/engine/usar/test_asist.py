"""The log reader, quirk by quirk."""

import gzip
import json
from random import Random

import pytest

from models_engine.errors import InputError
from models_engine.usar import Upload, read_mission, read_missions, summarize
from models_engine.usar.mission import Event, Player, Sighting, Utterance
from models_engine.usar.reading.asist import log_scan
from models_engine.usar.reading.asist.messages import wall_s
from tests.engine.usar.logs import (
    CLIENTS,
    block,
    event,
    log,
    marker,
    message,
    read,
    skipped,
    speech,
    start,
    state,
    stop,
    triage,
    view,
    wall,
)

NAME = "HSRData_TrialMessages{}_Trial-T00042{}_Team-TM000111_Member-na_CondBtwn-2_Vers-{}.metadata"
OTHER_ID = "99999999-2222-3333-4444-555555555555"


def role(time_s, name):
    return event("Event:RoleSelected", time_s, new_role=name)


def of_other_trial(each):
    return each | {"msg": each["msg"] | {"trial_id": OTHER_ID}}


def test_the_seven_real_messages_each_read_as_they_should(outside_data):
    real = (outside_data / "asist/messages/study2_real_fragments.jsonl").read_bytes().splitlines()
    said, started, score, placed, put_down, *unused = (read_mission([Upload(line, "one")]) for line in real)
    assert started.mission.players == (
        ("Red", "A", "SaturnA_64"),
        ("Green", "B", "SaturnA_24"),
        ("Blue", "A", "SaturnA_34"),
    )
    assert (started.mission.trial, started.mission.team, started.mission.simulated) == (
        "T000440",
        "TM000120",
        False,
    )
    assert placed.mission.events == (Event(252.699, "Player724", "place_marker", "3", (-2090, 43)),)
    assert score.mission.final_score == 10
    assert put_down.mission.events == (Event(285.248, "Player724", "put_down", "regular", (-2098, 57)),)
    assert (said.mission.utterances, skipped(said)) == ((), {"speech that is not final": 1})
    assert [skipped(each) for each in unused] == [
        {"unused type: Event:PlayerFrozenStateChange": 1},
        {"unused type: Event:ProximityBlockInteraction": 1},
    ]


@pytest.mark.parametrize(("timer", "time_s"), [("12 : 9", 174.5), ("12 : 09", 174.5), ("0:3", 900.5)])
def test_the_timer_alone_counts_down_from_just_over_fifteen_minutes(timer, time_s):
    mission = read(marker(1, elapsed_milliseconds=None, mission_timer=timer)).mission
    assert mission.events[0].time_s == time_s


@pytest.mark.parametrize("timer", ["Not Initialized", "Mission Timer not initialized.", "17 : 03"])
def test_a_marker_before_the_timer_runs_is_left_out(timer):
    reading = read(
        marker(-5, elapsed_milliseconds=None, mission_timer=timer), *map(state, range(0, 9)), stop()
    )
    assert (reading.mission.events, skipped(reading)) == ((), {"before or after the mission": 1})


def test_roles_chosen_before_the_timer_are_kept_in_their_order():
    mission = read(role(-5, "Medical_Specialist"), role(-30, "Search_Specialist"), stop()).mission
    assert [(each.time_s, each.value) for each in mission.events] == [(0, "searcher"), (0, "medic")]


def test_the_order_of_lines_does_not_matter(simulated_files, simulated):
    shuffled = next(iter(simulated_files.values())).splitlines()
    Random(0).shuffle(shuffled)
    assert read_mission([Upload(b"\r\n".join(shuffled), "shuffled")]).mission == simulated.mission


def test_the_trial_stop_is_timed_by_its_header():
    stopped = message("stop", 600, {}, "trial")
    stopped["msg"]["timestamp"] = wall(-100)
    assert read(start(), state(10), stopped).mission.duration_s == 600


def test_neither_the_export_header_nor_another_components_start_begins_the_trial():
    export = message("trial", 9e5, {"trial_number": "T000001", "index": "x"}, "export")
    analyser = message("start", -200, {"trial_number": "T000002"}, "status")
    reading = read(analyser, export, start())
    assert reading.mission.trial == "T000421"
    assert skipped(reading) == {"unused type: export header": 1, "unused type: start": 1}


@pytest.mark.parametrize(
    "identity",
    [
        {"playername": "GREEN_1"},
        {"participant_id": "E2"},
        {"name": "GREEN_1"},
        {"playername": "E2"},
        {"playername": "green"},
    ],
)
def test_a_player_is_known_by_any_of_their_names(identity):
    mission = read(start(), state(1, **{"playername": None} | identity)).mission
    assert list(mission.tracks) == ["Green"]


def test_dirty_trial_fields_are_cleaned_and_players_found_without_client_info():
    started = start(trial_number="TM000120_T000440", client_info=None, subjects=["E1", " E2"])
    reading = read(
        started,
        marker(5, playername="Player724"),
        state(6, playername="Player724", participant_id="E1"),
        speech(7),
        speech(8, participant_id="E2"),
        speech(9, participant_id="E9"),
        stop(),
    )
    mission = reading.mission
    assert (mission.trial, mission.team, mission.players) == ("T000440", "TM000120", (Player("Player724"),))
    assert [said.callsign for said in mission.utterances] == ["Player724", ""]


def test_the_measures_message_fills_in_what_the_start_lacks():
    measures = {
        "M1": {"final_score": 310},
        "M3": [{"participant_id": "E1", "map_name": "SaturnB_24"}],
        "M6": [{"participant_id": "E1", "marker_block_legend": "B_Sally"}],
    }
    started = start(client_info=[{"callsign": "Alpha", "participant_id": "E1"}, {}])
    mission = read(
        started, message("measures", 950, measures, "groundtruth"), message("measures", 951, {})
    ).mission
    assert (mission.players, mission.final_score) == ((("Alpha", "B", "SaturnB_24"),), 310)


def test_repeats_are_dropped_but_a_refill_and_a_piles_blocks_are_not():
    pile = [event("Event:RubbleDestroyed", 9, rubble_x=1, rubble_y=y, rubble_z=1) for y in (60, 61, 61)]
    reading = read(role(5, "hammer"), role(5.01, "hammer"), role(300, "hammer"), *pile, state(1), state(1, 1))
    kept = [(each.time_s, each.kind, each.value) for each in reading.mission.events]
    assert kept == [
        (5, "role", "engineer"),
        (9, "clear_rubble", ""),
        (9, "clear_rubble", ""),
        (300, "role", "engineer"),
    ]
    assert (reading.mission.tracks["RED_1"].time_s, skipped(reading)) == ((1,), {"a repeat": 3})


def test_only_final_speech_of_the_team_within_the_mission_is_kept():
    reading = read(
        start(),
        state(1),
        stop(),
        speech(20, "no start"),
        speech(
            33,
            "timed",
            "asr:transcription",
            participant_id="GREEN_1",
            start_timestamp=wall(28),
            end_timestamp=wall(31),
        ),
        speech(40, is_final=False),
        speech(-20),
        speech(950),
        speech(50, participant_id="E777"),
        speech(60, " "),
    )
    assert reading.mission.utterances == (
        Utterance(20, 20, "Red", "no start"),
        Utterance(28, 31, "Green", "timed"),
    )
    assert skipped(reading) == {
        "speech that is not final": 1,
        "before or after the mission": 2,
        "a speaker who is not on the roster": 1,
        "speech with no words": 1,
    }


def test_a_pause_in_the_game_does_not_shift_later_speech():
    resumed = [state(time_s + 60, elapsed_milliseconds=1000 * time_s) for time_s in (101, 120)]
    mission = read(start(), state(1), state(100), *resumed, speech(50), speech(170)).mission
    assert [said.end_s for said in mission.utterances] == [50, 110]


@pytest.mark.parametrize("fraction", ["500", "5000", "500000", "500000000"])
def test_timestamps_may_have_any_number_of_digits(fraction):
    assert wall_s(f"1970-01-01T00:00:01.{fraction}Z") == 1.5


def test_the_team_score_is_not_added_to_the_players_even_on_a_line_flagged_as_an_error():
    board = {"elapsed_milliseconds": 5000, "scoreboard": {"RED_1": 10, "GREEN_1": 50, "TeamScore": 60}}
    assert (
        read(message("Event:Scoreboard", 5, board, "observation", error={"x": "schema"})).mission.final_score
        == 60
    )


def test_markers_can_be_removed_and_replaced():
    removal = marker(6)
    removal["msg"]["sub_type"] = "Event:MarkerRemoved"
    events = read(marker(5), removal, marker(7, 2), marker(8, 3)).mission.events
    assert [each.kind[0] + each.value for each in events] == ["p1", "r1", "p2", "p3"]


def test_a_victim_is_seen_where_it_lies_and_listed_where_it_started():
    listed = {"mission_victim_list": [{"x": 1.0, "y": 60, "z": 2.0, "block_type": "block_victim_proximity"}]}
    rubble = {"mission_blockage_list": [{"x": 3, "y": y, "z": 4, "block_type": "gravel"} for y in (60, 61)]}
    mission = read(
        message("Mission:VictimList", -5, listed),
        message("Mission:BlockageList", -5, rubble),
        state(1),
        view(0, block("block_victim_proximity")),
    ).mission
    assert (mission.victims, mission.rubble, mission.sightings[0].cell) == (
        (("critical", (1, 2)),),
        ((3, 4),),
        (5, 7),
    )


def test_old_victims_have_colours_and_only_a_successful_triage_is_a_rescue():
    reading = read(
        triage(5, color="YELLOW"),
        triage(9, type="REGULAR"),
        triage(2, type="REGULAR", triage_state="IN_PROGRESS"),
    )
    assert [each.value for each in reading.mission.events] == ["critical", "regular"]


@pytest.mark.parametrize("rate_hz", [2, 10, 30])
def test_a_sighting_lasts_the_same_at_any_frame_rate(rate_hz):
    frames = range(5 * rate_hz)
    views = [view(n, *[block("block_victim_1")] * (rate_hz <= n < 3 * rate_hz)) for n in frames]
    mission = read(start(), *(state(n / rate_hz, n) for n in frames), *views).mission
    assert mission.sightings == (Sighting(1, 3, "Red", "regular", (5, 7)),)


def test_missing_frames_break_a_sighting():
    mission = read(
        state(1, 0), state(30, 1), stop(), view(0, block("gravel")), view(1, block("gravel"))
    ).mission
    assert [each[:2] for each in mission.sightings] == [(1, 2), (30, 31)]


def test_every_kind_of_block_in_view_is_known():
    kinds = [
        "block_victim_1",
        "block_victim_regular",
        "block_victim_proximity",
        "block_victim_2",
        "block_victim_saved",
        "gravel",
        "door",
    ]
    blocks = [block(kind, x) for x, kind in enumerate(kinds)]
    blocks.append(block("marker_block", 9, marker_type="MarkerBlock2", owner="E2"))
    reading = read(start(), state(1, 7.0), view(7, *blocks, playername=None), view(8))
    seen = sorted(reading.mission.sightings, key=lambda each: each.cell)
    assert [each.thing for each in seen] == [
        "regular",
        "regular",
        "critical",
        "critical",
        "rescued",
        "rubble",
        "marker",
    ]
    assert (seen[-1].callsign, seen[-1].marker, seen[-1].owner) == ("Red", "2", "Green")
    assert skipped(reading) == {"a field of view with no state of the same observation number": 1}


@pytest.mark.parametrize(
    ("sub_type", "topic"),
    [
        (None, "observations/events/player/triage"),
        ("Event:Triag", None),
        ("event:triage", None),
        (None, None),
    ],
)
def test_a_missing_or_misspelt_sub_type_is_made_up_for(sub_type, topic):
    rescue = triage(5, type="REGULAR", victim_x=5.0, elapsed_milliseconds=5000.0) | {"topic": topic}
    rescue["msg"]["sub_type"] = sub_type
    assert read(rescue).mission.events == (Event(5, "RED_1", "rescue", "regular", (5, 7)),)


def test_the_field_of_view_may_come_in_a_second_gzipped_file_with_a_replays_id():
    main = log(start(), state(1), stop(), name=NAME.format("", 1, 6))
    views = log(of_other_trial(view(0, block("block_victim_1"))))
    packed = Upload(gzip.compress(views.source), NAME.format("-FoV", 1, 2) + ".gz")
    assert "no field of view" in read_mission([main]).notes[0]
    assert [each.thing for each in read_mission([packed, main]).mission.sightings] == ["regular"]
    with pytest.raises(InputError, match="only fields of view"):
        read_mission([packed])
    with pytest.raises(InputError, match="different trials"):
        read_mission([main, views])


def test_logs_are_paired_by_trial_and_only_the_newest_edition_is_read():
    first, second = read_missions(
        [
            log(start(), state(1), marker(5, 1), name=NAME.format("", 1, 9)),
            log(start(), state(1), marker(5, 2), name=NAME.format("", 1, 10)),
            log(start(trial_number="T000422"), state(1), name=NAME.format("", 2, 6)),
            log(view(0, block("gravel")), name=NAME.format("-FoV", 2, 3)),
        ]
    )
    assert ([each.value for each in first.mission.events], first.mission.sightings) == (["2"], ())
    assert "Vers-9.metadata was not read" in first.notes[-1]
    assert (second.mission.team, len(second.mission.sightings)) == ("TM000111", 1)


def test_messages_of_another_trial_and_of_strangers_are_skipped():
    reading = read(start(), of_other_trial(marker(5)), marker(6, playername="Observer"), marker(7))
    assert [each.time_s for each in reading.mission.events] == [7]
    assert skipped(reading) == {"a message of another trial": 1, "a player who is not on the roster": 1}
    assert "line 3: a player who is not on the roster" in reading.notes[0]
    with pytest.raises(InputError, match="holds 2 trials"):
        read(start(), of_other_trial(start()))


@pytest.mark.parametrize(
    "damaged",
    [
        json.dumps(marker(6))[:50],
        "[1, 2]",
        "[" * 5000,
        '{"msg": 3}',
        json.dumps(marker(6, marker_x="left")),
        json.dumps(state(6, x="nan")),
        json.dumps(marker(6, elapsed_milliseconds=1e300)),
        json.dumps(event("Event:Triage", 6)),
        json.dumps(marker(6, marker_x=1e300)),
        json.dumps(view(0, {"type": "gravel", "location": [1]})),
    ],
    ids=range(10),
)
def test_a_damaged_line_is_named_by_number_and_the_rest_is_read(damaged):
    reading = read(start(), "", marker(5), damaged, marker(7))
    assert [each.time_s for each in reading.mission.events] == [5, 7]
    assert [entry.lines for entry in reading.skipped] == [(4,)]
    assert "trial.metadata, line 4: damaged line" in summarize(reading).tables()[0].note


@pytest.mark.parametrize("name", ["x.metadata", "x.txt", "x.json", "x.csv"])
@pytest.mark.parametrize(
    "content",
    [b"Dear reader,\nhello\n", b'{"a": 1}\n{"a": 2}', b'{"a": 1}', b"[]", bytes(range(256))],
    ids=range(5),
)
def test_a_file_that_is_no_log_is_refused(content, name):
    with pytest.raises(InputError, match=r"is not a mission log|is not UTF-8"):
        read_mission([Upload(content, name)])


@pytest.mark.parametrize(
    "sign",
    [
        start(study_number="3", client_info=[CLIENTS[0] | {"markerblocklegend": ""}]),
        marker(5, type="red_sos"),
    ],
)
def test_a_study_3_log_is_refused_for_its_lack_of_legends(sign):
    with pytest.raises(InputError, match="Study 3, which has no marker legends"):
        read(sign)


def test_a_log_that_ends_before_its_mission_does_is_flagged():
    begun = event("Event:MissionState", 0, mission_state="Start")
    assert "may be cut short" in read(begun, marker(5)).notes[0]
    assert read(begun, marker(5), stop()).notes == ()


def test_a_cut_off_gzip_file_is_refused():
    with pytest.raises(InputError, match="damaged or incomplete gzip"):
        read_mission([Upload(gzip.compress(log(start(), *map(state, range(99))).source)[:-30], "a.gz")])


@pytest.mark.parametrize("limit", ["MAX_LOG_BYTES", "MAX_LINES", "MAX_LINE_BYTES"])
def test_a_log_past_a_limit_is_refused_however_small_it_packs(monkeypatch, limit):
    monkeypatch.setattr(log_scan, limit, 1000)
    with pytest.raises(InputError, match=r"1,000 (bytes|lines)"):
        read_mission([Upload(gzip.compress(b"\n" * 2000 + b" " * 5000), "a.gz")])
