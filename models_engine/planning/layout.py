"""One block of a design as arrays, with two models' predictions, and what each trial does to tell them apart."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from models_engine.errors import InputError
from models_engine.planning.result import Contender, Drawable, TrialLead
from models_engine.questions import Choice, Observer, Showing, Trial, walk
from models_engine.questions.formats.base import Prediction
from models_engine.scoring.scales.nominal.calibration import Calibrator

NO_TRIALS = "There is nothing to plan: the study has no trial that a model could be shown."


class Shown(NamedTuple):
    block: str
    trial: Trial
    showing: Showing | None
    """What a model gets of the trial, or None if it is only text."""
    condition: str = ""
    cluster: str = ""
    """The name that it shares with related trials, if the study gives one."""
    condition_factors: Mapping[str, str] = {}
    """The condition's level of each factor that is crossed between people."""
    asked: Collection[int] | None = None
    """The places of the questions that this person gets, or None for all. A model answers the others too."""

    def asks(self, place: int) -> bool:
        return self.asked is None or place in self.asked

    @property
    def parent_cluster(self) -> str:
        return self.cluster or (self.trial.stimulus.parent_cluster() if self.trial.stimulus else "")


Script = Sequence[Shown]
Predicted = dict[tuple[int, int], Prediction]
"""A model's predictions for one script, by the trial's step in it and the question's place in the trial."""


class NothingSharedError(InputError):
    """The two models have no question in common of the kind that was looked for."""


def script_of(**blocks: Sequence[Trial]) -> Script:
    """Return the script of these blocks, as in `script_of(training=..., test=...)`."""
    return [Shown(key, trial, trial.showing()) for key, trials in blocks.items() for trial in trials]


@dataclass(frozen=True, eq=False)
class Rows:
    """A script's choice questions in the block. Where one of the models abstains, it guesses."""

    script: Script
    places: list[tuple[int, int]]
    """Each question's trial in the script, and its place in that trial. Sorted by trial, whatever the order shown."""
    slot: np.ndarray
    """The number of each question's trial, from 0."""
    trials: list[str]
    """For each slot, a name that is the same in every script."""
    options: np.ndarray
    """The number of options of each question."""
    models: np.ndarray
    """The predictions, as [model, question, option], padded with zeros."""

    @cached_property
    def keys(self) -> np.ndarray:
        """The key of each question. The report calibrates the questions of one key together."""
        return np.array([self.script[step].trial.questions[number].key for step, number in self.places], str)

    @cached_property
    def clusters(self) -> list[str]:
        """For each slot, the name of the group of trials that the report resamples together."""
        steps = {slot: step for slot, (step, _) in zip(self.slot.tolist(), self.places, strict=True)}
        return [self.script[steps[slot]].parent_cluster or name for slot, name in enumerate(self.trials)]

    @cached_property
    def guesses(self) -> np.ndarray:
        """The shares of an even guess, as [question, option]."""
        return (np.arange(self.models.shape[-1]) < self.options[:, None]) / self.options[:, None]

    def predicted_by(self, observer: Observer, block: str) -> np.ndarray:
        """Return the observer's predictions as [question, option]. Where it abstains, it guesses."""
        answers = _shares(_walked(observer, self.script, block), self.script)
        guess = self.guesses.copy()
        for row, place in zip(guess, self.places, strict=True):
            if place in answers:
                row[: len(answers[place])] = answers[place]
        return guess


@dataclass(frozen=True, eq=False)
class Layout:
    block: str
    scripts: list[Rows]

    @property
    def trials(self) -> int:
        """The largest number of trials that a participant is asked about."""
        return max(len(rows.trials) for rows in self.scripts)

    def is_guessing(self, side: int) -> bool:
        return all(np.allclose(rows.models[side], rows.guesses, rtol=0, atol=1e-12) for rows in self.scripts)


def lay_out(
    scripts: Sequence[Script], contenders: Sequence[Contender], block: str = "", question: str = ""
) -> Layout:
    """Lay out the choices of the named block, or else of the last one with a choice that both models answer."""
    blocks = blocks_to_try(scripts, block)
    stimuli = (shown.trial.stimulus for script in scripts for shown in script)
    if any(stimulus and stimulus.cluster("") for stimulus in stimuli):
        raise InputError(
            "Power cannot be computed for a study of missions: its trials ask about the same rescuers again "
            "and again, so what it can show depends on the number of missions."
        )
    for key in blocks:
        laid = [_rows(script, contenders, key, question) for script in scripts]
        if any(rows.places for rows in laid):
            return Layout(key, laid)
    names = " and ".join(contender.label for contender in contenders)
    where = f"block {block}" if block else "the study"
    raise NothingSharedError(
        f"There is nothing to plan: {where} has no question with options that both {names} answer."
    )


