"""Missions, from uploaded files or from the simulator. Logs are large, so a worker reads them."""

import shutil
import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.db import transaction
from pydantic import TypeAdapter

from models_engine import usar
from models_engine.errors import InputError
from models_engine.progress import stages
from models_engine.usar.intervals import coverage_notes
from models_engine.usar.simulator.files import simulated_reading, team_seeds
from studies import jobs
from studies.design.archive import PackedMission
from studies.design.media_usage import files_in_use, require_unused
from studies.domains.usar.mission_copies import kept_mission
from studies.domains.usar.screens import mission_row
from studies.models import Job, Mission, Study, User

MAX_UPLOAD_BYTES = 8 * 2**30
KEEP_UNREAD_S = 7 * 24 * 3600
JOB_NAMES = ("read_missions", "simulate_mission")
_BELIEFS = TypeAdapter(tuple[usar.Belief, ...])


def queue_reading(owner: User, files: Sequence[File], transcript_offset_s: float = 0) -> Job:
    if sum(file.size for file in files) > MAX_UPLOAD_BYTES:
        raise InputError(f"One upload may hold {MAX_UPLOAD_BYTES // 2**30} GB. Gzip the logs, or send fewer.")
    _drop_abandoned_uploads()
    folder = _incoming() / uuid.uuid4().hex
    folder.mkdir()
    for index, file in enumerate(files):
        with (folder / str(index)).open("wb") as copy:
            copy.writelines(file.chunks())
    names = [str(file.name) for file in files]
    title = f"Read {names[0]}" + (f" and {len(names) - 1} more" if names[1:] else "")
    return jobs.enqueue(
        "read_missions",
        title,
        owner=owner,
        owner_id=owner.pk,
        folder=folder.name,
        names=names,
        transcript_offset_s=transcript_offset_s,
    )


def read_uploaded(
    progress: jobs.Progress, owner_id: int, folder: str, names: list[str], transcript_offset_s: float = 0
) -> None:
    path = _incoming() / folder
    if not path.is_dir():
        raise jobs.FinalError("The files are no longer here. Upload them again.")
    uploads = [usar.Upload(path / str(index), name) for index, name in enumerate(names)]
    try:
        store(owner_id, usar.read_missions(uploads, progress, transcript_offset_s=transcript_offset_s))
    except InputError as error:
        shutil.rmtree(path, ignore_errors=True)
        raise jobs.FinalError(f"{error} Nothing was added. Put that right, and press Add mission.") from error
    shutil.rmtree(path, ignore_errors=True)


def queue_simulation(owner: User, options: dict[str, Any]) -> Job:
    title = f"Simulate a mission with seed {options['seed']}"
    return jobs.enqueue("simulate_mission", title, owner=owner, owner_id=owner.pk, options=options)


def simulate(progress: jobs.Progress, owner_id: int, options: dict[str, Any]) -> None:
    files = usar.simulate_mission(usar.SimulationOptions.read(options), progress=progress)
    store(owner_id, [usar.read_mission([usar.Upload(data, name) for name, data in files.items()])])


def simulated_for_study(
    owner_id: int, seed: int, count: int, duration_s: int, progress: jobs.Progress
) -> list[Mission]:
    """Return stored missions of simulated teams, whose seeds and phrasings no starter model has met."""
    rows = []
    seeds = team_seeds(f"study of {duration_s} s", seed, count)
    for own_seed, report in zip(seeds, stages(progress, *[1] * count), strict=True):
        options = usar.SimulationOptions(seed=own_seed, duration_s=duration_s, phrasings="test")
        kept = Mission.objects.filter(owner_id=owner_id, simulated=True, trial=options.trial)
        rows.append(kept.first() or store(owner_id, [simulated_reading(options, report)])[0])
    return rows


