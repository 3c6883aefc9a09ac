"""The effects of a group's factors on people's answers, with each model's effect beside theirs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from models_engine.scoring.comparisons import Comparison, comparisons, holm
from models_engine.scoring.inputs.group import Group
from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.contrast import Contrast, Tested
from models_engine.scoring.measures.estimate import NO_VARIATION, TAIL, THESE_ITEMS, THIS_PERSON
from models_engine.scoring.ranking import FALSE_CLAIMS
from models_engine.scoring.results import Effect, EffectCell, EffectOn, Measure, ModelShows

TOO_FEW = "no interval: a level has too few participants or items"
NO_SPREAD = "no interval: the answers do not vary"
UNANSWERED = "the model answered nothing at one of the levels"
# A model's effect is called weaker if it is surely less than people's, and under this share of it.
WEAKER = 0.5
# It is called stronger if it is surely more, and over this many times as large.
STRONGER = 2
# The share of a choice's options is an outcome only if there are at most this many.
MAX_SHARES = 6


@dataclass(frozen=True)
class Quantity:
    """Something that a factor may change, as a number beside each of a group's responses, or NaN."""

    of: EffectOn
    people: np.ndarray
    models: Mapping[str, np.ndarray]
    limits: tuple[float, float]
    option: str = ""
    rescaled: Sequence[str] = ()
    """The models whose values were put on people's scale."""


def effects(group: Group, whole: Sample, quantities: Sequence[Quantity]) -> list[Effect]:
    """Return every effect in the group, corrected for their number."""
    found = [effect for quantity in quantities for effect in _Effects(group, whole, quantity).all()]
    for_new, on_these = (
        _corrected([effect.fields[key] for effect in found]) for key in ("p", "p_on_these_items")
    )
    return [effect.finished(*p) for effect, *p in zip(found, for_new, on_these, strict=True)]


def _corrected(p: Sequence[float | None]) -> list[float | None]:
    corrected = iter(holm([own for own in p if own is not None]))
    return [None if own is None else next(corrected) for own in p]


@dataclass(frozen=True)
class _Uncorrected:
    """An effect before Holm's correction, which needs all the others."""

    fields: dict[str, Any]

    def finished(self, p_holm: float | None, on_these_items: float | None) -> Effect:
        people, gaps = self.fields["people"], self.fields["models_less_people"]
        clear = p_holm is not None and p_holm < FALSE_CLAIMS
        return Effect(
            **self.fields,
            p_holm=p_holm,
            clear=clear,
            clear_on_these_items=on_these_items is not None and on_these_items < FALSE_CLAIMS,
            model_shows={
                model: _shows(people, clear, own, gaps[model]) for model, own in self.fields["models"].items()
            },
        )


def _shows(people: Measure, is_clear: bool, model: Measure, gap: Measure) -> ModelShows:
    """Return how the model's effect stands to people's. `gap` is the first less the second."""
    if model.value is None or people.value is None or model.low is None:
        return "undecided"
    if not is_clear:
        if not model.sign:
            return "neither"
        return "model only" if gap.sign == model.sign and not people.sign else "undecided"
    direction = 1 if people.value > 0 else -1
    # A model that abstains is set against people on what it answered, where their effect may be another.
    of_people = model.value - (gap.value or 0)
    if of_people * direction <= 0:
        return "undecided"
    is_less = gap.sign == -direction and model.value / of_people < WEAKER
    if model.sign == direction:
        if gap.sign == direction and model.value / of_people > STRONGER:
            return "stronger"
        return "weaker" if is_less else "same"
    if model.sign:
        return "opposite"
    return "absent" if is_less else "undecided"


