"""A report's stylesheet, figures and downloads, for studies and comparisons alike."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpResponse

from models_engine.scoring import Report, report_css, report_page
from models_engine.scoring.presentation.page import figures_zip, report_json, scores_csv
from studies.admin.downloads import drawing, figure_response, file_response

DOWNLOADS = {
    "report.html": "Download as one page",
    "scores.csv": "Scores, as CSV",
    "figures.zip": "All figures",
    "report.json": "JSON",
}


def report_links(file_url: Callable[[str], str]) -> dict[str, Any]:
    """For the report's template."""
    downloads = [(file_url(name), label) for name, label in DOWNLOADS.items()]
    return {"stylesheet": file_url("report.css"), "downloads": downloads}


def report_file_response(report: Report, name: str, prefix: str) -> HttpResponse:
    saved_as = f"{prefix}-{name}"
    match name:
        case "report.css":
            return HttpResponse(report_css(), content_type="text/css")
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