def blocks_to_try(scripts: Sequence[Script], block: str) -> list[str]:
    """Return the named block, or else all of them from the last to the first."""
    blocks = list(dict.fromkeys(shown.block for script in scripts for shown in script))
    if not blocks:
        raise InputError(NO_TRIALS)
    if block and block not in blocks:
        raise InputError(f"The study has no block of trials named {block}. Choose from {', '.join(blocks)}.")
    return [block] if block else blocks[::-1]


def predictions_of(contender: Contender, script: Script, block: str) -> Predicted:
    if contender.model:
        return _walked(contender.observer(), script, block)
    found = {}
    for step, shown in enumerate(script):
        own, general = (contender.predictions.get(name, {}) for name in (shown.condition, ""))
        for place, question in enumerate(shown.trial.questions if shown.block == block else ()):
            item = shown.trial.item_id(question)
            if (prediction := own.get(item, general.get(item))) is not None:
                found[step, place] = prediction
    return found


def _rows(script: Script, contenders: Sequence[Contender], block: str, key: str) -> Rows:
    first, second = (_shares(predictions_of(own, script, block), script, key) for own in contenders)
    names = {
        step: min(map(shown.trial.item_id, shown.trial.questions))
        for step, shown in enumerate(script)
        if shown.trial.questions
    }
    # Two models that never meet on a question have nothing to be told apart by.
    either = first | second if first.keys() & second.keys() else {}
    places = sorted(either, key=lambda place: (names[place[0]], place))
    trials, slot = np.unique([names[step] for step, _ in places], return_inverse=True)
    options = np.array([len(either[place]) for place in places], int)
    models = np.zeros((2, len(places), options.max(initial=1)))
    for row, place in enumerate(places):
        guess = [1 / options[row]] * options[row]
        models[:, row, : options[row]] = first.get(place, guess), second.get(place, guess)
    return Rows(script, places, slot, trials.tolist(), options, models)


def _walked(observer: Observer, script: Script, block: str) -> Predicted:
    """Return the observer's predictions for the block. Other blocks are watched but not answered, which saves time."""
    showings = {
        step: shown.showing if shown.block == block else replace(shown.showing, questions=())
        for step, shown in enumerate(script)
        if shown.showing
    }
    return {
        (step, place): prediction
        for step, predictions in zip(showings, walk(observer, showings.values()), strict=True)
        for place, prediction in enumerate(predictions)
        if prediction is not None
    }


def _shares(predicted: Predicted, script: Script, key: str = "") -> dict[tuple[int, int], list[float]]:
    """Return the predictions for the choices that are asked, or those of one key, as each option's probability."""
    shares = {}
    for (step, place), prediction in predicted.items():
        question = script[step].trial.questions[place]
        shape = question.format
        if (
            isinstance(shape, Choice)
            and not shape.scale
            and isinstance(prediction, dict)
            and key in ("", question.key)
            and script[step].asks(place)
        ):
            shares[step, place] = [prediction.get(value, 0.0) for value in shape.values]
    return shares


def trial_leads(layout: Layout, lapse: float) -> list[TrialLead]:
    """Return each trial's leads, in the order of the first script that has the block."""
    rows = next(rows for rows in layout.scripts if rows.places)
    people = (1 - lapse) * rows.models + lapse * rows.guesses
    # The leads are [true model, question].
    leads = np.array([_leads(rows, answers, side) for side, answers in enumerate(people)])
    in_block = [step for step, shown in enumerate(rows.script) if shown.block == layout.block]
    found = []
    for step in sorted({step for step, _ in rows.places}):
        trial, showing = rows.script[step].trial, rows.script[step].showing
        asked = {row: trial.questions[number] for row, (at, number) in enumerate(rows.places) if at == step}
        predictions = {
            question.name: [
                dict(zip(question.format.values, model[row].tolist(), strict=False)) for model in rows.models
            ]
            for row, question in asked.items()
            if isinstance(question.format, Choice)
        }
        evidence = showing.evidence if showing else None
        found.append(
            TrialLead(
                number=in_block.index(step) + 1,
                leads=leads[:, list(asked)].sum(1).tolist(),
                predictions=predictions,
                episode=evidence if isinstance(evidence, Drawable) else None,
            )
        )
    return found


def _leads(rows: Rows, people: np.ndarray, side: int) -> np.ndarray:
    """Return, for each question, the other model's expected loss less this side's, once both are calibrated."""
    losses = np.zeros(rows.models.shape)
    for key, model in product(np.unique(rows.keys), range(2)):
        of_key = rows.keys == key
        calibrator = Calibrator.of_every_answer(rows.models[model, of_key], rows.options[of_key])
        losses[model, of_key] = calibrator.best_losses(people[of_key].ravel()).reshape(people[of_key].shape)
    return (people * (losses[1 - side] - losses[side])).sum(-1)
