from contextlib import ExitStack
from typing import Any
from zipfile import ZipFile

from studies.catalog import Demo, Domain
from studies.document import Design
from studies.models import Study, User

# Keywords propose the demo's decision points, so that it opens before the starter models are trained.
DEMO_PARAMETERS = {
    "simulated_missions": 1,
    "simulated_length_s": 240,
    "segments": 6,
    "marker_talk": "keywords",
}


class Usar(Domain):
    name = "usar"
    presets = {
        "usar-team": "studies.domains.usar.presets:TEAM",
        "usar-individual": "studies.domains.usar.presets:RESCUER",
        "utterances": "studies.domains.usar.presets:UTTERANCES",
    }
    jobs = {
        "read_missions": "studies.domains.usar.missions:read_uploaded",
        "simulate_mission": "studies.domains.usar.missions:simulate",
        "timeline": "studies.domains.usar.timelines:make_timeline",
    }
    model_kinds = {
        "utterances": "studies.domains.usar.training:Utterances",
        "beliefs": "studies.domains.usar.training:Beliefs",
    }
    exports = {"labels": "studies.domains.usar.labels:labels_table"}
    clip_makers = {"mission-video": "studies.domains.usar.screens:MissionClipMaker"}
    demos = {"rescue-demo": Demo("usar-team", DEMO_PARAMETERS, 12)}
    pages = "studies.domains.usar.study_pages:UsarPages"
    file_arguments = "studies.domains.usar.management:MissionFiles"

    def advice(self, study: Study, design: Design) -> list[str]:
        if study.preset not in self.presets:
            return []
        from studies.domains.usar.decision_points import advice_on_changed_missions
        from studies.domains.usar.screens import recordings_left_out

        return [
            *advice_on_changed_missions(study),
            *recordings_left_out(study.owner_id, design, study.recipe),
        ]

    def faults(self, study: Study, design: Design) -> list[str]:
        if not any(step.stimulus and step.stimulus.kind in self.clip_makers for _, step in design.steps()):
            return []
        from studies.domains.usar.screens import unchecked_recordings

        return unchecked_recordings(study.owner_id, design)

    def describe_files(self, study: Study, files: list[tuple[str, str]]) -> dict[str, Any]:
        from studies.domains.usar.missions import describe_for_archive

        digests = [digest for folder, digest in files if folder == "missions"]
        return {"missions": [describe_for_archive(study.owner_id, digest) for digest in digests]}

    def import_files(self, archive: ZipFile, manifest: Any, owner: User, undo: ExitStack) -> None:
        from studies.domains.usar.missions import import_from_archive

        for packed in manifest.missions:
            import_from_archive(owner.pk, packed, undo)


DOMAIN = Usar()
