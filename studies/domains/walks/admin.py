"""The admin's pages for rerunning the experiments of Nguyen & Gonzalez (2021)."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from studies.admin.downloads import file_response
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
from studies.admin.parameter_form import ParameterForm
from studies.domains.walks.replications import EXPERIMENTS, experiment_named, start_replication
from studies.models import Replication


def replication_page(request: HttpRequest, replication: Replication) -> HttpResponse:
    names = list(replication.files.order_by("pk").values_list("name", flat=True))
    return render_page(
        request,
        "walks/replication",
        EXPERIMENTS[replication.experiment],
        replication,
        replication=replication,
        changed_options=_changed_options(replication),
        figures=[name.removesuffix(".svg") for name in names if name.endswith(".svg")],
        tables=[name for name in names if name.endswith((".csv", ".json"))],
    )


def replication_file(request: HttpRequest, replication: Replication, name: str) -> HttpResponse:
    return file_response(bytes(get_object_or_404(replication.files.all(), name=name).data), name)


def _changed_options(replication: Replication) -> str:
    fields = experiment_named(replication.experiment).Options.model_fields
    options = replication.settings["options"]
    changed = [
        f"{name} = {options[name]}"
        for name, field in fields.items()
        if options.get(name, field.default) != field.default
    ]
    return ", ".join(changed) or "none"


@admin.register(Replication)
class ReplicationAdmin(StartedAdmin):
    list_display = ("experiment", "changed_options", "status", "created_at")
    pages = (("change", "", replication_page, GET), ("file", "files/<str:name>", replication_file, GET))

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        experiment = chosen(request, EXPERIMENTS)
        if experiment is None:
            return choice_page(request, "Choose an experiment", Replication, EXPERIMENTS)
        form = ParameterForm(experiment_named(experiment).Options, *posted(request))
        return form_page(
            request,
            form,
            lambda: start_replication(researcher(request), experiment, form.parameters),
            EXPERIMENTS[experiment],
            Replication,
            intro="The paper leaves much open. The defaults are a calibrated reading of it; change any of them.",
            verb="Run",
        )

    def changed_options(self, replication: Replication) -> str:
        return _changed_options(replication)
