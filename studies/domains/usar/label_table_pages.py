from collections.abc import Iterable
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from models_engine import usar
from studies.admin.downloads import column_names_field, file_response, read_upload
from studies.admin.owned import GET, AssetAdmin, Page, form_page, posted, render_page, researcher
from studies.domains.usar.label_tables import add_label_table
from studies.models import LabelTable
from studies.results.comparisons import read_column_names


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
