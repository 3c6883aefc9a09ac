from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from models_engine.scoring import report_body
from models_engine.scoring.scales import FORMATS
from studies.admin.downloads import (
    column_names_field,
    lines_field,
    read_upload,
    report_file_response,
    report_links,
)
from studies.admin.owned import (
    GET,
    POST,
    StartedAdmin,
    admin_url,
    form_page,
    posted,
    render_page,
    researcher,
)
from studies.modelling.derived import marked_if_set_aside
from studies.models import Comparison, Job, User
from studies.results.comparisons import (
    ComparisonSettings,
    TableFile,
    queue_comparison,
    read_column_names,
    read_rows_to_keep,
    start_comparison,
)
from studies.results.report import read_report


class ComparisonForm(forms.Form):
    responses = forms.FileField(
        help_text="CSV or xlsx with participant, item and answer, and optionally truth, question and block. "
        "Exports of MTurk, jsPsych, PsychoPy, Gorilla and Qualtrics work too, and so does a table of means."
    )
    responses_columns = column_names_field("participant=subject")
    format = forms.ChoiceField(
        choices=[
            ("", "as the file’s format column says, or else choice"),
            *((name, name) for name in FORMATS),
        ],
        required=False,
        help_text="Choose rating for sliders and Likert scales, and number for a quantity in known units.",
    )
    options = lines_field(
        "Options",
        "Only if ratings are words, such as Somewhat likely. One to a line, from low to high. It does what "
        "--options does.",
    )
    wide = forms.BooleanField(
        label="A row is a person, and a column an item",
        required=False,
        help_text="As Qualtrics exports them.",
    )
    missing = lines_field("Spellings of no answer", "One to a line, such as NA. It does what --missing does.")
    keep = lines_field(
        "Rows to keep",
        "Only if some rows are no responses. One COLUMN=VALUE to a line, such as screen=choice. It does what "
        "--keep does.",
    )
    predictions = forms.FileField(
        required=False,
        help_text="CSV or xlsx with model, item and answer, and optionally probability and participant. "
        "Without it, the report is of people alone.",
    )
    predictions_columns = column_names_field("model=network")
    margin = forms.FloatField(
        label="Equivalence margin",
        initial=0.1,
        min_value=0.001,
        max_value=0.999,
        help_text="A model is called as accurate as people only if it is surely within this of their accuracy.",
    )

    def start(self, owner: User) -> Comparison:
        given = self.cleaned_data
        settings = ComparisonSettings(
            response_columns=read_column_names(given["responses_columns"].splitlines()),
            prediction_columns=read_column_names(given["predictions_columns"].splitlines()),
            options=list(filter(str.strip, given["options"].splitlines())),
            missing=given["missing"].splitlines(),
            keep=read_rows_to_keep(given["keep"].splitlines()),
            **{name: given[name] for name in ("margin", "wide", "format")},
        )
        predictions = TableFile(*read_upload(given["predictions"])) if given["predictions"] else None
        return start_comparison(owner, TableFile(*read_upload(given["responses"])), predictions, settings)


def comparison_page(request: HttpRequest, comparison: Comparison) -> HttpResponse:
    def file_url(name: str) -> str:
        return admin_url(comparison, "report_file", name)

    job = comparison.job
    body = comparison.document and report_body(
        read_report(comparison.document), figure_url=lambda name, file_type: file_url(f"{name}.{file_type}")
    )
    return render_page(
        request,
        "report",
        str(comparison),
        comparison,
        delete_url=admin_url(comparison, "delete"),
        again_url=admin_url(comparison, "score_again"),
        job=job if job and job.status != Job.Status.DONE else None,
        body=body,
        **report_links(file_url),
    )


def score_again(request: HttpRequest, comparison: Comparison) -> HttpResponse:
    queue_comparison(comparison)
    return redirect(admin_url(comparison))


def report_file(request: HttpRequest, comparison: Comparison, name: str) -> HttpResponse:
    if not comparison.document:
        raise Http404
    return report_file_response(read_report(comparison.document), name, f"comparison-{comparison.pk}")


class ComparisonAdmin(StartedAdmin):
    list_display = ("responses_name", "predictions_name", "status", "created_at")
    pages = (
        ("change", "", comparison_page, GET),
        ("report_file", "report/<str:name>", report_file, GET),
        ("score_again", "score-again/", score_again, POST),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return marked_if_set_aside(super().get_queryset(request)).defer(
            "responses", "predictions", "document"
        )

    def status(self, row: Any) -> str:
        return "Set aside" if row.is_set_aside else super().status(row)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = ComparisonForm(*posted(request))
        return form_page(
            request,
            form,
            lambda: form.start(researcher(request)),
            "Compare people and models",
            Comparison,
            intro="The agreement report, for data that you collected elsewhere.",
            verb="Compare",
        )
