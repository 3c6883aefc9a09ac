"""A study's report and exports."""

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse

from models_engine.scoring import report_body
from studies.admin.downloads import attachment
from studies.admin.owned import admin_url, render_page
from studies.admin.report_files import report_file_response
from studies.models import Study
from studies.results.cohort import Cohort
from studies.results.exports import EXPORTS
from studies.results.report import cached_report, is_current, read_report, refresh_if_stale
from studies.results.table import as_csv


def report(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = _cohort(request, study)
    cached = cached_report(cohort)
    query = "?simulated" if cohort.simulated else ""

    def file_url(name: str) -> str:
        return admin_url(study, "report_file", name) + query

    body = cached and report_body(
        read_report(cached.document),
        figure_url=lambda name, file_type: file_url(f"{name}.{file_type}"),
        item_url=lambda item: admin_url(study, "item", item),
    )
    return render_page(
        request,
        "study_report",
        "Report on simulated participants" if cohort.simulated else "Report",
        study,
        study=study,
        simulated=cohort.simulated,
        has_simulated=Cohort(study, simulated=True).visits().exists(),
        job=refresh_if_stale(cohort, cached),
        made_at=cached and cached.made_at,
        body=body,
        stylesheet=file_url("report.css"),
        whole_page=file_url("report.html"),
    )


def report_file(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    cohort = _cohort(request, study)
    cached = cached_report(cohort)
    if cached is None:
        raise Http404
    shown = read_report(cached.document)
    if name == "report.html" and not is_current(cached, cohort):
        note = f"This report is from {cached.made_at:%Y-%m-%d %H:%M} UTC, and the data have changed since."
        shown = shown.model_copy(update={"notes": [note, *shown.notes]})
    return report_file_response(shown, name, _prefix(cohort))


def item_evidence(request: HttpRequest, study: Study, item: str) -> HttpResponse:
    for version in study.published_versions():
        for _, step in version.design.steps():
            if step.stimulus and item in step.item_ids:
                return JsonResponse(step.showing().evidence.for_player())
    raise Http404


def export(request: HttpRequest, study: Study, table: str) -> StreamingHttpResponse:
    if table not in EXPORTS:
        raise Http404
    cohort = _cohort(request, study)
    chunks = as_csv(EXPORTS[table].make(cohort), excel="excel" in request.GET)
    return attachment(chunks, f"{_prefix(cohort)}-{table}.csv")


def _cohort(request: HttpRequest, study: Study) -> Cohort:
    return Cohort(study, simulated="simulated" in request.GET)


def _prefix(cohort: Cohort) -> str:
    return f"{cohort.study.slug}-simulated" if cohort.simulated else cohort.study.slug
