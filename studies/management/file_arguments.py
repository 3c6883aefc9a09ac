"""What a command line names by file or by name, as the hashes that a recipe holds.

The files of `study new --files`, as the parameters of the preset that takes them.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files import File

from models_engine import usar
from models_engine.errors import InputError
from models_engine.media.video.times import typed_seconds
from models_engine.questions import Value
from models_engine.tables.upload import Upload
from studies.domains.usar import missions
from studies.management.base import progress_bar
from studies.modelling.media import keep_table
from studies.modelling.parameter_choices import Picks, choices, picks_of
from studies.models import User
from studies.models.media import Recording


def by_hash(typed: dict[str, str], schema: type[Value], owner: User) -> dict[str, Any]:
    """A table is a path. Missions, with commas between, a recording and a model are the names that the admin lists."""
    parameters: dict[str, Any] = dict(typed)
    for name, picks in picks_of(schema).items():
        if name not in typed or picks == "nothing":
            continue
        if picks == "table":
            parameters[name] = keep_table(owner.pk, Upload.at(typed[name]))
        elif picks == "missions":
            parameters[name] = [
                value_named(each, picks, owner) for each in typed[name].split(",") if each.strip()
            ]
        else:
            parameters[name] = value_named(typed[name], picks, owner)
    return parameters


def value_named(typed: str, picks: Picks, owner: User) -> str:
    names = {value: label.partition(" (simulated")[0] for value, label in choices(owner.pk, picks).items()}
    found = [value for value, name in names.items() if typed.strip().casefold() in (value, name.casefold())]
    if len(found) != 1:
        known = (
            ", ".join(name if len(value) == 64 else value for value, name in list(names.items())[:10])
            or "none yet"
        )
        cause = (
            f"more than one {typed!r}. Give its hash: {' or '.join(found)}"
            if found
            else f"no {typed!r}, only: {known}"
        )
        raise InputError(f"{owner} has {cause}.")
    return found[0]


TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


def transcript_offset(given: dict[str, Any]) -> float:
    """From the flags of `add_transcript_clock`."""
    return typed_seconds(given["transcript_time"] or "0") - typed_seconds(given["mission_time"] or "0")


def from_files(
    paths: Sequence[Path], schema: type[Value], owner: User, transcript_offset_s: float
) -> dict[str, Any]:
    picks = picks_of(schema)
    if not paths:
        return {}
    if "recording" in picks:
        return _video_files(paths, owner)
    if "table" in picks and len(paths) == 1 and paths[0].suffix.lower() in TABLE_SUFFIXES:
        return {"table": keep_table(owner.pk, usar.Upload.at(paths[0]))}
    if "missions" not in picks:
        raise InputError("This preset takes no files.")
    files = [file for path in paths for file in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path])]
    with progress_bar("Reading the missions") as progress:
        uploads = [usar.Upload.at(file) for file in files if not file.is_dir()]
        readings = usar.read_missions(uploads, progress, transcript_offset_s=transcript_offset_s)
    return {"missions": [row.fingerprint for row in missions.store(owner.pk, readings)]}


def recording_at(path: Path, owner: User) -> Recording:
    from studies.domains.media.recordings import add_recording

    with path.open("rb") as file, progress_bar(f"Reading {path.name}"):
        return add_recording(owner, File(file, path.name))


def _video_files(paths: Sequence[Path], owner: User) -> dict[str, Any]:
    uses = {".vtt": "captions", **dict.fromkeys(TABLE_SUFFIXES, "table")}
    by_use = {uses.get(path.suffix.lower(), "recording"): path for path in paths}
    if len(by_use) < len(paths):
        raise InputError(
            "Give one video, one table of cuts (CSV or xlsx) and at most one file of captions (.vtt)."
        )
    return {
        use: recording_at(path, owner).digest
        if use == "recording"
        else keep_table(owner.pk, usar.Upload.at(path))
        for use, path in by_use.items()
    }
