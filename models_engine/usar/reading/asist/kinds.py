"""Telling a message's kind, whichever of its labels it has."""

import re
from difflib import get_close_matches
from typing import Any

PLAYER = "observations/events/player/"
LABELS = {
    # kind: (sub_type, topic, a field that no other message has)
    "state": ("state", "observations/state", "motion_x"),
    "view": ("FoV", "agent/pygl_fov/player/3d/summary", "blocks"),
    "mission": ("Event:MissionState", "observations/events/mission", "mission_state"),
    "place_marker": ("Event:MarkerPlaced", PLAYER + "marker_placed", None),
    "remove_marker": ("Event:MarkerRemoved", PLAYER + "marker_removed", None),
    "rescue": ("Event:Triage", PLAYER + "triage", "triage_state"),
    "clear_rubble": ("Event:RubbleDestroyed", PLAYER + "rubble_destroyed", "rubble_x"),
    "role": ("Event:RoleSelected", PLAYER + "role_selected", "new_role"),
    "pick_up": ("Event:VictimPickedUp", PLAYER + "victim_picked_up", None),
    "put_down": ("Event:VictimPlaced", PLAYER + "victim_placed", None),
    "score": ("Event:Scoreboard", "observations/events/scoreboard", "scoreboard"),
    "speech": ("asr", "agent/asr/final", "is_final"),
    "victims": ("Mission:VictimList", "ground_truth/mission/victims_list", "mission_victim_list"),
    "rubble": ("Mission:BlockageList", "ground_truth/mission/blockages_list", None),
    "map": ("SemanticMap:Initialized", "ground_truth/semantic_map/initialized", "semantic_map"),
    "measures": ("measures", "agent/measures", None),
}


def _plain(label: object) -> str:
    return (
        re.sub(r"[^a-z0-9]", "", label[:100].lower()).removeprefix("event") if isinstance(label, str) else ""
    )


_BY_SUB_TYPE = {_plain(labels[0]): kind for kind, labels in LABELS.items()} | {"asrtranscription": "speech"}
_BY_TOPIC = {labels[1]: kind for kind, labels in LABELS.items()} | {"agent/asr/intermediate": "speech"}


def kind_by_labels(message_type: object, sub_type: object, topic: Any) -> str | None:
    """A key of LABELS, trial_start or trial_stop; else why it is not used; None if it has no label to go by."""
    name = _plain(sub_type)
    if message_type == "export":
        return "unused type: export header"
    if message_type == "trial" and (known := get_close_matches(name, ("start", "stop"), 1, 0.75)):
        return f"trial_{known[0]}"
    if topic in _BY_TOPIC:
        return _BY_TOPIC[topic]
    # On a topic of its own, a like-named message is another component's.
    if name and (known := get_close_matches(name, _BY_SUB_TYPE, 1, 1.0 if topic else 0.9)):
        return _BY_SUB_TYPE[known[0]]
    if name or (topic and message_type != "trial"):
        return f"unused type: {str(sub_type or topic)[:60]}"
    return None


def kind_by_fields(data: dict[str, Any]) -> str:
    if "client_info" in data or "trial_number" in data:
        return "trial_start"
    return next((kind for kind, labels in LABELS.items() if labels[2] in data), "unused type: not named")
