"""The copy of a mission that a design names. It stays as it is, whatever becomes of the mission's row."""

from models_engine.usar.mission import Mission, read_mission_copy
from studies.modelling import media


def keep_mission(owner_id: int, mission: Mission) -> str:
    return media.keep(owner_id, "missions", [mission.model_dump_json().encode()])


def kept_mission(owner_id: int, digest: str) -> Mission:
    return read_mission_copy(media.stored_path(owner_id, "missions", digest))
