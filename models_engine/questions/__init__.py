"""What people and models share: stimuli, questions, answer formats and the Observer."""

from models_engine.questions.formats import Angle, AnswerFormat, Choice, MultipleChoice, Number, Text
from models_engine.questions.formats.base import Prediction
from models_engine.questions.formats.options import Option
from models_engine.questions.observer import Observer, walk
from models_engine.questions.trial import Question, Showing, Stimulus, Trial
from models_engine.questions.value import Value, fingerprint

__all__ = [
    "Angle",
    "AnswerFormat",
    "Choice",
    "MultipleChoice",
    "Number",
    "Observer",
    "Option",
    "Prediction",
    "Question",
    "Showing",
    "Stimulus",
    "Text",
    "Trial",
    "Value",
    "fingerprint",
    "walk",
]
