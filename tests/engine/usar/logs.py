"""ASIST logs written by hand, message by message."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from models_engine.questions.trial import for_models
from models_engine.usar import Upload, read_mission

TRIAL_ID = "11111111-2222-3333-4444-555555555555"
STARTED = datetime(2021, 6, 24, 1, 50, tzinfo=UTC)
CLIENTS = [
    {"callsign": "Red", "playername": "RED_1", "participant_id": "E1", "markerblocklegend": "A_Anne"},
    {"callsign": "Green", "playername": "GREEN_1", "participantid": "E2", "markerblocklegend": "B_Sally"},
]
UNTIMED = {"mission_timer": "Mission Timer not initialized.", "elapsed_milliseconds": -1}


def wall(time_s):
    return (STARTED + timedelta(seconds=time_s)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def message(sub_type, time_s, data, message_type="event", **outer):
    return {
        "header": {"timestamp": wall(time_s), "message_type": message_type},
        "msg": {"trial_id": TRIAL_ID, "sub_type": sub_type, "timestamp": wall(time_s)},
        "data": data,
        **outer,
    }


def event(sub_type, time_s, **data):
    clock = {"elapsed_milliseconds": round(1000 * time_s)} if time_s >= 0 else UNTIMED
    return message(sub_type, time_s, {"playername": "RED_1"} | clock | data)


def start(**data):
    return message("start", -100, {"trial_number": "T000421", "client_info": CLIENTS} | data, "trial")


def stop(time_s=900):
    return event("Event:MissionState", time_s, mission_state="Stop")


def state(time_s, observation=0, **data):
    return event("state", time_s, **{"x": 1.5, "z": 2.5, "yaw": 0, "observation_number": observation} | data)


def view(observation, *blocks, playername="RED_1"):
    """Stamped long after the mission, as one rendered from a replay is."""
    data = {"playername": playername, "observation": observation, "blocks": list(blocks)}
    return message("FoV", 86_400, data, "observation")


def block(kind, x=5, **more):
    return {"type": kind, "location": [x, 60, 7], **more}


def marker(time_s, number=1, **data):
    place = {"marker_x": 3, "marker_y": 60, "marker_z": 4}
    return event("Event:MarkerPlaced", time_s, **{"type": f"Marker Block {number}"} | place | data)


def triage(time_s, **data):
    return event(
        "Event:Triage", time_s, **{"triage_state": "SUCCESSFUL", "victim_x": 5, "victim_z": 7} | data
    )


def speech(time_s, text="hello", sub_type="asr", **data):
    return message(
        sub_type, time_s, {"text": text, "is_final": True, "participant_id": "E1"} | data, "observation"
    )


def log(*messages, name="trial.metadata"):
    lines = (each if isinstance(each, str) else json.dumps(each) for each in messages)
    return Upload("\n".join(lines).encode(), name)


def read(*messages):
    return read_mission([log(*messages)])


def skipped(reading):
    return {entry.reason: entry.count for entry in reading.skipped}


def table(text, name="table.csv"):
    return Upload("\n".join(line.strip() for line in text.strip().splitlines()).encode(), name)


def as_logs(showings, mission):
    """What models get of a script whose clips are all of this mission."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "mission").write_text(mission.model_dump_json(), encoding="utf-8")
        return list(for_models(showings, lambda *_: path))
