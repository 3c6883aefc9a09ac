"""Models as observers, and the one way in which they are taken through a script."""

from collections.abc import Iterable
from typing import Any, ClassVar

from models_engine.errors import InputError
from models_engine.questions.formats import Prediction
from models_engine.questions.trial import Question, Showing, Stimulus
from models_engine.questions.value import Value


class Observer:
    """Answers the questions that people answer, from the evidence that people get."""

    version: ClassVar[str] = "1"
    """Of a built-in model. Raise it with any change that alters a prediction, and with no other."""

    kinds: ClassVar[frozenset[str] | None] = None
    """The stimulus kinds that it understands, or None for all. It is shown no others."""

    questions: ClassVar[frozenset[str] | None] = None
    """The question keys that it answers, or None for any. It abstains from the rest."""

    Parameters: ClassVar[type[Value]] = Value
    """Its settings. Keyword arguments are checked against them, and kept as `parameters`."""

    def __init__(self, *, seed: int = 0, **parameters: Any) -> None:
        self.seed = seed
        self.parameters: Any = self.Parameters.read(parameters)
        self.reset()

    def reset(self) -> None:
        """Forget every reveal, as a new participant would start."""

    def predict(self, evidence: Any, question: Question) -> Prediction | None:
        """The answer, or None to abstain."""
        raise NotImplementedError

    def observe(self, reveal: Any) -> None:
        """Learn from the whole stimulus, shown after the answers."""

    @classmethod
    def understands(cls, stimulus: Stimulus) -> bool:
        return cls.kinds is None or stimulus.kind in cls.kinds

    @classmethod
    def answers(cls, question: Question) -> bool:
        return cls.questions is None or question.key in cls.questions


def walk(observer: Observer, script: Iterable[Showing]) -> list[list[Prediction | None]]:
    """Reset, then for each trial predict on the evidence and observe the reveal. [trial][question]"""
    observer.reset()
    predictions: list[list[Prediction | None]] = []
    for showing in script:
        if not observer.understands(showing.evidence):
            predictions.append([None] * len(showing.questions))
            continue
        predictions.append(
            [
                _checked(observer.predict(showing.evidence, asked), asked)
                if observer.answers(asked)
                else None
                for asked in showing.questions
            ]
        )
        if showing.reveal is not None:
            observer.observe(showing.reveal)
    return predictions


def _checked(prediction: Prediction | None, question: Question) -> Prediction | None:
    if prediction is None:
        return None
    try:
        return question.format.check_prediction(prediction)
    except InputError as error:
        raise InputError(f"The prediction for {question.key} {error}.") from error
