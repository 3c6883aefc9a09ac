"""Work that outlives a request. The Job row is the truth, and the broker only a doorbell."""

from studies.jobs.queue import QUEUES, cancel, declare_queues, enqueue, latest, retry
from studies.jobs.runner import JobStoppedError, Progress, finish, run
from studies.jobs.sweeper import sweep

__all__ = [
    "QUEUES",
    "JobStoppedError",
    "Progress",
    "cancel",
    "declare_queues",
    "enqueue",
    "finish",
    "latest",
    "retry",
    "run",
    "sweep",
]
