"""Power to tell two models apart on a block's choices.

Simulated people answer like each model in turn, and the report's own code judges each simulated study.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from models_engine.catalog import observer_class
from models_engine.planning.layout import Layout, Rows, predictions_of, trial_leads
from models_engine.planning.result import Contender, Noise, PowerOptions
from models_engine.planning.simulation import SIDES, Simulation, Verdicts
from models_engine.planning.template import Pilot, Template, people_in
from models_engine.progress import Progress, map_with_progress, stages
from models_engine.questions import Observer
from models_engine.scoring import DEFAULT_RESAMPLES, DEFAULT_SEED
from models_engine.scoring.measures.bootstrap import MIN_ITEMS_TO_RESAMPLE, Bootstrap, Sample
from models_engine.scoring.scales.nominal.base_rates import Menus
from models_engine.scoring.scales.nominal.calibration import Calibrator, log_loss
from models_engine.scoring.scales.nominal.contest import BlockContest, Choices
from models_engine.scoring.scales.nominal.group import ChoiceGroup
from models_engine.seeds import next_seed, stream

KINDS_OF_PEOPLE = 48
LAPSE_CONCENTRATION = 10
PILOT_LAPSES = np.linspace(0.01, 0.9, 90)


@dataclass(frozen=True, eq=False)
class Population:
    """Kinds of simulated people who answer like one model, each with their own seed and parameters."""

    shares: list[np.ndarray]
    """For each script, the chances of each answer, as [kind of person, question, option]."""
    layout: Layout
    lapse: float

    def answers(
        self, script: int, people: int, questions: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw the options chosen, as [person, question]. `questions` indexes the script's, and may repeat."""
        shares, options = self.shares[script], self.layout.scripts[script].options[questions]
        cumulative = shares[:, questions].cumsum(-1)[rng.integers(len(shares), size=people)]
        own_draws, lapse_draws = rng.random((2, people, len(questions)))
        meant = np.minimum((cumulative <= own_draws[..., None]).sum(-1), options - 1)
        if not self.lapse:
            return meant
        lapses = rng.beta(
            LAPSE_CONCENTRATION * self.lapse, LAPSE_CONCENTRATION * (1 - self.lapse), (people, 1)
        )
        return np.where(lapse_draws < lapses, (own_draws * options).astype(int), meant)


def simulate_population(
    truth: Contender,
    layout: Layout,
    *,
    lapse: float,
    spread: float,
    rng: np.random.Generator,
    progress: Progress | None = None,
    threads: int = 0,
    side: int = 0,
) -> Population:
    """Simulate people like a model. Nobody shares its seed, or its noise would pass for likeness to people.

    If its predictions are given, people answer like that `side` of the layout.
    """
    if not truth.model:
        return Population([rows.models[side][None] for rows in layout.scripts], layout, lapse)
    model = observer_class(truth.model)
    kinds = 1 if model.varies_between_people == {} else KINDS_OF_PEOPLE
    each, settings = math.ceil(kinds / len(layout.scripts)), truth.settings

    def person() -> Observer:
        personal = {
            name: float(np.clip(settings[name] * rng.lognormal(0, spread), *ends))
            for name, ends in (model.varies_between_people or {}).items()
        }
        return truth.observer(seed=next_seed(rng) % 2**31, **personal, **model.rough_parameters)

    people = [(rows, person()) for rows in layout.scripts for _ in range(each)]
    threads = threads if model.is_thread_safe else 1
    shares = map_with_progress(
        lambda pair: pair[0].predicted_by(pair[1], layout.block), people, progress, threads
    )
    return Population(
        [np.array(shares[start : start + each]) for start in range(0, len(people), each)], layout, lapse
    )


@dataclass(frozen=True, eq=False)
class Arm:
    """The participants who were shown one script."""

    rows: Rows
    questions: np.ndarray
    """Which of the script's questions they were asked, trial by trial."""
    starts: np.ndarray
    """Where each trial's questions begin."""
    trials: list[tuple[str, int]]
    """Each trial's name, and which copy of it this is."""
    answers: np.ndarray
    """The options chosen, as [person, question]."""


