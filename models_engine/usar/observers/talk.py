"""The communication model and its baseline, asked what people are asked of an utterance."""

from functools import cached_property
from typing import Any

from pydantic import Field

from models_engine.errors import InputError
from models_engine.questions import Choice, Observer, Prediction, Question, Value
from models_engine.usar.utterances.classifying import load_classifier
from models_engine.usar.utterances.keywords import Keywords, TalkClassifier
from models_engine.usar.watching.stimuli import Said

STARTER = "starter"
"""Stands for the models that the app trains on simulated missions. The engine itself needs a folder."""


def talk_field(default: str = STARTER) -> Any:
    return Field(
        default,
        min_length=1,
        title="Talk classifier",
        description="Finds marker talk. The starter is a small BERT, trained on simulated missions.",
        json_schema_extra={"picks": "marker-model"},
    )


def trained(model: str) -> str:
    if model == STARTER:
        raise InputError("Give the folder of a trained model. Only a study has a starter.")
    return model


def offered(shares: dict[str, float], question: Question) -> Prediction | None:
    """Over the question's own options. None if an editor has given it others."""
    if not isinstance(question.format, Choice) or not set(question.format.values) <= set(shares):
        return None
    total = sum(shares[value] for value in question.format.values)
    return {value: shares[value] / total for value in question.format.values} if total else None


class KeywordsObserver(Observer):
    """Baseline: an utterance is about markers if it holds “mark”, “label” or “sos”."""

    kinds = frozenset({"utterance"})
    questions = frozenset({"marker_related"})

    @cached_property
    def classifier(self) -> TalkClassifier:
        return Keywords()

    def predict(self, evidence: Said, question: Question) -> Prediction | None:
        # With the odds divided by the threshold's, the likelier answer is the one that the classifier gives.
        likely, threshold = (
            float(self.classifier.probabilities([evidence.text])[0]),
            self.classifier.threshold,
        )
        return offered({"1": likely * (1 - threshold), "0": (1 - likely) * threshold}, question)


class BertObserver(KeywordsObserver):
    """Li et al.’s communication model: BERT, fine-tuned to find talk about markers."""

    class Parameters(Value):
        talk: str = talk_field()

    @cached_property
    def classifier(self) -> TalkClassifier:
        if self.parameters.talk == Keywords.name:
            raise InputError("bert needs a trained classifier. keywords is a model of its own.")
        return load_classifier(trained(self.parameters.talk), "marker")
