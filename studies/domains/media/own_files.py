"""The copies of a lab's pictures, films and sounds that observers get. Each is made once, by a job."""

from pathlib import Path

from models_engine.errors import InputError
from models_engine.media.stimulus import Media, Part
from models_engine.progress import stages
from studies import jobs
from studies.catalog import Domain
from studies.design.media_usage import tidy
from studies.document import Design, Step
from studies.modelling import media
from studies.models import Job, Study
from studies.models.design import load_design

MEDIA_TYPES = {"mp4": "video/mp4", "m4a": "audio/mp4", "png": "image/png", "jpg": "image/jpeg"}
# A picture takes about as long to make as this much of a video.
PICTURE_COST_S = 0.2


class OwnMedia(Domain):
    def faults(self, study: Study, design: Design) -> list[str]:
        if missing := _missing(study.owner_id, design):
            return [
                f"{len(missing)} of the stimuli of {study} are not ready. The study's page shows how far they are."
            ]
        return []

    def require_media(self, study: Study, design: Design) -> None:
        for fault in self.faults(study, design):
            self.queue_media(study, design)
            raise InputError(fault)

    def queue_media(self, study: Study, design: Design, *, wake_worker: bool = True) -> Job | None:
        if not _missing(study.owner_id, design):
            return None
        return jobs.enqueue(
            "media", "Prepare the stimuli", study=study, wake_worker=wake_worker, study_id=study.pk
        )

    def media_file(self, owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
        if part := served_by(step).get(name):
            return media.path_of(owner_id, "clips", part.made_name), MEDIA_TYPES[part.suffix]
        return None

    def media_names(self, step: Step) -> list[str]:
        return list(served_by(step))


def served_by(step: Step) -> dict[str, Part]:
    return step.stimulus.until(step.cut).served() if isinstance(step.stimulus, Media) else {}


def make_media(progress: jobs.Progress, study_id: int) -> None:
    """For the draft and every version, until nothing is missing."""
    # Here, so that a process that only enrols people does not load the codecs.
    from models_engine.media.files import write_part

    while study := Study.objects.filter(pk=study_id).first():
        hashes = filter(
            None, [study.draft_id, *study.published_versions().values_list("content_id", flat=True)]
        )
        parts = list(
            dict.fromkeys(part for each in hashes for part in _missing(study.owner_id, load_design(each)))
        )
        if not parts:
            tidy(study.owner_id)
            return
        for part, report in zip(
            parts, stages(progress, *(p.seconds or PICTURE_COST_S for p in parts)), strict=True
        ):
            report(0, 1)
            with media.scratch_file(study.owner_id, "clips") as out:
                write_part(part, media.stored_path(study.owner_id, "files", part.file), out, report)
                media.settle(out, part.made_name)


def _missing(owner_id: int, design: Design) -> list[Part]:
    parts = dict.fromkeys(part for _, step in design.steps() for part in served_by(step).values())
    return [part for part in parts if not media.path_of(owner_id, "clips", part.made_name).is_file()]
