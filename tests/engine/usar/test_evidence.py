import json

import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.usar import (
    BeliefOptions,
    LabelledMission,
    Mission,
    Upload,
    evidence,
    infer_timeline,
    read_mission,
)
from models_engine.usar.beliefs.count_rule import CountRule
from models_engine.usar.beliefs.examples import Example
from models_engine.usar.building import Building
from models_engine.usar.mission import Event, Player, Track, Utterance, Victim
from models_engine.usar.utterances.keywords import Keywords


def test_a_log_that_stops_soon_after_the_cut_gives_the_same_evidence(simulated_files, simulated):
    lines = next(iter(simulated_files.values())).splitlines()
    early = [line for line in lines if json.loads(line)["header"]["timestamp"] <= "2000-01-01T12:03:20.600Z"]
    shorter = read_mission([Upload(b"\n".join(early), "shorter")]).mission
    assert shorter.duration_s < 201
    for view in ("", "Red"):
        assert evidence(shorter, 200.1, view) == evidence(simulated.mission, 200.1, view)


def test_evidence_names_no_assignment(simulated):
    document = evidence(simulated.mission, 100).model_dump_json()
    for secret in (simulated.mission.trial, simulated.mission.team, "Office_", '"A"', '"B"'):
        assert secret in simulated.mission.model_dump_json()
        assert secret not in document


def test_an_utterance_is_evidence_only_once_it_has_ended_in_a_span_shown():
    mission = Mission(
        duration_s=99, utterances=[Utterance(start, start + 4, "", str(start)) for start in (0, 20, 48)]
    )
    assert [said.text for said in evidence(mission, 50).utterances] == ["0", "20"]
    assert [said.text for said in evidence(mission, [(40, 60), (0, 10)]).utterances] == ["0", "48"]


def test_a_rescuer_sees_teammates_only_ahead_and_not_through_walls():
    watcher = Track(time_s=(1, 2, 3), x=(0.5,) * 3, z=(0.5,) * 3, yaw=(270, 270, 90))
    walker = Track(time_s=(1, 2, 3), x=(2.5, 4.5, 2.5), z=(0.5,) * 3, yaw=(0,) * 3)
    mission = Mission(
        duration_s=3,
        players=(Player("Red"), Player("Blue")),
        building=Building(origin=(0, 0), rows=(".o.#.",)),
        tracks={"Red": watcher, "Blue": walker},
        events=(Event(1, "Blue", "place_marker", "1", (2, 0)), Event(2, "Blue", "place_marker", "2", (4, 0))),
        victims=(Victim("regular", (4, 0)),),
    )
    seen = evidence(mission, 3, "Red")
    assert (seen.tracks["Blue"].time_s, seen.tracks["Red"]) == ((1,), watcher)
    assert ([event.value for event in seen.events], seen.victims) == (["1"], ())
    with pytest.raises(InputError, match="Pink is not in this mission"):
        evidence(mission, 3, "Pink")


@pytest.mark.parametrize("cut_s", [0, 61.7, 250, 419])
def test_a_truncated_training_sequence_is_what_a_study_would_compute(simulated, cut_s):
    example = Example.of(LabelledMission(simulated.mission, simulated.beliefs), Keywords(), BeliefOptions())
    timeline = infer_timeline(evidence(simulated.mission, cut_s), Keywords(), CountRule())
    counted = [[interval.counts for interval in rescuer.intervals] for rescuer in timeline.rescuers]
    np.testing.assert_array_equal(example.sequences(True, cut_s).counts, counted)
