"""Queueing work by name."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from celery import current_app
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from models_engine.questions import fingerprint
from studies.models import Job, Study, User

logger = logging.getLogger(__name__)

QUEUES = ("short", "long", "clips", "language")
RECENT_JOBS = 50


class Handler(NamedTuple):
    path: str
    """A function of `progress` and the job's arguments. Running it twice must leave one result."""
    queue: str


HANDLERS = {
    "build": Handler("studies.design.generation:build_draft", "short"),
    "predict": Handler("studies.modelling.predictions:spread_run", "short"),
    "predict_new": Handler("studies.modelling.predictions:take_up_new_scripts", "short"),
    "predict_part": Handler("studies.modelling.predictions:predict_part", "short"),
    # A lab's own model may be slow, or hang, so it runs where no report waits behind it.
    "predict_own": Handler("studies.modelling.predictions:spread_run", "long"),
    "predict_own_part": Handler("studies.modelling.predictions:predict_part", "long"),
    "predict_remote": Handler("studies.modelling.predictions:predict_run", "language"),
    "report": Handler("studies.results.report:refresh_report", "short"),
    "scrub": Handler("studies.results.erasure:scrub_when_free", "short"),
    "simulate": Handler("studies.participation.simulation:simulate_cohort", "long"),
    "compare": Handler("studies.results.comparisons:make_comparison", "long"),
    "replicate": Handler("studies.domains.walks.replications:run_replication", "long"),
    "read_missions": Handler("studies.domains.usar.missions:read_uploaded", "short"),
    "simulate_mission": Handler("studies.domains.usar.missions:simulate", "short"),
    "timeline": Handler("studies.domains.usar.timelines:make_timeline", "short"),
    "train": Handler("studies.modelling.trained_models:train", "long"),
    "build_long": Handler("studies.design.generation:build_draft", "long"),
    "predict_long": Handler("studies.modelling.predictions:predict_run", "long"),
    "demo": Handler("studies.management.demo_studies:prepare", "long"),
    "video_demo": Handler("studies.management.demo_studies:prepare_video", "long"),
    "add_gridworlds": Handler("studies.domains.walks.gridworld_steps:add_generated", "short"),
    "clips": Handler("studies.domains.media.clips:render_clips", "clips"),
    "media": Handler("studies.domains.media.own_files:make_media", "clips"),
    "fit": Handler("studies.results.fitting:run_fit", "long"),
    "plan": Handler("studies.results.planning:run_plan", "long"),
}

# Ringing happens on this thread, so that a broker that is down never holds up a request.
_doorbell = ThreadPoolExecutor(max_workers=1, thread_name_prefix="doorbell")


def enqueue(
    name: str,
    title: str,
    *,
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
        title=title[:200],
        document={"format_version": 1, "arguments": arguments},
        key=key,
        study=study,
        owner=study.owner if study else owner,
        signalled_at=timezone.now(),
    )
    if wake_worker:
        ring(job)
    return job


def cancel(job: Job) -> None:
    """With any other that does the same work. A running job stops when it next reports progress."""
    Job.objects.filter(key=job.key, status__in=Job.ACTIVE).update(
        status=Job.Status.CANCELLED, ended_at=timezone.now()
    )


def dismiss(job: Job) -> None:
    """Takes a failure off the pages that show it. The list of jobs keeps its cause."""
    Job.objects.filter(pk=job.pk, status=Job.Status.FAILED).update(status=Job.Status.CANCELLED)


def worth_showing(among: QuerySet[Job]) -> list[Job]:
    """Those under way, and failures that have been neither dismissed nor tried since. Oldest first."""
    newest: dict[str, Job] = {}
    for job in among[:RECENT_JOBS]:
        newest.setdefault(job.key, job)
    return [job for job in reversed(newest.values()) if job.is_active or job.status == Job.Status.FAILED]


def retry(job: Job) -> None:
    """`attempts` goes on counting, so that an old attempt that is still winding down stays disowned."""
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
    """The queues that most sites need no worker for: clips that wait behind a long job, and language models."""

    def has(queue: str, status: str) -> bool:
        names = [name for name, handler in HANDLERS.items() if handler.queue == queue]
        return Job.objects.filter(name__in=names, status=status).exists()

    is_held_up = has("clips", Job.Status.QUEUED) and has("long", Job.Status.RUNNING)
    return ["clips"] * is_held_up + ["language"] * has("language", Job.Status.QUEUED)


def ring(job: Job) -> None:
    job_id, queue = job.pk, HANDLERS[job.name].queue
    transaction.on_commit(lambda: _doorbell.submit(_send, job_id, queue))


def declare_queues() -> None:
    """Before the workers start, or they race each other to create the SQLite broker's tables."""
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
