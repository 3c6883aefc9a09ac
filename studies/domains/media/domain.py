from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.core.files import File

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Mask
from studies.catalog import Demo, Domain
from studies.document import Design, Step
from studies.domains.media import clips, own_pages
from studies.domains.media.own_files import describe_missing_copies, own_file, served_by
from studies.models import Job, Mission, Recording, Study, User

UNMASKED = (
    "An archive holds the videos whole and unmasked. Share it only with people who may see all of them."
)


class MediaDomain(Domain):
    name = "media"
    presets = {"video": "studies.domains.media.preset:VIDEO"}
    jobs = {"media": "studies.domains.media.own_files:make_media"}
    demos = {"folder-demo": Demo("folder", {}, 0)}
    pages = "studies.domains.media.study_pages:MediaPages"
    file_arguments = "studies.domains.media.management:VideoFiles"
    stimulus_reader = "studies.domains.media.folder_stimuli"

    def advice(self, study: Study, design: Design) -> list[str]:
        return list(clips.lost_feedback(design))

    def faults(self, study: Study, design: Design) -> list[str]:
        faults = list(own_pages.uncut_files(design))
        if clips.is_out_of_step(study, design, study.recipe):
            faults.append(f"{clips.OUT_OF_STEP} Press Make the clips, on the overview.")
        elif missing := clips.describe_missing(study, design):
            faults.append(missing)
        if missing := describe_missing_copies(study, design):
            faults.append(missing)
        return faults

    def archive_cautions(self, design: Design) -> list[str]:
        stimuli = [step.stimulus for _, step in design.steps()]
        has_recordings = any(isinstance(stimulus, Clip) and stimulus.sources for stimulus in stimuli)
        has_masked_files = any(part.masks for _, step in design.steps() for part in served_by(step).values())
        return [UNMASKED] if has_recordings or has_masked_files else []

    def require_media(self, study: Study, design: Design) -> None:
        if missing := clips.describe_missing(study, design):
            raise InputError(missing)
        if missing := describe_missing_copies(study, design):
            clips.queue_clips(study)
            raise InputError(missing)

    def update_draft(self, study: Study) -> None:
        clips.bring_into_step(study)

    def queue_media(self, study: Study, design: Design, *, wake_worker: bool = True) -> list[Job]:
        if clips.missing_clips(study.owner_id, design) or describe_missing_copies(study, design):
            return [clips.queue_clips(study, wake_worker=wake_worker)]
        return []

    def media_file(self, owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
        return clips.clip_file(owner_id, step, name) or own_file(owner_id, step, name)

    def page_file(self, owner_id: int, step: Step, address: str) -> tuple[Path | bytes, str] | None:
        return own_pages.file_of(owner_id, step, address)

    def page_names(self, step: Step) -> list[str]:
        return own_pages.names_of(step)

    def media_names(self, step: Step) -> list[str]:
        return list(clips.FILES if isinstance(step.stimulus, Clip) else served_by(step))

    def preloaded_names(self, step: Step) -> list[str]:
        return list(served_by(step))

    def describe_files(self, study: Study, files: list[tuple[str, str]]) -> dict[str, Any]:
        from studies.design.archive import PackedRecording
        from studies.domains.media.recordings import recording_named

        packed = []
        for digest in (digest for folder, digest in files if folder == "recordings"):
            row = recording_named(study.owner_id, digest)
            fields = {name: getattr(row, name) for name in PackedRecording.model_fields}
            fields["mission"] = row.mission.fingerprint if row.mission else ""
            packed.append(PackedRecording.read(fields))
        return {"recordings": packed}

    def import_files(self, archive: ZipFile, manifest: Any, owner: User, undo: ExitStack) -> None:
        from studies.domains.media.recordings import add_recording, line_up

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
                callsign = packed.callsign if mission else ""
                offset_s = packed.offset_s if packed.is_lined_up else None
                line_up(row, mission, callsign, offset_s, masks, nothing_to_hide=packed.nothing_to_hide)


DOMAIN = MediaDomain()
