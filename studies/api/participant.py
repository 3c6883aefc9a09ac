from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from studies.api.schema import REFUSAL, SCREEN, TOKEN
from studies.api.serializers import EntrySerializer, EventSerializer, SubmissionSerializer
from studies.participation.enrolment import enrol
from studies.participation.events import log_from_browser
from studies.participation.responses import find_visit, submit
from studies.participation.screens import current_screen
from studies.results.erasure import withdraw

BY_VISIT: Any = [{"visit": []}]


class ParticipantView(APIView):
    """A visit is known by its token alone, in a header: no cookie is needed, and no log holds it."""

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {**super().default_response_headers, "Cache-Control": "no-store"}

    @property
    def token(self) -> str:
        return self.request.headers.get("Authorization", "").removeprefix("Visit ").replace("\0", "")

    def body(self, serializer_class: type[Serializer]) -> Any:
        try:
            serializer = serializer_class(data=self.request.data)
        except RecursionError as error:
            raise ParseError("The JSON is nested too deeply.") from error
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data


class Entry(ParticipantView):
    @extend_schema(auth=[], request=EntrySerializer, responses={200: TOKEN, 201: TOKEN, "4XX": REFUSAL})
    def post(self, request: Request, slug: str) -> Response:
        """Begin a visit, or find the one that this person has."""
        visit, is_new = enrol(slug, self.body(EntrySerializer))
        return Response({"token": visit and visit.token}, status=201 if is_new else 200)


class CurrentScreen(ParticipantView):
    @extend_schema(auth=BY_VISIT, responses={200: SCREEN, "4XX": REFUSAL})
    def get(self, request: Request) -> Response:
        """Where the visit stands."""
        return Response(current_screen(find_visit(self.token)))


class StepAnswers(ParticipantView):
    @extend_schema(auth=BY_VISIT, request=SubmissionSerializer, responses={200: SCREEN, "4XX": REFUSAL})
    def post(self, request: Request, position: int) -> Response:
        """Store a step's answers. The reply comes once they are committed, and a repeat gets it again."""
        return Response(submit(self.token, position, self.body(SubmissionSerializer)))


class Withdrawal(ParticipantView):
    @extend_schema(auth=BY_VISIT, request=None, responses={200: SCREEN, "4XX": REFUSAL})
    def post(self, request: Request) -> Response:
        """End the visit, and keep its answers out of every report and export."""
        return Response(current_screen(withdraw(self.token)))


class Events(ParticipantView):
    @extend_schema(auth=BY_VISIT, request=EventSerializer, responses={204: None, "4XX": REFUSAL})
    def post(self, request: Request) -> Response:
        """Add to the visit's log."""
        log_from_browser(find_visit(self.token), self.body(EventSerializer)["kind"])
        return Response(status=204)
