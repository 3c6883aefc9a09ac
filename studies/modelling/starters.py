"""The pair of models that serves until a lab trains its own. Each is trained on first use, on simulated teams."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from filelock import FileLock, Timeout

from models_engine import usar
from models_engine.usar.progress import stages
from studies.jobs import Progress
from studies.models import TrainedModel

# Their seeds are drawn apart from those of a study's simulated missions, so neither has met those.
OPTIONS: dict[str, dict[str, Any]] = {
    "utterances": {"encoder": usar.TINY_ENCODER, "simulated_teams": 24, "repeats": 4},
    "beliefs": {},
}


def trained_starter(owner_id: int, kind: str) -> TrainedModel | None:
    return TrainedModel.objects.filter(owner_id=owner_id, kind=kind, settings__starter=True).first()


def starter(owner_id: int, kind: str, progress: Progress) -> TrainedModel:
    """The belief model learns its intervals from the talk classifier, and so needs that first."""
    if found := trained_starter(owner_id, kind):
        return found
    talk = None
    if kind == "beliefs":
        listening, progress = stages(progress, 0 if trained_starter(owner_id, "utterances") else 2, 3)
        talk = starter(owner_id, "utterances", listening)
    with _turn_to_train(owner_id, progress):
        return trained_starter(owner_id, kind) or _train(owner_id, kind, talk, progress)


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


def _train(owner_id: int, kind: str, talk: TrainedModel | None, progress: Progress) -> TrainedModel:
    folder, options = f"models/{uuid.uuid4().hex}", OPTIONS[kind]
    out = settings.ONLOOKER_HOME / folder
    if talk is None:
        card = usar.train_utterances([], out, usar.UtteranceOptions.read(options), progress)
    else:
        classifier = usar.load_classifier(talk.path)
        card = usar.train_beliefs([], out, usar.BeliefOptions.read(options), progress, talk=classifier)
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
