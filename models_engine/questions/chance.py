"""The baseline that guesses, which every model should beat."""

from models_engine.questions import Choice, Observer, Prediction, Question, Stimulus


class ChanceObserver(Observer):
    """Baseline: every option is equally likely."""

    learns_from_reveals = False
    varies_between_people = {}

    @classmethod
    def can_answer(cls, stimulus: Stimulus, question: Question) -> bool:
        return isinstance(question.format, Choice)

    def predict(self, evidence: Stimulus, question: Question) -> Prediction | None:
        if not isinstance(question.format, Choice):
            return None
        return dict.fromkeys(question.format.values, 1 / len(question.format.options))
