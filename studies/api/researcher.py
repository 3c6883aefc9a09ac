"""The routes by which a researcher's programs download what the researcher can see."""

from typing import Any, cast

from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from models_engine.errors import InputError
from studies.access import owner_of_token, visible_studies
from studies.api.schema import REFUSAL
from studies.models import User
from studies.participation.requests import RefusalError
from studies.results.cohort import Cohort
from studies.results.exports import EXPORTS, file_prefix, zipped
from studies.results.report import report_to_download
from studies.results.table import as_csv


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        owner = owner_of_token(secret.strip()) if scheme.lower() == "bearer" else None
        if owner is None:
            raise RefusalError(
                "bad_token", "Send a token from the admin’s API tokens, as Authorization: Bearer TOKEN."
            )
        return owner, None


class BearerScheme(OpenApiAuthenticationExtension):
    target_class, name = BearerAuthentication, "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class StudySerializer(serializers.Serializer):
    slug = serializers.CharField()
    intake = serializers.CharField()
    version = serializers.IntegerField(source="live.number", default=None, allow_null=True)
    hash = serializers.CharField(source="live.hash", default=None, allow_null=True)


class PoolQuery(serializers.Serializer):
    simulated = serializers.BooleanField(
        default=False, help_text="The simulated visits in place of the real ones."
    )
    imported = serializers.BooleanField(default=False, help_text="The imported answers in place of them.")


class ExportQuery(PoolQuery):
    excel = serializers.BooleanField(default=False, help_text="With the byte-order mark that Excel needs.")


class ResearcherView(APIView):
    authentication_classes = (BearerAuthentication,)

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {**super().default_response_headers, "Cache-Control": "no-store"}

    def read(self, slug: str, query_class: type[PoolQuery]) -> tuple[Cohort, dict[str, bool]]:
        study = visible_studies(cast(User, self.request.user)).filter(slug=slug).first()
        if study is None:
            raise RefusalError("no_such_study", f"You have no study named {slug}.")
        # As in the admin, a bare ?simulated means yes.
        query = query_class(data={name: value or "1" for name, value in self.request.query_params.items()})
        query.is_valid(raise_exception=True)
        given = query.validated_data
        try:
            return Cohort.asked_for(study, simulated=given["simulated"], imported=given["imported"]), given
        except InputError as error:
            raise RefusalError("invalid_request", str(error)) from error


class Studies(ResearcherView):
    @extend_schema(responses={200: StudySerializer(many=True), 401: REFUSAL})
    def get(self, request: Request) -> Response:
        """The studies that you own or that are shared with you."""
        studies: Any = visible_studies(cast(User, request.user)).select_related("live")
        return Response(StudySerializer(studies, many=True).data)


class ExportedTable(ResearcherView):
    @extend_schema(
        parameters=[ExportQuery, OpenApiParameter("table", location="path", enum=list(EXPORTS))],
        responses={(200, "text/csv"): OpenApiTypes.STR, "4XX": REFUSAL},
    )
    def get(self, request: Request, slug: str, table: str) -> HttpResponseBase:
        """One table, streamed. 409 means that a worker is still making it: ask again shortly."""
        cohort, query = self.read(slug, ExportQuery)
        if table not in EXPORTS:
            raise RefusalError("no_such_table", f"The tables are {', '.join(EXPORTS)}.")
        try:
            chunks = as_csv(EXPORTS[table].make(cohort), excel=query["excel"])
        except InputError as error:
            raise RefusalError("not_ready", str(error)) from error
        return _download(chunks, f"{file_prefix(cohort)}-{table}.csv", "text/csv; charset=utf-8")


class AllTables(ResearcherView):
    @extend_schema(
        parameters=[ExportQuery], responses={(200, "application/zip"): OpenApiTypes.BINARY, "4XX": REFUSAL}
    )
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        """Every table, with the codebook."""
        cohort, query = self.read(slug, ExportQuery)
        return _download(
            zipped(cohort, excel=query["excel"]), f"{file_prefix(cohort)}.zip", "application/zip"
        )


class AgreementReport(ResearcherView):
    @extend_schema(parameters=[PoolQuery], responses={200: OpenApiTypes.OBJECT, "4XX": REFUSAL})
    def get(self, request: Request, slug: str) -> Response:
        """What `score --json` prints. 409 means that a worker is bringing it up to date: ask again shortly."""
        cohort, _ = self.read(slug, PoolQuery)
        try:
            return Response(report_to_download(cohort).to_json())
        except InputError as error:
            raise RefusalError("not_ready", str(error)) from error


def _download(chunks: Any, name: str, content_type: str) -> StreamingHttpResponse:
    disposition = str(content_disposition_header(True, name))
    return StreamingHttpResponse(
        chunks, content_type=content_type, headers={"Content-Disposition": disposition}
    )
