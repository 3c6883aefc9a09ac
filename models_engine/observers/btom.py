"""Bayesian theory of mind: exact inference of goals, desires and beliefs in mazes."""

from functools import lru_cache
from typing import Any

from pydantic import Field

from models_engine.gridworld.walk import Forecast
from models_engine.mazes.goals import infer_goal
from models_engine.mazes.maze import MAX_WEIGHED, Maze
from models_engine.mazes.minds import Assumptions, Mind, infer_mind
from models_engine.mazes.questions import DESIRE, NEXT_ACTION, on_scale, thing_rated
from models_engine.observers.base import MAZES, WalkObserver
from models_engine.questions import Prediction, Question, Stimulus, Value


class BTomParameters(Value):
    beta: float = Field(
        2.0, ge=0, le=50, description="For goals: how strictly the agent keeps to shortest ways."
    )
    short_sight: float = Field(
        0.3,
        ge=0,
        le=1,
        description="For goals: how often it acts as if there were no doors. 0 takes that away.",
    )
    switch: float = Field(
        0.1,
        ge=0,
        le=1,
        description="For goals: the chance of a new goal before each action. 0 takes that away.",
    )
    slip: float = Field(0.3, ge=0, le=1, description="For goals: the chance of an action at random.")
    desire_beta: float = Field(
        2.5, ge=0, le=50, description="For desires and beliefs: how strictly it takes the action worth most."
    )
    move_cost: float = Field(
        1.0,
        ge=0,
        le=100,
        description="Against rewards of -20 to 100. 0, with a discount of 1, takes costs away.",
    )
    discount: float = Field(0.99, ge=0.5, le=1, description="What is left of a reward after one more action.")
    uncertainty: bool = Field(True, description="Without it, the agent knows what the hidden places hold.")
    optimism: float = Field(
        0.0,
        ge=0,
        le=50,
        description="How far the agent is thought to expect what it likes. At 0, as in Baker et al. (2017), "
        "its beliefs are independent of its desires.",
    )


class BTomObserver(WalkObserver):
    """Bayesian theory of mind: infers the goal, desires and beliefs that best explain a walk through a maze."""

    kinds = MAZES
    Parameters = BTomParameters
    learns_from_reveals = False
    varies_between_people = {"beta": (0, 50), "desire_beta": (0, 50)}
    fitted_parameters = {
        "beta": (0.2, 6),
        "short_sight": (0, 1),
        "switch": (0, 0.5),
        "slip": (0, 0.9),
        "desire_beta": (0.2, 6),
        "optimism": (0, 20),
    }

    @classmethod
    def can_answer(cls, stimulus: Stimulus, question: Question) -> bool:
        if isinstance(stimulus, Maze) and question.plain_key == NEXT_ACTION and stimulus.hides_too_much:
            return False
        return super().can_answer(stimulus, question) or (
            isinstance(stimulus, Maze) and _can_rate(stimulus, question)
        )

    def predict(self, evidence: Any, question: Question) -> Prediction | None:
        if question.plain_key == NEXT_ACTION and evidence.hides_too_much:
            return None
        if not _can_rate(evidence, question):
            return super().predict(evidence, question)
        mind = self._mind(evidence)
        shares = mind.desires if question.plain_key == DESIRE else mind.beliefs
        return on_scale(question, shares[thing_rated(evidence, question)])

    def forecast_in_maze(self, evidence: Maze) -> Forecast:
        goals = infer_goal(
            evidence, **self.parameters.model_dump(include={"beta", "short_sight", "switch", "slip"})
        )
        if not evidence.hidden or evidence.hides_too_much:
            return goals
        # An agent that has yet to look may head for something that is not there.
        return Forecast(self._mind(evidence).next_action, goals.places)

    def _mind(self, evidence: Maze) -> Mind:
        assumptions = Assumptions(**self.parameters.model_dump(include=set(Assumptions._fields)))
        return _cached_mind(evidence, assumptions)


def _can_rate(maze: Maze, question: Question) -> bool:
    """Return whether the question rates a desire or a belief, in a maze that is small enough to work those out."""
    return bool(thing_rated(maze, question)) and maze.weighed <= MAX_WEIGHED


# A trial asks several questions of one walk, so the inference is kept.
_cached_mind = lru_cache(maxsize=16)(infer_mind)
