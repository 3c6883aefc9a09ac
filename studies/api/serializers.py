from typing import Any

from rest_framework import serializers

from models_engine.questions.formats import MAX_TEXT_LENGTH
from studies.document import QUIZ_TRIES
from studies.participation.enrolment import Arrival
from studies.participation.events import BROWSER_EVENTS
from studies.participation.responses import MAX_COUNT, Answer, Submission

MAX_QUESTIONS = 500


def _count(default: int | None) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=0, max_value=MAX_COUNT, default=default, allow_null=default is None
    )


class EntrySerializer(serializers.Serializer):
    entry_key = serializers.CharField(min_length=16, max_length=200)
    entry_pass = serializers.CharField(max_length=200, allow_blank=True, default="")
    parameters = serializers.DictField(
        child=serializers.CharField(max_length=2000, allow_blank=True),
        default=dict,
        help_text="The query of the link that the person came by.",
    )
    screen_width = _count(None)
    screen_height = _count(None)
    automated = serializers.BooleanField(default=False)
    begin = serializers.BooleanField(default=True, help_text="False only asks, and takes no place.")

    def validate(self, attrs: dict[str, Any]) -> Arrival:
        return Arrival(**attrs)


class AnswerSerializer(serializers.Serializer):
    value = serializers.CharField(max_length=MAX_TEXT_LENGTH, allow_blank=True, trim_whitespace=False)
    rt_ms = _count(None)


class SubmissionSerializer(serializers.Serializer):
    answers = serializers.ListField(child=AnswerSerializer(), max_length=MAX_QUESTIONS)
    submit_ms = _count(None)
    replays = _count(0)
    focus_lost = _count(0)
    stalls = _count(0)
    pastes = _count(0)
    attempt = serializers.IntegerField(min_value=1, max_value=QUIZ_TRIES, default=1)

    def validate(self, attrs: dict[str, Any]) -> Submission:
        return Submission(**{**attrs, "answers": tuple(Answer(**answer) for answer in attrs["answers"])})


class EventSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(BROWSER_EVENTS)
