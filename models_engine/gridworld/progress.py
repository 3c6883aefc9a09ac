"""Many independent pieces of work, on all cores, with progress."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Progress = Callable[[int, int], None]
"""Told (done, total). It may raise to cancel the work."""

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def map_with_progress(
    work: Callable[[Item], Outcome], items: Sequence[Item], progress: Progress | None, threads: int = 0
) -> list[Outcome]:
    """The outcomes in the items' order. Only the calling thread calls `progress`. 0 threads is one a core."""
    report = progress or (lambda done, total: None)
    report(0, len(items))
    outcomes = []
    pool = ThreadPoolExecutor(threads or _cores())
    try:
        for outcome in pool.map(work, items):
            outcomes.append(outcome)
            report(len(outcomes), len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return outcomes


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
