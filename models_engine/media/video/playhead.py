"""A recording's picture at any moment, with two frames in memory."""

import math
from collections.abc import Iterator

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageDraw

from models_engine.media.video.clip import Source
from models_engine.media.video.frames import as_shown
from models_engine.media.video.source_file import decoding, origin_s, picture_stream
from models_engine.media.video.text_images import lettering

# Matroska rounds timestamps to the millisecond.
SLACK_S = 0.00075
SEEK_BEYOND_S = 5.0
# Scaling smears a masked region's edge into its neighbours.
MASK_MARGIN_PX = 2


class Playhead:
    def __init__(self, container: InputContainer, name: str, source: Source, size: tuple[int, int]) -> None:
        self.size, self._container, self._name, self._source = size, container, name, source
        self._stream, self._origin_s = picture_stream(container, name), origin_s(container)
        self._stream.thread_type = "AUTO"
        self._scaler = VideoReformatter()
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._ahead: av.VideoFrame | None = None
        self._time_s = math.inf
        self._picture = self._drawn(None)

    def at(self, time_s: float) -> Image.Image:
        """The last frame that begins before this time on the clip's clock. Black if there is none."""
        stamp_s = time_s + self._source.offset_s + self._origin_s - SLACK_S
        with decoding(self._name):
            if not 0 <= stamp_s - self._time_s <= SEEK_BEYOND_S:
                self._seek(stamp_s)
            self._time_s, latest = stamp_s, None
            while self._ahead is not None and self._ahead.time < stamp_s:
                latest, self._ahead = self._ahead, next(self._frames, None)
        if latest is not None:
            self._picture = self._drawn(latest)
        return self._picture

    def _seek(self, stamp_s: float) -> None:
        """An index can point at a key frame that is shown after the time asked for, so it may try earlier."""
        assert self._stream.time_base
        self._picture = self._drawn(None)
        for target_s in (stamp_s, stamp_s - SEEK_BEYOND_S, 0.0):
            self._container.seek(int(max(target_s, 0) / self._stream.time_base), stream=self._stream)
            self._frames = (frame for frame in self._container.decode(self._stream) if frame.pts is not None)
            self._ahead = next(self._frames, None)
            if self._ahead is not None and self._ahead.time < stamp_s:
                return

    def _drawn(self, frame: av.VideoFrame | None) -> Image.Image:
        if frame is None:
            return Image.new("RGB", self.size)
        picture = as_shown(frame, self.size, self._scaler)
        across, down = picture.width / 100, picture.height / 100
        for mask in self._source.masks:
            near = mask.left * across - MASK_MARGIN_PX, mask.top * down - MASK_MARGIN_PX
            far = (
                (mask.left + mask.width) * across + MASK_MARGIN_PX,
                (mask.top + mask.height) * down + MASK_MARGIN_PX,
            )
            ImageDraw.Draw(picture).rectangle((*near, *far), "black")
        if self._source.label:
            picture.paste(lettering(f" {self._source.label} ", 18, "white", "black"), (0, 0))
        return picture
