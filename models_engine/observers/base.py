"""What the gridworld observers share: they forecast actions and places, and answer from that."""

from dataclasses import dataclass

import numpy as np

from models_engine.gridworld.episode import Walk
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.gridworld.world import ACTIONS
from models_engine.questions import Choice, Observer, Prediction, Question, Stimulus


@dataclass(frozen=True, eq=False)
class Forecast:
    actions: np.ndarray
    """The probability of each of ACTIONS coming next."""
    places: np.ndarray
    """The probability of ending on each of the world's objects."""


class GridworldObserver(Observer):
    kinds = frozenset({"gridworld", "swap-gridworld"})
    is_thread_safe = True

    @classmethod
    def can_answer(cls, stimulus: Stimulus, question: Question) -> bool:
        return (
            cls.understands(stimulus)
            and isinstance(stimulus, Walk)
            and answer_names(stimulus, question) is not None
        )

    def forecast(self, evidence: Walk) -> Forecast:
        """For a walk that has not yet reached an object."""
        raise NotImplementedError

    def predict(self, evidence: Walk, question: Question) -> Prediction | None:
        answers = answer_names(evidence, question)
        if answers is None:
            return None
        if evidence.place_reached is not None:
            return {answers[evidence.place_reached]: 1.0} if question.key == GOAL.key else None
        forecast = self.forecast(evidence)
        shares = forecast.places if question.key == GOAL.key else forecast.actions
        return dict(zip(answers, shares.tolist(), strict=True))


def answer_names(evidence: Walk, question: Question) -> tuple[str, ...] | None:
    """The question's options in a forecast's order, or None if a forecast does not answer it."""
    answers = {NEXT_ACTION.key: ACTIONS, GOAL.key: evidence.place_names}.get(question.key)
    offered = question.format.values if isinstance(question.format, Choice) else ()
    return answers if answers is not None and set(answers) == set(offered) else None


def normalised(weights: np.ndarray) -> np.ndarray:
    """Shares that sum to 1 along the last axis: even ones, where there is no weight at all."""
    total = weights.sum(-1, keepdims=True)
    return np.divide(weights, total, out=np.full(weights.shape, 1 / weights.shape[-1]), where=total > 0)
