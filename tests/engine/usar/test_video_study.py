"""Decision points, their questions, the mini-map and the observers, on a small mission written by hand."""

import numpy as np
import pytest

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.questions import walk
from models_engine.usar import Belief, LabelledMission, Mission, Upload, evidence
from models_engine.usar.building import Building, Room, in_sight
from models_engine.usar.minimap.frames import Minimap
from models_engine.usar.minimap.sheets import Item, Scene, spread_markers
from models_engine.usar.mission import Event, Player, Score, Sighting, Track, Utterance, Victim
from models_engine.usar.utterances.keywords import Keywords
from models_engine.usar.video_study import questions
from models_engine.usar.video_study.decision_points import Point, rescuer_candidates, sample, team_candidates
from models_engine.usar.video_study.segments import Pacing, segment_trials, stretches
from models_engine.usar.video_study.speech import lines_in, utterance_trials
from tests.engine.usar.logs import as_logs

# A hallway along the top, with two rooms below it.
BUILDING = Building(
    origin=(0, 0),
    rows=("############", "#..........#", "##+#####+###", "#....##....#", "#....##....#", "############"),
    rooms=(
        Room("Hall", True, ((1, 1, 11, 2),)),
        Room("West", False, ((1, 3, 5, 5),)),
        Room("East", False, ((7, 3, 11, 5),)),
    ),
)


def track(*stays):
    """Each stay is until when, x and z, sampled twice a second."""
    time_s = np.arange(0, 100.5, 0.5).tolist()
    x, z = zip(*(next(stay[1:] for stay in stays if now <= stay[0]) for now in time_s), strict=True)
    return Track(time_s=time_s, x=x, z=z, yaw=[270] * len(time_s))


MISSION = Mission(
    duration_s=100,
    building=BUILDING,
    players=(Player("Red", "A", "Office_24"), Player("Blue", "B", "Office_64")),
    tracks={
        "Red": track((45, 1.5, 1.5), (100, 2.5, 3.5)),
        "Blue": track((20, 8.5, 4.5), (30, 8.5, 1.5), (100, 9.5, 4.5)),
    },
    victims=(Victim("regular", (9, 3)), Victim("critical", (4, 4))),
    events=(
        Event(12, "Blue", "place_marker", "1", (8, 3)),
        Event(25, "Blue", "place_marker", "3", (9, 1)),
        Event(60, "Red", "place_marker", "2", (3, 3)),
    ),
    sightings=(
        Sighting(10, 11, "Blue", "regular", (9, 3)),
        Sighting(40, 44, "Red", "marker", (3, 1), "1", "Blue"),
        Sighting(70, 72, "Red", "marker", (4, 3), "1", "Blue"),
    ),
    scores=(Score(20, 10), Score(90, 70)),
    utterances=(Utterance(30, 32, "Red", "my map is blank"), Utterance(48, 50, "Blue", "what is marker two")),
)
BELIEFS = (Belief("Red", 0, 50, "A"), Belief("Red", 50, 100, "other"), Belief("Blue", 0, 100, "B"))


def trials(*points, view="", mission=MISSION, **pacing):
    chosen = [Point(time_s=time_s, kind=kind) for time_s, kind in points]
    return segment_trials(
        LabelledMission(mission, BELIEFS), chosen, Pacing(**pacing), digest="a" * 64, length_s=100, view=view
    )


def predicted(slug, shown):
    return walk(catalog.observer_class(slug)(), as_logs([trial.showing() for trial in shown], MISSION))


def test_points_are_proposed_from_the_clock_the_talk_and_the_markers_that_tell_legends_apart():
    found = team_candidates(MISSION, Keywords("marker"), Keywords("map"), 10)
    assert [(each.time_s, each.kind) for each in found] == [
        *((12.3, "marker_placed"), (27, "score"), (32.3, "map_talk"), (50.3, "marker_talk")),
        *((60, "score"), (60.3, "marker_placed"), (94, "score")),
    ]
    full_length = MISSION.model_copy(update={"duration_s": 903})
    assert [each.time_s for each in team_candidates(full_length, Keywords(), Keywords(), 10)][-3:] == [
        240,
        540,
        840,
    ]
    # Red sees the second marker 1 from inside the room that it marks, which leaves nothing to predict.
    causes = [each.cause for each in rescuer_candidates(MISSION, "Red", 10)]
    assert causes == ["Red sees marker 1", "Red places marker 2"]


def test_the_sample_keeps_the_score_points_covers_the_kinds_and_leaves_a_window_between_cuts(simulated):
    found = team_candidates(simulated.mission, Keywords("marker"), Keywords("map"), 10)
    points = sample(found, 15, 10, np.random.default_rng(0))
    assert len(points) == 15
    assert [point.kind for point in points].count("score") == 3
    assert {point.kind for point in points} == {each.kind for each in found}
    assert np.diff([0, *(point.time_s for point in points)]).min() >= 10


