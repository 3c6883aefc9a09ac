"""Queueing work by name."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery import current_app
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from models_engine.questions import fingerprint
from studies.models import Job, Study, User

logger = logging.getLogger(__name__)

QUEUES = ("short", "long", "clips", "language")
RECENT_JOBS = 50


HANDLERS = {
    "build": "studies.design.generation:build_draft",
    "predict": "studies.modelling.predictions:spread_run",
    "predict_new": "studies.modelling.predictions:take_up_new_scripts",
    "predict_part": "studies.modelling.predictions:predict_part",
    "report": "studies.results.report:refresh_report",
    "scrub": "studies.results.erasure:scrub_when_free",
    "simulate": "studies.participation.simulation:simulate_cohort",
    "compare": "studies.results.comparisons:make_comparison",
    "train": "studies.modelling.trained_models:train",
    "demo": "studies.management.demo_studies:prepare",
    "fit": "studies.results.fitting:run_fit",
    "plan": "studies.results.planning:run_plan",
}
"""The path of each job's function, which takes `progress` and the job's arguments. The domains add their own.

Running a job twice must leave one result.
"""

# Ringing happens on this thread, so that a broker that is down never holds up a request.
_doorbell = ThreadPoolExecutor(max_workers=1, thread_name_prefix="doorbell")


def enqueue(
    name: str,
    title: str,
    *,
    queue: str = "short",
    study: Study | None = None,
    owner: User | None = None,
    wake_worker: bool = True,
    **arguments: Any,
) -> Job:
    """Queue a job, unless the same one is waiting. A caller that will `finish` it need wake no worker."""
    key = fingerprint([name, arguments])
    if waiting := Job.objects.filter(key=key, status=Job.Status.QUEUED).first():
        return waiting
    job = Job.objects.create(
        name=name,
        queue=queue,
        title=title[:200],
        document={"format_version": 2, "arguments": arguments},
        key=key,
        study=study,
        owner=study.owner if study else owner,
        signalled_at=timezone.now(),
    )
    if wake_worker:
        ring(job)
    return job


def cancel(job: Job) -> None:
    """Cancel the job and any other that does the same work. A running job stops when it next reports progress."""
    Job.objects.filter(key=job.key, status__in=Job.ACTIVE).update(
        status=Job.Status.CANCELLED, ended_at=timezone.now()
    )


def dismiss(job: Job) -> None:
    """Take a failed job off the pages that show it. The list of jobs keeps its cause."""
    Job.objects.filter(pk=job.pk, status=Job.Status.FAILED).update(status=Job.Status.CANCELLED)


def worth_showing(among: QuerySet[Job]) -> list[Job]:
    """Return, oldest first, the active jobs and the failed ones that were neither dismissed nor tried since."""
    newest: dict[str, Job] = {}
    for job in among[:RECENT_JOBS]:
        newest.setdefault(job.key, job)
    return [job for job in reversed(newest.values()) if job.is_active or job.status == Job.Status.FAILED]


def retry(job: Job) -> None:
    """Queue a failed or cancelled job again. `attempts` goes on counting, so an old attempt can write nothing more."""
    ended_badly = Job.objects.filter(pk=job.pk, status__in=[Job.Status.FAILED, Job.Status.CANCELLED])
    if ended_badly.filter(max_attempts__gt=0).update(
        status=Job.Status.QUEUED,
        max_attempts=F("attempts") + Job.ATTEMPTS_ALLOWED,
        done=0,
        error="",
        ended_at=None,
        signalled_at=timezone.now(),
    ):
        ring(job)


def latest(name: str, **arguments: Any) -> Job | None:
    return Job.objects.filter(key=fingerprint([name, arguments])).first()


def in_demand() -> list[str]:
    """Return which of the queues `clips` and `language` need a worker now. They have none while they are idle."""

    def has_job(queue: str, status: str) -> bool:
        return Job.objects.filter(queue=queue, status=status).exists()

    queues = []
    # The long queue's worker makes clips too, unless it is busy.
    if has_job("clips", Job.Status.QUEUED) and has_job("long", Job.Status.RUNNING):
        queues.append("clips")
    if has_job("language", Job.Status.QUEUED):
        queues.append("language")
    return queues


def ring(job: Job) -> None:
    """Ask the broker to wake a worker for the job, once the transaction commits."""
    job_id, queue = job.pk, job.queue
    transaction.on_commit(lambda: _doorbell.submit(_send, job_id, queue))


def declare_queues() -> None:
    """Create the broker's queues before the workers start, or they would race to create SQLite's tables."""
    try:
        with current_app.connection_for_write() as broker:
            for queue in QUEUES:
                broker.default_channel.queue_declare(queue)
    except Exception as error:  # As in _send.
        logger.warning("The broker cannot be reached, so jobs will wait until it can: %s", error)


def _send(job_id: int, queue: str) -> None:
    try:
        current_app.send_task("studies.tasks.run_job", args=[job_id], queue=queue, retry=False)
    except Exception as error:  # Each transport has its own errors, and the sweeper makes up for all of them.
        logger.warning("The broker did not take job %s, which will be sent again: %s", job_id, error)
