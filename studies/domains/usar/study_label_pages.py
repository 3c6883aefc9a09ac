"""The labels that a study's participants gave to utterances: as a download, and to train on."""

from typing import Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from models_engine.errors import InputError
from models_engine.tables.upload import Upload
from models_engine.usar.video_study.stimuli import Said
from studies.admin.downloads import attachment
from studies.admin.owned import GET, POST, Page, researcher
from studies.domains.usar.label_tables import add_label_table
from studies.domains.usar.labels_export import labels_table
from studies.models import Study
from studies.results.cohort import Cohort
from studies.results.exports import file_prefix
from studies.results.table import as_csv


def download(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    cohort = Cohort(study, simulated="simulated" in request.GET)
    return attachment(as_csv(labels_table(cohort), excel="excel" in request.GET), _name(cohort))


def train(request: HttpRequest, study: Study) -> HttpResponse:
    """Keeps the labels as they now are among the researcher's label tables, and opens the form for training."""
    cohort = Cohort(study, simulated="simulated" in request.GET)
    labels = labels_table(cohort)
    if not labels.rows:
        raise InputError("There are no labels until someone has finished, and is not excluded.")
    table = add_label_table(researcher(request), Upload(b"".join(as_csv(labels)), _name(cohort)))
    return redirect(f"{reverse('admin:studies_trainedmodel_add')}?from=utterances&table={table.pk}")


PAGES: tuple[tuple[str, str, Page, list[str]], ...] = (
    ("labels", "labels.csv", download, GET),
    ("train_on_labels", "labels/train/", train, POST),
)


def context(study: Study) -> dict[str, Any]:
    steps = (step for version in study.published_versions() for _, step in version.design.steps())
    return {"has_labels": any(isinstance(step.stimulus, Said) for step in steps)}


def _name(cohort: Cohort) -> str:
    return f"{file_prefix(cohort)}-labels.csv"
