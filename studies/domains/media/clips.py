"""The clips that a design's video steps need. A clip's name is a hash of what it shows, so none is made twice.

Keeping a design's clips in step with the recordings, which may be masked, lined up or added after it is made.
"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Source
from models_engine.media.video.times import format_time
from models_engine.progress import stages
from models_engine.usar.video_study.stimuli import MissionClip
from studies import jobs
from studies.design.drafts import change_draft, draft_of
from studies.design.media_usage import tidy
from studies.design.parts import changed
from studies.document import Design, Step
from studies.domains.usar import screens
from studies.domains.usar.mission_copies import kept_mission
from studies.modelling import media
from studies.models import Job, Recording, Study
from studies.models.design import load_design

FILES = {"clip.mp4": ("mp4", "video/mp4"), "captions.vtt": ("vtt", "text/vtt; charset=utf-8")}


def clips_of(design: Design) -> dict[str, Clip]:
    return {
        step.stimulus.name: step.stimulus for _, step in design.steps() if isinstance(step.stimulus, Clip)
    }


def clip_file(owner_id: int, step: Step, name: str) -> tuple[Path, str] | None:
    """The path and the media type of a step's clip.mp4 or captions.vtt."""
    if name not in FILES or not isinstance(step.stimulus, Clip):
        return None
    suffix, media_type = FILES[name]
    return media.path_of(owner_id, "clips", f"{step.stimulus.name}.{suffix}"), media_type


def missing_clips(owner_id: int, design: Design) -> list[Clip]:
    return [clip for name, clip in clips_of(design).items() if not _is_made(owner_id, name)]


def describe_missing(study: Study, design: Design) -> str:
    """Empty if none is."""
    missing = missing_clips(study.owner_id, design)
    if not missing:
        return ""
    return (
        f"{len(missing)} of the {len(clips_of(design))} clips of {study} have not been made yet. "
        "The study's page shows how far they have got."
    )


def queue_clips(study: Study, *, wake_worker: bool = True) -> Job:
    return jobs.enqueue("clips", "Make the clips", study=study, wake_worker=wake_worker, study_id=study.pk)


def render_clips(progress: jobs.Progress, study_id: int) -> None:
    """Those of the draft and of every version. It starts over, on what is still missing, if the draft changes."""
    while study := Study.objects.filter(pk=study_id).first():
        hashes = filter(
            None, [study.draft_id, *study.published_versions().values_list("content_id", flat=True)]
        )
        clips = {name: clip for each in hashes for name, clip in clips_of(load_design(each)).items()}
        reports = stages(progress, *(clip.plays_s for clip in clips.values()))
        is_unchanged = Study.objects.filter(pk=study_id, draft_id=study.draft_id).exists
        for (name, clip), report in zip(clips.items(), reports, strict=True):
            if not _is_made(study.owner_id, name):
                _render(study.owner_id, clip, report)
                if not is_unchanged():
                    break
        else:
            tidy(study.owner_id)
            return


def _is_made(owner_id: int, name: str) -> bool:
    return all(media.path_of(owner_id, "clips", f"{name}.{suffix}").is_file() for suffix, _ in FILES.values())


def _render(owner_id: int, clip: Clip, progress: jobs.Progress) -> None:
    # Here, so that a process that only enrols people does not load the codecs.
    from models_engine.usar.video_study.rendering import render_clip
    from studies.domains.media.recordings import footage_of

    with media.scratch_file(owner_id, "clips") as video, media.scratch_file(owner_id, "clips") as captions:
        recordings = footage_of(owner_id, clip.sources)
        captions.write_bytes(
            render_clip(clip, recordings, partial(kept_mission, owner_id), video, progress).encode()
        )
        media.settle(captions, f"{clip.name}.vtt")
        media.settle(video, f"{clip.name}.mp4")


def _clip_steps(design: Design, condition: str) -> Iterator[tuple[Step, Clip]]:
    for _, block in design.blocks_of(condition):
        yield from ((step, step.stimulus) for step in block.steps if isinstance(step.stimulus, Clip))


def lost_feedback(design: Design) -> Iterator[str]:
    """Where an edit has dropped the clip that showed what happened next."""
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
    """`recipe` is the one that the design was made by."""
    laid_out = {
        (clip.footage, getattr(clip, "view", ""), clip.sources): clip for clip in clips_of(design).values()
    }
    picture = screens.picture_of(recipe)
    return any(_sources_now(study, clip, picture) != clip.sources for clip in laid_out.values())


def bring_into_step(study: Study) -> None:
    """All else in the draft stays as it is. If a clip could no longer be made, so does all of it."""

    def renewed(step: Step) -> Step:
        return (
            changed(step, stimulus=_renewed(study, step.stimulus))
            if isinstance(step.stimulus, Clip)
            else step
        )

    def lined_up(design: Design) -> Design:
        design = changed(
            design, blocks=[changed(block, steps=list(map(renewed, block.steps))) for block in design.blocks]
        )
        clips = [clip for clip in clips_of(design).values() if isinstance(clip, MissionClip)]
        notes = [note for note in design.notes if not note.startswith(screens.STARTS_BLACK)]
        return changed(design, notes=[*notes, *screens.black_starts(study.owner_id, clips)])

    if study.draft_id and is_out_of_step(study, draft_of(study), study.recipe):
        change_draft(study, "Take up the changes to the recordings", lined_up)


def _renewed(study: Study, clip: Clip) -> Clip:
    from models_engine.media.video.compositor import check_cut
    from studies.domains.media.recordings import footage_of

    picture = screens.picture_of(study.recipe)
    if isinstance(clip, MissionClip) and (row := screens.mission_row(study.owner_id, clip.mission)):
        screens.require_all_shown(row, kept_mission(study.owner_id, clip.mission), clip.view, picture)
    clip = changed(clip, sources=_sources_now(study, clip, picture))
    recordings = footage_of(study.owner_id, clip.sources)
    try:
        check_cut(clip, recordings)
    except InputError as error:
        raise InputError(f"{error} Move it under Decision points, or line the recording up again.") from error
    return clip


def _sources_now(study: Study, clip: Clip, picture: str) -> tuple[Source, ...]:
    # Here, so that a study with no recording does not load the codecs.
    from studies.domains.media.recordings import source_of

    if isinstance(clip, MissionClip) and (mission := screens.mission_row(study.owner_id, clip.mission)):
        return screens.sources_of(mission, clip.view, picture)
    rows = {row.digest: row for row in Recording.objects.filter(owner=study.owner_id)}
    return tuple(
        changed(source, masks=source_of(rows[source.recording]).masks) if source.recording in rows else source
        for source in clip.sources
    )
