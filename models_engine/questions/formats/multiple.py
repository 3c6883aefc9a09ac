"""Any number of answers from a list."""

from typing import Literal

import numpy as np

from models_engine.errors import InputError
from models_engine.questions.formats.base import Prediction, QuestionType
from models_engine.questions.formats.options import Option, SeveralOptions


class MultipleChoiceType(QuestionType):
    name = "multiple choice"
    summary = "Any number of answers from a list."
    other_names = ("multiple",)
    fields = ("options", "shuffle")
    help = {"right": "Put a | between several."}


class MultipleChoice(SeveralOptions):
    """An answer is the chosen values in the options' order, with | between them."""

    kind: Literal["multiple"] = "multiple"

    question_types = (MultipleChoiceType(),)
    seconds_to_answer = 6

    def clean(self, answer: str) -> str:
        chosen = set(answer.split("|"))
        if not chosen <= set(self.values):
            raise InputError(f"the answers must be among {', '.join(self.values)}")
        return "|".join(value for value in self.values if value in chosen)

    def chosen(self, answer: str) -> list[Option]:
        return [option for option in self.options if option.value in answer.split("|")]

    def guess(self, rng: np.random.Generator) -> str:
        count = rng.integers(1, len(self.options), endpoint=True)
        return self.clean("|".join(rng.choice(self.values, count, replace=False)))

    def check_prediction(self, prediction: Prediction) -> dict[str, float] | float:
        chances = self._probabilities(prediction)
        if not all(0 <= chance <= 1 for chance in chances.values()):
            raise InputError(f"must give each option's chance of being ticked, from 0 to 1, not {chances}")
        return chances

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        """Tick each option with its predicted chance. If none is drawn, tick the likeliest."""
        chances = self._probabilities(prediction)
        ticked = [value for value, chance in chances.items() if rng.random() < chance]
        return "|".join(ticked) or max(chances, key=chances.__getitem__)
