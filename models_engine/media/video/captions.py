"""Reading and writing captions as WebVTT."""

import html
import re
from collections.abc import Iterable

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Cue
from models_engine.tables.text import decode_text
from models_engine.tables.times import MAX_TIME_S, clock_seconds

MAX_CAPTIONS_BYTES = 20_000_000
SHORTEST_S = 2.0
READING_S_A_WORD = 0.35
_TIMING = re.compile(r"\s*(\S+)\s*-->\s*(\S+).*")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s([^<>]*)>")
_NAMED = re.compile(r"([^:]{1,40}):\s(.*)")


def read_webvtt(data: bytes, name: str) -> list[Cue]:
    """Return the cues that have words. A speaker is a voice tag, or a name and a colon, as meeting programs write."""
    if len(data) > MAX_CAPTIONS_BYTES:
        raise InputError(f"{name} is too large for a transcript: the limit is {MAX_CAPTIONS_BYTES:,} bytes.")
    blocks: list[tuple[float, float, list[str]]] = []
    is_in_cue = False
    for number, line in enumerate(decode_text(data, name).splitlines(), start=1):
        if "-->" in line:
            timing = _TIMING.fullmatch(line[:200])
            start_s, end_s = map(clock_seconds, timing.groups()) if timing else (None, None)
            if start_s is None or end_s is None or not start_s <= end_s <= MAX_TIME_S:
                raise InputError(
                    f"{name}, line {number}: a cue's times must read like 01:35.500 --> 01:37.000."
                )
            blocks.append((start_s, end_s, []))
            is_in_cue = True
        elif not line.strip():
            is_in_cue = False
        elif is_in_cue:
            blocks[-1][2].append(line)
    cues = [_cue(start_s, end_s, " ".join(lines)) for start_s, end_s, lines in blocks]
    spoken = [cue for cue in cues if cue.text]
    if not spoken:
        raise InputError(f"{name} has no cue with any words.")
    return spoken


def _cue(start_s: float, end_s: float, marked_up: str) -> Cue:
    speaker, text = "", " ".join(html.unescape(re.sub(r"<[^<>]*>", "", marked_up)).split())
    if voice := _VOICE.search(marked_up):
        speaker = html.unescape(voice[1]).strip()
    elif named := _NAMED.fullmatch(text):
        speaker, text = named.groups()
    return Cue(start_s=start_s, end_s=end_s, speaker=speaker, text=text)


def webvtt(clip: Clip, cues: Iterable[Cue]) -> str:
    """Return a clip's captions. Words appear once they have been said, so that none comes from after the cut."""
    shown = []
    for cue in sorted(cues, key=lambda cue: cue.end_s):
        start_s = clip.playing_time(cue.end_s)
        if start_s is not None:
            end_s = start_s + max(SHORTEST_S, READING_S_A_WORD * len(cue.text.split()))
            shown.append(cue.model_copy(update={"start_s": start_s, "end_s": end_s}))
    return cues_as_webvtt(shown)


def cues_as_webvtt(cues: Iterable[Cue]) -> str:
    blocks = ["WEBVTT"]
    for cue in cues:
        voice = f"<v {_escaped(cue.speaker)}>" if cue.speaker else ""
        blocks.append(f"{_stamp(cue.start_s)} --> {_stamp(cue.end_s)}\n{voice}{_escaped(cue.text)}")
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    return html.escape(" ".join(text.split()), quote=False)


def _stamp(time_s: float) -> str:
    minutes, rest_ms = divmod(round(1000 * time_s), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest_ms / 1000:06.3f}"
