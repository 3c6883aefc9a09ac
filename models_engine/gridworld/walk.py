"""What walks through gridworlds and through mazes have in common."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from models_engine.errors import InputError
from models_engine.questions import Stimulus, fingerprint
from models_engine.questions.trial import Span


class Walk(Stimulus):
    """An agent's actions, shown one after another. A cut is a number of actions."""

    if TYPE_CHECKING:
        # Each kind declares this field itself, with the actions that it allows.
        actions: tuple[str, ...]

    cluster_unit = "walk"
    has_thumbnail = True
    has_moves = True

    def until(self, cut: float | None, view: str = "") -> Self:
        if view:
            raise InputError(f"A {self.noun} has one point of view, so it cannot be seen as {view!r}.")
        if cut is None:
            return self
        if cut not in range(len(self.actions) + 1):
            raise InputError(
                f"The cut must be a whole number of steps up to {len(self.actions)}, not {cut:g}."
            )
        return self.model_copy(update={"actions": self.actions[: int(cut)]})

    def span(self, cut: float | None, reveal: bool) -> Span:
        cut = len(self.actions) if cut is None else cut
        return Span(self.parent_cluster(), 0, cut, len(self.actions) if reveal else cut)

    def parent_cluster(self) -> str:
        """Return a name for the whole walk, since several cuts of one walk are not independent."""
        return "w" + fingerprint([self.kind, self.non_default_fields()])[:11]

    def includes(self, earlier: Stimulus) -> bool:
        if not isinstance(earlier, Walk):
            return False
        return earlier == self.until(min(len(earlier.actions), len(self.actions)))


@dataclass(frozen=True, eq=False)
class Forecast:
    """What a model expects of the rest of a walk."""

    actions: np.ndarray
    """The probability of each action coming next."""
    places: np.ndarray
    """The probability of ending at each object or goal."""


def normalised(weights: np.ndarray) -> np.ndarray:
    """Return shares that sum to 1 along the last axis. Where all weights are 0, the shares are even."""
    total = weights.sum(-1, keepdims=True)
    return np.divide(weights, total, out=np.full(weights.shape, 1 / weights.shape[-1]), where=total > 0)
