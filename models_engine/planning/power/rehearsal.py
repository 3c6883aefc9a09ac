"""One simulated study, and the report's verdict on it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from models_engine.planning.power.crowd import Crowd
from models_engine.planning.power.layout import Rows
from models_engine.scoring import DEFAULT_RESAMPLES, DEFAULT_SEED
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.paired import log_loss, summed_difference
from models_engine.scoring.results import Measure


@dataclass(frozen=True, eq=False)
class Arm:
    """The participants who were shown one script."""

    rows: Rows
    questions: np.ndarray
    """Which of the script's questions they were asked, trial by trial."""
    starts: np.ndarray
    """[trial] where its questions begin."""
    trials: list[tuple[str, int]]
    """[trial] its name, and which copy of it this is."""
    answers: np.ndarray
    """[person, question]"""


def rehearse(crowd: Crowd, participants: int, trials: int, rng: np.random.Generator) -> list[Arm]:
    """People are dealt to the scripts in turn.

    With fewer trials than the design has, a random part is used. With more, its trials are repeated, and
    each copy stands for a new trial like it.
    """
    layout = crowd.layout
    copies, rest = divmod(trials, layout.trials)
    slots = [(slot, copy) for copy in range(copies) for slot in range(layout.trials)]
    slots += [(slot, copies) for slot in sorted(rng.permutation(layout.trials)[:rest].tolist())]
    arms = []
    for script, rows in enumerate(layout.scripts[:participants]):
        if own := [(slot, copy) for slot, copy in slots if slot < len(rows.trials)]:
            trial, questions = np.nonzero(np.array([slot for slot, _ in own])[:, None] == rows.slot)
            people = len(range(script, participants, len(layout.scripts)))
            arms.append(
                Arm(
                    rows,
                    questions,
                    starts=np.searchsorted(trial, np.arange(len(own))),
                    trials=[(rows.trials[slot], copy) for slot, copy in own],
                    answers=crowd.answers(script, people, questions, rng),
                )
            )
    return arms


class Judge:
    """The report's comparison. Studies of one shape share their resamples, as they would in reports."""

    def __init__(self) -> None:
        self._bootstrap = Bootstrap(DEFAULT_SEED, DEFAULT_RESAMPLES)
        self._sample = lru_cache(maxsize=2)(self._new_sample)

    def difference(self, arms: list[Arm]) -> Measure:
        """The first model's summed log loss less the second's."""
        numbers: dict[tuple[str, int], int] = {}
        shape, gaps, largest = [], [], 0.0
        for arm in arms:
            options = arm.rows.options[arm.questions]
            first, second = log_loss(arm.rows.models[:, arm.questions], options[:, None])
            by_question = (first - second)[np.arange(len(options)), arm.answers]
            gaps.append(np.add.reduceat(by_question, arm.starts, axis=1).ravel())
            largest = max(
                largest, np.add.reduceat(log_loss(np.zeros(len(options)), options), arm.starts).max()
            )
            shape.append(
                (len(arm.answers), tuple(numbers.setdefault(name, len(numbers)) for name in arm.trials))
            )
        return summed_difference(self._sample(tuple(shape)), np.concatenate(gaps), float(largest))

    def _new_sample(self, shape: tuple[tuple[int, tuple[int, ...]], ...]) -> Sample:
        shown = [trials for people, trials in shape for _ in range(people)]
        person = np.repeat(np.arange(len(shown)), [len(trials) for trials in shown])
        return Sample(person, np.concatenate(shown), np.ones(len(person), bool), self._bootstrap)
