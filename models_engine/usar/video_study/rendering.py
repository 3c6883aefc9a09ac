"""Renders a clip's video and captions. Nothing from after the clip's cut is drawn or captioned."""

from collections.abc import Callable
from pathlib import Path

from models_engine.media.video.captions import webvtt
from models_engine.media.video.clip import Clip, Cue
from models_engine.media.video.compositor import Recordings, write_clip
from models_engine.progress import Progress, unwatched
from models_engine.usar.minimap.frames import Minimap
from models_engine.usar.mission import Mission
from models_engine.usar.mission_evidence import evidence
from models_engine.usar.video_study.stimuli import MissionClip


def minimap_of(clip: MissionClip, mission: Mission) -> Minimap:
    return Minimap(
        evidence(mission, clip.cut_s, clip.view),
        clip.view,
        clip.height_px,
        compact=bool(clip.sources),
        ringed=clip.marker_cell,
    )


def render_clip(
    clip: Clip,
    recordings: Recordings,
    mission_named: Callable[[str], Mission],
    out: Path,
    progress: Progress = unwatched,
) -> str:
    """Write the clip's video to `out`, and return its captions as WebVTT."""
    beside, cues = None, list(clip.cues)
    if isinstance(clip, MissionClip):
        mission = mission_named(clip.mission)
        beside = minimap_of(clip, mission) if clip.minimap else None
        cues = [
            Cue(start_s=said.start_s, end_s=said.end_s, speaker=said.callsign, text=said.text)
            for said in evidence(mission, clip.cut_s).utterances
        ]
    write_clip(clip, recordings, out, beside, progress)
    return webvtt(clip, cues)
