"""A report's stylesheet, figures and self-contained page, for studies and comparisons alike."""

from django.http import Http404, HttpResponse

from models_engine.scoring import Report, report_css, report_page
from studies.admin.downloads import drawing, figure_response, file_response


def report_file_response(report: Report, name: str, prefix: str) -> HttpResponse:
    if name == "report.css":
        return HttpResponse(report_css(), content_type="text/css")
    if name == "report.html":
        with drawing:
            return file_response(report_page(report).encode(), f"{prefix}-{name}")
    figure = name.rpartition(".")[0]
    if figure not in report.figure_names():
        raise Http404
    return figure_response(lambda: report.figure(figure), f"{prefix}-{name}")
