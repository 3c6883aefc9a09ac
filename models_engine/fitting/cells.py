"""What a fit is about: the questions that the gridworld observers answer, and people's answers to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from models_engine.errors import InputError
from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.questions import GOAL
from models_engine.gridworld.walk import normalised
from models_engine.observers.base import WalkObserver, answer_names
from models_engine.questions import Question, Trial

OPTIONS = 4
MAX_CELLS = 250_000
NOTHING_TO_FIT = (
    "There is nothing to fit: the study has no gridworld trial that asks for the next move or the goal, "
    "and no model that declares fitted_parameters."
)

Watcher = TypeVar("Watcher", bound=WalkObserver)


@dataclass(frozen=True)
class Participant:
    script: int
    answers: Mapping[str, str]
    """By item."""


class Cells:
    """A situation is one trial of one script, and so has one history. A cell is one of its questions."""

    def __init__(self, scripts: Sequence[Sequence[Trial]]) -> None:
        self._scripts = [
            [trial for trial in script if isinstance(trial.stimulus, GridWalk)] for script in scripts
        ]
        if sum(len(trial.questions) for script in self._scripts for trial in script) > MAX_CELLS:
            raise InputError(
                f"A fit takes up to {MAX_CELLS:,} questions, counted over all the orders of trials shown."
            )
        # Shuffled scripts share their Trial objects, and a fingerprint is slow.
        trials = {id(trial): trial for script in self._scripts for trial in script}
        self._showings = {key: trial.showing() for key, trial in trials.items()}
        self._asked = {key: _answerable(trial) for key, trial in trials.items()}
        self.by_item: list[dict[str, int]] = [{} for _ in scripts]
        """For each script, the cell of each item."""
        self.names: list[tuple[str, ...]] = []
        """Each cell's options, in the order of its probabilities."""
        stimuli: dict[object, int] = {}
        rows: list[tuple[int, int, int]] = []
        situation = 0
        for by_item, script in zip(self.by_item, self._scripts, strict=True):
            for trial in (trial for trial in script if self._asked[id(trial)]):
                stimulus = stimuli.setdefault(trial.stimulus, len(stimuli))
                for item, question, names in self._asked[id(trial)]:
                    by_item.setdefault(item, len(rows))
                    self.names.append(names)
                    rows.append((situation, int(question.key == GOAL.key), stimulus))
                situation += 1
        if not rows:
            raise InputError(NOTHING_TO_FIT)
        self.situation, self._is_goal, self.stimulus = np.array(rows).T
        self.stimuli = len(stimuli)

    def __len__(self) -> int:
        return len(self.names)

    def situations(self, observer: Watcher) -> Iterator[tuple[Watcher, GridWalk]]:
        """The evidence of each, with the observer as it stands when it is asked."""
        for script in self._scripts:
            observer.reset()
            for trial in script:
                showing = self._showings[id(trial)]
                assert isinstance(showing.evidence, GridWalk)
                if self._asked[id(trial)]:
                    yield observer, showing.evidence
                if showing.reveal is not None:
                    observer.observe(showing.reveal)

    def probabilities(self, intentions: np.ndarray, conduct: np.ndarray) -> np.ndarray:
        """[cell, option], as both observers predict: what the agent would do for each place, weighted.

        `intentions` is [situation, place], and `conduct` [situation, place, 4 actions then 4 places].
        """
        mixed = np.einsum("sp,spo->so", intentions, conduct).reshape(-1, 2, OPTIONS)
        return normalised(np.maximum(mixed[self.situation, self._is_goal], 0))


@dataclass(frozen=True)
class Answers:
    """[n] aligned arrays, one entry for each answer to a cell."""

    cells: Cells
    person: np.ndarray
    cell: np.ndarray
    option: np.ndarray

    @classmethod
    def of(cls, cells: Cells, participants: Sequence[Participant]) -> Self:
        rows = [
            (person, cell, cells.names[cell].index(answer))
            for person, participant in enumerate(participants)
            for item, cell in cells.by_item[participant.script].items()
            if (answer := participant.answers.get(item))
        ]
        return cls(cells, *np.array(rows, int).reshape(-1, 3).T)

    @property
    def stimulus(self) -> np.ndarray:
        return self.cells.stimulus[self.cell]

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        """[cell, option]. `weights` is [n]."""
        size = len(self.cells) * OPTIONS
        return np.bincount(self.cell * OPTIONS + self.option, weights, size).reshape(-1, OPTIONS)


def can_be_fitted(trial: Trial) -> bool:
    return isinstance(trial.stimulus, GridWalk) and bool(_answerable(trial))


def _answerable(trial: Trial) -> list[tuple[str, Question, tuple[str, ...]]]:
    """A walk that is shown to its end leaves nothing to predict."""
    evidence = trial.showing().evidence
    assert isinstance(evidence, GridWalk)
    return [
        (trial.item_id(question), question, names)
        for question in trial.questions
        if evidence.place_reached is None and (names := answer_names(evidence, question))
    ]
