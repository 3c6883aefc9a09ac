"""A labelled mission as sequences of action counts and legends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from models_engine.progress import Progress, unwatched
from models_engine.usar import intervals
from models_engine.usar.actions import Action, actions, count
from models_engine.usar.beliefs.options import BeliefOptions
from models_engine.usar.mission import LEGENDS, Belief, Mission
from models_engine.usar.utterances.keywords import TalkClassifier

UNLABELLED = -1


class LabelledMission(NamedTuple):
    mission: Mission
    beliefs: tuple[Belief, ...]


class Sequences(NamedTuple):
    counts: np.ndarray
    """[rescuers, intervals, 12]: the number of actions in each dimension."""
    labels: np.ndarray
    """[rescuers, intervals]: indices into LEGENDS, or UNLABELLED."""


@dataclass(frozen=True)
class Example:
    mission: Mission
    beliefs: Sequence[Belief]
    actions: list[list[Action]]
    """A list of actions for each rescuer."""
    coded_s: list[float]
    """The times at which the belief table divides the mission."""
    detected_s: list[float]
    """The times at which a classifier heard marker talk."""
    gap_s: float

    @classmethod
    def of(
        cls,
        labelled: LabelledMission,
        talk: TalkClassifier,
        options: BeliefOptions,
        progress: Progress = unwatched,
    ) -> Self:
        mission, beliefs = labelled
        heard = talk.detect([said.text for said in mission.utterances], progress)
        return cls(
            mission,
            beliefs,
            [actions(mission, callsign, options.window_s) for callsign in mission.callsigns],
            intervals.coded_times(beliefs, mission.duration_s),
            [
                said.end_s
                for said, about_markers in zip(mission.utterances, heard, strict=True)
                if about_markers
            ],
            options.gap_s,
        )

    def sequences(self, detected: bool, cut_s: float | None = None, apart: bool = False) -> Sequences:
        """Return the counts and labels by interval, using only what was known by `cut_s`.

        The intervals come from the detected talk if `detected`, and otherwise from the belief table.
        """
        end_s = self.mission.duration_s if cut_s is None else cut_s
        times_s = [time_s for time_s in (self.detected_s if detected else self.coded_s) if time_s <= end_s]
        inner_s = intervals.boundaries(times_s, self.gap_s)
        if not detected:
            inner_s = sorted({*inner_s, *intervals.changes(self.beliefs).intersection(times_s)})
        counts = [
            count((action for action in of_rescuer if action.known_s <= end_s), inner_s, apart)
            for of_rescuer in self.actions
        ]
        labels = []
        for callsign in self.mission.callsigns:
            found = intervals.labels(self.beliefs, callsign, [0, *inner_s, end_s])
            labels.append([LEGENDS.index(legend) if legend else UNLABELLED for legend in found])
        return Sequences(np.array(counts), np.array(labels))
