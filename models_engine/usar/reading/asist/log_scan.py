"""Reads one ASIST log, plain or gzipped, line by line, and sorts its messages by kind."""

import codecs
import gzip
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, BinaryIO

from pydantic_core import from_json

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.tables.upload import Upload
from models_engine.usar.reading.asist.messages import KINDS, Messages
from models_engine.usar.reading.result import SkipLog

GZIP_SIGNATURE = b"\x1f\x8b"
# Real logs hold 70 to 100 MB, and their longest line, the map, under 1 MB.
MAX_LOG_BYTES = 2_000_000_000
MAX_LINE_BYTES = 20_000_000
MAX_LINES = 3_000_000
CHUNK_BYTES = 1 << 20


def numbered_lines(log: Upload, progress: Progress) -> Iterator[tuple[int, bytes]]:
    size, number, unpacked, rest = log.size, 0, 0, b""
    with log.open() as file:
        gzipped = file.read(2) == GZIP_SIGNATURE
        file.seek(0)
        stream = gzip.GzipFile(fileobj=file) if gzipped else file
        while chunk := _next_chunk(stream, log.name, number):
            if not unpacked:
                chunk = chunk.removeprefix(codecs.BOM_UTF8)
            unpacked += len(chunk)
            *lines, rest = (rest + chunk).split(b"\n")
            if max(size, unpacked) > MAX_LOG_BYTES or number + len(lines) > MAX_LINES:
                limit = f"{MAX_LOG_BYTES:,} bytes unpacked, or {MAX_LINES:,} lines"
                raise InputError(f"{log.name} is too large: the limit is {limit}.")
            yield from enumerate(lines, number + 1)
            number += len(lines)
            if len(rest) > MAX_LINE_BYTES:
                raise InputError(f"{log.name}, line {number + 1}: it is over {MAX_LINE_BYTES:,} bytes long.")
            progress(file.tell(), size)
        if rest:
            yield number + 1, rest


def _next_chunk(stream: BinaryIO | gzip.GzipFile, name: str, lines_read: int) -> bytes:
    try:
        return stream.read(CHUNK_BYTES)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{name} is a damaged or incomplete gzip file, from line {lines_read + 1} or later."
        ) from error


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
    """Return a message's kind, judged by its labels, or None if it has no label to go by.

    The kind is a key of LABELS, trial_start or trial_stop. For a message of no use, the reason is returned
    instead.
    """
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


SIMULATOR_SOURCE = "onlooker-simulator"
DAMAGED = "damaged line"
# A file that shows no message in this many lines is something else.
PATIENCE_LINES = 100
MAX_LABELS = 10_000
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_MALFORMED = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError)


@dataclass(frozen=True)
class Scan:
    messages: Messages
    trial_id: str
    simulated: bool


def scan(log: Upload, skips: SkipLog, progress: Progress) -> Scan:
    by_trial: dict[str, Messages] = defaultdict(Messages)
    kinds: dict[tuple[Any, ...], str | None] = {}
    name, simulated, damaged = log.name, False, 0
    for number, line in numbered_lines(log, progress):
        try:
            message = from_json(line, allow_inf_nan=False, cache_strings="keys")
            header, envelope, data = message.get("header") or {}, message["msg"], message.get("data") or {}
            labels = header.get("message_type"), envelope.get("sub_type"), message.get("topic")
            if labels not in kinds:
                kinds[labels] = kind_by_labels(*labels)
            kind = kinds[labels] or kind_by_fields(data)
        except _MALFORMED:
            if line.strip():
                damaged += 1
                skips.add(name, number, f"{DAMAGED}: not a JSON message")
                if not kinds and damaged >= PATIENCE_LINES:
                    break
            continue
        if len(kinds) > MAX_LABELS:
            raise InputError(f"{name} has over {MAX_LABELS:,} types of message. A mission log has under 100.")
        simulated = simulated or envelope.get("source") == SIMULATOR_SOURCE
        reason: str | None = kind
        if kind in KINDS:
            # The header's, because a trial's stop repeats its start's time in the envelope.
            timestamp = header.get("timestamp") or envelope.get("timestamp")
            try:
                reason = by_trial[str(envelope.get("trial_id"))].take(kind, data, name, number, timestamp)
            except _MALFORMED as error:
                is_missing = isinstance(error, KeyError)
                fault = f"has no {error.args[0]}" if is_missing else "has a value that makes no sense"
                reason = f"{DAMAGED}: the {kind.replace('_', ' ')} message {fault}"
        if reason:
            skips.add(name, number, reason)
    if not kinds:
        raise InputError(
            f"{name} is not a mission log. An ASIST log is UTF-8 text with one JSON message a line."
        )
    return Scan(*_one_trial(by_trial, name, skips), simulated)


def _one_trial(by_trial: dict[str, Messages], name: str, skips: SkipLog) -> tuple[Messages, str]:
    """Return the messages and the id of the file's one trial, and record the others' as skipped.

    That is the trial that starts in the file, or else the one with most messages. Messages with no id join
    it.
    """
    ids = [trial_id for trial_id in by_trial if _UUID.fullmatch(trial_id)]
    started = sum(bool(by_trial[trial_id].starts) for trial_id in ids)
    if started > 1:
        raise InputError(f"{name} holds {started} trials. Give one file for each.")
    chosen = max(ids, key=lambda each: (bool(by_trial[each].starts), len(by_trial[each].used)), default="")
    kept = by_trial.pop(chosen, Messages())
    for trial_id, messages in by_trial.items():
        if _UUID.fullmatch(trial_id):
            for stamp in messages.used:
                skips.add(name, stamp.line, "a message of another trial")
        else:
            kept.extend(messages)
    return kept, chosen
