"""Speech from outside the log: a table of utterances, or WebVTT."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.media.video import captions
from models_engine.tables import fault, source
from models_engine.tables.time_column import seconds
from models_engine.tables.upload import Upload
from models_engine.usar.mission import Utterance
from models_engine.usar.reading.columns import find_column, with_columns
from models_engine.usar.reading.result import Reading

# Slow speech, so that an utterance with no end is not handed to an observer before it was over.
SECONDS_A_WORD = 0.5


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
    cues = captions.read_webvtt(file.read(captions.MAX_CAPTIONS_BYTES), file.name)
    return [Utterance(cue.start_s, cue.end_s, cue.speaker, cue.text) for cue in cues]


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
