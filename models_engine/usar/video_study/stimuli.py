"""The stimuli of the search-and-rescue studies, and their descriptions in words for a language model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field

from models_engine.media.video.clip import Clip, Digest
from models_engine.questions import Showing, Stimulus
from models_engine.questions.trial import MediaPath, PictureAccess, PromptParts, Span
from models_engine.usar.actions import WINDOW_S, markers_met
from models_engine.usar.building import MAP_REGIONS, REGION_NAMES, Cell, regions_of
from models_engine.usar.mission import Mission, clock, read_mission_copy
from models_engine.usar.mission_evidence import evidence

DEEDS = {
    "place_marker": "places marker {}",
    "remove_marker": "removes marker {}",
    "rescue": "rescues a {} victim",
    "clear_rubble": "clears rubble",
    "role": "takes the role of {}",
    "pick_up": "picks up a victim",
    "put_down": "puts down a victim",
}
GUIDES = {
    "team": "A medic rescues, a searcher runs ahead, and an engineer clears rubble. A regular victim is worth 10 "
    "points, and a critical one 50. Each marker shows its number, and who placed it.",
    "legends": "Legend A: 1 is no victim, 2 a regular victim, and 3 a critical victim. "
    "Legend B: 1 is a regular victim, 2 no victim, and 3 a critical victim.",
    "maps": " ".join(
        f"One map shows the {' and the '.join(REGION_NAMES[int(region) - 1] for region in regions)}."
        for regions in MAP_REGIONS
    ),
}


def mission_in_words(mission: Mission, view: str, length_s: float) -> str:
    """Return a mission as timed lines of text. It tells everything, so pass it only a result of `evidence`."""
    lines = [f"{clock(time_s)} {words}" for time_s, words in sorted(_happenings(mission))]
    return "\n".join(
        [
            f"A rescue mission of {clock(length_s)}, as seen by {view or 'the whole team'}. "
            f"The rescuers are {', '.join(mission.callsigns)}.",
            *lines,
            f"It is now {clock(mission.duration_s)}, and the score is {mission.final_score or 0}.",
        ]
    )


def _happenings(mission: Mission) -> Iterator[tuple[float, str]]:
    building, regions = mission.building, regions_of(mission.building)

    def where(cell: Cell | None) -> str:
        if not (cell and building and regions):
            return ""
        room, doors_of = building.room_at(*cell), building.rooms_marked_by(cell)
        place = f" in {room.name}" if room else f" outside {doors_of[0].name}" if doors_of else ""
        return f"{place} ({REGION_NAMES[regions.at(cell) - 1]})"

    for (_, before_s), (after_s, _) in zip(mission.spans, mission.spans[1:], strict=False):
        yield before_s, f"(The film skips to {clock(after_s)}.)"
    for said in mission.utterances:
        yield said.end_s, f"{said.callsign or 'Someone'} says: {said.text}"
    for event in mission.events:
        yield event.time_s, f"{event.callsign} {DEEDS[event.kind].format(event.value)}{where(event.cell)}."
    victims = (each for each in reversed(mission.sightings) if each.thing in ("regular", "critical"))
    for first in {(each.callsign, each.thing, each.cell): each for each in victims}.values():
        yield first.start_s, f"{first.callsign} sees a {first.thing} victim{where(first.cell)}."
    for callsign in mission.callsigns:
        for met in markers_met(mission, callsign):
            owner = f" of {met.owner}" if met.owner else ""
            yield met.start_s, f"{callsign} sees marker {met.marker}{owner}{where(met.cell)}."
    if building is None:
        return
    for callsign, track in mission.tracks.items():
        was_in = None
        for time_s, x, z in zip(track.time_s, track.x, track.z, strict=True):
            room = building.room_at(x, z)
            if room and room != was_in:
                was_in = room
                yield time_s, f"{callsign} enters {room.name}."


class MissionClip(Clip):
    """A segment of a mission, on the mission's clock."""

    kind: Literal["mission-video"] = "mission-video"  # type: ignore[assignment]
    cluster_unit = "mission"
    mission: Digest
    view: str = ""
    """The callsign of the rescuer whose view is shown, or empty for the whole team."""
    minimap: bool = True
    length_s: float = Field(gt=0)
    """How long the observers are told that the mission lasts."""
    marker: str = ""
    """The number on the marker that is asked about."""
    marker_cell: Cell | None = None
    window_s: float = Field(WINDOW_S, gt=0)
    """The seconds after the cut in which a reaction counts."""

    def cluster(self, subject: str) -> str:
        """Return one cluster for each rescuer of a mission, whose legend and map last from cut to cut."""
        return f"m{self.mission[:8]} {subject}".strip()

    @property
    def footage(self) -> str:
        return self.mission if self.minimap or self.sources else ""

    def span(self, cut: float | None, reveal: bool) -> Span:
        """Return a span from the mission's start, since a later moment gives away what came before it."""
        return super().span(cut, reveal)._replace(start=0)

    def media(self) -> set[tuple[str, str]]:
        return super().media() | {("missions", self.mission)}

    def for_models(self, showing: Showing, earlier: Sequence[Stimulus], find: MediaPath) -> Showing:
        """Give models the mission's log for the stretches that this clip and the earlier ones showed."""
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

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        return [mission_in_words(self.mission, self.view, self.length_s)]

    def includes(self, earlier: Stimulus) -> bool:
        """Return whether this continues the earlier one. Two missions may open alike, so their tracks decide."""
        if not (isinstance(earlier, MissionSoFar) and earlier.view == self.view):
            return False
        return evidence(self.mission, earlier.mission.spans).tracks == earlier.mission.tracks


class Said(Stimulus):
    """One utterance, to be read."""

    kind: Literal["utterance"] = "utterance"
    text: str = Field(min_length=1, max_length=2000)
    team: str = ""
    simulated: bool = False
    """Whether a simulated team said it. Neither this nor `team` is given to observers."""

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

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        return [GUIDES[self.topic]]
