"""Finding what a lab's file holds, and making the copy that observers get."""

import hashlib
import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from PIL import Image

from models_engine.errors import InputError
from models_engine.media import first_copies
from models_engine.media.stimulus import MAX_STEPPED_FRAMES, Part, PartType
from models_engine.media.video.clip import Clip, Source, Stretch
from models_engine.media.video.compositor import Recording, write_clip
from models_engine.media.video.decoding import (
    SOUND_FORMATS,
    VIDEO_FORMATS,
    UnknownFormatError,
    decoding,
    moving_streams,
    opened,
    origin_s,
    sound_streams,
)
from models_engine.media.video.encoder import write_mp4
from models_engine.media.video.probe import probe
from models_engine.media.video.sound import RATE_HZ, Sound
from models_engine.pictures import (
    FORMATS_IN_WORDS,
    NotAPictureError,
    copy_format,
    encoding_of,
    frame_times_ms,
    is_animated,
    on_white,
    open_picture,
    web_copy,
)
from models_engine.progress import Progress, unwatched
from models_engine.tables.times import MAX_TIME_S

MAX_PICTURE_BYTES = 100 * 2**20
MAX_FRAMES = 10_000
VIDEO_HEIGHT_PX = 720
FASTEST_VIDEO_FPS = 60
# A video's colours have half its resolution, which would smear a small drawing.
ANIMATION_SIDE_PX = (480, 1000)
HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1")


def read_part(path: Path, name: str) -> Part:
    """Return what a file holds, or raise InputError if it cannot be shown. Its name serves only the messages."""
    with path.open("rb") as file:
        beginning = file.read(64)
    try:
        found = _picture_in(path, name)
    except NotAPictureError as error:
        if beginning[4:12] in HEIC_BRANDS:
            raise InputError(
                f"{name} is a HEIC photo, which cannot be read here. Save it as JPEG."
            ) from error
        try:
            found = _recording_in(path, name)
        except UnknownFormatError as unknown:
            is_markup = beginning.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
            advice = " Save a drawing as PNG, since SVG and HTML can hold a script." if is_markup else ""
            raise InputError(
                f"{name} cannot be shown. It is not a whole picture ({FORMATS_IN_WORDS}), video (MP4, MOV, MKV "
                f"or WebM) or sound (WAV, MP3, M4A, AAC, Ogg, FLAC, AIFF, CAF or WebM).{advice}"
            ) from unknown
    with path.open("rb") as file:
        return Part.read(found | {"file": hashlib.file_digest(file, "sha256").hexdigest()})


def _picture_in(path: Path, name: str) -> dict[str, Any]:
    with open_picture(path, name, MAX_PICTURE_BYTES) as picture:
        encoding = encoding_of(picture)
        if not is_animated(picture):
            picture.load()
            as_webp = copy_format(picture, path.stat().st_size) == "webp"
            return {"type": "picture", "encoding": encoding, "as_webp": as_webp}
        *frames_s, seconds = _frame_edges_s(picture, name)
    seconds_in_id = seconds
    if encoding in first_copies.ENCODINGS:
        with open_picture(path, name, MAX_PICTURE_BYTES) as picture:
            seconds_in_id = sum(time_ms for _, time_ms in first_copies.frame_times_ms(picture)) / 1000
    found: dict[str, Any] = {"type": "video", "encoding": encoding, "seconds": seconds}
    if len(frames_s) <= MAX_STEPPED_FRAMES:
        found["frames_s"] = frames_s
    return found if seconds_in_id == seconds else found | {"seconds_in_id": seconds_in_id}


def _frame_edges_s(animation: Image.Image, name: str) -> list[float]:
    """Return when each frame of an animation begins, and when the last ends. A frame that is repeated counts once."""
    total_ms, before = 0.0, b""
    edges_s: list[float] = []
    for count, (_, time_ms) in enumerate(frame_times_ms(animation), 1):
        if len(edges_s) <= MAX_STEPPED_FRAMES and (pixels := on_white(animation).tobytes()) != before:
            edges_s.append(round(total_ms) / 1000)
            before = pixels
        total_ms += time_ms
        if count > MAX_FRAMES or total_ms > 1000 * MAX_TIME_S:
            raise InputError(
                f"{name} is too long: an animation may have {MAX_FRAMES:,} frames. Save it as MP4."
            )
    return [*edges_s, round(total_ms) / 1000]


