"""One frame, as a clip would show it, for lining up recordings and choosing cuts.

A time as people type it.
"""

import io
from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from models_engine import usar
from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Source, Stretch
from models_engine.media.video.compositor import composed
from models_engine.media.video.times import format_time, typed_seconds
from models_engine.usar.minimap.frames import Minimap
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
    owner_id: int,
    time_s: float,
    sources: Sequence[Source],
    mission: usar.Mission | None = None,
    view: str = "",
) -> HttpResponse:
    """With a mission, it has the mini-map."""
    minimap = None
    # The symbols and their fonts are shared between threads.
    with drawing:
        if mission:
            minimap = Minimap(usar.evidence(mission, time_s, view), view, compact=bool(sources))
        if minimap and not sources:
            picture = minimap.at(time_s)
        else:
            clip = Clip(sources=tuple(sources), stretches=(Stretch(start_s=0, end_s=time_s),))
            with composed(clip, footage_of(owner_id, sources), minimap) as panel:
                picture = panel.at(time_s)
    buffer = io.BytesIO()
    picture.save(buffer, "jpeg", quality=90)
    return HttpResponse(buffer.getvalue(), content_type="image/jpeg")
