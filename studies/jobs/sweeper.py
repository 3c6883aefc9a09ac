"""Sending again the jobs whose doorbell was lost or whose worker died."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from studies.jobs.queue import ring
from studies.models import Job

HEARTBEAT_S = 3.0
STALE_AFTER = timedelta(seconds=30)
RING_AGAIN_AFTER = timedelta(seconds=10)


def sweep() -> None:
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
