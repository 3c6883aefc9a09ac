"""Keeping a design's clips in step with its recordings' masks and timing, which may be set after it is made."""

from models_engine.usar.video_study.stimuli import MissionClip
from models_engine.video.clip import Clip, Source
from studies.design.drafts import change_draft, draft_of
from studies.design.parts import changed
from studies.design.video.clips import clips_of
from studies.document import Design, Step
from studies.models import Recording, Study

OUT_OF_STEP = "A recording’s masks or timing have changed since these clips were laid out."


def is_out_of_step(study: Study, design: Design) -> bool:
    rows = _recordings(study, design)
    return any(_sources_now(clip, rows) != clip.sources for clip in clips_of(design).values())


def bring_into_step(study: Study) -> None:
    """All else in the draft stays as it is."""

    def lined_up(design: Design) -> Design:
        rows = _recordings(study, design)

        def renewed(step: Step) -> Step:
            if not isinstance(step.stimulus, Clip):
                return step
            return changed(step, stimulus=changed(step.stimulus, sources=_sources_now(step.stimulus, rows)))

        return changed(
            design, blocks=[changed(block, steps=list(map(renewed, block.steps))) for block in design.blocks]
        )

    if study.draft_id and is_out_of_step(study, draft_of(study)):
        change_draft(study, "Take up the recordings’ masks and timing", lined_up)


def _recordings(study: Study, design: Design) -> dict[str, Recording]:
    named = {source.recording for clip in clips_of(design).values() for source in clip.sources}
    return {row.digest: row for row in Recording.objects.filter(owner=study.owner_id, digest__in=named)}


def _sources_now(clip: Clip, rows: dict[str, Recording]) -> tuple[Source, ...]:
    def now(source: Source) -> Source:
        # Here, so that a study with no recording does not load the codecs.
        from studies.modelling.video.recordings import source_of

        row = rows.get(source.recording)
        if row is None:
            return source
        current = source_of(row)
        is_timed = isinstance(clip, MissionClip) and row.mission_id is not None
        return changed(
            source, masks=current.masks, offset_s=current.offset_s if is_timed else source.offset_s
        )

    return tuple(map(now, clip.sources))
