"""Work that outlives a request: queueing a job, claiming and running it, and requeueing one that was lost.

A job is its row in the table `Job`. The broker is only a doorbell that wakes a worker.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pkgutil import resolve_name
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone
from filelock import FileLock, Timeout

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.questions import fingerprint
from studies import broker
from studies.catalog import job_handlers
from studies.disk import DISK_FULL, is_disk_full
from studies.load import is_crowded
from studies.models import Job, Study, User

logger = logging.getLogger(__name__)

QUEUES = ("short", "long", "clips", "language")
RECENT_JOBS = 50
PROGRESS_INTERVAL_S = 0.5
HEARTBEAT_S = 3.0
STALE_AFTER = timedelta(seconds=30)
RING_AGAIN_AFTER = timedelta(seconds=10)
SUPERSEDED_KEPT = timedelta(days=1)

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
    "bench": "studies.library.site_board:make_board",
    "fit": "studies.results.fitting:run_fit",
    "plan": "studies.results.planning:run_plan",
    "take_in": "studies.importing.folder_tables:take_in",
    "read_folder": "studies.admin.study.folder:read_uploaded_folder",
    "import_answers": "studies.admin.study.folder:import_uploaded_answers",
    "import_predictions": "studies.admin.study.runs:import_uploaded_predictions",
    "reconcile": "studies.admin.study.pay:compare_uploaded_submissions",
    "settle": "studies.participation.settling:settle_in_pieces",
    "unsettle": "studies.participation.settling:undo_in_pieces",
    "dataset": "studies.results.dataset.writer:keep_dataset",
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
    """Return the queues that need a worker now. They have none while they are idle."""
    active = set(
        Job.objects.filter(status__in=Job.ACTIVE).order_by().values_list("queue", "status").distinct()
    )
    waiting = {queue for queue, status in active if status == Job.Status.QUEUED}
    # The long queue's worker makes clips too, unless it is busy.
    if "clips" in waiting and ("long", Job.Status.RUNNING) not in active:
        waiting = waiting - {"clips"} | {"long"}
    return sorted(waiting)


def ring(job: Job) -> None:
    """Ask the broker to wake a worker for the job, once the transaction commits."""
    job_id, queue = job.pk, job.queue
    transaction.on_commit(lambda: _doorbell.submit(broker.send, job_id, queue))


def sweep() -> None:
    """Requeue the jobs whose worker has gone silent, and ring again for those that have waited too long."""
    now = timezone.now()
    silent = Job.objects.filter(status=Job.Status.RUNNING, signalled_at__lt=now - STALE_AFTER)
    if silent.exists():
        release(silent, "Its worker stopped responding.")
    overdue = Job.objects.filter(status=Job.Status.QUEUED, signalled_at__lt=now - RING_AGAIN_AFTER)
    # While a queue still has messages its workers are busy, and more would only pile up.
    unheard = [queue for queue in {job.queue for job in overdue} if not broker.has_messages(queue)]
    for job in overdue.filter(queue__in=unheard):
        if Job.objects.filter(pk=job.pk, status=Job.Status.QUEUED).update(signalled_at=now):
            ring(job)


def delete_superseded() -> None:
    """Delete the old jobs whose work a later job has done again, as each newcomer's are."""
    later = Job.objects.filter(key=OuterRef("key"), pk__gt=OuterRef("pk"))
    old = Job.objects.filter(Exists(later), ended_at__lt=timezone.now() - SUPERSEDED_KEPT)
    while batch := list(old.values_list("pk", flat=True)[:500]):
        Job.objects.filter(pk__in=batch).delete()


def release(running: QuerySet[Job], cause: str) -> None:
    """Put running jobs back in the queue, or fail those that have had their attempts."""
    running.filter(attempts__gte=F("max_attempts")).update(
        status=Job.Status.FAILED,
        error=f"Given up after {Job.ATTEMPTS_ALLOWED} attempts. {cause}",
        ended_at=timezone.now(),
    )
    running.update(status=Job.Status.QUEUED, done=0)


class JobStoppedError(Exception):
    """The job was cancelled, or has been given to another worker."""


