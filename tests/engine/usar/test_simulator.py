import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.usar import (
    SimulationOptions,
    Upload,
    read_mission,
    simulate_mission,
    summarize,
    summarize_labels,
)
from models_engine.usar.building import DOOR, FLOOR, in_sight
from models_engine.usar.simulator.files import read_setting
from models_engine.usar.simulator.radio import phrasebook
from models_engine.usar.simulator.rescuer import BLOCKS_A_SECOND
from models_engine.usar.simulator.simulation import simulate


@pytest.fixture(scope="module")
def on_saturn(saturn):
    files = simulate_mission(SimulationOptions(seed=2, duration_s=300, rate_hz=2), saturn)
    return read_mission([Upload(data, name) for name, data in files.items()])


@pytest.fixture(params=["simulated", "on_saturn"])
def mission(request):
    return request.getfixturevalue(request.param).mission


def roles(mission):
    return {event.callsign: event.value for event in mission.events if event.kind == "role"}


def place_at(mission, callsign, time_s):
    track = mission.tracks[callsign]
    frame = track.time_s.index(time_s)
    return track.x[frame], track.z[frame], track.yaw[frame]


def test_a_team_is_set_up_as_in_the_paper(mission):
    assert sorted(Counter(player.legend for player in mission.players).values()) == [1, 2]
    assert sorted(player.map[-2:] for player in mission.players) == ["24", "34", "64"]
    assert sorted(roles(mission).values()) == ["engineer", "medic", "searcher"]
    assert Counter(victim.kind for victim in mission.victims) == {"regular": 50, "critical": 5}


def test_rescuers_walk_at_their_speed_on_free_floor(mission):
    cleared_s = {event.cell: event.time_s for event in mission.events if event.kind == "clear_rubble"}
    rubble = set(mission.rubble)
    for callsign, track in mission.tracks.items():
        speeds = np.hypot(np.diff(track.x), np.diff(track.z)) / np.diff(track.time_s)
        assert speeds.max() == pytest.approx(BLOCKS_A_SECOND[roles(mission)[callsign]], rel=0.01)
        for time_s, x, z in zip(track.time_s, track.x, track.z, strict=True):
            cell = math.floor(x), math.floor(z)
            assert mission.building.at(*cell) in (FLOOR, DOOR)
            assert cell not in rubble or cleared_s[cell] <= time_s


def test_rescuers_see_only_what_is_in_sight(mission):
    def visible(seen):
        return in_sight(
            mission.building,
            *place_at(mission, seen.callsign, seen.start_s),
            seen.cell[0] + 0.5,
            seen.cell[1] + 0.5,
        )

    assert {seen.thing for seen in mission.sightings} >= {"regular", "rescued", "marker", "rubble"}
    # The log rounds poses, which can tip a thing at the very edge of the view.
    assert np.mean([visible(seen) for seen in mission.sightings]) > 0.99


def test_work_is_done_on_the_spot_by_the_right_role_and_scores_its_points(mission):
    work = [event for event in mission.events if event.cell]
    for event in work:
        needed = {"rescue": "medic", "clear_rubble": "engineer"}.get(event.kind)
        assert needed in (None, roles(mission)[event.callsign])
        assert math.dist(place_at(mission, event.callsign, event.time_s)[:2], np.add(event.cell, 0.5)) < 3
        for callsign in mission.callsigns if event.value == "critical" else ():
            assert math.dist(place_at(mission, callsign, event.time_s)[:2], np.add(event.cell, 0.5)) < 4
    rescued = Counter(event.value for event in work if event.kind == "rescue")
    assert mission.final_score == 10 * rescued["regular"] + 50 * rescued["critical"] > 0
    assert {event.kind for event in work} == {"rescue", "clear_rubble", "place_marker"}


def test_all_its_files_say_that_they_are_simulated_and_nothing_is_skipped(simulated_files, simulated):
    log, beliefs, speech = (Upload(data, name) for name, data in simulated_files.items())
    assert read_mission([Upload(log.source, "renamed")]).mission.simulated
    assert summarize(simulated).tables()[0].title == "Simulated mission SIM000001"
    assert summarize_labels(speech).simulated
    assert beliefs.source.splitlines()[0].endswith(b",simulated")
    assert simulated.skipped == simulated.notes == ()


def test_beliefs_start_as_assigned_and_cover_the_mission(simulated):
    mission = simulated.mission
    for player in mission.players:
        own = [belief for belief in simulated.beliefs if belief.callsign == player.callsign]
        assert (own[0].start_s, own[0].legend, own[-1].end_s) == (0, player.legend, mission.duration_s)
        for before, after in pairwise(own):
            assert before.end_s == after.start_s
            assert any(abs(said.end_s - after.start_s) < 0.002 for said in mission.utterances)


def test_some_teams_find_the_conflict_and_change_legend_just_as_their_talk_ends():
    teams = (simulate(SimulationOptions(seed=seed, rate_hz=2, never_notice=0)) for seed in range(5))
    for simulation in teams:
        rows = pairwise(simulation.beliefs())
        if changes_s := {new.start_s for old, new in rows if new.start_s and old.legend != new.legend}:
            break
    assert changes_s
    assert changes_s <= {
        said.utterance.end_s for said in simulation.team.radio.heard if said.topic == "legend"
    }


def test_careful_rescuers_mark_empty_rooms_by_their_own_legend():
    simulation = simulate(
        SimulationOptions(seed=3, duration_s=600, rate_hz=2, slips=0, forgetting=0, never_notice=1)
    )
    world = simulation.world
    empty = {place.doorstep for place in world.site.places if not place.cells & world.victim_ids.keys()}
    legend = {rescuer.callsign: rescuer.assigned.legend for rescuer in simulation.team.rescuers}
    placed = [event for event in world.events if event.kind == "place_marker" and event.cell in empty]
    assert {(legend[event.callsign], event.value) for event in placed} == {("A", "1"), ("B", "2")}
    assert len(simulation.team.changes) == 3


def test_a_seed_gives_the_same_files_and_another_seed_others():
    first, again, other = (
        simulate_mission(SimulationOptions(seed=seed, duration_s=30, rate_hz=2)) for seed in (5, 5, 6)
    )
    assert first == again
    assert not set(first.values()) & set(other.values())


def test_test_teams_share_no_phrasing_with_training_teams_and_legend_talk_seldom_says_marker():
    training, test = (
        {each for intent in phrasebook().values() for each in intent[side]} for side in ("training", "test")
    )
    assert not training & test
    legend_talk = [
        each for intent in phrasebook().values() if intent.get("topic") == "legend" for each in intent["test"]
    ]
    assert 0.6 < np.mean(["mark" not in each for each in legend_talk]) < 1


def test_a_semantic_map_alone_is_furnished_and_a_block_map_alone_is_refused(saturn):
    world = simulate(SimulationOptions(duration_s=30, rate_hz=2), read_setting(saturn[:1])).world
    assert len(world.victim_ids) == 55
    assert [world.site.region(cell) for cell in ((-2210, 5), (-2153, 50), (-2095, 5))] == [1, 4, 5]
    with pytest.raises(InputError, match="semantic map"):
        read_setting(saturn[1:])
