"""Small studies, and the work that a worker would do for them."""

import csv
import io
from functools import cache

from studies import jobs
from studies.design.generation import create_study
from studies.design.presets import PRESETS
from studies.design.publishing import publish
from studies.document import Block, Design, Role
from studies.models import Content, Job
from studies.results.cohort import Cohort
from studies.results.exports import EXPORTS
from studies.results.table import as_csv

SMALL = {
    "conditions": 2,
    "training_trials": 3,
    "test_grids_per_level": 1,
    "questionnaires": False,
    "more_models": "",
}


def unwatched(done, total):
    pass


@cache
def small_design(**changes):
    preset = PRESETS["gridworld"]
    return preset.build(preset.Parameters(**SMALL | changes), 0, unwatched)


def design_of(*steps, role=Role.TASK):
    block = Block(key="only", title="Only", role=role, steps=steps)
    return Design(title="A study", minutes=1, conditions=("all",), blocks=(block,))


def set_draft(study, design):
    study.draft = Content.store(design)
    study.save(update_fields=["draft"])


def published(design, owner, slug="s"):
    study = create_study(slug, owner, "gridworld", SMALL, seed=0)
    set_draft(study, design)
    publish(study)
    return study


def work():
    """Runs every queued job, oldest first."""
    while job := Job.objects.filter(status=Job.Status.QUEUED).last():
        jobs.run(job.pk)


def export_bytes(study, table, simulated=False, imported=False):
    return b"".join(
        as_csv(EXPORTS[table].make(Cohort.asked_for(study, simulated=simulated, imported=imported)))
    )


def export(study, table, simulated=False, imported=False):
    return list(
        csv.DictReader(io.StringIO(export_bytes(study, table, simulated, imported).decode(), newline=""))
    )
