"""A clip as a design holds it: what to cut from which recordings. It ends at its cut."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from models_engine.questions import Stimulus, Value, fingerprint
from models_engine.questions.trial import PictureAccess, PromptParts, Span
from models_engine.tables.times import MAX_TIME_S, format_time

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
"""The SHA-256 of a file's content."""
CopyMethod = Literal[1, 2]
"""How the copy that observers get is made. It is no part of an item's id.

A design keeps its method, so that what was published never changes. Method 1 plays mono sound 3 dB too quietly, and
`first_copies` has its ways with pictures.
"""


class Mask(Value):
    """A rectangle that is blacked out, in per cent of the picture."""

    left: float = Field(ge=0, lt=100)
    top: float = Field(ge=0, lt=100)
    width: float = Field(gt=0, le=100)
    height: float = Field(gt=0, le=100)


class Source(Value):
    recording: Digest
    offset_s: float = Field(0.0, ge=-MAX_TIME_S, le=MAX_TIME_S)
    """The recording's own time when the clip's clock reads 0."""
    masks: tuple[Mask, ...] = Field((), max_length=20)
    label: str = Field("", max_length=100)


class Stretch(Value):
    start_s: float = Field(ge=0)
    end_s: float = Field(le=MAX_TIME_S)
    speed: float = Field(1.0, ge=1, le=20)

    @property
    def plays_s(self) -> float:
        return (self.end_s - self.start_s) / self.speed


class Cue(Value):
    start_s: float
    end_s: float
    speaker: str = ""
    text: str


def as_lines(cues: Iterable[Cue]) -> str:
    """Return the cues as text for a model, each on a line that starts with its speaker."""
    return "\n".join(f"{cue.speaker}: {cue.text}" if cue.speaker else cue.text for cue in cues)


class Clip(Stimulus):
    kind: Literal["video"] = "video"
    sources: tuple[Source, ...] = Field((), max_length=8)
    stretches: tuple[Stretch, ...] = Field(min_length=1, max_length=20)
    height_px: int = Field(576, ge=72, le=1080)
    continues: bool = False
    """Whether it opens with what followed the previous clip's cut."""
    cues: tuple[Cue, ...] = ()
    copy_method: CopyMethod = 2

    noun = "clip"

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if any(each.start_s >= each.end_s for each in self.stretches) or any(
            first.end_s > second.start_s for first, second in pairwise(self.stretches)
        ):
            raise ValueError("a clip's stretches must run forward in time")
        if not self.footage:
            raise ValueError("a clip needs a recording")
        return self

    @property
    def footage(self) -> str:
        """An id that is the same for all clips that are on one clock."""
        return self.sources[0].recording if self.sources else ""

    @property
    def start_s(self) -> float:
        return self.stretches[0].start_s

    @property
    def cut_s(self) -> float:
        return self.stretches[-1].end_s

    @property
    def plays_s(self) -> float:
        return sum(each.plays_s for each in self.stretches)

    @property
    def name(self) -> str:
        """The name of the clip's files. An edit that leaves a clip as it was leaves its name."""
        # The methods differ only in how they copy a recording.
        method = [self.copy_method] if self.sources and self.copy_method > 1 else []
        return fingerprint([self.kind, self.non_default_fields(), *method])

    def non_default_fields(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"copy_method"})

    def span(self, cut: float | None, reveal: bool) -> Span:
        """Return only the part that is shown, so that separate excerpts of one video may come in any order."""
        return Span(self.footage, self.start_s, self.cut_s, self.cut_s)

    def part_shown(self, cut: float | None) -> tuple[float, float]:
        return self.start_s, self.cut_s

    def format_cut(self, cut: float) -> str:
        return format_time(cut)

    def viewing_s(self, reveal: bool) -> float:
        return self.plays_s

    def media(self) -> set[tuple[str, str]]:
        return {("clips", self.name), *(("recordings", source.recording) for source in self.sources)}

    def has_inexact_copy(self) -> bool:
        return self.copy_method == 1

    def playing_time(self, time_s: float) -> float | None:
        """Return how far into the clip a moment of the recording is shown, or None if it is not."""
        before_s = 0.0
        for each in self.stretches:
            if each.start_s <= time_s <= each.end_s:
                return before_s + (time_s - each.start_s) / each.speed
            before_s += each.plays_s
        return None

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        from models_engine.media.video.stills import as_stills

        access.needed_for("pictures or film")
        shown = (
            cue
            for cue in self.cues
            if any(each.start_s <= cue.end_s and cue.start_s < each.end_s for each in self.stretches)
        )
        captions = as_lines(shown)
        stills = as_stills(access.find("clips", f"{self.name}.mp4"), access.frames)
        return [*stills, f"Its captions:\n{captions}"] if captions else stills

    def for_player(self) -> dict[str, Any]:
        """Return a label for each stretch. It holds no hash, since a hash depends on what follows the cut."""
        parts: list[dict[str, Any]] = []
        before_s, last_s = 0.0, self.start_s
        for each in self.stretches:
            part: dict[str, Any] = {"from_s": round(before_s, 3), "label": ""}
            if each.speed > 1:
                part |= {"label": f"Fast forward, {each.speed:g}×", "speed": each.speed}
            elif each.start_s > last_s:
                part["label"] = "Skipped ahead"
            elif self.continues and not parts:
                part["label"] = "What happened next"
            parts.append(part)
            before_s, last_s = before_s + each.plays_s, each.end_s
        return {"kind": self.kind, "parts": parts}
