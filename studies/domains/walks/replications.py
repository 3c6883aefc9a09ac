"""Rerunning the experiments of Nguyen & Gonzalez (2021), for the command and for the admin's job."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from importlib import import_module
from types import ModuleType
from typing import Any

from django.db import transaction

from studies import jobs
from studies.models import Replication, ReplicationFile, User

EXPERIMENTS = {
    "prediction": "Experiment 1: predicting the next action and the goal",
    "false-belief": "Experiment 2: predicting false beliefs",
}


def experiment_named(name: str) -> ModuleType:
    """Return the experiment's module, which has `Options` and `run`."""
    return import_module(f"models_engine.gridworld.experiments.{name.replace('-', '_')}")


def result_files(result: Any) -> Iterator[tuple[str, bytes]]:
    from models_engine.plotting import figure_files

    yield "results.json", json.dumps(result.to_json(), indent=2).encode()
    for stem, table in result.tables().items():
        yield f"{stem}.csv", table.to_csv(index=False).encode()
    for stem, figure in result.figures().items():
        yield from figure_files(stem, figure)


@transaction.atomic
def start_replication(owner: User, experiment: str, options: dict[str, Any]) -> Replication:
    complete = experiment_named(experiment).Options.read(options).model_dump(mode="json")
    replication = Replication.objects.create(
        owner=owner, experiment=experiment, settings={"format_version": 1, "options": complete}
    )
    replication.job = jobs.enqueue(
        "replicate", EXPERIMENTS[experiment], queue="long", owner=owner, replication_id=replication.pk
    )
    replication.save(update_fields=["job"])
    return replication


def run_replication(progress: jobs.Progress, replication_id: int) -> None:
    replication = Replication.objects.filter(pk=replication_id).first()
    if replication is None:
        return
    experiment = experiment_named(replication.experiment)
    result = experiment.run(experiment.Options.read(replication.settings["options"]), progress)
    files = [
        ReplicationFile(replication=replication, name=name, data=data) for name, data in result_files(result)
    ]
    summary = {"format_version": 1, "tables": [asdict(table) for table in result.summary()]}
    with transaction.atomic():
        if Replication.objects.filter(pk=replication_id, summary__isnull=True).update(summary=summary):
            ReplicationFile.objects.bulk_create(files)
