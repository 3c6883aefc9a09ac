"""The jobs that generate a draft. A new recipe waits in its job, so the old draft stands until that succeeds."""

from typing import Any

from studies.models import Job, Study


def last_build(study: Study) -> Job | None:
    return study.jobs.filter(name="build").first()


def is_building(study: Study) -> bool:
    return study.jobs.filter(name="build", status__in=Job.ACTIVE).exists()


def open_build(study: Study) -> Job | None:
    """Return the study's last build job if it is under way, or has failed and not been dismissed."""
    job = last_build(study)
    return job if job and (job.is_active or job.status == Job.Status.FAILED) else None


def wanted_change(study: Study) -> dict[str, Any]:
    """Return the arguments of the open build job, which may include a new `recipe` and `keep_edits`."""
    job = open_build(study)
    return job.document["arguments"] if job else {}


def wanted_recipe(study: Study) -> dict[str, Any]:
    return wanted_change(study).get("recipe", study.recipe)
