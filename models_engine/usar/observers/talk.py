"""The communication model and its baseline, asked what people are asked of an utterance."""

from functools import cached_property

from models_engine.errors import InputError
from models_engine.questions import Prediction, Question, Value
from models_engine.usar.observers.base import MARKER_TALK, RescueObserver, offered, talk_field, trained
from models_engine.usar.utterances.classifiers import load_classifier
from models_engine.usar.utterances.keywords import Keywords, TalkClassifier
from models_engine.usar.video_study.stimuli import Said


class KeywordsObserver(RescueObserver):
    """Baseline: an utterance is about markers if it holds “mark”, “label” or “sos”."""

    kinds = frozenset({"utterance"})
    questions = frozenset({"marker_related"})
    is_baseline = True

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
