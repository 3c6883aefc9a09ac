"""One pass over one log."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.upload import Upload
from models_engine.usar.reading.asist.kinds import kind_by_fields, kind_by_labels
from models_engine.usar.reading.asist.lines import numbered_lines
from models_engine.usar.reading.asist.messages import KINDS, Messages
from models_engine.usar.reading.result import SkipLog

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
                fault = (
                    f"has no {error.args[0]}"
                    if isinstance(error, KeyError)
                    else "has a value that makes no sense"
                )
                reason = f"{DAMAGED}: the {kind.replace('_', ' ')} message {fault}"
        if reason:
            skips.add(name, number, reason)
    if not kinds:
        raise InputError(
            f"{name} is not a mission log. An ASIST log is UTF-8 text with one JSON message a line."
        )
    return Scan(*_one_trial(by_trial, name, skips), simulated)


def _one_trial(by_trial: dict[str, Messages], name: str, skips: SkipLog) -> tuple[Messages, str]:
    """The trial that starts in the file, or else the one with most messages. A message with no id joins it."""
    ids = [trial_id for trial_id in by_trial if _UUID.fullmatch(trial_id)]
    if (started := sum(bool(by_trial[trial_id].starts) for trial_id in ids)) > 1:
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