@pytest.mark.parametrize(
    ("long_stretches", "expected"),
    [
        ("show", [(20, 90, 1)]),
        ("trim", [(20, 30, 1), (75, 90, 1)]),
        ("speed-up", [(20, 30, 1), (30, 75, 4), (75, 90, 1)]),
    ],
)
def test_a_segment_opens_with_the_reaction_window_and_ends_with_the_lead_in(long_stretches, expected):
    parts = stretches(20, 90, Pacing(long_stretches=long_stretches, lead_in_s=15))
    assert [(part.start_s, part.end_s, part.speed) for part in parts] == expected


def test_the_teams_truths_come_from_the_log_and_the_belief_table():
    score, maps, legends = trials((27, "score"), (33, "map_talk"), (55, "marker_talk"))
    assert score.truths == {"final_score": "70"}
    assert maps.truths == {"map_assigned:Red": "24", "map_assigned:Blue": "64"}
    assert legends.truths == {
        **{"legend_assigned:Red": "A", "legend_assigned:Blue": "B"},
        **{"legend_current:Red": "other", "legend_current:Blue": "B"},
    }
    assert not any(trial.reveal for trial in (score, maps, legends))


def test_a_rescuers_truths_follow_their_legend_and_what_they_do_first():
    seen, placed, passed = trials(
        (40.3, "marker_seen"), (60.3, "marker_placed"), (70.3, "marker_seen"), view="Red"
    )
    assert seen.truths == {"marker_meaning:Red": "no_victim", "reaction:Red": "enters_room"}
    assert placed.truths == {"marker_meaning:Red": "other"}
    assert passed.truths["reaction:Red"] == "passes_by"
    assert questions.reaction(MISSION, "Red", (3, 1), 55, 10) == "places_marker"
    assert questions.reaction(MISSION, "Red", (3, 1), 95, 10) is None
    # Red goes into the west room, and this marker is at the east one.
    assert questions.reaction(MISSION, "Red", (8, 1), 40.3, 10) == "passes_by"
    assert questions.reaction(MISSION.model_copy(update={"building": None}), "Red", (3, 1), 55, 10) is None


def test_another_games_maps_are_offered_by_name_in_an_order_that_tells_nothing():
    players = Player("Red", map="zebra"), Player("Blue", map="apple")
    (question, truth), _ = questions.about_maps(MISSION.model_copy(update={"players": players}))
    assert (question.format.values, truth) == (("map apple", "map zebra"), "map zebra")


@pytest.mark.parametrize(
    ("points", "view", "message"),
    [
        ([(100, "score")], "", "cut at 1:40 is not before the mission's end"),
        ([(9, "score"), (9, "map_talk")], "", "Two decision points are at 0:09"),
        ([(39, "marker_seen")], "Red", "Red has not seen a marker 1 or 2 in the 10 s before 0:39"),
        ([(9, "score")], "Red", "no decision point of this kind of study"),
    ],
)
def test_a_point_that_makes_no_trial_is_refused(points, view, message):
    with pytest.raises(InputError, match=message):
        trials(*points, view=view)


def frames(mission, view):
    minimap = Minimap(evidence(mission, 100, view), view, 288)
    return [minimap.at(time_s).tobytes() for time_s in (5, 15, 26, 41, 80)]


@pytest.mark.parametrize(
    "unseen",
    [
        {"victims": MISSION.victims[:1]},
        {"rubble": ((8, 4),)},
        {"events": (Event(12, "Blue", "place_marker", "2", (8, 3)), *MISSION.events[1:])},
        {"events": (Event(1, "Blue", "role", "medic"), *MISSION.events)},
        {"tracks": MISSION.tracks | {"Blue": track((20, 7.5, 3.5), (30, 8.5, 1.5), (100, 10.5, 3.5))}},
    ],
    ids=["victim", "rubble", "marker", "role", "teammate"],
)
def test_what_a_rescuer_could_not_see_changes_the_teams_view_and_not_theirs(unseen):
    changed = MISSION.model_copy(update=unseen)
    assert frames(changed, "Red") == frames(MISSION, "Red")
    assert frames(changed, "") != frames(MISSION, "")


def test_a_teammate_and_their_marker_appear_once_they_are_in_sight():
    scene = Scene(evidence(MISSION, 100, "Red"), "Red")
    assert [scene.pose("Blue", time_s) is not None for time_s in (15, 26, 41)] == [False, True, False]
    scene.go_to(41)
    assert set(scene.items) == {(9, 1), (3, 1)}
    scene.go_to(24)
    assert scene.items == {}


