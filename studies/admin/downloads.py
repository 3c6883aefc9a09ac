"""Uploads to the admin, and its downloads: tables, figures and the files of a report."""

import mimetypes
import threading
from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from models_engine.scoring import Report, report_css, report_page
from models_engine.scoring.presentation.page import figures_zip, report_json, report_script, scores_csv
from models_engine.tables.upload import MAX_BYTES

TEXT_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}

drawing = threading.RLock()
"""Matplotlib shares its fonts between threads without a lock of its own."""


class _ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.FileField):
    widget = _ManyFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        return [forms.FileField.clean(self, file) for file in data or ([None] if self.required else [])]


def lines_field(label: str | None, help_text: str) -> forms.CharField:
    widget = forms.Textarea({"rows": 2})
    return forms.CharField(label=label, required=False, max_length=5000, widget=widget, help_text=help_text)


def column_names_field(example: str) -> forms.CharField:
    return lines_field(
        None, f"Only if the file names them otherwise. One OURS=THEIRS to a line, such as {example}."
    )


def attachment(chunks: Iterable[str] | Iterable[bytes], name: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(chunks, headers=_headers(name))


def file_response(data: bytes, name: str) -> HttpResponse:
    """Return a file that a link downloads, and that an <img> shows."""
    return HttpResponse(data, headers=_headers(name))


def figure_response(draw: Callable[[], Any], name: str) -> HttpResponse:
    """Draw a figure, and return it in the file type that the name ends with."""
    from models_engine.plotting import FILE_TYPES, figure_bytes

    for file_type in FILE_TYPES:
        if name.endswith(f".{file_type}"):
            with drawing:
                return file_response(figure_bytes(draw(), file_type), name)
    raise Http404


def read_upload(file: UploadedFile) -> tuple[bytes, str]:
    """Return the file's bytes and name. One byte past the limit is enough for the table reader to refuse it."""
    return file.read(MAX_BYTES + 1), file.name or "the file"


def _headers(name: str) -> dict[str, str]:
    return {
        "Content-Type": TEXT_TYPES.get(name.rpartition(".")[2])
        or mimetypes.guess_type(name)[0]
        or "application/octet-stream",
        "Content-Disposition": str(content_disposition_header(True, name)),
    }


DOWNLOADS = {
    "report.html": "Download as one page",
    "scores.csv": "Scores, as CSV",
    "figures.zip": "All figures",
    "report.json": "JSON",
}


def report_links(file_url: Callable[[str], str]) -> dict[str, Any]:
    """Return the links that the report's template needs."""
    downloads = [(file_url(name), label) for name, label in DOWNLOADS.items()]
    return {"stylesheet": file_url("report.css"), "script": file_url("report.js"), "downloads": downloads}


def report_file_response(report: Report, name: str, prefix: str) -> HttpResponse:
    saved_as = f"{prefix}-{name}"
    match name:
        case "report.css":
            return HttpResponse(report_css(), content_type="text/css")
        case "report.js":
            return HttpResponse(report_script(), content_type="text/javascript")
        case "scores.csv":
            return file_response(scores_csv(report), saved_as)
        case "report.json":
            return file_response(report_json(report), saved_as)
        case "report.html":
            with drawing:
                return file_response(report_page(report).encode(), saved_as)
        case "figures.zip":
            with drawing:
                return file_response(figures_zip(report), saved_as)
    figure = name.rpartition(".")[0]
    if figure not in report.figure_names():
        raise Http404
    return figure_response(lambda: report.figure(figure), saved_as)
