"""The search-and-rescue models and their baselines, as observers. Each imports torch when it first predicts."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from models_engine.errors import InputError
from models_engine.networks.model_cards import STARTER, ModelChoice
from models_engine.questions import Choice, Number, Observer, Prediction, Question, Value
from models_engine.usar.actions import actions, count, markers_met
from models_engine.usar.beliefs.belief_models import load_belief_model
from models_engine.usar.beliefs.count_rule import BeliefModel, CountRule
from models_engine.usar.building import MAP_REGIONS, regions_of
from models_engine.usar.intervals import boundaries
from models_engine.usar.mission import LEGENDS, Track
from models_engine.usar.utterances.classifiers import load_classifier
from models_engine.usar.utterances.keywords import Keywords, TalkClassifier
from models_engine.usar.video_study.decision_points import GLIMPSE_S
from models_engine.usar.video_study.questions import MEANING_LABELS, MEANINGS, REACTION_LABELS, reaction
from models_engine.usar.video_study.stimuli import MissionSoFar, Said

MARKER_TALK = ModelChoice(
    "utterances",
    trained_with={"topic": "marker"},
    built_in=(Keywords.name,),
    preset_parameter="talk_model",
    part="talk classifier",
    simulated_data="simulated missions",
)
MAP_TALK = MARKER_TALK._replace(trained_with={"topic": "map"}, has_starter=False, preset_parameter="")
BELIEFS = ModelChoice("beliefs", preset_parameter="belief_model", simulated_data="simulated missions")


class UsarObserver(Observer):
    kinds = frozenset({"mission-video"})
    learns_from_reveals = False
    varies_between_people = {}


def talk_field(choice: ModelChoice = MARKER_TALK, default: str = STARTER) -> Any:
    description = "Finds marker talk. The starter is a small BERT, trained on simulated missions."
    return choice.field(default, "Talk classifier", description)


def trained(model: str) -> str:
    if model == STARTER:
        raise InputError("Give the folder of a trained model. Only a study has a starter.")
    return model


def offered(shares: dict[str, float], question: Question) -> Prediction | None:
    """Return the shares, normalised over the question's options, or None if it has an unknown option."""
    if not isinstance(question.format, Choice) or not set(question.format.values) <= set(shares):
        return None
    total = sum(shares[value] for value in question.format.values)
    return {value: shares[value] / total for value in question.format.values} if total else None


class PaceBaseline(UsarObserver):
    """Baseline: the team goes on scoring at its average rate so far."""

    is_baseline = True
    questions = frozenset({"final_score"})

    def predict(self, evidence: MissionSoFar, question: Question) -> Prediction | None:
        if not isinstance(question.format, Number):
            return None
        projected = (evidence.mission.final_score or 0) * evidence.length_s / evidence.mission.duration_s
        return min(projected, question.format.maximum)


