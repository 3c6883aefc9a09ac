"""Small pictures of a lab's files, read before any copy of them has been made."""

from pathlib import Path

from av.video.reformatter import VideoReformatter
from PIL import Image

from models_engine.media.files import MAX_PICTURE_BYTES
from models_engine.media.stimulus import Part
from models_engine.media.video.decoding import (
    as_shown,
    decoding,
    opened,
    orientation_of,
    origin_s,
    picture_stream,
)
from models_engine.pictures import frame_times_ms, on_white, open_picture


def picture_of(part: Part, source: Path) -> Image.Image | None:
    """Return a picture, or the frame on which a film stops. A sound has none."""
    if part.type == "sound":
        return None
    if part.encoding == "video":
        return _frame_before(part.seconds, source)
    with open_picture(source, "The picture", MAX_PICTURE_BYTES) as picture:
        end_ms = 0.0
        for _, time_ms in frame_times_ms(picture) if part.seconds else ():
            end_ms += time_ms
            if round(end_ms) >= round(1000 * part.seconds):
                break
        return on_white(picture)


def _frame_before(time_s: float, source: Path) -> Image.Image | None:
    with opened(source, "The video") as container, decoding("The video"):
        stream, end_s, last = picture_stream(container, "The video"), origin_s(container) + time_s, None
        container.seek(max(round(1_000_000 * end_s) - 1000, 0))
        for frame in container.decode(stream):
            if last is not None and (frame.time or 0) >= end_s:
                break
            last = frame
        if last is None:
            return None
        size = round(last.width * (stream.sample_aspect_ratio or 1)), last.height
        return as_shown(last, size[::-1] if orientation_of(last).swaps_sides else size, VideoReformatter())
