from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.core.files import File

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Mask
from studies.catalog import Domain
from studies.design.archive.manifest import Manifest, PackedRecording
from studies.document import Design, Step
from studies.domains.media import clips
from studies.domains.media.clips import OUT_OF_STEP, bring_into_step, is_out_of_step
from studies.domains.media.recordings import add_recording, line_up, recording_named
from studies.models import Job, Mission, Recording, Study, User


class Video(Domain):
    stimulus_reader = "studies.domains.media.folder_stimuli"

    def advice(self, study: Study, design: Design) -> list[str]:
        return list(clips.lost_feedback(design))

    def faults(self, study: Study, design: Design) -> list[str]:
        if is_out_of_step(study, design, study.recipe):
            return [f"{OUT_OF_STEP} Press Make the clips, on the overview."]
        return list(filter(None, [clips.describe_missing(study, design)]))

    def require_media(self, study: Study, design: Design) -> None:
        if missing := clips.describe_missing(study, design):
            raise InputError(missing)

    def update_draft(self, study: Study) -> None:
        bring_into_step(study)

    def queue_media(self, study: Study, design: Design, *, wake_worker: bool = True) -> Job | None:
        return (
            clips.queue_clips(study, wake_worker=wake_worker)
            if clips.missing_clips(study.owner_id, design)
            else None
        )

    def media_file(self, owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
        return clips.clip_file(owner_id, step, name)

    def media_names(self, step: Step) -> list[str]:
        return list(clips.FILES) if isinstance(step.stimulus, Clip) else []

    def describe_files(self, study: Study, files: list[tuple[str, str]]) -> dict[str, Any]:
        return {"recordings": [_packed(study, digest) for folder, digest in files if folder == "recordings"]}

    def take_in_files(self, archive: ZipFile, manifest: Manifest, owner: User, undo: ExitStack) -> None:
        for packed in manifest.recordings:
            is_new = not Recording.objects.filter(owner=owner, digest=packed.digest).exists()
            entry = f"recordings/{packed.digest}"
            with archive.open(entry) as file:
                upload = File(file, packed.name)
                upload.size = archive.getinfo(entry).file_size
                row = add_recording(owner, upload)
            if is_new:
                undo.callback(row.delete)
                masks = [Mask.read(dict(zip(Mask.model_fields, mask, strict=True))) for mask in packed.masks]
                mission = Mission.objects.filter(owner=owner, fingerprint=packed.mission).first()
                line_up(row, mission, packed.callsign, packed.offset_s, masks)


def _packed(study: Study, digest: str) -> PackedRecording:
    row = recording_named(study.owner_id, digest)
    fields = {name: getattr(row, name) for name in ("digest", "name", "callsign", "offset_s", "masks")}
    return PackedRecording.read(fields | {"mission": row.mission.fingerprint if row.mission else ""})
