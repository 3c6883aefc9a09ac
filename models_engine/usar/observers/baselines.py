"""A simple rule for each question that the paper's models do not answer."""

from collections import Counter

from models_engine.questions import Number, Prediction, Question
from models_engine.usar.actions import markers_met
from models_engine.usar.mission import Track
from models_engine.usar.observers.base import RescueObserver, offered
from models_engine.usar.regions import MAP_REGIONS, regions_of
from models_engine.usar.video_study.decision_points import GLIMPSE_S
from models_engine.usar.video_study.questions import REACTION_LABELS, reaction
from models_engine.usar.video_study.stimuli import MissionSoFar


class PaceBaseline(RescueObserver):
    """Baseline: the team goes on scoring at its average rate so far."""

    is_baseline = True
    questions = frozenset({"final_score"})

    def predict(self, evidence: MissionSoFar, question: Question) -> Prediction | None:
        if not isinstance(question.format, Number):
            return None
        projected = (evidence.mission.final_score or 0) * evidence.length_s / evidence.mission.duration_s
        return min(projected, question.format.maximum)


class RegionBaseline(RescueObserver):
    """Baseline: a map is as likely as the time that the rescuer has spent in the region that only it shows."""

    is_baseline = True
    questions = frozenset({"map_assigned"})

    def predict(self, evidence: MissionSoFar, question: Question) -> Prediction | None:
        regions, track = (
            regions_of(evidence.mission.building),
            evidence.mission.tracks.get(question.subject, Track()),
        )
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


class HabitBaseline(RescueObserver):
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
