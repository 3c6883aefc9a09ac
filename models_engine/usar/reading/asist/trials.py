"""Groups ASIST logs by trial, and reads each trial's logs as one mission."""

import gc
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from models_engine.errors import InputError
from models_engine.progress import Progress, stages
from models_engine.tables.upload import Upload
from models_engine.usar.reading.asist.log_scan import DAMAGED, scan
from models_engine.usar.reading.asist.messages import Messages
from models_engine.usar.reading.asist.mission_builder import NO_STATE, STRANGER, Assembly
from models_engine.usar.reading.result import Reading, SkipLog, Skipped, trial_name


class FileName(NamedTuple):
    trial: str
    team: str
    edition: int
    views_only: bool

    @classmethod
    def of(cls, log: Upload) -> "FileName":
        trial, team, edition = (
            re.search(rf"(?:^|_){part}-([^_.]+)", log.name) for part in ("Trial", "Team", "Vers")
        )
        return cls(
            trial[1] if trial else "",
            team[1] if team else "",
            int(edition[1]) if edition and edition[1].isdecimal() else 0,
            "fov" in log.name.casefold(),
        )


def by_trial(logs: Sequence[Upload], together: bool) -> list[tuple[list[Upload], list[str]]]:
    """Return each trial's logs, with notes on older editions that were left out.

    With `together`, logs whose names give no trial are all taken to be of one trial.
    """
    groups: dict[object, list[Upload]] = defaultdict(list)
    names = [FileName.of(log) for log in logs]
    named = {name[:2] for name in names if name.trial}
    mains = {_stem(log): place for place, log in enumerate(logs) if not names[place].views_only}
    for place, (log, name) in enumerate(zip(logs, names, strict=True)):
        key: object
        if name.trial:
            key = name[:2]
        elif together:
            key = min(named, default="")
        elif name.views_only:
            key = mains.get(_stem(log), place)
        else:
            key = place
        groups[key].append(log)
    return [_newest(group) for group in groups.values()]


def _stem(log: Upload) -> str:
    """Return a log's name in a form that is the same for t1.metadata and t1_FoV.metadata.gz."""
    return re.sub(r"fov|[\W_]", "", log.name.casefold().partition(".")[0])


def _newest(logs: list[Upload]) -> tuple[list[Upload], list[str]]:
    kept: list[Upload] = []
    notes = []
    for log in sorted(logs, key=lambda log: -FileName.of(log).edition):
        name = FileName.of(log)
        rivals = (other for other in kept if FileName.of(other)._replace(edition=name.edition) == name)
        newer = next(rivals, None)
        if name.trial and newer:
            notes.append(
                f"{log.name} was not read: {newer.name} is an edition of the same log, and no older."
            )
        else:
            kept.append(log)
    return kept, notes


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Pause the garbage collector. Reading makes no cycles, and looking for them takes a quarter of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_cycle_collection()
def read_trial(logs: Sequence[Upload], notes: list[str], progress: Progress) -> Reading:
    skips = SkipLog()
    *scanning, assembling = stages(progress, *(log.size for log in logs), 0.2 * sum(log.size for log in logs))
    scans = [(scan(log, skips, report), log) for log, report in zip(logs, scanning, strict=True)]
    scans.sort(key=lambda pair: (not pair[0].messages.starts, not pair[0].messages.states))
    (main, log), *others = scans
    messages, name = main.messages, FileName.of(log)
    for other, other_log in others:
        # A field of view is computed in a replay, which may have an id of its own.
        paired_by_name = name.trial and FileName.of(other_log).trial == name.trial
        ids_differ = other.trial_id and main.trial_id and other.trial_id != main.trial_id
        if ids_differ and not paired_by_name:
            raise InputError(f"{other_log.name} and {log.name} are logs of different trials.")
        if other.messages.states and messages.states:
            raise InputError(
                f"{other_log.name} and {log.name} are both whole logs. Give one, and its FoV file."
            )
        messages.extend(other.messages)
    if len(messages.views) == len(messages.used) > 0:
        raise InputError(
            f"{log.name} holds only fields of view. Give the trial's main log with it, named alike."
        )
    assembly = Assembly(messages, skips)
    _refuse_study_3(messages, assembly, log.name)
    start = messages.starts[0] if messages.starts else {}
    number = str(start.get("trial_number") or start.get("name") or "")
    team = re.match(r"\s*(TM\d+)_", number)
    mission = assembly.mission().model_copy(
        update={
            "trial": trial_name(number) or name.trial,
            "team": team[1] if team else name.team or str(start.get("experiment_name") or "").strip(),
            "simulated": any(each.simulated for each, _ in scans),
        }
    )
    assembling(1, 1)
    skipped = skips.entries()
    notes = [*_warnings(messages, skipped), *notes]
    if assembly.unnumbered:
        notes.append(
            f"Seen markers with no number and no placement were left out: {len(assembly.unnumbered):,}."
        )
    return Reading(mission, skipped=skipped, notes=tuple(notes), aliases=assembly.roster.aliases)


def _warnings(messages: Messages, skipped: Sequence[Skipped]) -> Iterator[str]:
    """Yield a warning for each sign that part of the mission is missing."""
    for entry in skipped:
        if entry.reason.startswith(DAMAGED) or entry.reason == STRANGER:
            more = f", and {entry.count - 1:,} more like it" if entry.count > 1 else ""
            yield f"Skipped {entry.file}, line {entry.lines[0]}: {entry.reason}{more}."
    if messages.states and not messages.views:
        yield "There is no field of view, so nothing counts as seen. Add the trial's FoV file."
    untimed = sum(entry.count for entry in skipped if entry.reason == NO_STATE)
    if untimed > len(messages.views) / 10:
        yield f"{untimed:,} of {len(messages.views):,} fields of view match no state. Are they of this trial?"
    marks = {state for _, state in messages.mission_marks}
    if "start" in marks and "stop" not in marks:
        yield "The mission starts and never stops, so the log may be cut short, and its score not final."


def _refuse_study_3(messages: Messages, assembly: Assembly, name: str) -> None:
    numbered = any(str(start.get("study_number")).strip() in ("3", "3.0") for start in messages.starts)
    if (numbered or messages.icon_markers) and not any(player.legend for player in assembly.roster.players):
        raise InputError(
            f"{name} is a log of ASIST Study 3, which has no marker legends: its markers are icons with fixed "
            "meanings. The belief models need a Study 2 log."
        )
