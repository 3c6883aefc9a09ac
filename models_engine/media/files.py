"""Finding what a lab's file holds, and making the copy that observers get."""

import hashlib
import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any

import av
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence

from models_engine.errors import InputError
from models_engine.media.stimulus import Part, PartType
from models_engine.media.video.clip import Clip, Source, Stretch
from models_engine.media.video.compositor import Recording, write_clip
from models_engine.media.video.decoding import SUFFIXES as VIDEO_SUFFIXES
from models_engine.media.video.decoding import decoding, opened, origin_s, sound_streams
from models_engine.media.video.encoder import write_mp4
from models_engine.media.video.probe import probe
from models_engine.media.video.sound import RATE_HZ, Sound
from models_engine.pictures import encoding_of, on_white, open_picture
from models_engine.progress import Progress, unwatched
from models_engine.tables.times import MAX_TIME_S

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
SOUND_ENCODINGS = {
    ".wav": "wav",
    ".mp3": "mp3",
    ".ogg": "ogg",
    ".opus": "ogg",
    ".flac": "flac",
    ".m4a": "mov",
}
SUFFIXES = (*PICTURE_SUFFIXES, *VIDEO_SUFFIXES, *SOUND_ENCODINGS)
MAX_PICTURE_BYTES = 100 * 2**20
MAX_FRAMES = 10_000
VIDEO_HEIGHT_PX = 720
# A video's colours have half its resolution, which would smear a small drawing.
ANIMATION_SIDE_PX = (480, 1000)
# Browsers take a shorter time for a frame of a GIF to mean none was given.
SHORTEST_FRAME_MS, USUAL_FRAME_MS = 20, 100
TICK_MS = 10


def read_part(path: Path, name: str) -> Part:
    """Return what a file holds, or raise InputError if it cannot be shown."""
    suffix = PurePath(name).suffix.lower()
    found: dict[str, Any]
    if suffix in PICTURE_SUFFIXES:
        with open_picture(path, name, MAX_PICTURE_BYTES) as picture:
            encoding = encoding_of(picture)
            is_animated = encoding != "jpeg" and getattr(picture, "is_animated", False)
            seconds = sum(_frame_times_ms(picture, name)) / 1000 if is_animated else 0
            picture.load()
        found = {"type": "video" if is_animated else "picture", "encoding": encoding, "seconds": seconds}
    elif suffix in VIDEO_SUFFIXES:
        found = {"type": "video", "encoding": "video", "seconds": probe(path, name).duration_s}
    elif encoding := SOUND_ENCODINGS.get(suffix, ""):
        found = {"type": "sound", "encoding": encoding, "seconds": _sound_s(path, name, encoding)}
    else:
        can_hold_script = suffix in (".svg", ".html", ".htm")
        advice = " Save it as PNG, since this kind of file can hold a script." if can_hold_script else ""
        raise InputError(f"{name} cannot be shown. A stimulus is {', '.join(SUFFIXES)} or .json.{advice}")
    with path.open("rb") as file:
        return Part.read(found | {"file": hashlib.file_digest(file, "sha256").hexdigest()})


def write_part(part: Part, source: Path, out: Path, progress: Progress = unwatched) -> None:
    """Write the copy of a lab's file that observers get."""
    name = f"The stimulus {part.file[:12]}"
    if part.type == "sound":
        _write_sound(part, source, name, out)
    elif part.encoding == "video":
        stretch = Stretch(start_s=part.start_s, end_s=part.seconds)
        masked = Source(recording=part.file, masks=part.masks)
        clip = Clip(sources=(masked,), stretches=(stretch,), height_px=VIDEO_HEIGHT_PX)
        write_clip(clip, {part.file: Recording(source, name, probe(source, name))}, out, progress=progress)
    else:
        with open_picture(source, name, MAX_PICTURE_BYTES) as picture:
            if part.type == "video":
                _write_animation(picture, name, part.seconds, out)
            else:
                _write_picture(picture, part.encoding, out)


def pictures_of(path: Path, part_type: PartType) -> list[Image.Image]:
    if part_type == "picture":
        with Image.open(path) as picture:
            return [on_white(picture)]
    with opened(path, path.name) as container:
        return [frame.to_image() for stream in container.streams.video for frame in container.decode(stream)]


