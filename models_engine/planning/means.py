"""Power to tell two models apart on ratings, weights, ticks, numbers and angles.

People's means are those of one model and then of the other, with normal noise round them. A pilot gives that
noise, and also how far people's means lie from the model that they are closer to.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from models_engine.planning.noise import ANSWER, Source, assumed_noise, draw, variances_of
from models_engine.planning.result import Noise, PowerOptions
from models_engine.planning.simulation import SIDES, Simulation, Verdicts
from models_engine.planning.template import Deal, Pilot, Template, measures_of, people_in
from models_engine.scoring.inputs.group import Group
from models_engine.scoring.measures.bootstrap import MIN_ITEMS_TO_RESAMPLE, renumbered
from models_engine.scoring.measures.correlation import MIN_CELLS
from models_engine.scoring.scales.numbers import NumberGroup
from models_engine.scoring.scales.rating import RatingGroup, RatingMeasures
from models_engine.scoring.scales.weights import WeightsGroup

PERSON, SPREAD, LEANING, MISFIT = "person", "spread", "leaning", "misfit"
# Without a pilot, people's own levels have this share of the SD of one answer.
PERSON_SHARE = 0.5
# Without a pilot, a model on a scale of its own is stretched over this middle part of the rating scale.
USED_RANGE = 0.7
STUDIES_FOR_EACH_DEAL = 25


class Entries(NamedTuple):
    """A group's answers as single numbers: one for each response or, for weights and ticks, for each option."""

    response: np.ndarray
    cell: np.ndarray
    people: np.ndarray
    models: np.ndarray
    """[2, entries]"""


def entries_of(group: Group) -> Entries:
    if isinstance(group, WeightsGroup):
        response, cell = group.beside_responses(np.ones(len(group.options))).sorted_indices().nonzero()
        cells = group.cells()
        people, *models = (
            own[response, cell] for own in (cells.people, *map(cells.models.__getitem__, SIDES))
        )
        return Entries(response, cell, people, np.array(models))
    assert isinstance(group, NumberGroup)
    predicted = np.array([group.with_guesses(side) for side in SIDES])
    return Entries(np.arange(len(group.item)), group.item, group.answer, predicted)


