"""The report on files from elsewhere: its form, and its page."""

import re
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from models_engine.errors import InputError
from models_engine.scoring import Report, report_body
from models_engine.scoring.scales import FORMATS
from studies.admin.downloads import (
    column_names_field,
    lines_field,
    read_upload,
    report_file_response,
    report_links,
)
from studies.admin.owned import (
    FORM,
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
    files_of,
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
        "Only if ratings are words, such as Somewhat likely. One to a line, from low to high.",
    )
    wide = forms.BooleanField(
        label="A row is a person, and a column an item",
        required=False,
        help_text="As Qualtrics exports them.",
    )
    missing = lines_field("Spellings of no answer", "One to a line, such as NA.")
    keep = lines_field(
        "Rows to keep",
        "Only if some rows are no responses. One COLUMN=VALUE to a line, such as screen=choice.",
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

    def start(self, owner: User, earlier: Comparison | None = None) -> Comparison:
        """Start a comparison. A file that was not chosen is that of the earlier one."""
        given = self.cleaned_data
        settings = ComparisonSettings(
            response_columns=read_column_names(given["responses_columns"].splitlines()),
            prediction_columns=read_column_names(given["predictions_columns"].splitlines()),
            options=list(filter(str.strip, given["options"].splitlines())),
            missing=given["missing"].splitlines(),
            keep=read_rows_to_keep(given["keep"].splitlines()),
            **{name: given[name] for name in ("margin", "wide", "format")},
        )
        responses, predictions = files_of(earlier) if earlier else (None, None)
        if given["responses"]:
            responses = TableFile(*read_upload(given["responses"]))
        if given["predictions"]:
            predictions = TableFile(*read_upload(given["predictions"]))
        assert responses
        try:
            return start_comparison(owner, responses, predictions, settings)
        except InputError as error:
            raise InputError(with_fields_for_flags(str(error))) from error


FIELD_OF_FLAG = {
    **{name: name for name in ("format", "options", "wide", "missing", "keep")},
    "column": "responses_columns",
    "prediction-column": "predictions_columns",
}
_FLAG = re.compile(rf"(?<= )--({'|'.join(FIELD_OF_FLAG)})\b( [^\s=]+=[^\s]*[^\s.,])?")


def with_fields_for_flags(message: str) -> str:
    """Return a message of the engine's with the form's fields in place of the command's flags."""

    def field(found: re.Match[str]) -> str:
        name = f"the field “{ComparisonForm()[FIELD_OF_FLAG[found[1]]].label}”"
        return f"{found[2].strip()} in {name}" if found[2] else name

    return _FLAG.sub(field, message)


def _report(comparison: Comparison) -> Report:
    def reworded(notes: list[str]) -> dict[str, Any]:
        return {"notes": list(map(with_fields_for_flags, notes))}

    report = read_report(comparison.document)
    groups = [group.model_copy(update=reworded(group.notes)) for group in report.groups]
    return report.model_copy(update=reworded(report.notes) | {"groups": groups})


def comparison_page(request: HttpRequest, comparison: Comparison) -> HttpResponse:
    def file_url(name: str) -> str:
        return admin_url(comparison, "report_file", name)

    job = comparison.job
    body = comparison.document and report_body(
        _report(comparison), figure_url=lambda name, file_type: file_url(f"{name}.{file_type}")
    )
    return render_page(
        request,
        "report",
        str(comparison),
        comparison,
        delete_url=admin_url(comparison, "delete"),
        again_url=admin_url(comparison, "score_again"),
        settings_url=admin_url(comparison, "settings"),
        job=job if job and job.status != Job.Status.DONE else None,
        body=body,
        **report_links(file_url),
    )


def score_again(request: HttpRequest, comparison: Comparison) -> HttpResponse:
    queue_comparison(comparison)
    return redirect(admin_url(comparison))


def other_settings(request: HttpRequest, comparison: Comparison) -> HttpResponse:
    settings = ComparisonSettings.read(comparison.settings)
    lines = {
        "responses_columns": map("=".join, settings.response_columns.items()),
        "predictions_columns": map("=".join, settings.prediction_columns.items()),
        "keep": (f"{column}={value}" for column, values in settings.keep.items() for value in values),
        "missing": settings.missing,
        "options": settings.options,
    }
    initial = settings.model_dump() | {name: "\n".join(own) for name, own in lines.items()}
    form = ComparisonForm(*posted(request), initial=initial)
    form.fields["responses"].required = False
    for name, kept in (
        ("responses", comparison.responses_name),
        ("predictions", comparison.predictions_name),
    ):
        if kept:
            form.fields[name].help_text = f"{kept} is used again, unless you choose another."
    return form_page(
        request,
        form,
        lambda: form.start(researcher(request), comparison),
        "Try other settings",
        comparison,
        intro="This makes a new comparison, and keeps the old one.",
        verb="Compare",
    )


def report_file(request: HttpRequest, comparison: Comparison, name: str) -> HttpResponse:
    if not comparison.document:
        raise Http404
    return report_file_response(_report(comparison), name, f"comparison-{comparison.pk}")


class ComparisonAdmin(StartedAdmin):
    list_display = ("responses_name", "predictions_name", "status", "created_at")
    pages = (
        ("change", "", comparison_page, GET),
        ("report_file", "report/<str:name>", report_file, GET),
        ("score_again", "score-again/", score_again, POST),
        ("settings", "settings/", other_settings, FORM),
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
