"""One simulated study, and the report's verdict on it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from models_engine.planning.power.layout import Layout, Rows
from models_engine.planning.power.population import Population
from models_engine.scoring import DEFAULT_RESAMPLES, DEFAULT_SEED
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.scales.nominal.base_rates import Menus
from models_engine.scoring.scales.nominal.calibration import Calibrator
from models_engine.scoring.scales.nominal.contest import BlockContest, Choices

SIDES = ("first", "second")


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


def simulate_study(
    population: Population, participants: int, trials: int, rng: np.random.Generator
) -> list[Arm]:
    """People are dealt to the scripts in turn.

    With fewer trials than the design has, a random part is used. With more, its trials are repeated, and
    each copy stands for a new trial like it.
    """
    layout = population.layout
    copies, rest = divmod(trials, layout.trials)
    slots = [(slot, copy) for copy in range(copies) for slot in range(layout.trials)]
    slots += [(slot, copies) for slot in sorted(rng.permutation(layout.trials)[:rest].tolist())]
    arms = []
    for script, rows in enumerate(layout.scripts[:participants]):
        if asked := [(slot, copy) for slot, copy in slots if slot < len(rows.trials)]:
            trial, questions = np.nonzero(np.array([slot for slot, _ in asked])[:, None] == rows.slot)
            people = len(range(script, participants, len(layout.scripts)))
            arms.append(
                Arm(
                    rows,
                    questions,
                    starts=np.searchsorted(trial, np.arange(len(asked))),
                    trials=[(rows.trials[slot], copy) for slot, copy in asked],
                    answers=population.answers(script, people, questions, rng),
                )
            )
    return arms


class Judge:
    """The report's comparison of two models on a whole block."""

    def __init__(self, layout: Layout) -> None:
        self._guessing = {side for index, side in enumerate(SIDES) if layout.is_guessing(index)}
        self._width = max(rows.models.shape[-1] for rows in layout.scripts)
        self._menus = Menus.of([range(size + 1) for size in range(self._width)])
        self._calibrators: dict[str, list[Calibrator]] = {}
        self._first_cell = {rows: np.zeros(len(rows.places), int) for rows in layout.scripts}
        for key in sorted({key for rows in layout.scripts for key in rows.keys}):
            shares: list[np.ndarray] = []
            options = []
            for rows in layout.scripts:
                for question in np.flatnonzero(rows.keys == key):
                    self._first_cell[rows][question] = len(shares) * self._width
                    padding = ((0, 0), (0, self._width - rows.models.shape[-1]))
                    shares.append(np.pad(rows.models[:, question], padding))
                    options.append(rows.options[question])
            by_model = np.stack(shares, axis=1)
            self._calibrators[key] = [
                Calibrator.of_every_answer(predicted, np.array(options)) for predicted in by_model
            ]
        self._shapes: dict[Hashable, _Shape] = {}

    def contest(self, arms: list[Arm]) -> BlockContest:
        signature = tuple((arm.rows, len(arm.answers), *arm.trials) for arm in arms)
        if signature not in self._shapes:
            self._shapes = {signature: _Shape(arms)}
        shape = self._shapes[signature]
        cell = np.concatenate(
            [(self._first_cell[arm.rows][arm.questions] + arm.answers).ravel() for arm in arms]
        )
        answer = np.concatenate([arm.answers.ravel() for arm in arms])
        questions = [
            Choices(
                sample,
                self._menus,
                shape.options[places] - 1,
                answer[places],
                {
                    side: (model, cell[places])
                    for side, model in zip(SIDES, self._calibrators[key], strict=True)
                },
                self._guessing,
            )
            for key, (places, sample) in shape.by_key.items()
        ]
        return BlockContest(questions, shape.trials, shape.trial)

    def named(self, arms: list[Arm], scopes: Sequence[bool]) -> list[str]:
        """The side that is clearly closest, or empty, for each scope: on these items (True), or for new ones."""
        if not arms:
            return [""] * len(scopes)
        contest = self.contest(arms)
        verdicts = (contest.ranking(these_items=these_items).verdict for these_items in scopes)
        return [verdict.closest or "" if verdict.clear else "" for verdict in verdicts]


class _Shape:
    """Who answered what in a simulated study. Many studies share one, and it is slow to work out."""

    def __init__(self, arms: list[Arm]) -> None:
        numbers: dict[tuple[str, int], int] = {}
        columns, people = [], 0
        for arm in arms:
            of_trials = np.array([numbers.setdefault(name, len(numbers)) for name in arm.trials])
            trial = of_trials[np.searchsorted(arm.starts, np.arange(len(arm.questions)), "right") - 1]
            person = people + np.arange(len(arm.answers))[:, None]
            place = np.array([number for _, number in arm.rows.places])[arm.questions]
            by_answer = person, trial, place, arm.rows.keys[arm.questions], arm.rows.options[arm.questions]
            columns.append([column.ravel() for column in np.broadcast_arrays(*by_answer)])
            people += len(arm.answers)
        person, trial, place, key, self.options = map(np.concatenate, zip(*columns, strict=True))
        item = trial * (place.max() + 1) + place
        shared = {
            name: cluster
            for arm in arms
            for name, cluster in zip(arm.rows.trials, arm.rows.clusters, strict=True)
        }
        in_order: dict[tuple[str, int], int] = {}
        of_trial = np.array(
            [in_order.setdefault((shared[name], copy), len(in_order)) for name, copy in numbers]
        )
        of_item = np.repeat(of_trial, place.max() + 1)
        self.by_key: dict[str, tuple[np.ndarray, Sample]] = {}
        """The places of its answers, and their sample."""
        for name in np.unique(key):
            own_places = np.flatnonzero(key == name)
            self.by_key[name] = own_places, _sample(person[own_places], item[own_places], of_item)
        met, row = np.unique(person * len(numbers) + trial, return_inverse=True)
        self.trials = _sample(met // len(numbers), met % len(numbers), of_trial)
        self.trial = np.concatenate([row[own_places] for own_places, _ in self.by_key.values()])


def _sample(person: np.ndarray, item: np.ndarray, cluster: np.ndarray) -> Sample:
    return Sample(
        person, item, np.ones(len(person), bool), Bootstrap(DEFAULT_SEED, DEFAULT_RESAMPLES), cluster
    )
