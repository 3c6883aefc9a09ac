import time

from celery import shared_task

from studies import jobs


class Activity:
    """What this worker has been doing, by which it knows when to give its memory back."""

    def __init__(self) -> None:
        self.has_worked = False
        self.idle_since_s: float | None = time.monotonic()

    @property
    def idle_s(self) -> float:
        since_s = self.idle_since_s
        return 0 if since_s is None else time.monotonic() - since_s


activity = Activity()


@shared_task
def run_job(job_id: int) -> None:
    activity.idle_since_s = None
    try:
        activity.has_worked |= jobs.run(job_id)
    finally:
        activity.idle_since_s = time.monotonic()
