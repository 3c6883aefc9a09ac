"""The files that one screen shows, as a design holds them and as a model gets them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from models_engine.media.video.clip import CopyMethod, Cue, Digest, Mask, as_lines
from models_engine.questions import Showing, Stimulus, Value, fingerprint
from models_engine.questions.trial import (
    SECONDS_TO_VIEW,
    CannotBeShownError,
    MediaPath,
    PictureAccess,
    PromptParts,
    Span,
)
from models_engine.tables.times import MAX_TIME_S, format_time, typed_seconds

if TYPE_CHECKING:
    from PIL import Image

MAX_PARTS = 12
MAX_STEPPED_FRAMES = 500
PictureEncoding = Literal["png", "jpeg", "webp", "gif", "avif", "bmp", "tiff"]
SoundEncoding = Literal["wav", "mp3", "ogg", "flac", "mov", "matroska", "aac", "aiff", "caf"]
Encoding = Literal[PictureEncoding, "video", SoundEncoding]
PartType = Literal["picture", "video", "sound"]
# A cut that is typed as the length may be a little over it.
SLACK_S = 0.05
SHORTEST_S = 0.001


def typed_cut(typed: str) -> float | None:
    """Return a number in the stimulus's own unit, or a time such as 1:35 in seconds. An empty text is no cut."""
    return typed_seconds(typed) if typed.strip() else None


class Part(Value):
    """One file of a stimulus."""

    file: Digest
    type: PartType
    """An animated GIF is a video."""
    encoding: Encoding
    seconds: float = Field(0, ge=0, le=MAX_TIME_S)
    """Where it stops playing, on the file's own clock. It is 0 for a picture."""
    start_s: float = Field(0, ge=0)
    """Where it starts playing. Only a video file has a start, masks or cues."""
    masks: tuple[Mask, ...] = Field((), max_length=20)
    cues: tuple[Cue, ...] = ()
    copy_method: CopyMethod = 2
    as_webp: bool = False
    """Whether a picture's copy is a WebP, because it would be too large as a PNG."""
    seconds_in_id: float | None = Field(None, gt=0)
    """An animation's length by copy method 1, if that differs. Item ids use it, so a file is one item by both."""
    frames_s: tuple[float, ...] = Field((), max_length=MAX_STEPPED_FRAMES)
    """When each frame begins, for an animation that is short enough to step through."""

    def non_default_fields(self) -> dict[str, Any]:
        """Return the fields that say what is shown, and none that say how it is copied."""
        fields = self.model_dump(
            mode="json",
            exclude_defaults=True,
            exclude={"copy_method", "as_webp", "seconds_in_id", "frames_s"},
        )
        return fields | {"seconds": self.seconds_in_id} if self.seconds_in_id else fields

    @property
    def plays_s(self) -> float:
        return self.seconds - self.start_s

    def until(self, cut_s: float) -> Self:
        """Return the part as it is shown up to a cut, without the words that end after it."""
        seconds = min(self.seconds, max(cut_s, SHORTEST_S))
        cues = tuple(cue for cue in self.cues if cue.end_s <= seconds)
        frames_s = tuple(start_s for start_s in self.frames_s if start_s < seconds)
        shown = {"seconds": seconds, "cues": cues, "seconds_in_id": None, "frames_s": frames_s}
        return self.model_copy(update=shown)

    @property
    def picture_format(self) -> Literal["png", "jpeg", "webp"]:
        if self.as_webp:
            return "webp"
        return "jpeg" if self.encoding == "jpeg" else "png"

    @property
    def suffix(self) -> str:
        if self.type == "picture":
            return "jpg" if self.picture_format == "jpeg" else self.picture_format
        return "mp4" if self.type == "video" else "m4a"

    @property
    def made_name(self) -> str:
        """The name of the copy that observers get, which is cut and has no title or camera's notes."""
        method = [self.copy_method] if self.copy_method > 1 else []
        return f"{fingerprint(['media', self.non_default_fields(), *method])}.{self.suffix}"


