"""A step's pictures, for the visit that has reached it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from studies.design.markdown import pictures_in
from studies.models import Picture
from studies.participation.passes import visit_for_media_key
from studies.participation.refusals import RefusalError


@require_safe
@cache_control(private=True, max_age=3600)
def picture(request: HttpRequest, key: str, name: str) -> HttpResponse:
    try:
        visit, position = visit_for_media_key(key)
    except RefusalError as error:
        raise Http404 from error
    if name not in pictures_in(visit.step_at(position)[1].text):
        raise Http404
    found = get_object_or_404(Picture, study_id=visit.study_id, hash=name)
    return HttpResponse(bytes(found.data), content_type=found.media_type)
