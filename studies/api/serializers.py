from typing import Any

from rest_framework import serializers

from models_engine.questions.formats import MAX_TEXT_LENGTH
from studies.participation.responses import Answer, Submission

MAX_QUESTIONS = 500
MAX_COUNT = 2**31 - 1


def _count(default: int | None) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=0, max_value=MAX_COUNT, default=default, allow_null=default is None
    )


class EntrySerializer(serializers.Serializer):
    entry_key = serializers.CharField(min_length=16, max_length=200)
    entry_pass = serializers.CharField(max_length=200, allow_blank=True, default="")


class AnswerSerializer(serializers.Serializer):
    value = serializers.CharField(max_length=MAX_TEXT_LENGTH, allow_blank=True, trim_whitespace=False)
    rt_ms = _count(None)


class SubmissionSerializer(serializers.Serializer):
    answers = serializers.ListField(child=AnswerSerializer(), max_length=MAX_QUESTIONS)
    submit_ms = _count(None)
    replays = _count(0)
    focus_lost = _count(0)

    def validate(self, attrs: dict[str, Any]) -> Submission:
        return Submission(**{**attrs, "answers": tuple(Answer(**answer) for answer in attrs["answers"])})


class EventSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(["resumed", "reconnected", "reduced_motion"])
