"""A step's pictures and video, for the visit that has reached it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from studies.catalog import media_file
from studies.design.markdown import pictures_in
from studies.models import Outcome, Picture
from studies.participation.passes import visit_for_media_key
from studies.participation.ranges import ranged_response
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


@require_safe
@cache_control(private=True, max_age=3600)
def stimulus_file(request: HttpRequest, key: str, name: str) -> HttpResponseBase:
    try:
        visit, position = visit_for_media_key(key)
    except RefusalError as error:
        raise Http404 from error
    found = media_file(visit.study.owner_id, visit.step_at(position)[1], name)
    if found is None or (position > visit.steps_done and visit.outcome != Outcome.UNDER_WAY):
        raise Http404
    return ranged_response(request, *found)
