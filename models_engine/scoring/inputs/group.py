"""One block and question as aligned arrays: n responses, sorted by participant and item."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Factor:
    levels: tuple[str, ...]
    level: np.ndarray
    """[n] index into `levels`, or -1."""


@dataclass(frozen=True)
class ModelChoices:
    prediction: np.ndarray
    """[n] the row of `shares` that stands beside each response, or -1 where the model abstained."""
    shares: csr_array
    """[distinct predictions, values]"""


@dataclass(frozen=True)
class Group:
    block: str
    question: str
    format: str
    item_ids: tuple[str, ...]
    person: np.ndarray
    """[n] a number that means the same participant in every group."""
    item: np.ndarray
    """[n] index into `item_ids`."""
    clusters: tuple[str, ...]
    """For each item, what it shares with others that are no fresh evidence beside it; or empty."""
    turn: np.ndarray
    """[n] from 0, in the order in which that participant answered; -1 without positions."""
    position: np.ndarray
    """[n] the step of the visit, which the questions of one trial share; NaN where it is not given."""
    factors: dict[str, Factor]
    answered: dict[str, np.ndarray]
    """[n] for each model, whether it has a prediction beside the response."""
    notes: tuple[str, ...]
    answer: np.ndarray
    truth: np.ndarray
    has_truth: np.ndarray

    @property
    def cluster_names(self) -> np.ndarray:
        """For each item. One that is in no cluster is in one of its own."""
        named = zip(self.clusters, self.item_ids, strict=True)
        return np.array([f"cluster {name}" if name else f"item {item}" for name, item in named])

    @property
    def cluster(self) -> np.ndarray | None:
        return np.unique(self.cluster_names, return_inverse=True)[1] if any(self.clusters) else None


@dataclass(frozen=True)
class ChoiceGroup(Group):
    """`answer` and `truth` are indices into `values`."""

    values: tuple[str, ...]
    listed: tuple[tuple[int, ...], ...]
    """Each item's options in the order given; empty if none were."""
    option_count: np.ndarray
    """[n]"""
    models: dict[str, ModelChoices]

    @property
    def correct(self) -> np.ndarray:
        return (self.answer == self.truth).astype(float)


@dataclass(frozen=True)
class NumberGroup(Group):
    """`answer`, `truth` and each model's numbers are floats, NaN where absent."""

    models: dict[str, np.ndarray]

    def error(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """For angles, the shorter way round."""
        difference = values - reference
        return (difference + 180) % 360 - 180 if self.format == "angle" else difference