class MeansSimulation(Simulation):
    def __init__(
        self, template: Template, options: PowerOptions, pilots: Sequence[Pilot], *, is_null: bool
    ) -> None:
        self.template, self.group, self.is_null = template, template.group, is_null
        self.trials, self.trials_fixed = template.trials, template.clusters < MIN_ITEMS_TO_RESAMPLE
        self.entries = entries_of(self.group)
        self.measures = measures_of(self.group)
        # Ratings and weights are ranked by correlation, for which a model's unit means nothing.
        self.is_correlated = self.measures.ranked_by == "correlation"
        # A constant is never named. If people answer like it, the right verdict is that no model is sure.
        self.rightly_named = [
            side if is_null or np.ptp(own) > 1e-12 else ""
            for side, own in zip(SIDES, self.entries.models, strict=True)
        ]
        cells = int(self.entries.cell.max()) + 1
        self._misfit, self._misfit_variance, self._closer = np.zeros(cells), np.zeros(cells), 0
        usable = (pair for pair in template.pilot_groups(pilots) if self._is_usable(pair[1]))
        if pilot := next(usable, None):
            self._follow(*pilot)
        else:
            self._assume(options)
        self._leaning = self._leaning_of(self.entries.models)

    def described(self) -> dict[str, Any]:
        return {
            "compared_by": self.measures.ranked_by,
            "block": self.template.block,
            "question": self.template.key,
            "noise": self.noise,
        }

    def verdicts(
        self, participants: int, trials: int, studies: int, scopes: Sequence[bool], rng: np.random.Generator
    ) -> list[Verdicts]:
        found: list[Verdicts] = [[], []]
        for number in range(studies):
            if not number % STUDIES_FOR_EACH_DEAL:
                deal = self.template.deal(participants, trials, rng)
                if deal.is_too_small:
                    return [[[""] * len(scopes)] * studies] * 2
                study = _Study(self.group, self.entries, deal)
                sources = [
                    _sources(study.person, own[study.entry], self._leaning[study.entry])
                    for own in _standard(self._means)
                ]
            for truth, of_truth in enumerate(found):
                answers = (
                    self._means[truth, study.entry]
                    + self._misfits(truth, study.copies, rng)[study.copied_cell]
                )
                measures = measures_of(
                    study.with_answers(answers + draw(sources[truth], self._variances, len(answers), rng))
                )
                verdicts = (measures.ranking(these_items=these_items).verdict for these_items in scopes)
                of_truth.append([(verdict.closest or "") if verdict.clear else "" for verdict in verdicts])
        return found

    def _assume(self, options: PowerOptions) -> None:
        self._means = self.entries.models.copy()
        if isinstance(self.measures, RatingMeasures):
            low, high = self.measures.group.limits
            for side, own in zip(SIDES, self._means, strict=True):
                if not self.measures.is_on_scale(side):
                    place = (own - own.min()) / np.ptp(own) - 0.5 if np.ptp(own) else 0
                    own[:] = (low + high) / 2 + USED_RANGE * (high - low) * place
        noise = assumed_noise(self.template.question, options, float(np.ptp(self._means)))
        # Weights sum to 1, so nobody gives more than anybody else.
        of_people = 0.0 if self.group.format == "weights" else PERSON_SHARE * noise
        self._variances = {ANSWER: noise**2, PERSON: of_people**2}
        self.noise = Noise(answers=noise, people=of_people, items=0)

    def _is_usable(self, pilot: Group) -> bool:
        has_both = all(side in pilot.answered and pilot.answered[side].any() for side in SIDES)
        return has_both and len(np.unique(entries_of(pilot).cell)) >= MIN_CELLS

    def _follow(self, name: str, pilot: Group) -> None:
        """Take people's means and their noise from the pilot."""
        entries = entries_of(pilot)
        lines = [self._line(own, entries.people) for own in entries.models]
        residuals = [
            self._error(entries.people, a + b * own)
            for (a, b), own in zip(lines, entries.models, strict=True)
        ]
        self._closer = closer = int(np.argmin([own @ own for own in residuals]))
        self._means = self.entries.models.copy()
        regressors = [np.ones(len(entries.cell))]
        if self.is_correlated:
            # People who are like the other model follow it as closely as the pilot follows this one.
            like = lines[closer][0] + lines[closer][1] * self.entries.models[closer]
            self._means = like.mean() + like.std() * _standard(self.entries.models)
            regressors.append(entries.models[closer])
        sources = _sources(
            pilot.person[entries.response],
            _standard(entries.models)[closer],
            self._leaning_of(entries.models),
        )
        sources[MISFIT] = Source(entries.cell, np.ones(len(entries.cell)))
        self._variances = variances = variances_of(residuals[closer], np.column_stack(regressors), sources)

        # Each cell's misfit is known as well as the pilot's raters allow: a normal prior, updated by their mean.
        theirs = _cell_names(pilot, by_condition=self.group.split_by == pilot.split_by)[entries.cell]
        by_cell = (
            pd.Series(residuals[closer] - residuals[closer].mean()).groupby(theirs).agg(["mean", "size"])
        )
        ours = _cell_names(self.group, by_condition=self.group.split_by == pilot.split_by)
        means, raters = by_cell.reindex(ours, fill_value=0).to_numpy(float).T
        known = (
            raters * variances[MISFIT] / np.maximum(raters * variances[MISFIT] + variances[ANSWER], 1e-300)
        )
        self._misfit, self._misfit_variance = known * means, (1 - known) * variances[MISFIT]
        # Where no line is fitted, people may lie above or below the model throughout.
        self._means += 0 if self.is_correlated else residuals[closer].mean()
        self.noise = Noise(
            pilot=name,
            participants=people_in(pilot),
            answers=np.sqrt(variances[ANSWER]),
            people=np.sqrt(variances[PERSON] + variances[SPREAD] + variances[LEANING]),
            items=np.sqrt(variances[MISFIT]),
        )

    def _misfits(self, truth: int, copies: int, rng: np.random.Generator) -> np.ndarray:
        """Draw how far people's means lie from the true model in each cell, copy after copy.

        For the model that the pilot is not closer to they are mirrored, so that they favour each truth alike.
        """
        cell, cells = self.entries.cell, len(self._misfit)
        misfits = rng.normal(0, np.sqrt(self._variances.get(MISFIT, 0)), (copies, cells))
        misfits[0] = rng.normal(self._misfit, np.sqrt(self._misfit_variance))
        if truth != self._closer:
            mirror = np.bincount(cell, self._leaning) / np.bincount(cell)
            misfits -= 2 * np.outer(misfits @ mirror, mirror) / (mirror @ mirror or 1)
        return misfits.ravel()

    def _line(self, model: np.ndarray, people: np.ndarray) -> tuple[float, float]:
        """Return the intercept and the slope that put the model on people's scale. The slope is never negative."""
        if not self.is_correlated:
            return 0.0, 1.0
        slope = max(float(_standard(model[None])[0] @ people) / len(people), 0) / (model.std() or 1)
        return people.mean() - slope * model.mean(), slope

    def _error(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return (values - reference + 180) % 360 - 180 if self.group.format == "angle" else values - reference

    def _leaning_of(self, models: np.ndarray) -> np.ndarray:
        """Return the pattern by which someone's answers lean to the first model and from the second."""
        first, second = _standard(models) if self.is_correlated else models
        gap = self._error(first, second)
        size = np.sqrt(np.mean(gap**2))
        return gap / size if size > 1e-9 else np.zeros(len(gap))


class _Study:
    """A dealt study as one of the report's groups, which lacks only people's answers."""

    def __init__(self, template: Group, entries: Entries, deal: Deal) -> None:
        rows, items = deal.rows, len(template.item_ids)
        sizes = np.bincount(entries.response)[rows]
        response = np.repeat(np.arange(len(rows)), sizes)
        starts = np.searchsorted(entries.response, rows) - (np.cumsum(sizes) - sizes)
        self.entry = np.arange(len(response)) + starts[response]
        """The template's entry that each one repeats."""
        self.person, self.copies = deal.person[response], int(deal.copy.max()) + 1
        self.copied_cell = entries.cell[self.entry] + deal.copy[response] * (entries.cell.max() + 1)
        used, item = renumbered(deal.codes(template.item))
        copy, was = np.divmod(used, items)

        def named(names: Sequence[str] | np.ndarray) -> tuple[str, ...]:
            return tuple(f"{number} {names[old]}" for number, old in zip(copy, was, strict=True))

        fields: dict[str, Any] = {
            "person": deal.person,
            "item": item,
            "item_ids": named(template.item_ids),
            "clusters": named(template.cluster_names),
            "answered": {side: mask[rows] for side, mask in template.answered.items()},
        }
        if isinstance(template, WeightsGroup):
            cells, self._cell = renumbered(self.copied_cell)
            self._starts = np.append(0, np.cumsum(sizes))
            cell_item = np.zeros(len(cells), int)
            cell_item[self._cell] = item[response]
            fields |= {
                "options": tuple(template.options[cell] for cell in cells % len(template.options)),
                "cell_item": cell_item,
                "models": {
                    side: self._in_cells(own[self.entry] * fields["answered"][side][response])
                    for side, own in zip(SIDES, entries.models, strict=True)
                },
            }
        else:
            assert isinstance(template, NumberGroup)
            fields |= {
                "truth": template.truth[rows],
                "models": {side: template.models[side][rows] for side in SIDES},
            }
        if isinstance(template, RatingGroup):
            fields["points"] = None
        self._group: Any = replace(template, **fields)

    def with_answers(self, answers: np.ndarray) -> Group:
        if isinstance(self._group, WeightsGroup):
            return replace(self._group, answers=self._in_cells(answers))
        return replace(self._group, answer=answers)

    def _in_cells(self, values: np.ndarray) -> csr_array:
        return csr_array((values, self._cell, self._starts))


def _sources(person: np.ndarray, true: np.ndarray, leaning: np.ndarray) -> dict[str, Source]:
    """Return how people differ: in their level, in how far they spread the true pattern, and in their leaning."""
    return {
        PERSON: Source(person, np.ones(len(person))),
        SPREAD: Source(person, true),
        LEANING: Source(person, leaning),
    }


def _standard(models: np.ndarray) -> np.ndarray:
    """Return each row as standard scores. A constant one becomes 0."""
    spread = models.std(axis=1, keepdims=True)
    return (models - models.mean(axis=1, keepdims=True)) / np.where(spread > 1e-12, spread, np.inf)


def _cell_names(group: Group, *, by_condition: bool) -> np.ndarray:
    """Return a name for each cell, which is the same in the design and in a pilot."""
    conditions = (
        group.item_conditions if by_condition and group.item_conditions else [""] * len(group.item_ids)
    )
    names = list(zip(group.item_ids, conditions, strict=True))
    if isinstance(group, WeightsGroup):
        return np.array(
            [repr((names[item], own)) for item, own in zip(group.cell_item, group.options, strict=True)]
        )
    return np.array(list(map(repr, names)))
