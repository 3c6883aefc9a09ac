from collections.abc import Iterable
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse

from models_engine.scoring import report_body
from studies.admin.downloads import column_names_field, read_upload
from studies.admin.owned import GET, Page, StartedAdmin, admin_url, form_page, posted, render_page, researcher
from studies.admin.report_files import report_file_response
from studies.models import Comparison
from studies.results.comparisons import TableFile, read_column_names, start_comparison
from studies.results.report import read_report


class ComparisonForm(forms.Form):
    responses = forms.FileField(
        help_text="CSV or xlsx with participant, item and answer, and optionally truth, question and block. "
        "MTurk batch results work too."
    )
    responses_columns = column_names_field("participant=subject")
    predictions = forms.FileField(
        help_text="CSV or xlsx with model, item and answer, and optionally probability and participant."
    )
    predictions_columns = column_names_field("model=network")
    margin = forms.FloatField(
        label="Equivalence margin",
        initial=0.1,
        min_value=0.001,
        max_value=0.999,
        help_text="A model is called as accurate as people only if it is surely within this of their accuracy.",
    )

    def table(self, name: str) -> TableFile:
        columns = read_column_names(self.cleaned_data[f"{name}_columns"].splitlines())
        return TableFile(*read_upload(self.cleaned_data[name]), columns)


class ComparisonAdmin(StartedAdmin):
    list_display = ("responses_name", "predictions_name", "status", "created_at")

    def pages(self) -> Iterable[tuple[str, str, Page, list[str]]]:
        return (("change", "", comparison_page, GET), ("report_file", "report/<str:name>", report_file, GET))

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).defer("responses", "predictions", "document")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = ComparisonForm(*posted(request))
        return form_page(
            request,
            form,
            lambda: start_comparison(
                researcher(request),
                form.table("responses"),
                form.table("predictions"),
                form.cleaned_data["margin"],
            ),
            title="Compare people and models",
            trail=Comparison,
            intro="The agreement report, for data that you collected elsewhere.",
            verb="Compare",
        )


def comparison_page(request: HttpRequest, comparison: Comparison) -> HttpResponse:
    def file_url(name: str) -> str:
        return admin_url(comparison, "report_file", name)

    body = comparison.document and report_body(
        read_report(comparison.document), figure_url=lambda name, file_type: file_url(f"{name}.{file_type}")
    )
    return render_page(
        request,
        "report",
        str(comparison),
        comparison,
        delete_url=admin_url(comparison, "delete"),
        job=None if body else comparison.job,
        body=body,
        stylesheet=file_url("report.css"),
        whole_page=file_url("report.html"),
    )


def report_file(request: HttpRequest, comparison: Comparison, name: str) -> HttpResponse:
    if not comparison.document:
        raise Http404
    return report_file_response(read_report(comparison.document), name, f"comparison-{comparison.pk}")
