"""Training the search-and-rescue networks on a worker."""

import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings
from django.db import IntegrityError, models, transaction

from models_engine import usar
from models_engine.errors import InputError
from studies import jobs
from studies.modelling.label_tables import as_upload
from studies.modelling.missions import opened
from studies.models import LabelTable, Mission, Run, TrainedModel, User

Row = TypeVar("Row", bound=models.Model)


def start_training(
    owner: User, name: str, kind: str, options: dict[str, Any], **inputs: Iterable[models.Model]
) -> TrainedModel:
    if not usar.neural_installed():
        raise InputError(usar.NEURAL_MISSING)
    ids = {use: sorted(row.pk for row in rows) for use, rows in inputs.items()}
    document = {"format_version": 1, "options": options, "inputs": ids}
    try:
        with transaction.atomic():
            model = TrainedModel.objects.create(owner=owner, name=name, kind=kind, settings=document)
            model.job = jobs.enqueue("train", f"Train {name}", owner=owner, model_id=model.pk)
            model.save(update_fields=["job"])
    except IntegrityError as error:
        raise InputError(f"You already have a model named {name}.") from error
    return model


def train(progress: jobs.Progress, model_id: int) -> None:
    untrained = TrainedModel.objects.filter(pk=model_id, card__isnull=True)
    model = untrained.first()
    if model is None:
        return
    # A folder for each attempt, so that one that was given up on cannot write over the one that counts.
    folder = f"models/{uuid.uuid4().hex}"
    out = settings.ONLOOKER_HOME / folder
    card = TRAINERS[model.kind](out, progress, model.settings["options"], **model.settings["inputs"])
    if not untrained.update(card=card.model_dump(mode="json"), folder=folder):
        shutil.rmtree(out)


def delete_trained_model(model: TrainedModel) -> None:
    for run in Run.objects.filter(version__study__owner_id=model.owner_id) if model.digest else ():
        if model.digest in run.parameters.values():
            raise InputError(
                f"{run.label} in the study {run.version.study} uses {model.name}. Remove it there first."
            )
    if model.job:
        jobs.cancel(model.job)
    if model.folder:
        path = model.path
        transaction.on_commit(lambda: shutil.rmtree(path, ignore_errors=True))
    model.delete()


def classifier(ids: list[int]) -> usar.TalkClassifier:
    """The trained one, or `keywords` if none was chosen."""
    return usar.load_classifier(chosen_rows(TrainedModel, ids)[0].path if ids else "keywords", "marker")


def chosen_rows(table: type[Row], ids: list[int]) -> list[Row]:
    rows = list(table._default_manager.filter(pk__in=ids).order_by("pk"))
    if len(rows) < len(ids):
        raise InputError(f"A {table._meta.verbose_name} that was chosen for this has since been deleted.")
    return rows


def _utterances(
    out: Path, progress: jobs.Progress, options: dict[str, Any], tables: list[int], test: list[int]
) -> usar.Card:
    learn, held_out = ([as_upload(row) for row in chosen_rows(LabelTable, ids)] for ids in (tables, test))
    return usar.train_utterances(learn, out, usar.UtteranceOptions.read(options), progress, test=held_out)


def _beliefs(
    out: Path, progress: jobs.Progress, options: dict[str, Any], missions: list[int], talk: list[int]
) -> usar.Card:
    labelled = [opened(row) for row in chosen_rows(Mission, missions)]
    return usar.train_beliefs(
        labelled, out, usar.BeliefOptions.read(options), progress, talk=classifier(talk)
    )


TRAINERS: dict[str, Any] = {"utterances": _utterances, "beliefs": _beliefs}
