"""A clip's captions, as WebVTT."""

import html
from collections.abc import Iterable

from models_engine.media.video.clip import Clip, Cue

LEAST_S, READING_S_A_WORD = 2.0, 0.35


def webvtt(clip: Clip, cues: Iterable[Cue]) -> str:
    """Words appear once they have been said, so that none comes from after the cut."""
    blocks = ["WEBVTT"]
    for cue in sorted(cues, key=lambda cue: cue.end_s):
        if (start_s := clip.playing_time(cue.end_s)) is not None:
            end_s = start_s + max(LEAST_S, READING_S_A_WORD * len(cue.text.split()))
            voice = f"<v {_plain(cue.speaker)}>" if cue.speaker else ""
            blocks.append(f"{_stamp(start_s)} --> {_stamp(end_s)}\n{voice}{_plain(cue.text)}")
    return "\n\n".join(blocks) + "\n"


def _plain(text: str) -> str:
    return html.escape(" ".join(text.split()), quote=False)


def _stamp(time_s: float) -> str:
    minutes, rest_ms = divmod(round(1000 * time_s), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest_ms / 1000:06.3f}"
