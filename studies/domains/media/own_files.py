"""The copies of a lab's pictures, videos and sounds that observers get, and the job that makes all media."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from models_engine.media.stimulus import Media, Part
from models_engine.progress import stages
from studies import jobs
from studies.design.media_usage import tidy
from studies.document import Design, Step
from studies.domains.media import clips
from studies.modelling import media
from studies.models import Study
from studies.models.design import load_design

MEDIA_TYPES = {
    "mp4": "video/mp4",
    "m4a": "audio/mp4",
    "png": "image/png",
    "jpg": "image/jpeg",
    "webp": "image/webp",
}
# A picture takes about as long to make as this much of a video.
PICTURE_COST_S = 0.2


def own_file(owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
    """Return the path and the media type of one of the step's own files."""
    if part := served_by(step).get(name):
        return media.path_of(owner_id, "clips", part.made_name), MEDIA_TYPES[part.suffix]
    return None


def describe_missing_copies(study: Study, design: Design) -> str:
    """Return a sentence on the copies that have not been made, or "" if all have."""
    missing = _missing(study.owner_id, design)
    if not missing:
        return ""
    return f"{len(missing)} of the stimuli of {study} are not ready. The study's page shows how far they are."


def served_by(step: Step) -> dict[str, Part]:
    """Return the step's own files, up to its cut, by the names that the player asks for."""
    return step.stimulus.until(step.cut).served() if isinstance(step.stimulus, Media) else {}


class _Wanted(NamedTuple):
    """A clip, or a copy of a lab's file."""

    cost_s: float
    is_made: Callable[[], bool]
    make: Callable[[jobs.Progress], None]


def make_media(progress: jobs.Progress, study_id: int) -> None:
    """Make the clips and copies that the draft and every version lack. It starts over if the draft changes."""
    while study := Study.objects.filter(pk=study_id).first():
        hashes = [study.draft_id, *study.published_versions().values_list("content_id", flat=True)]
        wanted = dict(pair for each in hashes if each for pair in _wanted(study.owner_id, load_design(each)))
        reports = stages(progress, *(file.cost_s for file in wanted.values()))
        same_draft = Study.objects.filter(pk=study_id, draft_id=study.draft_id)
        for file, report in zip(wanted.values(), reports, strict=True):
            if not file.is_made():
                report(0, 1)
                file.make(report)
                if not same_draft.exists():
                    break
        if same_draft.exists():
            tidy(study.owner_id)
            return


def _wanted(owner_id: int, design: Design) -> Iterator[tuple[str, _Wanted]]:
    """Yield each file that the design needs, with its name."""
    for name, clip in clips.clips_of(design).items():
        yield (
            name,
            _Wanted(
                clip.plays_s, partial(clips.is_made, owner_id, name), partial(clips.make_clip, owner_id, clip)
            ),
        )
    for part in _parts(design):
        path = media.path_of(owner_id, "clips", part.made_name)
        yield (
            path.name,
            _Wanted(part.plays_s or PICTURE_COST_S, path.is_file, partial(_make_copy, owner_id, part)),
        )


def _make_copy(owner_id: int, part: Part, progress: jobs.Progress) -> None:
    # Here, so that a process that only enrols people does not load the codecs.
    from models_engine.media.files import write_part

    with media.scratch_file(owner_id, "clips") as out:
        write_part(part, media.stored_path(owner_id, "files", part.file), out, progress)
        media.settle(out, part.made_name)


def _parts(design: Design) -> list[Part]:
    return list(dict.fromkeys(part for _, step in design.steps() for part in served_by(step).values()))


def _missing(owner_id: int, design: Design) -> list[Part]:
    return [part for part in _parts(design) if not media.path_of(owner_id, "clips", part.made_name).is_file()]
