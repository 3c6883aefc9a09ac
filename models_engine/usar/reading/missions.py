"""Reads missions from a set of files, matching each file to the mission that it belongs to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pandas as pd

from models_engine.errors import InputError
from models_engine.networks.model_cards import CARD
from models_engine.progress import Progress, stages, unwatched
from models_engine.tables import source
from models_engine.tables.upload import Upload
from models_engine.usar.intervals import coverage_notes
from models_engine.usar.mission import MAX_MISSION_S, Mission, Player, Utterance
from models_engine.usar.reading.asist.trials import by_trial, read_trial
from models_engine.usar.reading.columns import says_simulated
from models_engine.usar.reading.file_types import SortedFiles, sort_files
from models_engine.usar.reading.mission_tables import beliefs_in, read_events, rows_of_trial, trials_in
from models_engine.usar.reading.result import Reading
from models_engine.usar.reading.transcripts import read_utterances, with_transcript

TEAM_SIZE = 3
SUFFIXES = (".metadata", ".gz", ".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".vtt")


def read_mission(
    files: Sequence[Upload], progress: Progress = unwatched, *, transcript_offset_s: float = 0
) -> Reading:
    """Read one mission from a log or a table of events, with any FoV log, transcript, maps and belief table.

    `transcript_offset_s` is the transcript's own time at the mission's start.
    """
    first, *others = _read(sort_files(files), progress, transcript_offset_s, together=True)
    if others:
        trials = ", ".join(reading.mission.trial or "not named" for reading in (first, *others[:4]))
        raise InputError(f"These files hold {len(others) + 1} missions ({trials}). Give one at a time.")
    return first


def read_missions(
    files: Sequence[Upload], progress: Progress = unwatched, *, transcript_offset_s: float = 0
) -> list[Reading]:
    """Read any number of missions. Logs are matched by the trial in their names, and rows by their `trial`."""
    return _read(sort_files(files), progress, transcript_offset_s, together=False)


def files_in(folder: Path) -> list[Upload]:
    """Return every file under the folder that could be part of a mission."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    paths = (
        path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix.casefold() in SUFFIXES
    )
    models = {card.parent for card in folder.rglob(CARD)}
    # Hidden files, the lock files of open workbooks, and models kept beside their missions are not data.
    return [
        Upload.at(path)
        for path in paths
        if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and models.isdisjoint(path.parents)
    ]


def _read(found: SortedFiles, progress: Progress, offset_s: float, together: bool) -> list[Reading]:
    trials = by_trial(found.logs, together)
    reports = stages(progress, *(sum(log.size for log in logs) for logs, _ in trials))
    readings = [
        read_trial(logs, notes, report) for (logs, notes), report in zip(trials, reports, strict=True)
    ]
    readings += [Reading(mission) for frame in found.events for mission in read_events(frame)]
    if offset_s and (len(readings) > 1 or not (found.speech or found.captions)):
        raise InputError("A transcript’s time can be given only with one mission and its transcript.")
    if not readings:
        return [_speech_alone(found, offset_s)]
    names = Counter(reading.mission.trial.casefold() for reading in readings)
    if twice := [name for name, count in names.items() if count > 1 and name]:
        raise InputError(f"The trial {twice[0].upper()} is given twice. Keep one log of it.")
    for frame in (*found.speech, *found.beliefs):
        _check_that_it_fits(frame, list(names.elements()))
    for name in found.captions if len(readings) > 1 else ():
        if sum(trial in name.casefold() for trial in names if trial) != 1:
            raise InputError(f"{name} could be of any mission. Put its trial's name in the file's name.")
    first, *others = (_completed(reading, found, offset_s, alone=len(readings) == 1) for reading in readings)
    unused = [note for frame in (*found.speech, *found.beliefs) for note in _unused_rows(frame, list(names))]
    return [replace(first, notes=(*first.notes, *unused)), *others]


def _unused_rows(frame: pd.DataFrame, trials: Sequence[str]) -> list[str]:
    used = {row for trial in trials for row in rows_of_trial(frame, trial).index}
    others = trials_in(frame).drop(list(used)).str.upper().unique()
    if not len(others):
        return []
    named = ", ".join(others[:5]) + (", …" if len(others) > 5 else "")
    return [f"Rows of {source(frame)} were left out, as no log is of their trial: {named}."]


