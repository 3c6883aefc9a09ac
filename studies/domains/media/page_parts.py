"""What the pages about video share: a field for a time, and one frame as a clip would show it."""

import io
from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from PIL.Image import Image

from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Source, Stretch
from models_engine.media.video.compositor import Panel, composed
from models_engine.tables.times import format_time, typed_seconds
from studies.admin.downloads import drawing
from studies.domains.media.recordings import footage_of


class TimeField(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return format_time(value) if isinstance(value, int | float) else value

    def to_python(self, value: Any) -> float | None:
        try:
            return typed_seconds(value) if value and value.strip() else None
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


# A clip shows the frame that begins before its cut, and none begins before 0.
EARLIEST_S = 0.05


def asked_time(request: HttpRequest) -> float:
    return max(typed_seconds(request.GET.get("at") or "0"), EARLIEST_S)


def still_response(
    owner_id: int, time_s: float, sources: Sequence[Source], beside: Panel | None = None
) -> HttpResponse:
    """Return one frame of the recordings as a JPEG, with any other panel beside them."""
    clip = Clip(sources=tuple(sources), stretches=(Stretch(start_s=0, end_s=time_s),))
    with drawing, composed(clip, footage_of(owner_id, sources), beside) as panel:
        return jpeg_response(panel.at(time_s))


def jpeg_response(picture: Image) -> HttpResponse:
    buffer = io.BytesIO()
    picture.save(buffer, "jpeg", quality=90)
    return HttpResponse(buffer.getvalue(), content_type="image/jpeg")