class Media(Stimulus):
    kind: Literal["media"] = "media"
    parts: tuple[Part, ...] = Field(min_length=1, max_length=MAX_PARTS)

    noun = "clip"
    can_be_revealed = False

    def non_default_fields(self) -> dict[str, Any]:
        return {"parts": [part.non_default_fields() for part in self.parts]}

    @property
    def seconds(self) -> float:
        return max(part.seconds for part in self.parts)

    @property
    def start_s(self) -> float:
        return max(part.start_s for part in self.parts)

    def until(self, cut: float | None, view: str = "") -> Self:
        if cut is None:
            return super().until(cut, view)
        if not self.seconds:
            raise ValueError("a picture cannot be cut")
        if not self.start_s < cut <= self.seconds + SLACK_S:
            raise ValueError(f"the cut must be after the start and by the end, at {self.seconds:g} s")
        return self.model_copy(update={"parts": tuple(part.until(float(cut)) for part in self.parts)})

    def span(self, cut: float | None, reveal: bool) -> Span | None:
        if not self.seconds:
            return None
        stop = self.seconds if cut is None else min(cut, self.seconds)
        return Span(self.cluster(""), self.start_s, stop, self.seconds if reveal else stop)

    def cluster(self, subject: str) -> str:
        played = sorted(part.file for part in self.parts if part.seconds)
        return "m" + fingerprint(played)[:11] if played else ""

    def format_cut(self, cut: float) -> str:
        return format_time(cut)

    def viewing_s(self, reveal: bool) -> float:
        return sum(part.plays_s or SECONDS_TO_VIEW for part in self.parts)

    def media(self) -> set[tuple[str, str]]:
        return {
            named for part in self.parts for named in (("files", part.file), ("clips", part.made_name[:64]))
        }

    def has_inexact_copy(self) -> bool:
        return any(part.copy_method == 1 for part in self.parts)

    def served(self) -> dict[str, Part]:
        """Return the stimulus's files by the names that the browser asks for: 1.png, 2.mp4 and so on.

        The lab's own file names could give the answer away.
        """
        return {f"{number}.{part.suffix}": part for number, part in enumerate(self.parts, 1)}

    def for_player(self) -> dict[str, Any]:
        parts = []
        for name, part in self.served().items():
            shown: dict[str, Any] = {"type": part.type, "file": name}
            if part.start_s:
                shown["start_s"] = part.start_s
            if part.cues:
                shown["captions"] = [
                    {"from_s": round(cue.end_s - part.start_s, 3), "speaker": cue.speaker, "text": cue.text}
                    for cue in sorted(part.cues, key=lambda cue: cue.end_s)
                ]
            parts.append(shown)
        return {"kind": self.kind, "parts": parts}

    def as_presented(self, labels: Sequence[str], *, swapped: bool, stepped: bool) -> dict[str, Any]:
        shown = self.for_player()
        if swapped:
            shown["parts"].reverse()
        for part, label in zip(shown["parts"], labels, strict=False):
            part["label"] = label
        if stepped and self.seconds:
            # A browser that is sent to the very start of a frame may show the one before.
            edges_s = (*self.parts[0].frames_s, self.seconds)
            shown["parts"][0]["stops_s"] = [round((start + end) / 2, 4) for start, end in pairwise(edges_s)]
        return shown

    def count_places(self) -> int:
        return len(self.parts)

    def can_be_stepped(self) -> bool:
        if len(self.parts) == 1:
            return bool(self.parts[0].frames_s)
        return all(part.type == "picture" for part in self.parts)

    def still(self, find: MediaPath) -> "Image.Image | None":
        """Return the pictures, and the last frame of each video, side by side."""
        from models_engine.media.files import pictures_of
        from models_engine.media.video.stills import last_frame, side_by_side

        paths = [(part.type, find("clips", part.made_name)) for part in self.parts if part.type != "sound"]
        stills = [last_frame(path) if kind == "video" else pictures_of(path, kind)[0] for kind, path in paths]
        return side_by_side([still for still in stills if still])

    def for_models(self, showing: Showing, earlier: Sequence[Stimulus], find: MediaPath) -> Showing:
        files = (
            MediaFile(
                type=part.type,
                path=find("clips", part.made_name),
                seconds=part.plays_s,
                captions=as_lines(part.cues),
                label=label or "",
            )
            for part, label in zip_longest(self.parts, showing.labels)
        )
        return replace(showing, evidence=MediaFiles(parts=tuple(files)))


class MediaFile(Value):
    """The very file that people's browsers get."""

    type: PartType
    path: Path
    seconds: float
    captions: str = ""
    """What is said in it, with a line for each cue."""
    label: str = ""
    """The name under which people see it, if it has one."""

    def pictures(self) -> "list[Image.Image]":
        """Return the picture, or each frame of a video, as RGB. A sound has none."""
        from models_engine.media.files import pictures_of

        return pictures_of(self.path, self.type)


class MediaFiles(Stimulus):
    kind: Literal["media"] = "media"
    parts: tuple[MediaFile, ...]

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        from models_engine.media.video.stills import as_stills

        if any(part.type == "sound" for part in self.parts):
            raise CannotBeShownError("a sound")
        access.needed_for("pictures or film")
        shown: list[str | Image.Image] = []
        for part in self.parts:
            if part.label:
                shown.append(f"{part.label}:")
            shown += part.pictures() if part.type == "picture" else as_stills(part.path, access.frames)
            if part.captions:
                shown.append(f"Its captions:\n{part.captions}")
        return shown

    def for_player(self) -> dict[str, Any]:
        parts = [{"type": part.type, "seconds": part.seconds, "label": part.label} for part in self.parts]
        return {"kind": self.kind, "parts": parts}
