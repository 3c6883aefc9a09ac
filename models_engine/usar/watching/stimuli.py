"""What the search-and-rescue studies show."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field

from models_engine.questions import Showing, Stimulus
from models_engine.usar.actions import WINDOW_S
from models_engine.usar.building import Cell
from models_engine.usar.cutting import evidence
from models_engine.usar.mission import Mission, Span
from models_engine.video.clip import Clip, Digest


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


class MissionSoFar(Stimulus):
    """What a model gets in place of a clip: the log of all that the person has been shown, up to this cut."""

    kind: Literal["mission-video"] = "mission-video"
    mission: Mission
    view: str
    length_s: float
    marker: str
    window_s: float = WINDOW_S


def as_logs(script: Iterable[Showing], mission_named: Callable[[str], Mission]) -> Iterator[Showing]:
    """The script for a model. It follows the clips that were really shown, whatever has been dropped."""
    shown: dict[tuple[str, str], list[Span]] = {}
    for showing in script:
        if isinstance(clip := showing.evidence, MissionClip):
            spans = shown.setdefault((clip.mission, clip.view), [])
            spans += [(each.start_s, each.end_s) for each in clip.stretches]
            so_far = [(start_s, min(end_s, clip.cut_s)) for start_s, end_s in spans if start_s < clip.cut_s]
            log = evidence(mission_named(clip.mission), so_far, clip.view)
            known = MissionSoFar(
                mission=log,
                view=clip.view,
                length_s=clip.length_s,
                marker=clip.marker,
                window_s=clip.window_s,
            )
            showing = replace(showing, evidence=known, reveal=None)
        yield showing


class Said(Stimulus):
    """One utterance, to be read."""

    kind: Literal["utterance"] = "utterance"
    text: str = Field(min_length=1, max_length=2000)
    team: str = ""
    simulated: bool = False
    """These two say where it came from, and no observer gets them."""

    def until(self, cut: float | None, view: str = "") -> Self:
        return super().until(cut, view).model_copy(update={"team": "", "simulated": False})

    def for_player(self) -> dict[str, Any]:
        return {"kind": self.kind, "text": self.text}


class Guide(Stimulus):
    """An illustration for the instructions."""

    kind: Literal["rescue-guide"] = "rescue-guide"
    topic: Literal["team", "legends", "maps"]
