"""Runs the models on one mission: finds marker talk, counts actions between, and infers each legend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from models_engine.errors import InputError
from models_engine.progress import Progress, unwatched
from models_engine.questions import Value
from models_engine.text_table import TextTable
from models_engine.usar import intervals
from models_engine.usar.actions import actions, count
from models_engine.usar.beliefs.count_rule import BeliefModel
from models_engine.usar.mission import LEGENDS, Belief, Legend, Mission, clock
from models_engine.usar.utterances.keywords import TalkClassifier

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Talk(Value):
    time_s: float
    """When the utterance ended."""
    callsign: str
    text: str
    probability: float


class Interval(Value):
    start_s: float
    end_s: float
    counts: tuple[int, ...]
    probabilities: dict[Legend, float]
    inferred: Legend | None
    """The likeliest legend, or None in a tie."""
    truth: Legend | None


class RescuerTimeline(Value):
    callsign: str
    assigned: Legend | None
    intervals: tuple[Interval, ...]


class Timeline(Value):
    format_version: Literal[1] = 1
    trial: str
    duration_s: float
    simulated: bool
    """Whether the mission was simulated."""
    talk_model: str
    belief_model: str
    talk: tuple[Talk, ...]
    rescuers: tuple[RescuerTimeline, ...]
    beliefs: tuple[Belief, ...]
    notes: tuple[str, ...]

    @property
    def title(self) -> str:
        mission = f"{'simulated mission' if self.simulated else 'mission'} {self.trial}".strip()
        return f"Legends in {mission}, by {self.talk_model} and {self.belief_model}"

    def figure(self) -> "Figure":
        # Imported here, so that only drawing loads matplotlib.
        from models_engine.usar.timeline_figure import timeline_figure

        return timeline_figure(self)

    def tables(self) -> list[TextTable]:
        rows = tuple(
            (
                rescuer.callsign,
                f"{clock(interval.start_s)}–{clock(interval.end_s)}",
                str(sum(interval.counts)),
                *(f"{interval.probabilities[legend]:.2f}" for legend in LEGENDS),
                interval.inferred or "undecided",
                interval.truth or "",
            )
            for rescuer in self.rescuers
            for interval in rescuer.intervals
        )
        header = ("Rescuer", "Interval", "Actions", *LEGENDS, "Inferred", "Truth")
        talk = tuple((clock(said.time_s), said.callsign, said.text) for said in self.talk)
        return [
            TextTable(self.title, header, rows, " ".join(self.notes)),
            TextTable("Marker talk", ("Time", "Speaker", "Words"), talk, "" if talk else "None was found."),
        ]


def infer_timeline(
    mission: Mission,
    talk: TalkClassifier,
    model: BeliefModel,
    beliefs: Sequence[Belief] = (),
    progress: Progress = unwatched,
) -> Timeline:
    """Return each rescuer's inferred legend over time.

    `beliefs` are shown beside the result, and play no part in it. `mission` may also be a result of
    `evidence`.
    """
    if not mission.players:
        raise InputError("The mission has no rescuers, so there are no legends to infer.")
    scores = talk.probabilities([said.text for said in mission.utterances], progress)
    heard = tuple(
        Talk(time_s=said.end_s, callsign=said.callsign, text=said.text, probability=score)
        for said, score in zip(mission.utterances, scores, strict=True)
        if score >= talk.threshold
    )
    inner_s = intervals.boundaries((said.time_s for said in heard), model.gap_s)
    edges_s = [0.0, *inner_s, mission.duration_s]
    found = [actions(mission, callsign, model.window_s) for callsign in mission.callsigns]
    given = np.array([count(own, inner_s, model.keeps_apart) for own in found])
    rescuers = []
    for player, own, likely in zip(mission.players, found, model.probabilities(given), strict=True):
        truths = intervals.labels(beliefs, player.callsign, edges_s)
        pieces = tuple(map(_interval, edges_s, edges_s[1:], count(own, inner_s), likely, truths))
        rescuers.append(RescuerTimeline(callsign=player.callsign, assigned=player.legend, intervals=pieces))
    return Timeline(
        trial=mission.trial,
        duration_s=mission.duration_s,
        simulated=mission.simulated,
        talk_model=talk.name,
        belief_model=model.name,
        talk=heard,
        rescuers=tuple(rescuers),
        beliefs=tuple(beliefs),
        notes=(*_notes(mission, rescuers, talk, model), *intervals.coverage_notes(beliefs, mission)),
    )


def _interval(
    start_s: float, end_s: float, counts: np.ndarray, likely: np.ndarray, truth: Legend | None
) -> Interval:
    return Interval(
        start_s=start_s,
        end_s=end_s,
        counts=counts.tolist(),
        probabilities=dict(zip(LEGENDS, likely.tolist(), strict=True)),
        inferred=LEGENDS[likely.argmax()] if (likely == likely.max()).sum() == 1 else None,
        truth=truth,
    )


def _notes(
    mission: Mission, rescuers: Sequence[RescuerTimeline], talk: TalkClassifier, model: BeliefModel
) -> tuple[str, ...]:
    right = [each.inferred == each.truth for rescuer in rescuers for each in rescuer.intervals if each.truth]
    notes = [f"Right in {sum(right)} of {len(right)} intervals."] if right else []
    if on_simulated := [each.name for each in (talk, model) if each.simulated]:
        notes.append(f"Trained with simulated data: {' and '.join(on_simulated)}.")
    if mission.fingerprint in model.trained_on:
        notes.append(f"{model.name} was trained on this very mission.")
    return tuple(notes)
