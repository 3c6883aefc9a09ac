"""A step's video, for the visit that has reached it."""

from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.urls import path
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from studies.design.clips import clip_file
from studies.models import Outcome
from studies.participation.passes import visit_for_media_key
from studies.participation.ranges import ranged_response
from studies.participation.refusals import RefusalError


@require_safe
@cache_control(private=True, max_age=3600)
def clip(request: HttpRequest, key: str, name: str) -> HttpResponseBase:
    try:
        visit, position = visit_for_media_key(key)
    except RefusalError as error:
        raise Http404 from error
    found = clip_file(visit.study.owner_id, visit.step_at(position)[1], name)
    if found is None or (position > visit.steps_done and visit.outcome != Outcome.UNDER_WAY):
        raise Http404
    return ranged_response(request, *found)


urlpatterns = [path("media/<str:key>/<str:name>", clip)]
