from contextlib import ExitStack
from typing import Any
from zipfile import ZipFile

from pydantic import TypeAdapter

from models_engine import usar
from studies.design.archive.manifest import Manifest, PackedMission
from studies.domains import Domain
from studies.modelling.rescue import missions
from studies.modelling.rescue.mission_copies import kept_mission
from studies.models import Mission, Study, User

_BELIEFS = TypeAdapter(tuple[usar.Belief, ...])


class Rescue(Domain):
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


def _packed(study: Study, digest: str) -> PackedMission:
    fingerprint = kept_mission(study.owner_id, digest).fingerprint
    row = Mission.objects.filter(owner=study.owner_id, fingerprint=fingerprint).first()
    beliefs = missions.opened(row).beliefs if row else ()
    return PackedMission(digest=digest, beliefs=_BELIEFS.dump_python(tuple(beliefs), mode="json"))
