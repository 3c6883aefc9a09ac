"""Speech from outside the log: a table of utterances, or WebVTT."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.tables import fault, source
from models_engine.tables.text import decode_text
from models_engine.tables.times import clock_seconds, seconds
from models_engine.tables.upload import Upload
from models_engine.usar.mission import MAX_MISSION_S, Utterance
from models_engine.usar.reading.columns import find_column, with_columns
from models_engine.usar.reading.result import Reading

MAX_TRANSCRIPT_BYTES = 20_000_000
# Slow speech, so that an utterance with no end is not handed to an observer before it was over.
SECONDS_A_WORD = 0.5
_TIMING = re.compile(r"\s*(\S+)\s*-->\s*(\S+).*")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s([^<>]*)>")
_NAMED = re.compile(r"([^:]{1,40}):\s(.*)")


def read_utterances(frame: pd.DataFrame) -> list[Utterance]:
    start = "start_s" if find_column(frame, "start_s") or not find_column(frame, "time_s") else "time_s"
    frame = with_columns(frame, [start, "text"], ["end_s", "callsign"])
    frame = frame[frame["text"] != ""]
    if frame.empty:
        raise InputError(f"{source(frame)} has no utterances.")
    starts_s, ends_s = seconds(frame, start), seconds(frame, "end_s", required=False)
    if (ends_s < starts_s).any():
        raise fault(frame, (ends_s < starts_s).argmax(), "the utterance ends before it starts.")
    words = frame["text"].str.split()
    ends_s = np.where(np.isnan(ends_s), starts_s + SECONDS_A_WORD * words.str.len(), ends_s)
    return list(map(Utterance, starts_s.tolist(), ends_s.tolist(), frame["callsign"], words.str.join(" ")))


def read_webvtt(file: Upload) -> list[Utterance]:
    """Return the utterances in a WebVTT file. A speaker is a voice tag, or a name followed by a colon."""
    if file.size > MAX_TRANSCRIPT_BYTES:
        raise InputError(
            f"{file.name} is too large for a transcript: the limit is {MAX_TRANSCRIPT_BYTES:,} bytes."
        )
    lines = decode_text(file.read(), file.name).splitlines()
    cues: list[tuple[float, float, list[str]]] = []
    in_cue = False
    for number, line in enumerate(lines, start=1):
        if "-->" in line:
            timing = _TIMING.fullmatch(line[:200])
            start_s, end_s = map(clock_seconds, timing.groups()) if timing else (None, None)
            if start_s is None or end_s is None or not start_s <= end_s <= MAX_MISSION_S:
                raise InputError(
                    f"{file.name}, line {number}: a cue's times must read like 01:35.500 --> 01:37.000."
                )
            cues.append((start_s, end_s, []))
            in_cue = True
        elif not line.strip():
            in_cue = False
        elif in_cue:
            cues[-1][2].append(line)
    utterances = [Utterance(start_s, end_s, *_spoken(" ".join(text))) for start_s, end_s, text in cues]
    if not any(said.text for said in utterances):
        raise InputError(f"{file.name} has no cue with any words.")
    return [said for said in utterances if said.text]


def _spoken(cue: str) -> tuple[str, str]:
    text = " ".join(html.unescape(re.sub(r"<[^<>]*>", "", cue)).split())
    if voice := _VOICE.search(cue):
        return html.unescape(voice[1]).strip(), text
    named = _NAMED.fullmatch(text)
    return (named[1], named[2]) if named else ("", text)


def with_transcript(reading: Reading, utterances: Sequence[Utterance], offset_s: float) -> Reading:
    """Return the reading with these utterances in place of the log's own, which would otherwise count twice."""
    mission, notes = reading.mission, list(reading.notes)
    early = sum(said.end_s < offset_s for said in utterances)
    if early:
        notes.append(f"Utterances before the mission's start were left out: {early:,}.")
    utterances = [
        said._replace(start_s=max(said.start_s - offset_s, 0), end_s=said.end_s - offset_s)
        for said in utterances
        if said.end_s >= offset_s
    ]
    known = reading.aliases | {callsign.casefold(): callsign for callsign in mission.callsigns}
    logged = [said.text for said in mission.utterances]
    if logged and logged != [said.text for said in utterances]:
        notes.append(f"The transcript replaces the log's {len(logged):,} utterances.")
    strangers = sorted({said.callsign for said in utterances if said.callsign.casefold() not in known} - {""})
    if strangers:
        notes.append(
            f"These speakers are not callsigns, so their words have no speaker: {', '.join(strangers[:10])}."
        )
    kept = [
        said._replace(
            callsign=known.get(said.callsign.casefold(), ""), end_s=min(said.end_s, mission.duration_s)
        )
        for said in utterances
        if said.start_s <= mission.duration_s
    ]
    late = len(utterances) - len(kept)
    if late:
        notes.append(
            f"Utterances after the mission's end at {mission.duration_s:g} s were left out: {late:,}. If the "
            "transcript is on a clock of its own, give its time at the mission's start (--transcript-time)."
        )
    spoken = tuple(sorted(kept, key=lambda said: (said.end_s, said)))
    return replace(reading, mission=mission.model_copy(update={"utterances": spoken}), notes=tuple(notes))