def set_beliefs(row: Mission, table: usar.Upload) -> list[str]:
    """Store the mission's true beliefs, and return any warnings."""
    mission = opened(row).mission
    beliefs = usar.read_beliefs(table, mission)
    row.beliefs = _beliefs_document(beliefs)
    row.save(update_fields=["beliefs"])
    return coverage_notes(beliefs, mission)


def summary_of(row: Mission) -> usar.MissionSummary:
    return usar.MissionSummary.read(
        row.summary | {"belief_rows": len(row.beliefs["rows"]) if row.beliefs else 0}
    )


def opened(row: Mission) -> usar.LabelledMission:
    beliefs = tuple(usar.Belief(*belief) for belief in row.beliefs["rows"]) if row.beliefs else ()
    return usar.LabelledMission(usar.load_mission(bytes(row.data)), beliefs)


def store(owner_id: int, readings: Iterable[usar.Reading]) -> list[Mission]:
    """Store the missions. One that is already there stays one row, and takes any new beliefs."""
    rows = []
    for reading in readings:
        mission = reading.mission
        if known := Mission.objects.filter(owner_id=owner_id, fingerprint=mission.fingerprint).first():
            _refuse_a_poorer_copy(known, mission)
        fields = {
            "trial": mission.trial,
            "team": mission.team,
            "simulated": mission.simulated,
            "data": usar.mission_bytes(mission),
            "summary": usar.summarize(reading).model_dump(mode="json"),
        }
        if reading.beliefs:
            fields["beliefs"] = _beliefs_document(reading.beliefs)
        rows.append((mission.fingerprint, fields))
    with transaction.atomic():
        return [
            Mission.objects.update_or_create(fields, owner_id=owner_id, fingerprint=name)[0]
            for name, fields in rows
        ]


def delete_mission(row: Mission) -> None:
    studies = Study.objects.filter(owner=row.owner_id)
    copies = {name for study in studies for folder, name in files_in_use(study) if folder == "missions"}
    require_unused(
        row, {row.fingerprint, *(name for name in copies if mission_row(row.owner_id, name) == row)}
    )
    row.delete()


def describe_for_archive(owner_id: int, digest: str) -> PackedMission:
    fingerprint = kept_mission(owner_id, digest).fingerprint
    row = Mission.objects.filter(owner=owner_id, fingerprint=fingerprint).first()
    beliefs = opened(row).beliefs if row else ()
    return PackedMission(digest=digest, beliefs=_BELIEFS.dump_python(tuple(beliefs), mode="json"))


def import_from_archive(owner_id: int, packed: PackedMission, undo: ExitStack) -> None:
    mission, beliefs = kept_mission(owner_id, packed.digest), _BELIEFS.validate_python(packed.beliefs)
    if not Mission.objects.filter(owner=owner_id, fingerprint=mission.fingerprint).exists():
        (row,) = store(owner_id, [usar.Reading(mission, beliefs)])
        undo.callback(row.delete)


def _refuse_a_poorer_copy(known: Mission, copy: usar.Mission) -> None:
    stored = opened(known).mission
    parts = {
        "sightings": "fields of view",
        "utterances": "speech",
        "building": "map",
        "simulated": "mark as simulated",
    }
    if lost := [name for part, name in parts.items() if getattr(stored, part) and not getattr(copy, part)]:
        raise InputError(
            f"{known} is already here, with its {' and '.join(lost)}, which these files lack. "
            "Upload all its files together, or delete it first."
        )


def _beliefs_document(beliefs: Iterable[usar.Belief]) -> dict[str, Any]:
    return {"format_version": 1, "rows": [list(belief) for belief in beliefs]}


def _incoming() -> Path:
    folder = settings.ONLOOKER_HOME / "incoming"
    folder.mkdir(exist_ok=True)
    return folder


def _drop_abandoned_uploads() -> None:
    """Delete old uploads. A cancelled job keeps its files for a while, so that it can be tried again."""
    for folder in _incoming().iterdir():
        if time.time() - folder.stat().st_mtime > KEEP_UNREAD_S:
            shutil.rmtree(folder, ignore_errors=True)
