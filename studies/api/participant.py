"""The routes that the player uses: entering, answering, and fetching a step's pictures and video."""

from pathlib import Path
from typing import Any, TypeVar

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import cache_control
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ValidationError
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from models_engine.errors import describe
from studies.api.schema import REFUSAL, SCREEN, TOKEN, WORDING
from studies.catalog import media_file, page_file
from studies.design.markdown import pictures_of
from studies.models import Outcome, Picture
from studies.participation.enrolment import enrol
from studies.participation.ranges import ranged_response
from studies.participation.requests import Arrival, BrowserEvent, RefusalError, Submission
from studies.participation.responses import find_visit, log_from_browser, submit
from studies.participation.sandbox import sandboxed
from studies.participation.screens import current_screen, visit_for_media_key
from studies.results.erasure import withdraw

Body = TypeVar("Body", bound=BaseModel)

BY_VISIT: Any = [{"visit": []}]


class ParticipantView(APIView):
    """A visit is known by its token alone, in a header: no cookie is needed, and no log holds it."""

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {**super().default_response_headers, "Cache-Control": "no-store"}

    @property
    def token(self) -> str:
        return self.request.headers.get("Authorization", "").removeprefix("Visit ").replace("\0", "")

    def body(self, shape: type[Body]) -> Body:
        if self.request.content_type.partition(";")[0].strip() != "application/json":
            raise UnsupportedMediaType(self.request.content_type)
        try:
            return shape.model_validate_json(self.request.body)
        except ValidationError as error:
            code = "parse_error" if error.errors()[0]["type"] == "json_invalid" else "invalid_request"
            raise RefusalError(code, describe(error)[:1000]) from error


class Entry(ParticipantView):
    @extend_schema(auth=[], request=Arrival, responses={200: TOKEN, 201: TOKEN, "4XX": REFUSAL})
    def post(self, request: Request, slug: str) -> Response:
        """Begin a visit, or find the one that this person has."""
        visit, is_new = enrol(slug, self.body(Arrival))
        return Response({"token": visit and visit.token}, status=201 if is_new else 200)


class CurrentScreen(ParticipantView):
    @extend_schema(auth=BY_VISIT, responses={200: SCREEN, "4XX": REFUSAL})
    def get(self, request: Request) -> Response:
        """Where the visit stands."""
        return Response(current_screen(find_visit(self.token)))


class VisitWording(ParticipantView):
    @extend_schema(auth=BY_VISIT, responses={200: WORDING, "4XX": REFUSAL})
    def get(self, request: Request) -> Response:
        """The name of the language and phrases of the visit's version. The player's page takes it as `?wording=`."""
        return Response({"name": find_visit(self.token).version.wording.name})


class StepAnswers(ParticipantView):
    @extend_schema(auth=BY_VISIT, request=Submission, responses={200: SCREEN, "4XX": REFUSAL})
    def post(self, request: Request, position: int) -> Response:
        """Store a step's answers. The reply comes once they are committed, and a repeat gets it again."""
        return Response(submit(self.token, position, self.body(Submission)))


class Withdrawal(ParticipantView):
    @extend_schema(auth=BY_VISIT, request=None, responses={200: SCREEN, "4XX": REFUSAL})
    def post(self, request: Request) -> Response:
        """End the visit, and keep its answers out of every report and export."""
        return Response(current_screen(withdraw(self.token)))


class Events(ParticipantView):
    @extend_schema(auth=BY_VISIT, request=BrowserEvent, responses={204: None, "4XX": REFUSAL})
    def post(self, request: Request) -> Response:
        """Add to the visit's log."""
        log_from_browser(find_visit(self.token), self.body(BrowserEvent))
        return Response(status=204)


@require_safe
@cache_control(private=True, max_age=3600)
def picture(request: HttpRequest, key: str, name: str) -> HttpResponse:
    visit, position = visit_for_media_key(key)
    if name not in pictures_of(visit.step_at(position)[1]):
        raise Http404
    found = get_object_or_404(Picture, study_id=visit.study_id, hash=name)
    return HttpResponse(*found.as_shown)


@require_safe
@cache_control(private=True, max_age=3600)
def stimulus_file(request: HttpRequest, key: str, name: str) -> HttpResponseBase:
    visit, position = visit_for_media_key(key)
    found = media_file(visit.study.owner_id, visit.step_at(position)[1], name)
    if found is None or (position > visit.steps_done and visit.outcome != Outcome.UNDER_WAY):
        raise Http404
    return ranged_response(request, *found)


@require_safe
@xframe_options_exempt
@cache_control(private=True, max_age=3600)
def own_page(request: HttpRequest, key: str, address: str = "") -> HttpResponseBase:
    visit, position = visit_for_media_key(key)
    found = page_file(visit.study.owner_id, visit.step_at(position)[1], address)
    if found is None or visit.outcome != Outcome.UNDER_WAY or position > visit.steps_done + 1:
        raise Http404
    file, media_type = found
    response = ranged_response(request, file, media_type) if isinstance(file, Path) else HttpResponse(*found)
    return sandboxed(request, response, f"/api/v1/media/{key}/page/", visit.study.recruiting.origins)
