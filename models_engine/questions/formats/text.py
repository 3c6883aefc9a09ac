"""Free text, which is stored and exported, but not scored."""

from typing import Literal

import numpy as np
from pydantic import Field

from models_engine.errors import InputError
from models_engine.questions.formats.base import Format, QuestionType

MAX_TEXT_LENGTH = 10_000


class TextType(QuestionType):
    name = "text"
    summary = "A few words or sentences."
    fields = ("max_length",)


class Text(Format):
    kind: Literal["text"] = "text"
    max_length: int = Field(2000, ge=1, le=MAX_TEXT_LENGTH, title="Most characters")

    question_types = (TextType(),)
    seconds_to_answer = 30
    can_be_mirrored = False

    def clean(self, answer: str) -> str:
        if len(answer) > self.max_length:
            raise InputError(f"the answer must be at most {self.max_length} characters long")
        return answer

    def is_correct(self, answer: str, truth: str) -> bool:
        return answer.strip().casefold() == truth.strip().casefold()

    def describe_values(self) -> str:
        return "Free text"

    def guess(self, rng: np.random.Generator) -> str:
        return "simulated"[: self.max_length]
