"""A study's models, and simulated participants who answer like them."""

import inspect
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.questions import fingerprint
from studies.admin.downloads import attachment
from studies.admin.owned import ShowAgainError, admin_url, chosen, form_page, posted, render_page, researcher
from studies.admin.parameter_form import PREFIX, ParameterForm, Picker
from studies.admin.waiting import PageOutcome, Waiting, upload_job, upload_page
from studies.design.generation import MAX_SEED
from studies.design.model_preview import accept_and_go_on, preview_of, still_to_send
from studies.modelling import runs
from studies.modelling.language_models import site_server
from studies.modelling.uploaded_predictions import scripts_as_json, upload_predictions
from studies.models import RequestBudget, Run, Study
from studies.participation.simulation import MAX_PARTICIPANTS, queue_cohort
from studies.results.exports import replies_table
from studies.results.table import as_csv


class RunForm(ParameterForm):
    label = forms.RegexField(
        r"^[A-Za-z0-9][\w.-]*$",
        max_length=50,
        help_text="Its name in the report, such as ibl-decay-0.8.",
        error_messages={"invalid": "Use letters, digits, dots and hyphens."},
    )
    seed = forms.IntegerField(min_value=0, max_value=MAX_SEED, initial=0)


HISTORY_CHOICES = {
    "auto": "Where people learn from them",
    "True": "Always",
    "False": "Never",
}


def requests_field(**options: Any) -> forms.IntegerField:
    return forms.IntegerField(
        min_value=0,
        label="Accept up to",
        help_text="requests from now on, for new participants and new versions too. If they run out, it waits.",
        **options,
    )


class UploadForm(forms.Form):
    predictions = forms.FileField(
        help_text="CSV or xlsx, with the columns model, item and answer, and optionally probability and script."
    )


class CohortForm(forms.Form):
    participants = forms.IntegerField(min_value=1, max_value=MAX_PARTICIPANTS, initial=24)


def add_model(request: HttpRequest, study: Study) -> HttpResponse:
    if study.live is None:
        raise InputError(f"Publish {study} before adding a model to it.")
    summaries, reasons = _summaries_and_reasons(study)
    model = chosen(request, summaries)
    if model is None:
        return render_page(
            request,
            "choose_model",
            "Choose a model",
            study,
            summaries=summaries.items(),
            reasons=reasons.items(),
        )
    if catalog.observer_class(model).is_remote:
        site_server()
    is_taken = Run.objects.filter(version__study=study, label=model).exists()
    initial = {"label": "" if is_taken else model}
    picker = Picker.of_study(study, researcher(request))
    form = RunForm(catalog.observer_class(model).Parameters, *posted(request), initial=initial, picker=picker)
    observer = catalog.observer_class(model)
    if observer.fitted_parameters:
        form.fields["held"] = forms.MultipleChoiceField(
            label="Keep when fitting",
            required=False,
            widget=forms.CheckboxSelectMultiple,
            choices=[(name, name) for name in observer.fitted_parameters],
            help_text="A fit leaves these as they are, like any value that you change.",
        )

    if observer.is_remote:
        history = form.fields[PREFIX + "history"]
        form.fields[PREFIX + "history"] = forms.ChoiceField(
            choices=HISTORY_CHOICES, label=history.label, help_text=history.help_text, initial=history.initial
        )

    def add() -> None:
        label, seed = form.cleaned_data["label"], form.cleaned_data["seed"]
        runs.check_label_is_free(study, label)
        requests = _accepted_after_preview(request, study, model, form) if observer.is_remote else 0
        # The form sends every field, so only a tick shows that a default value is meant to be held.
        held = form.cleaned_data.get("held", [])
        runs.add_run(study, label, model, form.parameters, seed, held, requests=requests)
        if observer.is_remote:
            study.audit.create(
                actor=researcher(request), action=f"Accepted {requests:,} requests for {label}"
            )

    return form_page(
        request,
        form,
        add,
        f"Add a run of {model}",
        study,
        template="add_model",
        intro=summaries[model],
        verb="Preview" if catalog.observer_class(model).is_remote else "Run",
    )


def _accepted_after_preview(request: HttpRequest, study: Study, model: str, form: RunForm) -> int:
    """Return the number of requests that the researcher accepts, once they have seen what these settings send."""
    seed = form.cleaned_data["seed"]
    preview, seen = preview_of(study, model, form.parameters, seed), fingerprint([form.parameters, seed])
    assert preview
    has_seen = request.POST.get("seen") == seen
    accepting = forms.Form(request.POST if has_seen else None)
    accepting.fields["requests"] = requests_field(
        initial=preview.to_accept, max_value=settings.LLM_MAX_REQUESTS
    )
    if accepting.is_valid() and not preview.need.may_fit(accepting.cleaned_data["requests"]):
        fewest = preview.need.least + 1
        accepting.add_error("requests", f"It needs at least {fewest:,}, with the one that tries the server.")
    if not accepting.is_valid():
        raise ShowAgainError(preview=preview, seen=seen, accepting=accepting, verb="Accept and send")
    return accepting.cleaned_data["requests"]


