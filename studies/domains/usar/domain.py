from contextlib import ExitStack
from typing import Any
from zipfile import ZipFile

from pydantic import TypeAdapter

from models_engine import usar
from studies.catalog import Domain
from studies.design.archive.manifest import Manifest, PackedMission
from studies.design.media_usage import files_in_use, require_unused
from studies.design.presets import preset_named
from studies.document import Design
from studies.domains.usar import missions
from studies.domains.usar.decision_points import has_decision_points
from studies.domains.usar.mission_copies import kept_mission
from studies.domains.usar.screens import mission_row
from studies.domains.usar.trajectories import basis_of, changed_missions
from studies.models import Mission, Study, User

_BELIEFS = TypeAdapter(tuple[usar.Belief, ...])


class Rescue(Domain):
    def advice(self, study: Study, design: Design) -> list[str]:
        if not has_decision_points(study):
            return []
        parameters = preset_named(study.preset).Parameters.read(study.recipe["parameters"])
        return [
            f"{row} has been uploaded again, or given other beliefs, since these trials were generated. To take "
            "that up, save the Preset parameters again."
            for row in changed_missions(study, basis_of(parameters, study.recipe["seed"]))
        ]

    def describe_files(self, study: Study, files: list[tuple[str, str]]) -> dict[str, Any]:
        return {"missions": [_packed(study, digest) for folder, digest in files if folder == "missions"]}

    def take_in_files(self, archive: ZipFile, manifest: Manifest, owner: User, undo: ExitStack) -> None:
        for packed in manifest.missions:
            mission, beliefs = (
                kept_mission(owner.pk, packed.digest),
                _BELIEFS.validate_python(packed.beliefs),
            )
            if not Mission.objects.filter(owner=owner, fingerprint=mission.fingerprint).exists():
                undo.callback(missions.store(owner.pk, [usar.Reading(mission, beliefs)])[0].delete)


def delete_mission(row: Mission) -> None:
    studies = Study.objects.filter(owner=row.owner_id)
    copies = {name for study in studies for folder, name in files_in_use(study) if folder == "missions"}
    require_unused(
        row, {row.fingerprint, *(name for name in copies if mission_row(row.owner_id, name) == row)}
    )
    row.delete()


def _packed(study: Study, digest: str) -> PackedMission:
    fingerprint = kept_mission(study.owner_id, digest).fingerprint
    row = Mission.objects.filter(owner=study.owner_id, fingerprint=fingerprint).first()
    beliefs = missions.opened(row).beliefs if row else ()
    return PackedMission(digest=digest, beliefs=_BELIEFS.dump_python(tuple(beliefs), mode="json"))
