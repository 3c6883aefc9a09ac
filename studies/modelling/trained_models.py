"""Trained models of any kind: training one on a worker, finding it by its hash, and deleting it.

A starter is the model that serves until a lab trains its own. It is made on first use, from simulated data.
"""

import hashlib
import shutil
import uuid
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings
from django.db import IntegrityError, models, transaction

from models_engine.errors import InputError
from models_engine.networks import require_neural
from models_engine.networks.model_cards import Card, ModelChoice, read_card
from models_engine.progress import Progress
from models_engine.questions import Value, fingerprint
from studies import jobs
from studies.catalog import Registry
from studies.modelling.derived import SET_ASIDE, is_set_aside
from studies.models import LabelTable, Run, TrainedModel, User, Version

Row = TypeVar("Row", bound=models.Model)


class ModelKind:
    """How one kind of model is trained."""

    summary: str
    command_help: str
    """The kind's line in `onlooker train --help`."""
    Options: type[Value]
    form: str
    """The import path of the admin's `TrainingForm` for it."""
    starter_options: dict[str, Any] = {}
    shipped_starter: Path | None = None
    """A model that comes with Onlooker, and is copied in place of training one."""
    starter_edition = 1
    """The starter's number. Raise it to give new runs a better starter. Earlier runs keep theirs."""

    def train(
        self, out: Path, progress: Progress, options: dict[str, Any], inputs: dict[str, list[int]]
    ) -> Card:
        """Train a model into the folder `out`. `inputs` has the ids of the rows that its form chose."""
        raise NotImplementedError

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Add the arguments of `onlooker train` that name its files."""

    def train_from_files(self, options: Any, arguments: dict[str, Any]) -> Card:
        """Train a model for `onlooker train`, into the folder `arguments["out"]`."""
        raise NotImplementedError

    def seen_in_training(self, model: TrainedModel, version: Version) -> str:
        """Return, in words, anything that the study shows and the model learnt from."""
        return ""


MODEL_KINDS: Registry[type[ModelKind]] = Registry(lambda domain: domain.model_kinds)


def model_kind(name: str) -> ModelKind:
    return MODEL_KINDS[name]()


def start_training(
    owner: User, name: str, kind: str, options: dict[str, Any], **inputs: Iterable[models.Model]
) -> TrainedModel:
    require_neural()
    ids = {use: sorted(row.pk for row in rows) for use, rows in inputs.items()}
    document = {"format_version": 1, "options": options, "inputs": ids}
    try:
        with transaction.atomic():
            model = TrainedModel.objects.create(owner=owner, name=name, kind=kind, settings=document)
            _inherit_sources(model, [row for use, rows in inputs.items() if use != "test" for row in rows])
            model.job = jobs.enqueue("train", f"Train {name}", queue="long", owner=owner, model_id=model.pk)
            model.save(update_fields=["job"])
    except IntegrityError as error:
        raise InputError(f"You already have a model named {name}.") from error
    return model


def _inherit_sources(model: TrainedModel, inputs: list[models.Model]) -> None:
    """Record whose labels the model learns from, in a table or through another model."""
    for row in inputs:
        if isinstance(row, LabelTable | TrainedModel):
            model.sources.add(*row.sources.all())
        if isinstance(row, TrainedModel) and row.has_erased_labels:
            model.has_erased_labels = True
    model.save(update_fields=["has_erased_labels"])


def train(progress: Progress, model_id: int) -> None:
    untrained = TrainedModel.objects.filter(pk=model_id, card__isnull=True)
    model = untrained.first()
    if model is None:
        return
    # Each attempt has a folder, so that one that was given up on cannot write over the one that counts.
    folder = f"models/{uuid.uuid4().hex}"
    out = settings.ONLOOKER_HOME / folder
    card = model_kind(model.kind).train(out, progress, model.settings["options"], model.settings["inputs"])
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


def chosen_rows(table: type[Row], ids: list[int]) -> list[Row]:
    rows = list(table._default_manager.filter(pk__in=ids).order_by("pk"))
    if len(rows) < len(ids):
        raise InputError(f"A {table._meta.verbose_name} that was chosen for this has since been deleted.")
    for row in rows:
        if is_set_aside(row):
            raise InputError(f"{row} is {SET_ASIDE}")
    return rows


def model_named(owner_id: int, choice: ModelChoice, digest: str) -> TrainedModel:
    found = next((row for row in models_for_choice(owner_id, choice) if digest_of(row) == digest), None)
    if found is None:
        raise InputError(f"The trained model {digest[:12]} is not among those of this study's owner.")
    return found


def digest_of(model: TrainedModel) -> str:
    """Return the hash of the names and contents of the model's files, which is worked out once and stored."""
    if not model.digest:
        read_card(model.path)
        hashes = {}
        for path in model.path.rglob("*"):
            if path.is_file():
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                hashes[path.relative_to(model.path).as_posix()] = digest
        model.digest = fingerprint(hashes)
        model.save(update_fields=["digest"])
    return model.digest


def models_for_choice(owner_id: int, choice: ModelChoice) -> list[TrainedModel]:
    trained_with = {f"card__parameters__{name}": value for name, value in choice.trained_with.items()}
    rows = TrainedModel.objects.filter(
        owner_id=owner_id, kind=choice.kind, card__isnull=False, **trained_with
    )
    return [row for row in rows if row.digest or row.path.is_dir()]


def trained_starter(owner_id: int, kind: str) -> TrainedModel | None:
    edition = model_kind(kind).starter_edition
    return TrainedModel.objects.filter(owner_id=owner_id, kind=kind, settings__starter=edition).first()


def starter(owner_id: int, kind: str, progress: Progress) -> TrainedModel:
    if found := trained_starter(owner_id, kind):
        return found
    with jobs.exclusive(f"starter-{owner_id}", progress):
        return trained_starter(owner_id, kind) or _train(owner_id, kind, progress)


def _train(owner_id: int, kind: str, progress: Progress) -> TrainedModel:
    folder, how = f"models/{uuid.uuid4().hex}", model_kind(kind)
    if how.shipped_starter:
        card = read_card(shutil.copytree(how.shipped_starter, settings.ONLOOKER_HOME / folder))
    else:
        card = how.train(settings.ONLOOKER_HOME / folder, progress, how.starter_options, {})
    name = f"starter-{kind}"
    is_taken = TrainedModel.objects.filter(owner_id=owner_id, name=name).exists()
    return TrainedModel.objects.create(
        owner_id=owner_id,
        name=f"{name}-{folder[-6:]}" if is_taken else name,
        kind=kind,
        settings={
            "format_version": 1,
            "options": how.starter_options,
            "inputs": {},
            "starter": how.starter_edition,
        },
        card=card.model_dump(mode="json"),
        folder=folder,
    )