class RegionBaseline(UsarObserver):
    """Baseline: a map is as likely as the time that the rescuer has spent in the region that only it shows."""

    is_baseline = True
    questions = frozenset({"map_assigned"})

    def predict(self, evidence: MissionSoFar, question: Question) -> Prediction | None:
        regions = regions_of(evidence.mission.building)
        track = evidence.mission.tracks.get(question.subject, Track())
        if regions is None or not track.time_s:
            return None
        by_second = {
            int(time_s): (int(x // 1), int(z // 1))
            for time_s, x, z in zip(track.time_s, track.x, track.z, strict=True)
        }
        spent_s = Counter(map(regions.at, by_second.values()))
        # Ten seconds for each, so that no map is ruled out.
        return offered(
            {regions_shown: spent_s[int(regions_shown[0])] + 10 for regions_shown in MAP_REGIONS}, question
        )


class HabitBaseline(UsarObserver):
    """Baseline: the rescuer reacts as they did on seeing this number before, with p ∝ times + 1."""

    is_baseline = True
    questions = frozenset({"reaction"})

    def predict(self, evidence: MissionSoFar, question: Question) -> Prediction | None:
        mission, name = evidence.mission, question.subject
        before = Counter(
            reaction(mission, name, seen.cell, seen.start_s + GLIMPSE_S, evidence.window_s)
            for seen in markers_met(mission, name, evidence.window_s)
            if seen.marker == evidence.marker
        )
        return offered({deed: before[deed] + 1 for deed in REACTION_LABELS}, question)


class CountRuleObserver(UsarObserver):
    """Baseline: each marker that is placed or acted on beside a victim is a vote for a legend."""

    is_baseline = True
    questions = frozenset({"legend_assigned", "legend_current", "marker_meaning"})

    class Parameters(Value):
        talk: str = talk_field(default=Keywords.name)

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
        _, all_counts, all_probabilities = self._last
        rescuer = evidence.mission.callsigns.index(question.subject)
        counts, likely = all_counts[rescuer], all_probabilities[rescuer]
        # The assigned legend is read from the first interval with an action, and the current one from the last.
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
        """Return action counts as [rescuer, interval, 12]. In one rescuer's view, the others' are 0."""
        mission = evidence.mission
        new = [said.text for said in mission.utterances if said.text not in self._is_marker_talk]
        self._is_marker_talk |= zip(new, self.talk.detect(new).tolist(), strict=True)
        talk_s = (said.end_s for said in mission.utterances if self._is_marker_talk[said.text])
        inner_s = boundaries(talk_s, self.model.gap_s)
        counts = []
        for name in mission.callsigns:
            found = actions(mission, name, self.model.window_s) if evidence.view in ("", name) else []
            counts.append(count(found, inner_s, self.model.keeps_apart))
        return np.array(counts)


class GruObserver(CountRuleObserver):
    """Li et al.’s belief model: a GRU over one rescuer’s actions, in intervals that marker talk divides."""

    of_team = False
    is_baseline = False
    needs_neural = True

    class Parameters(Value):
        beliefs: str = BELIEFS.field(
            STARTER, "Belief model", "It holds all three GRUs. The starter is trained on simulated missions."
        )
        talk: str = talk_field()

    @cached_property
    def model(self) -> BeliefModel:
        return load_belief_model(trained(self.parameters.beliefs), self.of_team)


class TeamGruObserver(GruObserver):
    """The paper’s proposed next step: one GRU over the actions of all the rescuers."""

    of_team = True


class SplitGruObserver(GruObserver):
    """Ours: the paper’s GRU, with placing a marker counted apart from reading a teammate’s."""

    caveat = "ours, and not the paper's"

    @cached_property
    def model(self) -> BeliefModel:
        return load_belief_model(trained(self.parameters.beliefs), split=True)


class KeywordsObserver(UsarObserver):
    """Baseline: an utterance is about markers if it holds “mark”, “label” or “sos”."""

    kinds = frozenset({"utterance"})
    questions = frozenset({"marker_related"})
    is_baseline = True

    @cached_property
    def classifier(self) -> TalkClassifier:
        return Keywords()

    def predict(self, evidence: Said, question: Question) -> Prediction | None:
        # With the odds divided by the threshold's, the likelier answer is the one that the classifier gives.
        likely = float(self.classifier.probabilities([evidence.text])[0])
        threshold = self.classifier.threshold
        return offered({"1": likely * (1 - threshold), "0": (1 - likely) * threshold}, question)


class BertObserver(KeywordsObserver):
    """Li et al.’s communication model: BERT, fine-tuned to find talk about markers."""

    is_baseline = False
    needs_neural = True

    class Parameters(Value):
        # Here the classifier is the whole model, and so cannot be the keywords.
        talk: str = talk_field(MARKER_TALK._replace(built_in=(), part=""))

    @cached_property
    def classifier(self) -> TalkClassifier:
        if self.parameters.talk == Keywords.name:
            raise InputError("bert needs a trained classifier. keywords is a model of its own.")
        return load_classifier(trained(self.parameters.talk), "marker")