class _Effects:
    """The effects on one quantity."""

    def __init__(self, group: Group, whole: Sample, quantity: Quantity) -> None:
        self.whole, self.quantity = whole, quantity
        self.design, self.factors = group.design, group.compared_factors
        self.known = np.isfinite(quantity.people)
        self._cells: dict[tuple[tuple[str, ...], tuple[str, ...]], EffectCell] = {}

    def all(self) -> Iterator[_Uncorrected]:
        for comparison in comparisons(self.factors):
            if fields := self._fields(comparison):
                # Each cell has a contrast of its own, which would double the memory beside the comparison's.
                cells = [self._cell(comparison, number) for number in range(len(comparison.cells))]
                yield _Uncorrected(fields | {"cells": cells})

    def _fields(self, comparison: Comparison) -> dict[str, Any] | None:
        contrast = comparison.contrast(self.design, self.factors, self.quantity.people)
        if contrast is None:
            return None
        quantity = self.quantity
        reach = (quantity.limits[1] - quantity.limits[0]) * len(comparison.cells) / 2
        bounds = -reach, reach
        on_these = contrast.on_these_items(quantity.people)
        for_new = None if self.whole.items_fixed else contrast.on_new_items(quantity.people)
        these_only = for_new is None
        models, gaps = {}, {}
        for model, values in quantity.models.items():
            is_answered, own = np.isfinite(values), contrast
            if not is_answered[contrast.mask].all():
                answers = np.where(is_answered, quantity.people, np.nan)
                on_answered = comparison.contrast(self.design, self.factors, answers)
                if on_answered is None:
                    models[model] = gaps[model] = Measure(reason=UNANSWERED)
                    continue
                own = on_answered
            models[model] = self._measure(own, values, bounds, these_only, is_model=True)
            gaps[model] = self._measure(own, values - quantity.people, (-2 * reach, 2 * reach), these_only)
        return {
            "factor": comparison.name,
            "factors": list(comparison.factors),
            "levels": comparison.levels,
            "of": quantity.of,
            "option": quantity.option,
            "within_people": contrast.is_within_people and bool(self.whole.counts.participants),
            "within_items": contrast.is_within_items,
            "was_set": all(self.factors[name].was_set for name in comparison.factors),
            "people": self._stated(contrast, quantity.people, for_new or on_these, bounds, these_only),
            "people_on_these_items": self._stated(contrast, quantity.people, on_these, bounds, True),
            "only_on_these_items": these_only,
            "p": _p(for_new or on_these, reach),
            "p_on_these_items": _p(on_these, reach),
            "models": models,
            "models_less_people": gaps,
            "rescaled": list(quantity.rescaled),
        }

    def _cell(self, comparison: Comparison, number: int) -> EffectCell:
        key, quantity = (comparison.factors, comparison.cells[number]), self.quantity
        if key not in self._cells:
            here = self.known & (comparison.cell == number)
            mean = Contrast(self.design, here.astype(int) - 1, np.ones(1))
            for_new = None if self.whole.items_fixed else mean.on_new_items(quantity.people)
            tested = for_new or mean.on_these_items(quantity.people)
            predicted = {model: own[here & np.isfinite(own)] for model, own in quantity.models.items()}
            self._cells[key] = EffectCell(
                levels=list(key[1]),
                people=self._stated(mean, quantity.people, tested, quantity.limits, for_new is None),
                models={model: float(own.mean()) for model, own in predicted.items() if len(own)},
            )
        return self._cells[key]

    def _measure(
        self,
        contrast: Contrast,
        values: np.ndarray,
        bounds: tuple[float, float],
        these_items: bool,
        *,
        is_model: bool = False,
    ) -> Measure:
        tested = contrast.on_these_items(values) if these_items else contrast.on_new_items(values)
        if is_model and tested and not tested.error:
            value = tested.value
            return Measure(value=value, low=value, high=value, method="exact", **self._counts(contrast))
        return self._stated(contrast, values, tested, bounds, these_items)

    def _stated(
        self,
        contrast: Contrast,
        values: np.ndarray,
        tested: Tested | None,
        bounds: tuple[float, float],
        these_items: bool,
    ) -> Measure:
        """Return the measure of a contrast, kept within its bounds."""
        counts = self._counts(contrast)
        value = min(max(contrast.value(values), bounds[0]), bounds[1])
        if tested is None:
            return Measure(value=value, reason=TOO_FEW, **counts)
        scope = [THESE_ITEMS] if these_items else [THIS_PERSON] if counts["participants"] == 1 else []
        if tested.error:
            low, high = max(value - tested.reach, bounds[0]), min(value + tested.reach, bounds[1])
            return Measure(value=value, low=low, high=high, method="t", note="".join(scope) or None, **counts)
        if not 0 < bounds[1] - bounds[0] < math.inf:
            return Measure(value=value, reason=NO_SPREAD, **counts)
        # If k units all agree, at most this share of all units differs (Clopper and Pearson), by any amount.
        unseen = 1 - TAIL ** (1 / (tested.freedom + 1))
        low, high = (value + unseen * (bound - value) for bound in bounds)
        note = "; ".join([*scope, NO_VARIATION])
        return Measure(value=value, low=low, high=high, method="bound", note=note, **counts)

    def _counts(self, contrast: Contrast) -> dict[str, Any]:
        people = contrast.people if self.whole.counts.participants else 0
        return {"participants": people, "items": contrast.items, "responses": contrast.size}


def _p(tested: Tested | None, reach: float) -> float | None:
    """Return the two-sided p. Where nothing varies it is that of the cautious bound, within ± `reach`."""
    if tested is None or tested.error:
        return tested.p if tested else None
    if not 0 < reach < math.inf:
        return None
    return min(2 * (reach / (abs(tested.value) + reach)) ** (tested.freedom + 1), 1.0)
