"""Reporting the progress of long work: in stages, or in pieces on all cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import TypeVar

Progress = Callable[[int, int], None]
"""A callback that takes (done, total). It may raise to cancel the work."""

SCALE = 10_000


def unwatched(done: int, total: int) -> None:
    """Ignore a report of progress. This is the default callback."""


def stages(progress: Progress | None, *costs: float) -> list[Progress]:
    """Split a progress callback into one for each stage. Each stage's share is in proportion to its cost."""
    whole, report_whole = sum(costs) or 1.0, progress or unwatched

    def stage(before: float, cost: float) -> Progress:
        def report(done: int, total: int) -> None:
            share_done = done / total if total else 1
            report_whole(round(SCALE * (before + cost * share_done) / whole), SCALE)

        return report

    return list(map(stage, accumulate(costs, initial=0.0), costs))


def within(progress: Progress, piece: int, pieces: int) -> Progress:
    """Return the progress callback for piece number `piece` of several equal pieces."""
    return lambda done, total: progress(piece * total + done, pieces * total)


Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def map_with_progress(
    work: Callable[[Item], Outcome], items: Sequence[Item], progress: Progress | None, threads: int = 0
) -> list[Outcome]:
    """Apply `work` to the items on several threads, and return the results in the items' order.

    `threads=0` uses one thread for each core. Only the calling thread calls `progress`.
    """
    report = progress or unwatched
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
