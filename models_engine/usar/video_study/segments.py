"""Turns a mission into trials, each of which shows the segment from one decision point to the next."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from models_engine.errors import InputError
from models_engine.media.video.clip import Source, Stretch
from models_engine.questions import Trial, Value
from models_engine.tables.times import format_time
from models_engine.usar.actions import WINDOW_S
from models_engine.usar.beliefs.examples import LabelledMission
from models_engine.usar.mission_evidence import evidence
from models_engine.usar.video_study import questions
from models_engine.usar.video_study.decision_points import (
    KIND_NAMES,
    RESCUER_KINDS,
    TEAM_KINDS,
    Point,
    encounters,
)
from models_engine.usar.video_study.stimuli import MissionClip

# A shorter stretch is shown whole, as a jump would cost more attention than it saves.
LEAST_SAVING_S = 5.0


class Pacing(Value):
    segments: int = Field(
        15, ge=1, le=100, title="Segments", description="Decision points in each trajectory."
    )
    window_s: float = Field(
        WINDOW_S,
        ge=1,
        le=120,
        title="Reaction window",
        description="Seconds after a cut in which a reaction counts. The next clip opens with them.",
    )
    long_stretches: Literal["speed-up", "trim", "show"] = Field(
        "speed-up",
        title="Long stretches",
        description="Between that opening and the lead-in. What is trimmed is kept from the models too.",
    )
    lead_in_s: float = Field(
        10, ge=1, le=900, title="Lead-in", description="Seconds before each cut that play at normal speed."
    )
    speed: float = Field(
        4, gt=1, le=20, title="Speed", description="Of a stretch that is sped up. It has no sound."
    )
    height_px: int = Field(512, ge=144, le=1080, title="Picture height", description="In pixels.")
    most_points: int = Field(
        750, ge=1, le=1_000_000, title="Highest possible score", description="The limit on a predicted score."
    )


def stretches(previous_s: float | None, cut_s: float, pacing: Pacing) -> tuple[Stretch, ...]:
    start_s = previous_s or 0.0
    opening_s = round(start_s + pacing.window_s, 3) if previous_s else 0.0
    lead_in_s = round(cut_s - pacing.lead_in_s, 3)
    middle_speed = {"speed-up": pacing.speed, "show": 1.0, "trim": None}[pacing.long_stretches]
    parts = [(start_s, opening_s, 1.0), (opening_s, lead_in_s, middle_speed), (lead_in_s, cut_s, 1.0)]
    if middle_speed == 1 or lead_in_s - opening_s < LEAST_SAVING_S:
        parts = [(start_s, cut_s, 1.0)]
    return tuple(
        Stretch(start_s=start, end_s=end, speed=speed) for start, end, speed in parts if speed and start < end
    )


def segment_trials(
    labelled: LabelledMission,
    points: Sequence[Point],
    pacing: Pacing,
    *,
    digest: str,
    length_s: float,
    view: str = "",
    sources: Sequence[Source] = (),
    minimap: bool = True,
) -> list[Trial]:
    """Return a trial for each decision point. None has a reveal: the next clip's opening is the feedback."""
    trials, previous_s = [], None
    for point in sorted(points, key=lambda point: point.time_s):
        if point.time_s == previous_s:
            raise InputError(f"Two decision points are at {format_time(point.time_s)}. Move or drop one.")
        clip = MissionClip(
            mission=digest,
            view=view,
            length_s=length_s,
            sources=tuple(sources),
            minimap=minimap,
            height_px=pacing.height_px,
            stretches=stretches(previous_s, point.time_s, pacing),
            window_s=pacing.window_s,
            continues=previous_s is not None,
        )
        clip, asked = _asked_at(point, clip, labelled, pacing)
        trials.append(
            Trial(
                stimulus=clip,
                questions=tuple(question for question, _ in asked),
                truths={question.name: truth for question, truth in asked if truth is not None},
                factors={"decision": point.kind},
            )
        )
        previous_s = point.time_s
    return trials


def _asked_at(
    point: Point, clip: MissionClip, labelled: LabelledMission, pacing: Pacing
) -> tuple[MissionClip, questions.Asked]:
    (mission, beliefs), cut_s, view = labelled, point.time_s, clip.view
    if cut_s >= mission.duration_s:
        raise InputError(
            f"The cut at {format_time(cut_s)} is not before the mission's end, at {format_time(mission.duration_s)}."
        )
    if point.kind not in (RESCUER_KINDS if view else TEAM_KINDS):
        raise InputError(f"“{KIND_NAMES[point.kind]}” is no decision point of this kind of study.")
    if point.kind == "score":
        if not 0 <= (mission.final_score or 0) <= pacing.most_points:
            raise InputError(
                f"The final score, {mission.final_score}, is not from 0 to {pacing.most_points}. "
                "Change the highest possible score."
            )
        return clip, questions.about_the_score(mission, pacing.most_points)
    if point.kind == "map_talk":
        return clip, questions.about_maps(mission)
    if not view:
        return clip, questions.about_legends(mission, beliefs, cut_s)

    deed = point.kind.removeprefix("marker_")
    since_s = max(cut_s - pacing.window_s, 0)
    met = [
        each
        for each in encounters(evidence(mission, cut_s), view, pacing.window_s)
        if each.kind == point.kind and each.time_s >= since_s
    ]
    if not met:
        raise InputError(
            f"{view} has not {deed} a marker 1 or 2 in the {pacing.window_s:g} s before {format_time(cut_s)}, "
            "so there is nothing to ask there."
        )
    asked = questions.about_a_marker(beliefs, view, met[-1].marker, cut_s, deed)
    if point.kind == "marker_seen":
        asked += questions.about_the_reaction(mission, view, met[-1].cell, cut_s, pacing.window_s)
    return clip.model_copy(update={"marker": met[-1].marker, "marker_cell": met[-1].cell}), asked
