"""The labels that a study's participants gave to utterances: as a download, and to train on."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from models_engine import usar
from models_engine.errors import InputError
from models_engine.tables.upload import Upload
from models_engine.usar.video_study.stimuli import Said
from studies.admin.downloads import attachment, column_names_field, file_response, read_upload
from studies.admin.owned import GET, POST, AssetAdmin, Page, form_page, posted, render_page, researcher
from studies.domains.usar.labels import add_label_table, labels_table
from studies.models import LabelTable, Study
from studies.results.cohort import Cohort
from studies.results.comparisons import read_column_names
from studies.results.exports import file_prefix
from studies.results.table import as_csv


class LabelTableForm(forms.Form):
    table = forms.FileField(
        help_text="CSV or xlsx with text, team, and one or more columns of 1s and 0s, such as marker_related."
    )
    columns = column_names_field("text=sentence")


class LabelTableAdmin(AssetAdmin):
    list_display = ("__str__", "utterances", "labels", "created_at")

    def pages(self) -> Iterable[tuple[str, str, Page, list[str]]]:
        return (
            ("change", "", table_page, GET),
            ("file", "file/", lambda request, table: file_response(bytes(table.data), table.name), GET),
        )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).defer("data")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = LabelTableForm(*posted(request))

        def store() -> LabelTable:
            columns = read_column_names(form.cleaned_data["columns"].splitlines())
            upload = usar.Upload(*read_upload(form.cleaned_data["table"]), columns)
            return add_label_table(researcher(request), upload)

        intro = (
            "Labelled utterances, for training and testing BERT. For those that a study’s participants labelled, "
            "use Labels on its overview."
        )
        return form_page(
            request, form, store, title="Upload a label table", trail=LabelTable, intro=intro, verb="Upload"
        )

    def utterances(self, table: LabelTable) -> int:
        return table.document["summary"]["utterances"]

    def labels(self, table: LabelTable) -> str:
        return ", ".join(table.document["summary"]["labels"])


def table_page(request: HttpRequest, table: LabelTable) -> HttpResponse:
    summary = table.document["summary"]
    counts = usar.TextTable(
        f"{summary['utterances']:,} utterances",
        ("Label column", "Positive"),
        tuple((label, f"{count:,}") for label, count in summary["labels"].items()),
        f"Teams: {summary['teams'] or 'not named'}.",
    )
    return render_page(request, "label_table", str(table), table, row=table, table=counts)


def download(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    cohort = Cohort(study, simulated="simulated" in request.GET)
    return attachment(as_csv(labels_table(cohort), excel="excel" in request.GET), _name(cohort))


def train(request: HttpRequest, study: Study) -> HttpResponse:
    """Keeps the labels as they now are among the researcher's label tables, and opens the form for training."""
    cohort = Cohort(study, simulated="simulated" in request.GET)
    labels = labels_table(cohort)
    if not labels.rows:
        raise InputError("There are no labels until someone has finished, and is not excluded.")
    table = add_label_table(researcher(request), Upload(b"".join(as_csv(labels)), _name(cohort)))
    return redirect(f"{reverse('admin:studies_trainedmodel_add')}?from=utterances&table={table.pk}")


PAGES: tuple[tuple[str, str, Page, list[str]], ...] = (
    ("labels", "labels.csv", download, GET),
    ("train_on_labels", "labels/train/", train, POST),
)


def context(study: Study) -> dict[str, Any]:
    steps = (step for version in study.published_versions() for _, step in version.design.steps())
    return {"has_labels": any(isinstance(step.stimulus, Said) for step in steps)}


def _name(cohort: Cohort) -> str:
    return f"{file_prefix(cohort)}-labels.csv"
