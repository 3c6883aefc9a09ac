"""A video as a few frames, for a model that sees only pictures and for the report."""

from collections import deque
from pathlib import Path

import numpy as np
from PIL.Image import Image, new

from models_engine.media.video.decoding import decoding, opened
from models_engine.questions.trial import PromptParts


def as_stills(path: Path, count: int) -> PromptParts:
    """Return evenly spread frames of a video, each after its time. The last frame, at the cut, is always one."""
    with opened(path, path.name) as container:
        total = sum(packet.size > 0 for packet in container.demux(video=0))
    wanted = set(np.linspace(total - 1, 0, count).round().astype(int).tolist())
    with opened(path, path.name) as container:
        frames = [frame for number, frame in enumerate(container.decode(video=0)) if number in wanted]
        return [
            "Frames of a film, in order:",
            *(part for each in frames for part in (f"At {each.time:.1f} s:", each.to_image())),
        ]


def last_frame(path: Path) -> Image | None:
    """Return a video's last frame. Only the frames from its last key frame on are decoded."""
    with opened(path, path.name) as container, decoding(path.name):
        container.seek(container.duration or 0)
        frames = deque(container.decode(video=0), maxlen=1)
        return frames[0].to_image() if frames else None


def side_by_side(pictures: list[Image]) -> Image | None:
    if not pictures:
        return None
    row = new("RGB", (sum(each.width for each in pictures), max(each.height for each in pictures)), "white")
    left = 0
    for picture in pictures:
        row.paste(picture, (left, (row.height - picture.height) // 2))
        left += picture.width
    return row
