"""An answer that is spread over the options."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from models_engine.errors import InputError
from models_engine.questions.formats.base import Prediction, QuestionType, format_number, read_number
from models_engine.questions.formats.options import Option, SeveralOptions

DECIMALS = 6
ROUNDING = 1e-3
# How closely a simulated participant's sliders follow the prediction.
CONCENTRATION = 20


class TickedWeightsType(QuestionType):
    name = "weights"
    summary = "People tick every option that seems likely, and those share the weight."
    fields = ("options", "shuffle")
    fixed = {"sliders": False}


class SliderWeightsType(QuestionType):
    name = "weights by sliders"
    summary = "People set how likely each option is, and see the shares that result."
    fields = ("options", "shuffle")
    fixed = {"sliders": True}


class Weights(SeveralOptions):
    """An answer is like A=0.75|B=0.25: the options that have any weight, which sums to 1."""

    kind: Literal["weights"] = "weights"
    sliders: bool = False

    question_types = (TickedWeightsType(), SliderWeightsType())
    seconds_to_answer = 8

    def weights(self, answer: str) -> dict[str, float]:
        """Return the answer's weights by option, not yet normalised. An option with no weight written has 1."""
        given = {}
        for part in filter(None, answer.split("|")):
            value, _, weight = (part, "", "1") if part in self.values else part.rpartition("=")
            if value not in self.values or value in given:
                raise InputError(f"the answer must give weights to {', '.join(self.values)}, once each")
            given[value] = read_number(weight)
        return given

    def clean(self, answer: str) -> str:
        given = self.weights(answer)
        total = sum(given.values())
        if not 0 < total < 1e100 or min(given.values()) < 0:
            raise InputError("some option must have a weight above 0, and none one below")
        # An answer that already sums to about 1 is left alone, so that cleaning twice changes nothing.
        total = 1 if abs(total - 1) < ROUNDING else total
        shares = {value: round(given.get(value, 0) / total, DECIMALS) for value in self.values}
        return "|".join(f"{value}={format_number(share)}" for value, share in shares.items() if share)

    def as_given(self, answer: str) -> str:
        """Return the sliders' own values, which need not sum to anything."""
        return self._spelt(self.weights(answer)) if self.sliders else ""

    def exchanged(self, answer: str, others: Mapping[str, str]) -> str:
        return self._spelt(
            {others.get(value, value): weight for value, weight in self.weights(answer).items()}
        )

    def _spelt(self, weights: Mapping[str, float]) -> str:
        return "|".join(
            f"{value}={format_number(weights[value])}" for value in self.values if value in weights
        )

    def chosen(self, answer: str) -> list[Option]:
        given = self.weights(answer)
        return [option for option in self.options if option.value in given]

    def in_words(self, answer: str) -> str:
        given = self.weights(answer)
        return ", ".join(
            option.words + (f" {given[option.value]:.0%}" if len(given) > 1 else "")
            for option in self.chosen(answer)
        )

    def is_correct(self, answer: str, truth: str) -> bool:
        """Return whether the same options have the highest weight in the answer and in the right answer."""
        given, right = (
            {value for value, weight in weights.items() if weight == max(weights.values())}
            for weights in map(self.weights, (answer, truth))
        )
        return given == right

    def credit(self, answer: str, truth: str) -> float:
        """Return the quadratic score, under which it pays best to say what one believes."""
        given, right = self.weights(answer), self.weights(truth)
        return 1 - sum((given.get(value, 0) - right.get(value, 0)) ** 2 for value in self.values) / 2

    def check_prediction(self, prediction: Prediction) -> dict[str, float]:
        return self._shares(prediction)

    def guess(self, rng: np.random.Generator) -> str:
        shares = rng.dirichlet(np.ones(len(self.options)))
        return self.sample(dict(zip(self.values, shares.tolist(), strict=True)), rng)

    def sample(self, prediction: Prediction, rng: np.random.Generator) -> str:
        """Draw weights around the prediction. With ticks, an option's chance is its share over the highest."""
        shares = np.array(list(self._probabilities(prediction).values()))
        drawn = (
            rng.gamma(CONCENTRATION * shares)
            if self.sliders
            else rng.random(len(shares)) * shares.max() < shares
        )
        return self.clean(
            "|".join(f"{value}={float(weight)!r}" for value, weight in zip(self.values, drawn, strict=True))
        )
