"""Work that outlives a request. The Job row is the truth, and the broker only a doorbell."""

from studies.jobs.queue import (
    QUEUES,
    cancel,
    declare_queues,
    dismiss,
    enqueue,
    in_demand,
    latest,
    retry,
    worth_showing,
)
from studies.jobs.runner import FinalError, JobStoppedError, Progress, finish, run, sweep

__all__ = [
    "QUEUES",
    "FinalError",
    "JobStoppedError",
    "Progress",
    "cancel",
    "declare_queues",
    "dismiss",
    "enqueue",
    "finish",
    "in_demand",
    "latest",
    "retry",
    "run",
    "sweep",
    "worth_showing",
]
