"""Claiming and running a job, in a worker or in a command, and requeueing those that were lost."""

import logging
import os
import socket
import threading
import time
from datetime import timedelta
from pkgutil import resolve_name

from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from models_engine.errors import InputError
from models_engine.progress import Progress
from studies.catalog import job_handlers
from studies.jobs.queue import HANDLERS, ring
from studies.models import Job

logger = logging.getLogger(__name__)

PROGRESS_INTERVAL_S = 0.5
HEARTBEAT_S = 3.0
STALE_AFTER = timedelta(seconds=30)
RING_AGAIN_AFTER = timedelta(seconds=10)


def sweep() -> None:
    """Requeue the jobs whose worker has gone silent, and ring again for those that have waited too long."""
    now = timezone.now()
    silent = Job.objects.filter(status=Job.Status.RUNNING, signalled_at__lt=now - STALE_AFTER)
    if silent.exists():
        release(silent, "Its worker stopped responding.")
    for job in Job.objects.filter(status=Job.Status.QUEUED, signalled_at__lt=now - RING_AGAIN_AFTER):
        if Job.objects.filter(pk=job.pk, status=Job.Status.QUEUED).update(signalled_at=now):
            ring(job)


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
        release(claim, f"The database failed: {error}")
    except Exception as error:
        logger.exception("Job %s failed", job_id)
        message = f"{type(error).__name__}: {error}"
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