def _write_picture(picture: Image.Image, encoding: str, out: Path) -> None:
    """Write the picture upright, with its colour profile but without its title, comments or camera's notes."""
    profile = picture.info.get("icc_profile")
    is_as_stored = picture.format == "JPEG" and picture.getexif().get(ExifTags.Base.Orientation, 1) == 1
    upright = picture if is_as_stored else ImageOps.exif_transpose(picture)
    upright.info = {name: upright.info[name] for name in ("transparency",) if name in upright.info}
    if encoding == "jpeg":
        upright.save(out, "JPEG", quality="keep" if is_as_stored else 95, icc_profile=profile)
    else:
        upright.save(out, "PNG", icc_profile=profile)


def _frame_times_ms(animation: Image.Image, name: str) -> list[int]:
    times_ms = []
    for frame in ImageSequence.Iterator(animation):
        # WebP gives a frame's time only once the frame is read.
        frame.load()
        stated = round(frame.info.get("duration", 0))
        times_ms.append(stated if stated >= SHORTEST_FRAME_MS else USUAL_FRAME_MS)
        if len(times_ms) > MAX_FRAMES or sum(times_ms) > 1000 * MAX_TIME_S:
            raise InputError(
                f"{name} is too long: an animation may have {MAX_FRAMES:,} frames. Save it as MP4."
            )
    return times_ms


def _write_animation(animation: Image.Image, name: str, seconds: float, out: Path) -> None:
    """Write it as a video, which the player can start and stop. A frame that is due at the cut is left out."""
    starts = np.cumsum([0, *_frame_times_ms(animation, name)[:-1]]) // TICK_MS
    numbers = {int(tick): number for number, tick in enumerate(starts)}
    ticks = math.ceil(round(1000 * seconds) / TICK_MS)
    smallest, largest = ANIMATION_SIDE_PX
    side = max(animation.size)
    # Enlarging or shrinking by a whole factor keeps a drawing sharp.
    scale = math.ceil(smallest / side) / math.ceil(side / largest)
    width, height = (2 * max(1, round(each * scale / 2)) for each in animation.size)

    def moments() -> Iterator[tuple[Image.Image | None, None]]:
        picture = None
        for tick in range(ticks):
            if tick in numbers:
                animation.seek(numbers[tick])
                picture = on_white(animation).resize((width, height), Image.Resampling.BOX, reducing_gap=1)
            # The last is written again, which gives the video its length.
            yield picture if tick in numbers or tick == ticks - 1 else None, None

    write_mp4(out, moments(), (width, height), Fraction(1000, TICK_MS), has_sound=False, is_drawn=True)


def _sound_s(path: Path, name: str, encoding: str) -> float:
    with opened(path, name, encoding) as container, decoding(name):
        streams = sound_streams(container)
        if not streams:
            raise InputError(f"{name} holds no sound.")
        ends = (
            float((packet.pts + (packet.duration or 0)) * packet.time_base)
            for packet in container.demux(streams[0])
            if packet.pts is not None and packet.time_base
        )
        seconds = round(max(ends, default=0) - origin_s(container), 3)
    if not 0 < seconds <= MAX_TIME_S:
        raise InputError(f"{name} must hold some sound, and at most {MAX_TIME_S // 3600} hours.")
    return seconds


def _write_sound(part: Part, source: Path, name: str, out: Path) -> None:
    with (
        opened(source, name, part.encoding) as original,
        av.open(str(out), "w", format="mp4", container_options={"movflags": "+faststart"}) as container,
    ):
        sound, total = Sound([original], name, 0, 0, part.seconds), round(part.seconds * RATE_HZ)
        audio = container.add_stream("aac", RATE_HZ, layout="stereo")
        for start in range(0, max(total, 1), RATE_HZ):
            heard = av.AudioFrame.from_ndarray(
                sound.read(max(min(RATE_HZ, total - start), 1)), "fltp", "stereo"
            )
            heard.pts, heard.time_base, heard.sample_rate = start, Fraction(1, RATE_HZ), RATE_HZ
            container.mux(audio.encode(heard))
        container.mux(audio.encode(None))
