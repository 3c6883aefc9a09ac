"""A study's report and exports."""

from contextlib import suppress

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from models_engine.errors import InputError
from models_engine.questionnaires.beliefs import Story
from models_engine.scoring import report_body
from studies.admin.downloads import attachment, lines_field, report_file_response, report_links
from studies.admin.owned import admin_url, form_page, posted, render_page, researcher
from studies.admin.waiting import job_of_page, start_job, waiting_page
from studies.design.across_versions import published_steps
from studies.design.publishing import freeze_for_scoring
from studies.importing.folder_tables import has_answers_to_score
from studies.modelling.imported_people import intake_job
from studies.models import Job, Pool, Study
from studies.results.cohort import Cohort, finishers_by_pool, pools_in_order
from studies.results.dataset.writer import require_finishers
from studies.results.exports import EXPORTS, file_prefix, zipped
from studies.results.participants import ids_table
from studies.results.report import cached_report, is_current, mark_shown, read_report, refresh_if_stale
from studies.results.table import as_csv
from studies.scratch import dataset_path


class MarginForm(forms.ModelForm):
    class Meta:
        model = Study
        fields = ("equivalence_margin",)


class DatasetForm(forms.Form):
    authors = lines_field(None, "One to a line.")
    free_text = forms.BooleanField(
        label="Include typed answers",
        required=False,
        help_text="Read them first. Ids that Onlooker knows are taken out, but names and other details are not.",
    )
    survey_answers = forms.BooleanField(
        label="Include each person’s demographics and other questionnaire answers",
        required=False,
        help_text="Age, gender and education together single out most people. Otherwise the data set has counts.",
    )


def report(request: HttpRequest, study: Study) -> HttpResponse:
    if "imported" in request.GET and (intake := intake_job(study)):
        return waiting_page(request, intake, "Report on imported participants", study)
    cohort, finishers = cohort_of(request, study), finishers_by_pool([study])[study.pk]
    # Simulated people are shown only to someone who asks for them.
    if cohort.pool is Pool.REAL and pools_in_order(finishers)[0] is Pool.IMPORTED:
        return redirect(f"{admin_url(study, 'report')}?imported")
    cached = cached_report(cohort)
    if cached:
        mark_shown(cached)

    def file_url(name: str) -> str:
        pool = cohort.label and f"{cohort.label}&"
        return f"{admin_url(study, 'report_file', name)}?{pool}report={cached and cached.pk}"

    body = cached and report_body(
        read_report(cached.document),
        figure_url=lambda name, file_type: file_url(f"{name}.{file_type}"),
        item_url=lambda item: admin_url(study, "item", item),
    )
    return render_page(
        request,
        "study_report",
        f"Report on {cohort.label} participants" if cohort.label else "Report",
        study,
        pool=cohort.pool,
        offers_real=pools_in_order(finishers)[0] is not Pool.IMPORTED,
        answers_to_score=has_answers_to_score(study),
        has_simulated=Cohort(study, Pool.SIMULATED).visits().exists(),
        job=refresh_if_stale(cohort, cached),
        made_at=cached and cached.made_at,
        body=body,
        **report_links(file_url),
    )


def score_draft(request: HttpRequest, study: Study) -> HttpResponse:
    if has_answers_to_score(study):
        freeze_for_scoring(study, in_background=True)
        study.audit.create(actor=researcher(request), action="Scored the draft’s imported answers")
    return redirect(f"{admin_url(study, 'report')}?imported")


def report_file(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    cohort = cohort_of(request, study)
    asked = request.GET.get("report")
    kept = study.reports.filter(pool=cohort.pool).defer("document")
    cached = next((each for each in kept if asked in (None, str(each.pk))), None)
    if cached is None and asked:
        raise InputError("That report has been replaced since its page was shown. Open the report again.")
    if cached is None:
        raise Http404
    shown = read_report(cached.document)
    if name in ("report.html", "report.json") and not is_current(cached, cohort):
        note = f"This report is from {cached.made_at:%Y-%m-%d %H:%M} UTC, and the data have changed since."
        shown = shown.model_copy(update={"notes": [note, *shown.notes]})
    return report_file_response(shown, name, file_prefix(cohort))


def item_evidence(request: HttpRequest, study: Study, item: str) -> HttpResponse:
    for step in published_steps(study):
        if item in step.item_ids:
            words = Story(paragraphs=(step.title, step.whole_text, dict(step.items())[item].prompt))
            # A lab's own page is never run among the researcher's pages.
            shown = words if step.stimulus is None or step.stimulus.gives_answers else step.showing().evidence
            return JsonResponse(shown.as_presented(step.labels, swapped=False, stepped=False))
    raise Http404


def export(request: HttpRequest, study: Study, table: str) -> StreamingHttpResponse:
    if table not in EXPORTS:
        raise Http404
    cohort = cohort_of(request, study)
    chunks = as_csv(EXPORTS[table].make(cohort), excel="excel" in request.GET)
    return attachment(chunks, f"{file_prefix(cohort)}-{table}.csv")


def everything(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    cohort = cohort_of(request, study)
    return attachment(zipped(cohort, excel="excel" in request.GET), f"{file_prefix(cohort)}.zip")


def dataset(request: HttpRequest, study: Study) -> HttpResponseBase:
    cohort, form, title = cohort_of(request, study), DatasetForm(posted(request)[0]), "A data set to publish"
    if job := job_of_page(request, "dataset"):
        return _made_dataset(request, cohort, job, title)

    def start() -> HttpResponse:
        require_finishers(cohort)
        authors = list(filter(None, map(str.strip, form.cleaned_data["authors"].splitlines())))
        options = form.cleaned_data | {"authors": authors}
        return start_job(request, "dataset", "Write the data set", study, pool=cohort.pool, options=options)

    intro = (
        "One zip in the Psych-DS layout, for OSF or the like: the tables, their codebook, the stimuli, the report "
        "and a methods section. It holds no platform id, and only people who finished. It does hold your contact. "
        "Drawing the figures can take a minute."
    )
    return form_page(request, form, start, title, study, intro=intro, verb="Write the data set")


def _made_dataset(request: HttpRequest, cohort: Cohort, job: Job, title: str) -> HttpResponseBase:
    if job.status != Job.Status.DONE:
        return waiting_page(request, job, title, cohort.study)
    arguments = job.document["arguments"]
    path = dataset_path(cohort.study.pk, cohort.pool, arguments["ticket"])
    with suppress(FileNotFoundError):
        if "download" in request.GET:
            return FileResponse(
                path.open("rb"), as_attachment=True, filename=f"{file_prefix(cohort)}-dataset.zip"
            )
    if path.exists():
        return waiting_page(request, job, title, cohort.study, download_url=f"{job.page_url}&download")
    messages.warning(request, "That data set is no longer kept, since it is old or its people have changed.")
    return redirect(arguments["page"])


def platform_ids(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return attachment(as_csv(ids_table(study, by=researcher(request))), f"{study.slug}-platform-ids.csv")


def margin(request: HttpRequest, study: Study) -> HttpResponse:
    form = MarginForm(*posted(request), instance=study)

    def save() -> str:
        study.save(update_fields=MarginForm.Meta.fields)
        return admin_url(study, "report")

    return form_page(request, form, save, "Report settings", study, verb="Save")


def cohort_of(request: HttpRequest, study: Study) -> Cohort:
    return Cohort.asked_for(study, simulated="simulated" in request.GET, imported="imported" in request.GET)
