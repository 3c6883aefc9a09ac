"""A report's stylesheet, figures and self-contained page, for studies and comparisons alike."""

import tempfile
import threading
from pathlib import Path

from django.http import Http404, HttpResponse

from models_engine.scoring import Report, report_css, write_report
from studies.admin.downloads import file_response

# Matplotlib shares its fonts between threads without a lock.
_drawing = threading.Lock()


def report_file_response(report: Report, name: str, prefix: str) -> HttpResponse:
    from models_engine.plotting import FILE_TYPES, figure_bytes

    if name == "report.css":
        return HttpResponse(report_css(), content_type="text/css")
    if name == "report.html":
        with _drawing, tempfile.TemporaryDirectory() as folder:
            return file_response(write_report(report, Path(folder)).read_bytes(), f"{prefix}-{name}")
    figure, _, suffix = name.rpartition(".")
    for file_type in FILE_TYPES:
        if suffix == file_type and figure in report.figure_names():
            with _drawing:
                return file_response(figure_bytes(report.figure(figure), file_type), f"{prefix}-{name}")
    raise Http404
