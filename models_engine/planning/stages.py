"""One progress bar for work that comes in stages."""

from collections.abc import Sequence

from models_engine.gridworld.progress import Progress

STEPS = 1000


class Stages:
    def __init__(self, progress: Progress | None, weights: Sequence[float]) -> None:
        """`weights` are the stages' rough shares of the time."""
        self._progress = progress or (lambda done, total: None)
        self._sizes = iter([STEPS * weight / sum(weights) for weight in weights])
        self._reached = 0.0

    def next(self) -> Progress:
        start, size = self._reached, next(self._sizes)
        self._reached += size
        return lambda done, total: self._progress(round(start + size * done / max(total, 1)), STEPS)
