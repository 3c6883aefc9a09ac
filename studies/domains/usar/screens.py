"""What is shown of a mission: the one rule by which clips are laid out, and by which they go out of date."""

from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from models_engine import usar
from models_engine.errors import InputError
from models_engine.media.video.clip import Source
from models_engine.progress import Progress
from models_engine.usar.video_study.stimuli import MissionClip
from studies.document import Design
from studies.domains.media.clips import ClipMaker
from studies.domains.usar.mission_copies import kept_mission
from studies.models import Mission, Recording

LACKS = {
    "mini-map": "positions",
    "recordings": "recording lined up with it",
    "both": "positions or recording",
}


class MissionClipMaker(ClipMaker):
    """A clip of a mission has the mini-map, the team's speech, and the recordings that are lined up with it."""

    def render(self, owner_id: int, clip: MissionClip, out: Path, progress: Progress) -> str:
        from models_engine.usar.video_study.rendering import render_clip
        from studies.domains.media.recordings import footage_of

        recordings = footage_of(owner_id, clip.sources)
        return render_clip(clip, recordings, partial(kept_mission, owner_id), out, progress)

    def current_sources(self, owner_id: int, clip: MissionClip, recipe: dict[str, Any]) -> tuple[Source, ...]:
        row = mission_row(owner_id, clip.mission)
        if row is None:
            return super().current_sources(owner_id, clip, recipe)
        return sources_of(row, clip.view, picture_of(recipe))

    def check(self, owner_id: int, clip: MissionClip, recipe: dict[str, Any]) -> None:
        if row := mission_row(owner_id, clip.mission):
            require_all_shown(row, kept_mission(owner_id, clip.mission), clip.view, picture_of(recipe))

    def notes(self, owner_id: int, design: Design) -> list[str]:
        return black_starts(owner_id, _clips_in(design))


def picture_of(recipe: dict[str, Any]) -> str:
    return recipe["parameters"].get("picture", "both")


def sources_of(row: Mission, view: str, picture: str) -> tuple[Source, ...]:
    """Return the recordings that a view shows. A rescuer's view takes only that rescuer's own screen."""
    # Here, so that a study with no recording does not load the codecs.
    from studies.domains.media.recordings import source_of

    if picture == "mini-map":
        return ()
    recordings = row.recordings.filter(callsign=view) if view else row.recordings.all()
    return tuple(source_of(recording) for recording in recordings.order_by("callsign", "digest"))


def has_minimap(mission: usar.Mission, view: str, picture: str) -> bool:
    return picture != "recordings" and (view in mission.tracks if view else bool(mission.tracks))


def title_of(row: Mission, view: str) -> str:
    return f"{view} in {row}" if view else str(row)


def require_all_shown(row: Mission, mission: usar.Mission, view: str, picture: str) -> None:
    title, filmed = title_of(row, view), {source.label for source in sources_of(row, view, picture)}
    if has_minimap(mission, view, picture):
        return
    if not filmed:
        raise InputError(
            f"There is nothing to show of {title}: it has no {LACKS[picture]}. Line one up under Recordings, or "
            "choose another Picture."
        )
    # A recording with no callsign shows the whole team.
    unseen = set() if view or "" in filmed else set(mission.callsigns) - filmed
    if unseen:
        raise InputError(
            f"Nothing would show {min(unseen)} in {title}. Add their recording, or the mini-map."
        )


def unchecked_recordings(owner_id: int, design: Design) -> list[str]:
    """Return a fault for each recording in the design that may show an answer, or run ahead of the mission."""
    shown = {source.recording for clip in _clips_in(design) for source in clip.sources}
    faults = []
    for row in Recording.objects.filter(owner=owner_id, digest__in=shown).order_by("name"):
        if not (row.masks or row.nothing_to_hide):
            faults.append(
                f"The recording {row} has no mask, and a rescuer’s screen shows the legend and the map that people are "
                "asked about. Under Recordings, mask them, or tick that it shows nothing to hide."
            )
        if row.mission_id and not row.is_lined_up:
            faults.append(
                f"The recording {row} has not been lined up with its mission, so its clips may show what happens after "
                "a question. Under Recordings, give one moment on both clocks."
            )
    return faults


def recordings_left_out(owner_id: int, design: Design, recipe: dict[str, Any]) -> list[str]:
    """Return advice on each recording that a study of single rescuers cannot show, as it is nobody's screen."""
    if picture_of(recipe) == "mini-map":
        return []
    digests = {clip.mission for clip in _clips_in(design) if clip.view}
    missions = [row for digest in digests if (row := mission_row(owner_id, digest))]
    return [
        f"The recording {row} is not shown, since its Screen of is empty and each person watches one rescuer. "
        "If it is one rescuer’s screen, say whose under Recordings."
        for row in Recording.objects.filter(mission__in=missions, callsign="").order_by("name")
    ]


def _clips_in(design: Design) -> list[MissionClip]:
    return [step.stimulus for _, step in design.steps() if isinstance(step.stimulus, MissionClip)]


def black_starts(owner_id: int, clips: Iterable[MissionClip]) -> list[str]:
    """Return notes for the report on the recordings that begin after their mission."""
    late_s = {
        (clip.mission, clip.view): max((-source.offset_s for source in clip.sources), default=0)
        for clip in clips
    }
    return [
        f"A recording of {title_of(row, view)} is black for the first {seconds:.0f} s, which the models do read."
        for (digest, view), seconds in late_s.items()
        if seconds >= 1 and (row := mission_row(owner_id, digest))
    ]


def mission_row(owner_id: int, digest: str) -> Mission | None:
    """Return the mission that a design's copy was made of, if both are here."""
    try:
        fingerprint = _fingerprint(owner_id, digest)
    except InputError:
        return None
    return Mission.objects.filter(owner=owner_id, fingerprint=fingerprint).defer("data", "summary").first()


@lru_cache(maxsize=4096)
def _fingerprint(owner_id: int, digest: str) -> str:
    return kept_mission(owner_id, digest).fingerprint
