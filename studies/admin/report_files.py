"""A report's stylesheet, figures and self-contained page, for studies and comparisons alike."""

import tempfile
from pathlib import Path

from django.http import Http404, HttpResponse

from models_engine.scoring import Report, report_css, write_report
from studies.admin.downloads import drawing, figure_response, file_response


def report_file_response(report: Report, name: str, prefix: str) -> HttpResponse:
    if name == "report.css":
        return HttpResponse(report_css(), content_type="text/css")
    if name == "report.html":
        with drawing, tempfile.TemporaryDirectory() as folder:
            return file_response(write_report(report, Path(folder)).read_bytes(), f"{prefix}-{name}")
    figure = name.rpartition(".")[0]
    if figure not in report.figure_names():
        raise Http404
    return figure_response(lambda: report.figure(figure), f"{prefix}-{name}")
