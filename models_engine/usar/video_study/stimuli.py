"""What the search-and-rescue studies show."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field

from models_engine.media.video.clip import Clip, Digest
from models_engine.questions import Showing, Stimulus
from models_engine.questions.trial import MediaPath, Sight, Span, Told
from models_engine.usar.actions import WINDOW_S
from models_engine.usar.building import Cell
from models_engine.usar.mission import Mission
from models_engine.usar.mission_evidence import evidence
from models_engine.usar.mission_file import read_mission_copy


class MissionClip(Clip):
    """A segment of a mission, on the mission's clock."""

    kind: Literal["mission-video"] = "mission-video"  # type: ignore[assignment]
    cluster_unit = "mission"
    mission: Digest
    view: str = ""
    """A callsign, or empty for the whole team."""
    minimap: bool = True
    length_s: float = Field(gt=0)
    """How long the observers are told that the mission lasts."""
    marker: str = ""
    """The number on the marker that is asked about."""
    marker_cell: Cell | None = None
    window_s: float = Field(WINDOW_S, gt=0)
    """In which a reaction counts."""

    def cluster(self, subject: str) -> str:
        """A rescuer keeps their legend and their map from one cut to the next, and shares them with teammates."""
        return f"m{self.mission[:8]} {subject}".strip()

    @property
    def footage(self) -> str:
        return self.mission if self.minimap or self.sources else ""

    def span(self, cut: float | None, reveal: bool) -> Span:
        """Any later moment of a mission gives away what came before it."""
        return super().span(cut, reveal)._replace(start=0)

    def media(self) -> set[tuple[str, str]]:
        return super().media() | {("missions", self.mission)}

    def for_models(self, showing: Showing, earlier: Sequence[Stimulus], find: MediaPath) -> Showing:
        """It follows the clips that were really shown, whatever has been dropped."""
        clips = [
            clip
            for clip in (*earlier, self)
            if isinstance(clip, MissionClip) and (clip.mission, clip.view) == (self.mission, self.view)
        ]
        stretches = [stretch for clip in clips for stretch in clip.stretches if stretch.start_s < self.cut_s]
        seen = [(stretch.start_s, min(stretch.end_s, self.cut_s)) for stretch in stretches]
        so_far = MissionSoFar(
            mission=evidence(read_mission_copy(find("missions", self.mission)), seen, self.view),
            view=self.view,
            length_s=self.length_s,
            marker=self.marker,
            window_s=self.window_s,
        )
        return replace(showing, evidence=so_far, reveal=None)


class MissionSoFar(Stimulus):
    """What a model gets in place of a clip: the log of all that the person has been shown, up to this cut."""

    kind: Literal["mission-video"] = "mission-video"
    mission: Mission
    view: str
    length_s: float
    marker: str
    window_s: float = WINDOW_S

    def told(self, sight: Sight) -> Told:
        from models_engine.usar.video_study.words import mission_in_words

        return [mission_in_words(self.mission, self.view, self.length_s)]

    def holds(self, earlier: Stimulus) -> bool:
        """Two missions may open alike, so it takes their logs to tell."""
        if not (isinstance(earlier, MissionSoFar) and earlier.view == self.view):
            return False
        return evidence(self.mission, earlier.mission.spans).tracks == earlier.mission.tracks


class Said(Stimulus):
    """One utterance, to be read."""

    kind: Literal["utterance"] = "utterance"
    text: str = Field(min_length=1, max_length=2000)
    team: str = ""
    simulated: bool = False
    """These two say where it came from, and no observer gets them."""

    def until(self, cut: float | None, view: str = "") -> Self:
        return super().until(cut, view).model_copy(update={"team": "", "simulated": False})

    def as_text(self) -> str:
        return self.text

    def for_player(self) -> dict[str, Any]:
        return {"kind": self.kind, "text": self.text}


class Guide(Stimulus):
    """An illustration for the instructions."""

    kind: Literal["rescue-guide"] = "rescue-guide"
    topic: Literal["team", "legends", "maps"]

    def told(self, sight: Sight) -> Told:
        from models_engine.usar.video_study.words import GUIDES

        return [GUIDES[self.topic]]
