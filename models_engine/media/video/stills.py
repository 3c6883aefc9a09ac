"""A video as a few frames, for a model that sees only pictures."""

from pathlib import Path

import numpy as np

from models_engine.media.video.decoding import opened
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
