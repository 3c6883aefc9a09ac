"""The belief models, asked what people are asked of a mission."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from models_engine.questions import Observer, Prediction, Question, Value
from models_engine.usar.actions import actions, count
from models_engine.usar.beliefs.count_rule import BeliefModel, CountRule
from models_engine.usar.beliefs.loading import load_belief_model
from models_engine.usar.intervals import boundaries
from models_engine.usar.mission import LEGENDS
from models_engine.usar.observers.talk import STARTER, offered, talk_field, trained
from models_engine.usar.utterances.classifying import load_classifier
from models_engine.usar.utterances.keywords import Keywords, TalkClassifier
from models_engine.usar.watching.asking import MEANING_LABELS, MEANINGS
from models_engine.usar.watching.stimuli import MissionSoFar


def beliefs_field() -> Any:
    return Field(
        STARTER,
        min_length=1,
        title="Belief model",
        description="The GRU and the team GRU. The starter is trained on simulated missions.",
        json_schema_extra={"picks": "belief-model"},
    )


class CountRuleObserver(Observer):
    """Baseline: each marker that is placed or acted on beside a victim is a vote for a legend."""

    kinds = frozenset({"mission-video"})
    questions = frozenset({"legend_assigned", "legend_current", "marker_meaning"})

    class Parameters(Value):
        talk: str = talk_field(Keywords.name)

    @cached_property
    def model(self) -> BeliefModel:
        return CountRule()

    @cached_property
    def talk(self) -> TalkClassifier:
        return load_classifier(trained(self.parameters.talk), "marker")

    def reset(self) -> None:
        self._is_marker_talk: dict[str, bool] = {}
        self._last: tuple[MissionSoFar, np.ndarray, np.ndarray] | None = None

    def predict(self, evidence: MissionSoFar, question: Question) -> Prediction | None:
        if question.subject not in evidence.mission.callsigns:
            return None
        if self._last is None or self._last[0] is not evidence:
            counts = self._counts(evidence)
            self._last = evidence, counts, self.model.probabilities(counts)
        counts, likely = (each[evidence.mission.callsigns.index(question.subject)] for each in self._last[1:])
        interval = -1
        if question.key == "legend_assigned":
            if not counts.any():
                return None
            interval = int(counts.any(axis=1).argmax())
        shares = likely[interval].tolist()
        if question.key != "marker_meaning":
            return offered(dict(zip(LEGENDS, shares, strict=True)), question)
        meanings = dict.fromkeys(MEANING_LABELS, 0.0)
        for legend, share in zip(LEGENDS, shares, strict=True):
            if evidence.marker in MEANINGS[legend]:
                meanings[MEANINGS[legend][evidence.marker]] += share
        return offered(meanings, question)

    def _counts(self, evidence: MissionSoFar) -> np.ndarray:
        """[rescuers, intervals, 12]. One rescuer's view does not tell what the others saw, so theirs are 0."""
        mission = evidence.mission
        new = [said.text for said in mission.utterances if said.text not in self._is_marker_talk]
        self._is_marker_talk |= zip(new, self.talk.detect(new).tolist(), strict=True)
        talk_s = (said.end_s for said in mission.utterances if self._is_marker_talk[said.text])
        inner_s = boundaries(talk_s, self.model.gap_s)
        return np.array(
            [
                count(
                    actions(mission, name, self.model.window_s) if evidence.view in ("", name) else (),
                    inner_s,
                )
                for name in mission.callsigns
            ]
        )


class GruObserver(CountRuleObserver):
    """Li et al.’s belief model: a GRU over one rescuer’s actions, in intervals that marker talk divides."""

    of_team = False

    class Parameters(Value):
        beliefs: str = beliefs_field()
        talk: str = talk_field()

    @cached_property
    def model(self) -> BeliefModel:
        return load_belief_model(trained(self.parameters.beliefs), self.of_team)


class TeamGruObserver(GruObserver):
    """The paper’s proposed next step: one GRU over the actions of all the rescuers."""

    of_team = True
