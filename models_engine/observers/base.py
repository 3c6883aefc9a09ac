"""The base of the observers of walks, which turns a forecast into answers."""

from typing import Any

from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.walk import Forecast
from models_engine.gridworld.world import ACTIONS
from models_engine.mazes.layout import ACTIONS as MAZE_ACTIONS
from models_engine.mazes.maze import Maze
from models_engine.mazes.questions import GOAL as MAZE_GOAL
from models_engine.mazes.questions import among_options, names_of_options
from models_engine.questions import Choice, Observer, Prediction, Question, Stimulus

GRIDWORLDS = frozenset({"gridworld", "swap-gridworld"})
MAZES = frozenset({"maze"})


class WalkObserver(Observer):
    """Predicts the next action and the goal. A subclass sets `kinds`, and writes the forecast for each."""

    is_thread_safe = True

    def forecast(self, evidence: GridWalk) -> Forecast:
        """Forecast a gridworld walk that has not yet reached an object."""
        raise NotImplementedError

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        """Forecast a maze walk that has not yet finished."""
        raise NotImplementedError

    @classmethod
    def can_answer(cls, stimulus: Stimulus, question: Question) -> bool:
        if not cls.understands(stimulus):
            return False
        if isinstance(stimulus, Maze):
            return names_of_options(stimulus, question) is not None
        return isinstance(stimulus, GridWalk) and answer_names(stimulus, question) is not None

    def predict(self, evidence: Any, question: Question) -> Prediction | None:
        if isinstance(evidence, Maze):
            return self._predict_in_maze(evidence, question)
        return self._predict_in_gridworld(evidence, question)

    def _predict_in_gridworld(self, evidence: GridWalk, question: Question) -> Prediction | None:
        answers = answer_names(evidence, question)
        if answers is None:
            return None
        asks_for_goal = question.plain_key == GOAL.key
        if evidence.place_reached is not None:
            return {answers[evidence.place_reached]: 1.0} if asks_for_goal else None
        forecast = self.forecast(evidence)
        shares = forecast.places if asks_for_goal else forecast.actions
        return dict(zip(answers, shares.tolist(), strict=True))

    def _predict_in_maze(self, evidence: Maze, question: Question) -> Prediction | None:
        if names_of_options(evidence, question) is None:
            return None
        asks_for_goal = question.plain_key == MAZE_GOAL
        if evidence.goal_taken:
            return among_options(evidence, question, {evidence.goal_taken: 1.0} if asks_for_goal else {})
        forecast = self.forecast_in_maze(evidence)
        if asks_for_goal:
            shares = dict(zip(evidence.places, forecast.places.tolist(), strict=True))
        else:
            shares = dict(zip(MAZE_ACTIONS, forecast.actions.tolist(), strict=True))
        return among_options(evidence, question, shares)


def answer_names(evidence: GridWalk, question: Question) -> tuple[str, ...] | None:
    """Return the question's options in a forecast's order, or None if a forecast does not answer it."""
    answers = {NEXT_ACTION.key: ACTIONS, GOAL.key: evidence.place_names}.get(question.plain_key)
    offered = question.format.values if isinstance(question.format, Choice) else ()
    return answers if answers is not None and set(answers) == set(offered) else None
