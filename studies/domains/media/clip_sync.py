"""Keeping a design's clips in step with the recordings, which may be masked, lined up or added after it is made."""

from typing import Any

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Source
from models_engine.usar.video_study.stimuli import MissionClip
from studies.design.drafts import change_draft, draft_of
from studies.design.parts import changed
from studies.document import Design, Step
from studies.domains.media.clips import clips_of
from studies.domains.usar import screens
from studies.domains.usar.mission_copies import kept_mission
from studies.models import Recording, Study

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
