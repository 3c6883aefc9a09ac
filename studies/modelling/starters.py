"""The models that serve until a lab trains its own. Each is made on first use, from simulated data."""

import shutil
import uuid

from django.conf import settings

from models_engine.networks.model_cards import read_card
from models_engine.progress import Progress
from studies.jobs.turns import turn
from studies.modelling.trained_models import model_kind
from studies.models import TrainedModel


def trained_starter(owner_id: int, kind: str) -> TrainedModel | None:
    edition = model_kind(kind).starter_edition
    return TrainedModel.objects.filter(owner_id=owner_id, kind=kind, settings__starter=edition).first()


def starter(owner_id: int, kind: str, progress: Progress) -> TrainedModel:
    if found := trained_starter(owner_id, kind):
        return found
    with turn(f"starter-{owner_id}", progress):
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
