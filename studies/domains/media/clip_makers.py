"""How a kind of clip is made from recordings. A domain that builds on this one can add a kind of its own."""

from pathlib import Path
from typing import Any

from models_engine.media.video.captions import webvtt
from models_engine.media.video.clip import Clip, Source
from models_engine.progress import Progress
from studies.catalog import Registry
from studies.design.parts import changed
from studies.document import Design
from studies.models import Recording


class ClipMaker:
    """Makes plain clips. Its methods load the codecs only when they are called."""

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
