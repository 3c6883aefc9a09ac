"""Writes a simulated mission as the log that the ASIST testbed would have made."""

import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from operator import itemgetter
from typing import Any

from pydantic_core import to_json

from models_engine.usar.building import Cell
from models_engine.usar.mission import Event
from models_engine.usar.reading.asist.log_scan import LABELS, SIMULATOR_SOURCE
from models_engine.usar.reading.asist.messages import TIMER_START_S
from models_engine.usar.reading.maps import PLAN_KEY
from models_engine.usar.simulator.simulation import Simulation
from models_engine.usar.simulator.world import Block

FLOOR_Y = 60
# A date long before any real trial, so that a simulated log cannot be mistaken for one.
STARTED = datetime(2000, 1, 1, 12)
LEGEND_NAMES = {"A": "A_Anne", "B": "B_Sally"}
ROLES = {
    "medic": "Medical_Specialist",
    "searcher": "Search_Specialist",
    "engineer": "Hazardous_Material_Specialist",
}
BLOCK_TYPES = {
    "regular": "block_victim_1",
    "critical": "block_victim_proximity",
    "rescued": "block_victim_saved",
    "rubble": "gravel",
    "marker": "marker_block",
}
MESSAGE_TYPES = {
    **dict.fromkeys(("state", "view", "score", "speech"), "observation"),
    **dict.fromkeys(("victims", "rubble", "map"), "groundtruth"),
    **dict.fromkeys(("start", "stop"), "trial"),
}
Message = tuple[float, str, dict[str, Any]]
"""A message's mission time, kind and data."""


def log_bytes(simulation: Simulation) -> bytes:
    trial_id = str(uuid.uuid5(uuid.NAMESPACE_OID, simulation.options.model_dump_json() + simulation.map_name))
    messages = sorted(
        [*_setting(simulation), *_happenings(simulation), *_frames(simulation)], key=itemgetter(0)
    )
    return b"".join(_line(trial_id, *message) for message in messages)


def _line(trial_id: str, time_s: float, kind: str, data: dict[str, Any]) -> bytes:
    sub_type, topic, _ = LABELS.get(kind, (kind, "trial", None))
    timestamp = _timestamp(time_s)
    header = {"timestamp": timestamp, "message_type": MESSAGE_TYPES.get(kind, "event"), "version": "1.1"}
    envelope = {
        "trial_id": trial_id,
        "timestamp": timestamp,
        "source": SIMULATOR_SOURCE,
        "sub_type": sub_type,
    }
    return to_json({"header": header, "msg": envelope, "data": data, "topic": topic}) + b"\n"


@lru_cache(maxsize=4)
def _timestamp(time_s: float) -> str:
    return (STARTED + timedelta(seconds=time_s)).isoformat(timespec="milliseconds") + "Z"


def _clock(time_s: float) -> dict[str, Any]:
    if time_s < 0:
        return {"mission_timer": "Mission Timer not initialized.", "elapsed_milliseconds": -1}
    minutes, seconds = divmod(round(TIMER_START_S - time_s), 60)
    return {"mission_timer": f"{minutes} : {seconds}", "elapsed_milliseconds": round(1000 * time_s)}


def _player(callsign: str) -> str:
    return f"{callsign.upper()}_SIMULATED"


def _place(prefix: str, cell: Cell) -> dict[str, int]:
    return {f"{prefix}x": cell[0], f"{prefix}y": FLOOR_Y, f"{prefix}z": cell[1]}


def _setting(simulation: Simulation) -> Iterator[Message]:
    world, end_s = simulation.world, simulation.options.duration_s
    clients = [
        {
            "playername": _player(rescuer.callsign),
            "callsign": rescuer.callsign,
            "participant_id": f"SIM_{rescuer.callsign}",
            "markerblocklegend": LEGEND_NAMES[rescuer.assigned.legend],
            "staticmapversion": f"{simulation.map_name}_{rescuer.regions}",
        }
        for rescuer in simulation.team.rescuers
    ]
    trial = {
        "simulated": True,
        "notes": ["Simulated by Onlooker. No people took part."],
        "simulation": simulation.options.model_dump(),
        "trial_number": simulation.options.trial,
        "experiment_name": simulation.options.team,
        "study_number": "2",
        "map_name": simulation.map_name,
        "client_info": clients,
    }
    yield -20, "start", trial
    yield -19, "map", {"semantic_map": {PLAN_KEY: world.site.building.model_dump()}}
    blocks = [_place("", block.cell) | {"block_type": BLOCK_TYPES[block.thing]} for block in world.at_start]
    victims = [block for block in blocks if block["block_type"] != "gravel"]
    rubble = [block for block in blocks if block["block_type"] == "gravel"]
    yield -18, "victims", {"mission_victim_list": victims}
    yield -18, "rubble", {"mission_blockage_list": rubble}
    yield 0, "mission", _clock(0) | {"mission_state": "Start"}
    yield 0, "score", _clock(0) | {"scoreboard": {"TeamScore": 0}}
    yield end_s + 0.001, "mission", _clock(end_s) | {"mission_state": "Stop"}
    yield end_s + 10, "stop", trial


def _happenings(simulation: Simulation) -> Iterator[Message]:
    for event in simulation.world.events:
        time_s = -10 if event.kind == "role" else event.time_s
        data = _clock(time_s) | {"playername": _player(event.callsign)} | _details(event, simulation)
        yield time_s, event.kind, data
    for time_s, points in simulation.world.scores:
        yield time_s, "score", _clock(time_s) | {"scoreboard": {"TeamScore": points}}
    for (start_s, end_s, callsign, text), _ in simulation.team.radio.heard:
        times = {"start_timestamp": _timestamp(start_s), "end_timestamp": _timestamp(end_s)}
        yield end_s, "speech", {"text": text, "is_final": True, "participant_id": f"SIM_{callsign}"} | times


def _details(event: Event, simulation: Simulation) -> dict[str, Any]:
    if event.cell is None:
        return {"new_role": ROLES[event.value], "prev_role": "None"}
    if event.kind == "place_marker":
        return {"type": f"Marker Block {event.value}"} | _place("marker_", event.cell)
    if event.kind == "rescue":
        victim = {"type": event.value.upper(), "victim_id": simulation.world.victim_ids[event.cell]}
        return {"triage_state": "SUCCESSFUL"} | victim | _place("victim_", event.cell)
    return _place("rubble_", event.cell)


def _frames(simulation: Simulation) -> Iterator[Message]:
    for number, (time_s, callsign, x, z, yaw, in_view) in enumerate(simulation.frames):
        pose = {"x": round(x, 3), "y": FLOOR_Y, "z": round(z, 3), "yaw": round(yaw, 2), "pitch": 0}
        name = {"playername": _player(callsign)}
        yield time_s, "state", _clock(time_s) | name | pose | {"observation_number": number}
        yield time_s, "view", name | {"observation": number, "blocks": list(map(_block, in_view))}


@lru_cache(maxsize=4096)
def _block(block: Block) -> dict[str, Any]:
    seen = {"location": (block.cell[0], FLOOR_Y, block.cell[1]), "type": BLOCK_TYPES[block.thing]}
    marker = {"marker_type": f"MarkerBlock{block.marker}", "owner": _player(block.owner)}
    return seen | marker if block.marker else seen