def _check_that_it_fits(frame: pd.DataFrame, trials: Sequence[str]) -> None:
    if len(trials) > 1 and ("" in trials or (trials_in(frame) == "").all()):
        raise InputError(
            f"There are several missions, so each needs a trial's name, as does each row of {source(frame)}."
        )
    if all(rows_of_trial(frame, trial).empty for trial in trials):
        raise InputError(
            f"{source(frame)} has no row for the trial {' or '.join(trials[:5]).upper() or '(not named)'}."
        )


def _rows_of_each(frames: Sequence[pd.DataFrame], trial: str) -> list[pd.DataFrame]:
    found = (rows_of_trial(frame, trial) for frame in frames)
    return [rows for rows in found if not rows.empty]


def _completed(reading: Reading, found: SortedFiles, offset_s: float, alone: bool) -> Reading:
    """Return the reading with its maps, beliefs and transcript added. `alone` means that it is the only one."""
    trial = reading.mission.trial
    speech, beliefs = _rows_of_each(found.speech, trial), _rows_of_each(found.beliefs, trial)
    if len(beliefs) > 1:
        raise InputError(
            f"{source(beliefs[0])} and {source(beliefs[1])} both give beliefs for one trial. Keep one."
        )
    simulated = reading.mission.simulated or any(map(says_simulated, (*speech, *beliefs)))
    changes = found.contents() | {
        "building": found.building(reading.mission.building),
        "simulated": simulated,
    }
    mission = reading.mission.model_copy(update=changes)
    reading = replace(reading, mission=mission, beliefs=beliefs_in(beliefs[0], mission) if beliefs else ())
    reading = replace(reading, notes=(*reading.notes, *coverage_notes(reading.beliefs, mission)))
    if len(mission.players) > TEAM_SIZE:
        too_many = (
            f"There are {len(mission.players)} rescuers, not {TEAM_SIZE}. Check how their names are spelt."
        )
        reading = replace(reading, notes=(*reading.notes, too_many))
    transcripts = [(source(rows), list(read_utterances(rows))) for rows in speech]
    for name, cues in found.captions.items():
        if alone or (trial and trial.casefold() in name.casefold()):
            transcripts.append((name, list(cues)))
    _refuse_copies(transcripts)
    spoken = [said for _, speech in transcripts for said in speech]
    return with_transcript(reading, spoken, offset_s) if spoken else reading


def _refuse_copies(transcripts: Sequence[tuple[str, list[Utterance]]]) -> None:
    """Raise InputError if two transcripts hold mostly the same speech, which would then count twice."""
    lines = [
        (name, {(round(said.start_s), said.text.casefold()) for said in speech})
        for name, speech in transcripts
    ]
    for (name, sentences), (other, theirs) in combinations(lines, 2):
        if len(sentences & theirs) > min(len(sentences), len(theirs)) / 2:
            raise InputError(f"{name} and {other} hold the same speech. Keep one.")


def _speech_alone(found: SortedFiles, offset_s: float) -> Reading:
    spoken: list[Utterance] = [said for cues in found.captions.values() for said in cues]
    for frame in found.speech:
        trials = trials_in(frame).nunique()
        if trials > 1:
            raise InputError(
                f"{source(frame)} is not a mission log: it holds only speech, of {trials} trials."
            )
        spoken += read_utterances(frame)
    if not spoken:
        raise InputError(
            "There is no mission log here. Give an ASIST log, a table of events or a transcript."
        )
    speakers = {said.callsign.casefold(): said.callsign for said in reversed(spoken) if said.callsign}
    mission = Mission(
        duration_s=min(max(1e-3, *(said.end_s - offset_s for said in spoken)), MAX_MISSION_S),
        players=tuple(Player(callsign) for callsign in sorted(speakers.values())),
    )
    return _completed(
        Reading(mission, notes=("There is only speech: no log and no events.",)), found, offset_s, alone=True
    )
