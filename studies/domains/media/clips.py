"""Making the clips that a design's video steps need, and keeping them in step with their recordings.

A recording may be masked, lined up or added after a design is made. A clip's name is a hash of what it shows, so no
clip is made twice.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from models_engine.errors import InputError
from models_engine.media.video.captions import webvtt
from models_engine.media.video.clip import Clip, Source
from models_engine.progress import Progress
from models_engine.tables.times import format_time
from studies import jobs
from studies.catalog import Registry
from studies.design.drafts import change_draft, draft_of
from studies.design.parts import changed
from studies.document import Design, Step
from studies.modelling import media
from studies.models import Job, Recording, Study


class ClipMaker:
    """Makes plain clips. Another domain can subclass it for its own kind. Its methods load the codecs lazily."""

    def render(self, owner_id: int, clip: Any, out: Path, progress: Progress) -> str:
        """Write the clip's video, and return its captions."""
        from models_engine.media.video.compositor import write_clip
        from studies.domains.media.recordings import footage_of

        write_clip(clip, footage_of(owner_id, clip.sources), out, None, progress)
        return webvtt(clip, clip.cues)

    def current_sources(self, owner_id: int, clip: Any, recipe: dict[str, Any]) -> tuple[Source, ...]:
        """Return the sources that the clip would have if it were laid out now, by that recipe."""
        from studies.domains.media.recordings import source_of

        masks = {row.digest: source_of(row).masks for row in Recording.objects.filter(owner=owner_id)}
        return tuple(
            changed(source, masks=masks[source.recording]) if source.recording in masks else source
            for source in clip.sources
        )

    def check(self, owner_id: int, clip: Any, recipe: dict[str, Any]) -> None:
        """Raise InputError if those sources would not show all that the clip must."""

    def notes(self, owner_id: int, design: Design) -> list[str]:
        """Return the report's notes that follow from the sources of the design's clips."""
        return []


CLIP_MAKERS: Registry[type[ClipMaker]] = Registry(lambda domain: domain.clip_makers)


def maker_of(clip: Clip) -> ClipMaker:
    return CLIP_MAKERS.get(clip.kind, ClipMaker)()


def notes_on_clips(owner_id: int, design: Design) -> list[str]:
    return [note for maker in CLIP_MAKERS.values() for note in maker().notes(owner_id, design)]


FILES = {"clip.mp4": ("mp4", "video/mp4"), "captions.vtt": ("vtt", "text/vtt; charset=utf-8")}


def clips_of(design: Design) -> dict[str, Clip]:
    return {
        step.stimulus.name: step.stimulus for _, step in design.steps() if isinstance(step.stimulus, Clip)
    }


def clip_file(owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
    """Return the path and the media type of a step's clip.mp4 or captions.vtt."""
    if name not in FILES or not isinstance(step.stimulus, Clip):
        return None
    suffix, media_type = FILES[name]
    return media.path_of(owner_id, "clips", f"{step.stimulus.name}.{suffix}"), media_type


def missing_clips(owner_id: int, design: Design) -> list[Clip]:
    return [clip for name, clip in clips_of(design).items() if not is_made(owner_id, name)]


def describe_missing(study: Study, design: Design) -> str:
    """Return a sentence on the clips that have not been made, or "" if all have."""
    missing = missing_clips(study.owner_id, design)
    if not missing:
        return ""
    return (
        f"{len(missing)} of the {len(clips_of(design))} clips of {study} have not been made yet. "
        "The study's page shows how far they have got."
    )


def queue_clips(study: Study, *, wake_worker: bool = True) -> Job:
    """Queue the one job that makes all of a study's media."""
    return jobs.enqueue(
        "media", "Prepare the stimuli", queue="clips", study=study, wake_worker=wake_worker, study_id=study.pk
    )


def is_made(owner_id: int, name: str) -> bool:
    return all(media.path_of(owner_id, "clips", f"{name}.{suffix}").is_file() for suffix, _ in FILES.values())


def make_clip(owner_id: int, clip: Clip, progress: jobs.Progress) -> None:
    with media.scratch_file(owner_id, "clips") as video, media.scratch_file(owner_id, "clips") as captions:
        captions.write_bytes(maker_of(clip).render(owner_id, clip, video, progress).encode())
        media.settle(captions, f"{clip.name}.vtt")
        media.settle(video, f"{clip.name}.mp4")


def _clip_steps(design: Design, condition: str) -> Iterator[tuple[Step, Clip]]:
    for _, block in design.blocks_of(condition):
        yield from ((step, step.stimulus) for step in block.steps if isinstance(step.stimulus, Clip))


def lost_feedback(design: Design) -> Iterator[str]:
    """Yield advice wherever an edit has dropped the clip that showed what happened next."""
    for condition in design.conditions:
        last_cut_s: dict[str, float] = {}
        for _, clip in _clip_steps(design, condition):
            previous_s = last_cut_s.get(clip.footage, 0.0)
            if clip.continues and clip.start_s > previous_s and not math.isclose(clip.start_s, previous_s):
                yield (
                    f"In condition {condition}, the clip that stops at {format_time(clip.cut_s)} opens as “what "
                    f"happened next”, but {format_time(previous_s)} to {format_time(clip.start_s)} is never shown. "
                    "To have the clips cut anew, drop the point under Decision points instead."
                )
            last_cut_s[clip.footage] = clip.cut_s


OUT_OF_STEP = "The recordings, their masks or timing have changed since these clips were laid out."


def is_out_of_step(study: Study, design: Design, recipe: dict[str, Any]) -> bool:
    """Return whether a recording has changed since the design was made from `recipe`."""
    laid_out = {
        (clip.footage, getattr(clip, "view", ""), clip.sources): clip for clip in clips_of(design).values()
    }
    return any(
        maker_of(clip).current_sources(study.owner_id, clip, recipe) != clip.sources
        for clip in laid_out.values()
    )


def bring_into_step(study: Study) -> None:
    """Update the draft's clips to the recordings as they are now. If one could not be made, nothing changes."""

    def renewed(step: Step) -> Step:
        if not isinstance(step.stimulus, Clip):
            return step
        return changed(step, stimulus=_renewed(study, step.stimulus))

    def lined_up(before: Design) -> Design:
        blocks = [changed(block, steps=list(map(renewed, block.steps))) for block in before.blocks]
        after = changed(before, blocks=blocks)
        return changed(after, media_notes=notes_on_clips(study.owner_id, after))

    if study.draft_id and is_out_of_step(study, draft_of(study), study.recipe):
        change_draft(study, "Take up the changes to the recordings", lined_up)


def _renewed(study: Study, clip: Clip) -> Clip:
    from models_engine.media.video.compositor import check_cut
    from studies.domains.media.recordings import footage_of

    maker = maker_of(clip)
    maker.check(study.owner_id, clip, study.recipe)
    clip = changed(clip, sources=maker.current_sources(study.owner_id, clip, study.recipe))
    recordings = footage_of(study.owner_id, clip.sources)
    try:
        check_cut(clip, recordings)
    except InputError as error:
        raise InputError(f"{error} Move it under Decision points, or line the recording up again.") from error
    return clip