def _recording_in(path: Path, name: str) -> dict[str, Any]:
    with opened(path, name, (*VIDEO_FORMATS, *SOUND_FORMATS)) as container:
        if not moving_streams(container):
            encoding = container.format.name.partition(",")[0]
            return {"type": "sound", "encoding": encoding, "seconds": _sound_s(container, name)}
    return {"type": "video", "encoding": "video", "seconds": probe(path, name).duration_s}


def write_part(part: Part, source: Path, out: Path, progress: Progress = unwatched) -> None:
    """Write the copy of a lab's file that observers get."""
    name = f"The stimulus {part.file[:12]}"
    if part.type == "sound":
        _write_sound(part, source, name, out)
    elif part.encoding == "video":
        _write_video(part, source, name, out, progress)
    else:
        with open_picture(source, name, MAX_PICTURE_BYTES) as picture:
            if part.type == "video":
                _write_animation(part, picture, out)
            elif part.copy_method == 1:
                first_copies.write_picture(picture, part.encoding, out)
            else:
                out.write_bytes(web_copy(picture, part.picture_format))


def pictures_of(path: Path, part_type: PartType) -> list[Image.Image]:
    if part_type == "picture":
        with Image.open(path) as picture:
            return [on_white(picture)]
    with opened(path, path.name) as container:
        return [frame.to_image() for stream in container.streams.video for frame in container.decode(stream)]


def _write_video(part: Part, source: Path, name: str, out: Path, progress: Progress) -> None:
    clip = Clip(
        sources=(Source(recording=part.file, masks=part.masks),),
        stretches=(Stretch(start_s=part.start_s, end_s=part.seconds),),
        height_px=VIDEO_HEIGHT_PX,
        copy_method=part.copy_method,
    )
    found = probe(source, name)
    fps = found.clip_fps if part.copy_method == 1 else found.fps_up_to(FASTEST_VIDEO_FPS)
    write_clip(clip, {part.file: Recording(source, name, found)}, out, progress=progress, frame_rate=fps)


def _write_animation(part: Part, animation: Image.Image, out: Path) -> None:
    """Write it as a video, which the player can start and stop. A frame that is due at the cut is left out."""
    if part.copy_method == 1:
        frames, drawn, tick_ms = first_copies.frame_times_ms, first_copies.on_white, first_copies.TICK_MS
    else:
        frames, drawn, tick_ms = frame_times_ms, on_white, 1
    ticks = math.ceil(round(1000 * part.seconds) / tick_ms)
    smallest, largest = ANIMATION_SIDE_PX
    size = drawn(animation).size
    # Enlarging or shrinking by a whole factor keeps a drawing sharp.
    scale = math.ceil(smallest / max(size)) / math.ceil(max(size) / largest)
    width, height = (2 * max(1, round(each * scale / 2)) for each in size)

    def moments() -> Iterator[tuple[Image.Image | None, None]]:
        start, end_ms = 0, 0.0
        for _, time_ms in frames(animation):
            picture = drawn(animation).resize((width, height), Image.Resampling.BOX, reducing_gap=1)
            end_ms += time_ms
            end = round(end_ms) // tick_ms
            for tick in range(start, min(end, ticks)):
                # The last is written again, which gives the video its length.
                yield picture if tick in (start, ticks - 1) else None, None
            if end >= ticks:
                return
            start = end
        # A length that is no whole number of ticks ends a tick after its frames do.
        yield picture, None

    write_mp4(
        out,
        moments(),
        (width, height),
        Fraction(1000, tick_ms),
        has_sound=False,
        is_drawn=True,
        is_exact=part.copy_method > 1,
    )


def _sound_s(container: InputContainer, name: str) -> float:
    with decoding(name):
        streams = sound_streams(container)
        if not streams:
            raise InputError(f"{name} holds no sound or video.")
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
        opened(source, name, [part.encoding]) as original,
        av.open(str(out), "w", format="mp4", container_options={"movflags": "+faststart"}) as container,
    ):
        sound = Sound([original], name, 0, 0, part.seconds, keeps_mono_level=part.copy_method > 1)
        total = round(part.seconds * RATE_HZ)
        audio = container.add_stream("aac", RATE_HZ, layout="stereo")
        for start in range(0, max(total, 1), RATE_HZ):
            heard = av.AudioFrame.from_ndarray(
                sound.read(max(min(RATE_HZ, total - start), 1)), "fltp", "stereo"
            )
            heard.pts, heard.time_base, heard.sample_rate = start, Fraction(1, RATE_HZ), RATE_HZ
            container.mux(audio.encode(heard))
        container.mux(audio.encode(None))