def simulate_study(
    population: Population, participants: int, trials: int, rng: np.random.Generator
) -> list[Arm]:
    """Simulate one study, with its people dealt to the scripts in turn.

    With fewer trials than the design has, a random part is used. With more, its trials are repeated, and
    each copy stands for a new trial like it.
    """
    layout = population.layout
    copies, rest = divmod(trials, layout.trials)
    slots = [(slot, copy) for copy in range(copies) for slot in range(layout.trials)]
    slots += [(slot, copies) for slot in sorted(rng.permutation(layout.trials)[:rest].tolist())]
    arms = []
    for script, rows in enumerate(layout.scripts[:participants]):
        asked = [(slot, copy) for slot, copy in slots if slot < len(rows.trials)]
        if asked:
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
        """Return the side that is clearly closest, or "", for each scope: these items (True), or new ones (False)."""
        if not arms:
            return [""] * len(scopes)
        contest = self.contest(arms)
        verdicts = (contest.ranking(these_items=these_items).verdict for these_items in scopes)
        return [(verdict.closest or "") if verdict.clear else "" for verdict in verdicts]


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
        """For each key of a question, the places of its answers, and their sample."""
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


class ChoiceSimulation(Simulation):
    def __init__(
        self,
        layout: Layout,
        contenders: Sequence[Contender],
        options: PowerOptions,
        pilots: Sequence[Pilot],
        progress: Progress,
        *,
        is_null: bool,
        threads: int,
    ) -> None:
        self.layout, self.options, self.is_null, self.judge = layout, options, is_null, Judge(layout)
        self.noise = _lapse_of_pilot(layout, contenders, pilots) or Noise(lapse=options.lapse)
        self.lapse = self.noise.lapse or 0.0
        self.populations = [
            simulate_population(
                truth,
                layout,
                lapse=self.lapse,
                spread=options.spread,
                rng=stream(options.seed, "population", side),
                progress=own_progress,
                threads=threads,
                side=side,
            )
            for side, (truth, own_progress) in enumerate(zip(contenders, stages(progress, 1, 1), strict=True))
        ]
        # Guessing is never named. If people guess, the right verdict is that no model is sure.
        self.rightly_named = [
            "" if layout.is_guessing(index) and not is_null else side for index, side in enumerate(SIDES)
        ]
        self.trials = layout.trials
        self.trials_fixed = (
            len({name for rows in layout.scripts for name in rows.clusters}) < MIN_ITEMS_TO_RESAMPLE
        )

    def verdicts(
        self, participants: int, trials: int, studies: int, scopes: Sequence[bool], rng: np.random.Generator
    ) -> list[Verdicts]:
        return [
            [
                self.judge.named(simulate_study(population, participants, trials, rng), scopes)
                for _ in range(studies)
            ]
            for population in self.populations
        ]

    def described(self) -> dict[str, Any]:
        return {
            "compared_by": BlockContest.ranked_by,
            "block": self.layout.block,
            "question": self.options.question,
            "noise": self.noise,
            "by_trial": trial_leads(self.layout, self.lapse),
        }


def _lapse_of_pilot(layout: Layout, contenders: Sequence[Contender], pilots: Sequence[Pilot]) -> Noise | None:
    """Return the likeliest lapse of the pilot's people, if they follow the model that suits them better."""
    if not pilots:
        return None
    scripts = [rows.script for rows in layout.scripts]
    models = {
        side: [predictions_of(own, script, layout.block) for script in scripts]
        for side, own in zip(SIDES, contenders, strict=True)
    }
    keys = sorted({str(key) for rows in layout.scripts for key in rows.keys})
    largest = [
        pair for key in keys for pair in Template(scripts, layout.block, key, models).pilot_groups(pilots)[:1]
    ]
    groups = [group for name, group in largest if name == largest[0][0] and isinstance(group, ChoiceGroup)]
    if not groups:
        return None
    # [models, lapses]
    losses = np.array([np.sum([_losses_by_lapse(group, side) for group in groups], axis=0) for side in SIDES])
    lapse = round(float(PILOT_LAPSES[losses.min(axis=0).argmin()]), 2)
    return Noise(pilot=largest[0][0], participants=max(map(people_in, groups)), lapse=lapse)


def _losses_by_lapse(group: ChoiceGroup, side: str) -> np.ndarray:
    chances = 1 / group.option_count
    if side in group.models and (mask := group.answered[side]).any():
        chances[mask] = group.models[side].shares[group.models[side].prediction[mask], group.answer[mask]]
    return log_loss(chances, group.option_count, PILOT_LAPSES[:, None]).sum(axis=1)
