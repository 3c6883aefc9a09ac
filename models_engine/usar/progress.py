"""Progress through work that has several stages."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Told (done, total). It may raise to cancel the work."""

SCALE = 10_000


def unwatched(done: int, total: int) -> None:
    """The progress of work that nobody watches."""


def stages(progress: Progress, *costs: float) -> list[Progress]:
    """One callback a stage. Each fills its own part of the whole, in proportion to its cost."""
    whole = sum(costs) or 1.0

    def stage(before: float, cost: float) -> Progress:
        def report(done: int, total: int) -> None:
            progress(round(SCALE * (before + cost * (done / total if total else 1)) / whole), SCALE)

        return report

    return [stage(sum(costs[:index]), cost) for index, cost in enumerate(costs)]
