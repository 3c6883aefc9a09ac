"""Cross-validation in which each answer is predicted without its person and without its stimulus."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from models_engine.fitting.cells import OPTIONS, Answers, Participant
from models_engine.fitting.likelihood import Search
from models_engine.fitting.result import FOLDS
from models_engine.scoring.scales.nominal.calibration import log_loss


@dataclass(frozen=True, eq=False)
class HeldOut:
    answers: Answers
    fold: np.ndarray
    """[person]"""
    probabilities: np.ndarray
    """[fold of people, cell, option]"""

    @classmethod
    def predict(cls, search: Search, answers: Answers, people: int, rng: np.random.Generator) -> Self:
        """The surfaces hold no answers, and each fit starts from its own best node, so nothing leaks."""
        cells = answers.cells
        fold = rng.permutation(people) % FOLDS
        # Stimuli are numbered in the order met, so each block is spread over the folds.
        cell_fold = cells.stimulus % FOLDS
        probabilities = np.empty((FOLDS, len(cells), OPTIONS))
        for of_people, of_cells in product(range(FOLDS), repeat=2):
            is_kept = (fold[answers.person] != of_people) & (cell_fold[answers.cell] != of_cells)
            predicted = search.peak(answers.counts(is_kept)).probabilities()
            probabilities[of_people, cell_fold == of_cells] = predicted[cell_fold == of_cells]
        return cls(answers, fold, probabilities)

    def log_loss(self) -> float:
        answers = self.answers
        given = self.probabilities[self.fold[answers.person], answers.cell, answers.option]
        return float(log_loss(given, OPTIONS).mean())

    def by_item(self, participants: Sequence[Participant], person: int) -> dict[str, dict[str, float]]:
        cells, of_fold = self.answers.cells, self.probabilities[self.fold[person]]
        return {
            item: dict(zip(cells.names[cell], of_fold[cell].tolist(), strict=True))
            for item, cell in cells.by_item[participants[person].script].items()
        }
