import shutil
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from django import forms
from django.db import transaction
from django.http import FileResponse, HttpRequest, HttpResponse

from models_engine.errors import InputError
from models_engine.networks import NEURAL_MISSING, neural_installed
from models_engine.networks.model_cards import Card, read_card
from studies.admin.owned import (
    GET,
    StartedAdmin,
    choice_page,
    chosen,
    form_page,
    posted,
    render_page,
    researcher,
)
from studies.admin.parameter_form import PREFIX, ParameterForm
from studies.design.media_usage import require_unused
from studies.modelling.derived import has_lost_a_labeller
from studies.modelling.trained_models import MODEL_KINDS, delete_trained_model, model_kind, start_training
from studies.models import TrainedModel
from studies.scratch import ScratchFolder


class TrainingForm(ParameterForm):
    """The form for one kind of model. A subclass is made with the owner, and then any posted data and files."""

    name = forms.SlugField(max_length=50, help_text="Letters, digits and hyphens.")

    def start_from(self, model: TrainedModel) -> None:
        """Fill in the form as it was for a model whose training failed."""
        options = {PREFIX + name: value for name, value in model.settings["options"].items()}
        self.initial.update(name=model.name, **options, **model.settings["inputs"])

    def inputs(self) -> dict[str, Any]:
        """Return the rows that the model is trained on, by their use."""
        raise NotImplementedError


def card_page(request: HttpRequest, model: TrainedModel) -> HttpResponse:
    tables = Card.read(model.card).tables() if model.card else []
    return render_page(
        request,
        "trained_model",
        str(model),
        model,
        model=model,
        tables=tables,
        has_lost_a_labeller=has_lost_a_labeller(model),
    )


def download(request: HttpRequest, model: TrainedModel) -> FileResponse:
    if not model.folder:
        raise InputError("This model has not been trained yet.")
    read_card(model.path)
    with ScratchFolder() as scratch:
        # The open file outlives its folder.
        archive = Path(shutil.make_archive(f"{scratch}/model", "zip", model.path)).open("rb")  # noqa: SIM115
    return FileResponse(archive, as_attachment=True, filename=f"{model.name}.zip")


class TrainedModelAdmin(StartedAdmin):
    list_display = ("__str__", "kind", "status", "created_at")
    actions = None
    pages = (("change", "", card_page, GET), ("download", "model.zip", download, GET))

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not neural_installed():
            return render_page(request, "notice", "Train a model", TrainedModel, notice=NEURAL_MISSING)
        summaries = {name: model_kind(name).summary for name in MODEL_KINDS}
        kind = chosen(request, summaries)
        if kind is None:
            return choice_page(request, "Train a model", TrainedModel, summaries)
        owner = researcher(request)
        form = resolve_name(model_kind(kind).form)(owner, *posted(request))
        form.initial["tables"] = request.GET.getlist("table")
        untrained = TrainedModel.objects.filter(owner=owner, kind=kind, card__isnull=True)
        if again := untrained.filter(name=request.GET.get("again", "")[:50].replace("\0", "")).first():
            form.start_from(again)

        @transaction.atomic
        def start() -> TrainedModel:
            if again:
                delete_trained_model(again)
            return start_training(owner, form.cleaned_data["name"], kind, form.parameters, **form.inputs())

        return form_page(
            request,
            form,
            start,
            f"Train a model of {kind}",
            TrainedModel,
            intro=summaries[kind],
            verb="Train",
        )

    def delete_model(self, request: HttpRequest, obj: TrainedModel) -> None:
        require_unused(obj, {obj.digest} - {""})
        delete_trained_model(obj)
