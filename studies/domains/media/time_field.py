"""A time as people type it."""

from typing import Any

from django import forms

from models_engine.errors import InputError
from models_engine.media.video.times import format_time, typed_seconds


class TimeField(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return format_time(value) if isinstance(value, int | float) else value

    def to_python(self, value: Any) -> float | None:
        try:
            return typed_seconds(value) if value and value.strip() else None
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
