"""What the observers of mazes share: they forecast actions and goals, and answer from that."""

from typing import Any

from models_engine.mazes.layout import ACTIONS
from models_engine.mazes.maze import Maze
from models_engine.mazes.questions import GOAL, among_options, names_of_options
from models_engine.observers.base import Forecast, GridworldObserver
from models_engine.questions import Observer, Prediction, Question, Stimulus


class MazeObserver(Observer):
    kinds = frozenset({"maze"})
    is_thread_safe = True

    @classmethod
    def can_answer(cls, stimulus: Stimulus, question: Question) -> bool:
        return isinstance(stimulus, Maze) and names_of_options(stimulus, question) is not None

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        """Over a maze's ACTIONS and `places`, for a walk that has not finished."""
        raise NotImplementedError

    def predict(self, evidence: Any, question: Question) -> Prediction | None:
        if names_of_options(evidence, question) is None:
            return None
        if taken := evidence.goal_taken:
            return among_options(evidence, question, {taken: 1.0} if question.key == GOAL else {})
        forecast = self.forecast_in_maze(evidence)
        names, shares = (
            (evidence.places, forecast.places) if question.key == GOAL else (ACTIONS, forecast.actions)
        )
        return among_options(evidence, question, dict(zip(names, shares.tolist(), strict=True)))


class WalkObserver(MazeObserver, GridworldObserver):
    """For mazes and gridworlds alike."""

    kinds = MazeObserver.kinds | GridworldObserver.kinds

    @classmethod
    def can_answer(cls, stimulus: Stimulus, question: Question) -> bool:
        families = MazeObserver, GridworldObserver
        return cls.understands(stimulus) and any(each.can_answer(stimulus, question) for each in families)

    def predict(self, evidence: Any, question: Question) -> Prediction | None:
        family = MazeObserver if isinstance(evidence, Maze) else GridworldObserver
        return family.predict(self, evidence, question)