def test_through_a_simulated_mission_a_rescuers_view_holds_only_what_was_in_their_sight(simulated):
    mission, name = simulated.mission, "Green"
    scene, own = Scene(evidence(mission, mission.duration_s, name), name), mission.tracks[name]
    known, glimpses = set(), 0
    for time_s, *viewpoint in zip(own.time_s, own.x, own.z, own.yaw, strict=True):
        scene.go_to(time_s)
        for x, z in set(scene.items) - known:
            is_own = any(event[1:2] + event[4:] == (name, (x, z)) for event in mission.events)
            is_underfoot = (viewpoint[0] // 1, viewpoint[1] // 1) == (x, z)
            assert is_own or is_underfoot or in_sight(mission.building, *viewpoint, x + 0.5, z + 0.5), (
                time_s,
                x,
                z,
            )
        known |= set(scene.items)
        glimpses += scene.pose("Red", time_s) is not None
    assert len(known) > 20
    assert 0 < glimpses < len(own.time_s) / 2


def test_legends_and_maps_are_never_drawn():
    swapped = MISSION.model_copy(
        update={"players": (Player("Red", "B", "X_34"), Player("Blue", "A", "X_24"))}
    )
    assert frames(swapped, "") == frames(MISSION, "")


def test_a_mission_with_no_floor_plan_is_still_drawn():
    assert len(set(frames(MISSION.model_copy(update={"building": None}), ""))) == 5


def test_neighbouring_markers_do_not_cover_each_other():
    spots = spread_markers({(5, 5): Item("marker", "1"), (6, 5): Item("marker", "2")}, width=3, height=2)
    assert spots == {(5, 5): (5.5, 5.5), (6, 5): (6.5, 7.5)}


def test_a_model_reads_only_the_stretches_that_were_shown():
    shown = trials((5, "score"), (55, "marker_talk"), long_stretches="trim", window_s=2)
    first, second = (
        showing.evidence.mission for showing in as_logs([each.showing() for each in shown], MISSION)
    )
    assert (first.spans, second.spans) == (((0, 5),), ((0, 7), (45, 55)))
    assert second.events == ()
    assert second.players == (Player("Red"), Player("Blue"))


def test_the_count_rule_answers_by_way_of_the_legend_and_abstains_on_one_who_has_not_acted():
    ((red_given, blue_given, red_now, blue_now),) = predicted("count-rule", trials((30, "marker_talk")))
    assert red_given is None
    assert blue_given == pytest.approx({"A": 1 / 3, "B": 2 / 3})
    assert red_now == pytest.approx(dict.fromkeys(("A", "B", "other"), 1 / 3))
    assert blue_now == {"A": 0.25, "B": 0.5, "other": 0.25}
    ((meaning,),) = predicted("count-rule", trials((12.3, "marker_placed"), view="Blue"))
    assert meaning == {"no_victim": 0.25, "regular_victim": 0.5, "other": 0.25}


def test_each_baseline_follows_its_rule_and_abstains_from_other_questions():
    shown = trials((25, "score"), (33, "map_talk"))
    assert predicted("pace-baseline", shown) == [[40], [None, None]]
    # Blue has spent 24 of 34 seconds in the south-east, and each map starts with 10.
    assert predicted("region-baseline", shown)[1][1] == pytest.approx(
        {"24": 10 / 54, "34": 10 / 54, "64": 34 / 54}
    )
    first, second = predicted(
        "habit-baseline", trials((40.3, "marker_seen"), (70.3, "marker_seen"), view="Red")
    )
    assert set(first[1].values()) == {0.25}
    assert second == [
        None,
        {"enters_room": 0.4, "clears_rubble": 0.2, "places_marker": 0.2, "passes_by": 0.2},
    ]


def test_sets_of_utterances_share_none_and_are_enriched_by_label_or_keyword():
    rows = [f"go to room {n},0" for n in range(40)] + [
        "two is empty,1",
        "one is full,yes",
        "a marker,",
        "Marker here,",
    ]
    lines = lines_in(Upload("\n".join(["Text,Marker_related", *rows, "A MARKER,"]).encode(), "talk.csv"))
    sets = utterance_trials(lines, 2, 4, True, np.random.default_rng(0))
    assert len({trial.stimulus.text.casefold() for own in sets for trial in own}) == 8
    assert [sum(trial.truths.get("marker_related") != "0" for trial in own) for own in sets] == [2, 2]
    with pytest.raises(InputError, match="there are 44 different ones"):
        utterance_trials(lines, 5, 9, True, np.random.default_rng(0))
