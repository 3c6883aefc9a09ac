"""The models that serve until a lab trains its own. Each is trained on first use, on simulated data."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from filelock import FileLock, Timeout

from models_engine.progress import Progress, stages
from studies.modelling.trained_models import model_kind
from studies.models import TrainedModel


def trained_starter(owner_id: int, kind: str) -> TrainedModel | None:
    return TrainedModel.objects.filter(owner_id=owner_id, kind=kind, settings__starter=True).first()


def starter(owner_id: int, kind: str, progress: Progress) -> TrainedModel:
    if found := trained_starter(owner_id, kind):
        return found
    needed = model_kind(kind).starter_needs
    *before, progress = stages(
        progress, *(0 if trained_starter(owner_id, other) else 2 for other in needed), 3
    )
    inputs = {
        other: [starter(owner_id, other, stage).pk] for other, stage in zip(needed, before, strict=True)
    }
    with _turn_to_train(owner_id, progress):
        return trained_starter(owner_id, kind) or _train(owner_id, kind, inputs, progress)


@contextmanager
def _turn_to_train(owner_id: int, progress: Progress) -> Iterator[None]:
    """A command and a worker may both want it. The one that waits can still be cancelled."""
    lock = FileLock(settings.ONLOOKER_HOME / f"starter-{owner_id}.lock")
    while not lock.is_locked:
        progress(0, 1)
        with suppress(Timeout):
            lock.acquire(timeout=1)
    try:
        yield
    finally:
        lock.release()


def _train(owner_id: int, kind: str, inputs: dict[str, list[int]], progress: Progress) -> TrainedModel:
    folder, options = f"models/{uuid.uuid4().hex}", model_kind(kind).starter_options
    card = model_kind(kind).train(settings.ONLOOKER_HOME / folder, progress, options, inputs)
    name = f"starter-{kind}"
    is_taken = TrainedModel.objects.filter(owner_id=owner_id, name=name).exists()
    return TrainedModel.objects.create(
        owner_id=owner_id,
        name=f"{name}-{folder[-6:]}" if is_taken else name,
        kind=kind,
        settings={"format_version": 1, "options": options, "inputs": {}, "starter": True},
        card=card.model_dump(mode="json"),
        folder=folder,
    )
