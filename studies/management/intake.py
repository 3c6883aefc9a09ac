"""What commands do about earlier answers that a job has yet to take in. There may be no worker to run it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from studies import jobs
from studies.management.base import progress_bar, study_named
from studies.modelling.imported_people import intake_job
from studies.models import Study
from studies.results.cohort import Cohort


def finish_intake(study: Study) -> None:
    """Run the jobs that take in the study's earlier answers, such as one that a killed command left."""
    while job := intake_job(study):
        with progress_bar(job.title) as progress:
            jobs.finish(job, progress)
        study.refresh_from_db()


def cohort_named(slug: str, *, simulated: bool, imported: bool) -> Cohort:
    study = study_named(slug)
    if imported:
        finish_intake(study)
    return Cohort.asked_for(study, simulated=simulated, imported=imported)


@contextmanager
def progress_bar_once_needed(title: str) -> Iterator[jobs.Progress]:
    """Yield a progress callback whose bar appears only if it is called."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar(title)))
        yield lambda done, total: bar()(done, total)