def model_requests(request: HttpRequest, study: Study, run_id: int) -> HttpResponse:
    """Show what a language model has used and still needs, and take the number of requests that it may send."""
    run = get_object_or_404(Run, version__study=study, pk=run_id, model="language-model")
    own = Run.objects.filter(version__study=study, label=run.label)
    budget: RequestBudget = study.budgets.get_or_create(label=run.label)[0]
    try:
        preview, error = (
            still_to_send(study, run.label),
            own.exclude(error="").values_list("error", flat=True).last(),
        )
    except InputError as refusal:
        preview, error = None, str(refusal)
    offered = budget.left
    if preview and not preview.need.may_fit(budget.left):
        offered = min(preview.to_accept, budget.most_to_accept)
    form = forms.Form(*posted(request))
    form.fields["requests"] = requests_field(initial=offered)

    def accept() -> None:
        requests = form.cleaned_data["requests"]
        accept_and_go_on(study, run.label, requests)
        study.audit.create(
            actor=researcher(request), action=f"Accepted {requests:,} requests for {run.label}"
        )
        messages.success(request, f"{run.label} may send {requests:,} more requests.")

    return form_page(
        request,
        form,
        accept,
        f"Requests of {run.label}",
        study,
        template="model_requests",
        budget=budget,
        preview=preview,
        error="" if budget.is_short and preview else error,
        is_outdated=any(map(runs.is_outdated, own)),
        verb="Accept and go on" if preview and preview.items else "Accept",
    )


def upload(request: HttpRequest, study: Study) -> HttpResponse:
    intro = (
        "For a model that runs elsewhere, on the scripts that you downloaded from the study’s page. "
        "The report will say that its blindness to the truths was not enforced."
    )
    names = "import_predictions", "Take in the predictions", "Upload predictions"
    return upload_page(request, UploadForm, *names, study, intro=intro, verb="Upload")


@upload_job()
def import_uploaded_predictions(progress: Progress, waiting: Waiting) -> PageOutcome:
    labels = upload_predictions(waiting.study, *waiting.table(), progress)
    return {"goto": admin_url(waiting.study), "message": f"Added the predictions of {', '.join(labels)}."}


def scripts(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return attachment(scripts_as_json(study), f"{study.slug}-scripts.json")


def replies(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return attachment(as_csv(replies_table(study)), f"{study.slug}-replies.csv")


def rerun(request: HttpRequest, study: Study, run_id: int) -> HttpResponse:
    runs.run_again(study, get_object_or_404(Run, version__study=study, pk=run_id).label)
    return redirect(admin_url(study))


def remove_model(request: HttpRequest, study: Study, run_id: int) -> HttpResponse:
    label = get_object_or_404(Run, version__study=study, pk=run_id).label
    return form_page(
        request,
        forms.Form(*posted(request)),
        lambda: runs.remove_run(study, label),
        f"Remove {label}?",
        study,
        intro="Its predictions are deleted. People’s answers are not touched.",
        verb="Remove",
    )


def simulate(request: HttpRequest, study: Study) -> HttpResponse:
    form = CohortForm(*posted(request))
    labels = [run.label for run in runs.live_runs(study)]
    form.fields["observer"] = forms.ChoiceField(
        label="Who answer like", choices=[(label, label) for label in labels]
    )
    return form_page(
        request,
        form,
        lambda: queue_cohort(study, **form.cleaned_data),
        "Simulate participants",
        study,
        intro="They take the published study, sampling their answers from a model’s predictions. "
        "They are labelled, and never counted with real people.",
        verb="Simulate",
    )


def _summaries_and_reasons(study: Study) -> tuple[dict[str, str], dict[str, str]]:
    """Return the summary of each model that can be added to the study, and the reason why each other cannot."""
    summaries, reasons = {}, {}
    for slug in catalog.observer_slugs():
        try:
            if reason := runs.why_not_addable(study, slug):
                reasons[slug] = reason
            else:
                summaries[slug] = (inspect.getdoc(catalog.observer_class(slug)) or slug).partition("\n\n")[0]
        except InputError as error:
            reasons[slug] = str(error)
    return summaries, reasons