class FinalError(InputError):
    """The same job could only fail again, so it is not offered for another try."""


def run(job_id: int, watch: Progress | None = None) -> bool:
    """Run the job if it is still waiting. Return whether this call was the one to claim it."""
    job = Job.objects.filter(pk=job_id, status=Job.Status.QUEUED).first()
    if job is None:
        return False
    attempt = job.attempts + 1
    unclaimed = Job.objects.filter(pk=job_id, status=Job.Status.QUEUED, attempts=job.attempts)
    worker = f"{os.getpid()}@{socket.gethostname()}"[:100]
    if not unclaimed.update(
        status=Job.Status.RUNNING, attempts=attempt, worker=worker, signalled_at=timezone.now()
    ):
        return False

    # Every later write goes through this filter, so an attempt that was given up on changes nothing.
    claim = Job.objects.filter(pk=job_id, status=Job.Status.RUNNING, attempts=attempt)
    ended = threading.Event()
    threading.Thread(target=_beat, args=(claim, ended), daemon=True).start()
    try:
        handler = resolve_name((HANDLERS | job_handlers())[job.name])
        handler(_reporter(claim, watch), **job.document["arguments"])
    except JobStoppedError:
        pass
    except FinalError as error:
        claim.update(status=Job.Status.FAILED, error=str(error), ended_at=timezone.now(), max_attempts=0)
    except InputError as error:
        claim.update(status=Job.Status.FAILED, error=str(error), ended_at=timezone.now())
    except DatabaseError as error:
        logger.exception("Job %s met a database error", job_id)
        connection.close_if_unusable_or_obsolete()
        release(claim, DISK_FULL if is_disk_full(error) else f"The database failed: {error}")
    except Exception as error:
        logger.exception("Job %s failed", job_id)
        message = DISK_FULL if is_disk_full(error) else f"{type(error).__name__}: {error}"
        claim.update(status=Job.Status.FAILED, error=message, ended_at=timezone.now())
    except KeyboardInterrupt:
        release(claim, "It was interrupted.")
        raise
    else:
        claim.update(status=Job.Status.DONE, error="", ended_at=timezone.now())
    finally:
        ended.set()
    return True


def finish(job: Job, watch: Progress | None = None) -> None:
    """Run the job here, or wait for the worker that has it. Raise InputError unless it succeeds."""
    while True:
        claimed = run(job.pk, watch)
        job.refresh_from_db()
        if not job.is_active:
            break
        if not claimed:
            if watch:
                watch(job.done, job.total)
            sweep()
            time.sleep(0.2)
    if job.status != Job.Status.DONE:
        raise InputError(job.error or f"{job.title} was cancelled.")


def _reporter(claim: QuerySet[Job], watch: Progress | None) -> Progress:
    last_write_s = float("-inf")

    def report(done: int, total: int) -> None:
        nonlocal last_write_s
        if watch:
            watch(done, total)
        if time.monotonic() - last_write_s >= PROGRESS_INTERVAL_S:
            # Participants come first. A pause inside a transaction would hold them up instead.
            while is_crowded() and not connection.in_atomic_block and claim.exists():
                time.sleep(PROGRESS_INTERVAL_S)
            last_write_s = time.monotonic()
            if not claim.update(done=done, total=total):
                raise JobStoppedError

    return report


def _beat(claim: QuerySet[Job], ended: threading.Event) -> None:
    while not ended.wait(HEARTBEAT_S):
        try:
            claim.all().update(signalled_at=timezone.now())
        except DatabaseError as error:
            logger.warning("A heartbeat was missed: %s", error)
        finally:
            connection.close()


@contextmanager
def exclusive(name: str, progress: Progress) -> Iterator[None]:
    """Hold the site-wide lock of this name during the block. A job that waits for it can still be cancelled."""
    lock = FileLock(settings.ONLOOKER_HOME / f"{name}.lock")
    while not lock.is_locked:
        progress(0, 1)
        with suppress(Timeout):
            lock.acquire(timeout=1)
    try:
        yield
    finally:
        lock.release()
