"""A study's models, and simulated participants who answer like them."""

import inspect

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.questions import fingerprint
from studies.admin.downloads import attachment, read_upload
from studies.admin.owned import ShowAgainError, admin_url, choice_page, chosen, form_page, posted, researcher
from studies.admin.parameter_form import ParameterForm, Picker
from studies.design.generation import MAX_SEED
from studies.design.model_preview import preview_of
from studies.modelling import runs
from studies.modelling.language_models import require_server
from studies.modelling.uploaded_predictions import scripts_as_json, upload_predictions
from studies.models import Run, Study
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


class UploadForm(forms.Form):
    predictions = forms.FileField(
        help_text="CSV or xlsx, with the columns model, item and answer, and optionally probability and script."
    )


class CohortForm(forms.Form):
    participants = forms.IntegerField(min_value=1, max_value=MAX_PARTICIPANTS, initial=24)


def add_model(request: HttpRequest, study: Study) -> HttpResponse:
    if study.live is None:
        raise InputError(f"Publish {study} before adding a model to it.")
    summaries = {slug: summary for slug in catalog.observer_slugs() if (summary := _summary(slug, study))}
    model = chosen(request, summaries)
    if model is None:
        return choice_page(request, "Choose a model", study, summaries)
    if catalog.observer_class(model).is_remote:
        require_server()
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

    def add() -> None:
        label, seed = form.cleaned_data["label"], form.cleaned_data["seed"]
        runs.check_label_is_free(study, label)
        preview = preview_of(study, model, form.parameters, seed)
        seen = fingerprint([form.parameters, seed])
        if preview and request.POST.get("seen") != seen:
            raise ShowAgainError(preview=preview, seen=seen, verb="Send")
        # The form sends every field, so only a tick shows that a default value is meant to be held.
        runs.add_run(study, label, model, form.parameters, seed, form.cleaned_data.get("held", []))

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


def upload(request: HttpRequest, study: Study) -> HttpResponse:
    form = UploadForm(*posted(request))

    def store() -> None:
        labels = upload_predictions(study, *read_upload(form.cleaned_data["predictions"]))
        messages.success(request, f"Added the predictions of {', '.join(labels)}.")

    intro = (
        "For a model that runs elsewhere, on the scripts that you downloaded from the study’s page. "
        "The report will say that its blindness to the truths was not enforced."
    )
    return form_page(request, form, store, "Upload predictions", study, intro=intro, verb="Upload")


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


def _summary(slug: str, study: Study) -> str:
    """Return the model's summary, the reason why it cannot be loaded, or nothing if it cannot be added."""
    try:
        if runs.why_not_addable(study, slug):
            return ""
        return (inspect.getdoc(catalog.observer_class(slug)) or slug).partition("\n\n")[0]
    except InputError as error:
        return str(error)
