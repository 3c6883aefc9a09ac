"""The floor that every model should clear."""

from models_engine.questions import Choice, Observer, Prediction, Question, Stimulus


class ChanceObserver(Observer):
    """Baseline: every option is equally likely."""

    def predict(self, evidence: Stimulus, question: Question) -> Prediction | None:
        if not isinstance(question.format, Choice):
            return None
        return dict.fromkeys(question.format.values, 1 / len(question.format.options))
