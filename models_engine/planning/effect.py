"""Power to find the effect of a factor, on any kind of answer.

What the effect is measured on, such as a rating or being right, is simulated as the effect plus normal noise.
People and items are drawn afresh for each study, each with a level and an effect of their own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from models_engine.errors import InputError
from models_engine.planning.noise import ANSWER, SHARE_OF_RANGE, Source, assumed_noise, draw, variances_of
from models_engine.planning.result import Noise, PlannedEffect, PowerOptions
from models_engine.planning.simulation import SIDES, Simulation, Verdicts
from models_engine.planning.template import Pilot, Template, measures_of, people_in
from models_engine.scoring.comparisons import Comparison, comparisons
from models_engine.scoring.effects import Quantity
from models_engine.scoring.inputs.group import Group
from models_engine.scoring.measures.bootstrap import MIN_ITEMS_TO_RESAMPLE
from models_engine.scoring.measures.contrast import Design, crossing
from models_engine.scoring.presentation.wording import listed
from models_engine.scoring.ranking import FALSE_CLAIMS

OF_PEOPLE = ("person", "person's effect")
OF_ITEMS = ("cluster", "cluster's effect", "item", "item's effect")
# Without a pilot, these sources have these shares of the SD of one answer. An effect is twice its source.
ASSUMED = {"person": 0.5, "person's effect": 0.25, "cluster": 0.5, "cluster's effect": 0.25}
STUDIES_FOR_EACH_DEAL = 50


def find_comparison(group: Group, factor: str, levels: Sequence[str]) -> Comparison | None:
    """Return the comparison of that name and those levels, in either order. Without levels, it is the first."""
    for comparison in comparisons(group.compared_factors):
        if comparison.name == factor and (not levels or sorted(levels) == sorted(comparison.levels)):
            return comparison
    return None


class EffectSimulation(Simulation):
    rightly_named = SIDES[:1]
    has_both_scopes = False

    def __init__(
        self, template: Template, comparison: Comparison, options: PowerOptions, pilots: Sequence[Pilot]
    ) -> None:
        self.template, self.comparison = template, comparison
        self.design, self.factors = template.group.design, template.group.compared_factors
        quantities = measures_of(template.group).quantities()
        self.quantity = _chosen(quantities, options.of, template.key)
        self.trials = template.trials
        cell = np.where(np.isfinite(self.quantity.people), comparison.cell, -1)
        in_cells = [len(np.unique(template.cluster[cell == own])) for own in range(len(comparison.cells))]
        if not all(in_cells):
            raise InputError(f"A level of {comparison.name} has no item on which its effect can be measured.")
        self.trials_fixed = template.clusters < MIN_ITEMS_TO_RESAMPLE or min(in_cells) < 2
        self.claims = len(quantities) * len(list(comparisons(self.factors)))
        sizes = (self._follow(*pilot) for pilot in template.pilot_groups(pilots))
        size = next((size for size in sizes if size is not None), None)
        if size is None:
            self._assume(options)
        self.size = options.size or size or 0.0
        if not self.size:
            raise InputError(
                f"Give the size of the effect of {comparison.name} to plan for, in the answer's unit or as a share. "
                "There is no pilot to take it from."
            )
        self._is_size_of_pilot = not options.size

    def described(self) -> dict[str, Any]:
        effect = PlannedEffect(
            factor=self.comparison.name,
            levels=self.comparison.levels,
            of=self.quantity.of,
            option=self.quantity.option,
            size=self.size,
            is_interaction=len(self.comparison.factors) > 1,
            is_size_of_pilot=self._is_size_of_pilot,
            claims=self.claims,
        )
        return {
            "compared_by": "effect",
            "block": self.template.block,
            "question": self.template.key,
            "effect": effect,
            "noise": self.noise,
        }

    def verdicts(
        self, participants: int, trials: int, studies: int, scopes: Sequence[bool], rng: np.random.Generator
    ) -> list[Verdicts]:
        found: Verdicts = []
        while len(found) < studies:
            batch = min(STUDIES_FOR_EACH_DEAL, studies - len(found))
            found += ([named] for named in self._named(participants, trials, batch, scopes[0], rng))
        return [found]

    def _named(
        self, participants: int, trials: int, studies: int, these_items: bool, rng: np.random.Generator
    ) -> list[str]:
        """Return each study's verdict: "first" if it claims the effect, and "second" if it claims the opposite."""
        kinds = np.zeros(self.template.clusters)
        np.maximum.at(kinds, self.template.cluster, self.comparison.cell + 1)
        deal = self.template.deal(participants, trials, rng, kinds)
        if deal.is_too_small:
            return [""] * studies
        design = Design(deal.person, deal.codes(self.design.item), deal.codes(self.design.cluster))
        factors = {name: replace(own, level=own.level[deal.rows]) for name, own in self.factors.items()}
        comparison = replace(self.comparison, cell=self.comparison.cell[deal.rows])
        sign = _signs(comparison)
        sources = _sources(design, sign)
        if these_items:
            # The size is then that on these items.
            sources = {name: own for name, own in sources.items() if name not in OF_ITEMS}
        expected = np.where(
            np.isfinite(self.quantity.people[deal.rows]), self.size * sign / len(comparison.cells), np.nan
        )
        answers = [expected + draw(sources, self._variances, len(sign), rng) for _ in range(studies)]
        contrast = comparison.contrast(design, factors, answers[0])
        if contrast is None:
            return [""] * studies
        tests = map(contrast.on_these_items if these_items else contrast.on_new_items, answers)
        # Holm's correction asks this of the strongest effect in a group.
        return [SIDES[own.value < 0] if own and own.p * self.claims < FALSE_CLAIMS else "" for own in tests]

    def _assume(self, options: PowerOptions) -> None:
        noise = assumed_noise(self.template.question, options)
        if self.quantity.of == "accuracy" and self.template.group.format == "rating" and not options.noise:
            # A rating's accuracy is a share of its range.
            noise = SHARE_OF_RANGE
        self._variances = {ANSWER: noise**2} | {name: (share * noise) ** 2 for name, share in ASSUMED.items()}
        self.noise = _noise(self._variances)

    def _follow(self, name: str, pilot: Group) -> float | None:
        """Take the noise from the pilot, and return the size of its effect. Return None if it lacks the effect."""
        comparison = find_comparison(pilot, self.comparison.name, self.comparison.levels)
        wanted = self.quantity.of, self.quantity.option
        alike = [own for own in measures_of(pilot).quantities() if (own.of, own.option) == wanted]
        if comparison is None or not alike:
            return None
        answers, design = alike[0].people, pilot.design
        contrast = comparison.contrast(design, pilot.compared_factors, answers)
        if contrast is None or contrast.on_these_items(answers) is None or not np.ptp(answers[contrast.mask]):
            return None
        used = contrast.mask
        sources = _sources(Design(*(codes[used] for codes in design)), _signs(comparison)[used])
        self._variances = variances_of(answers[used], np.eye(contrast.cell.max() + 1)[contrast.cell], sources)
        self.noise = _noise(self._variances).model_copy(
            update={"pilot": name, "participants": people_in(pilot)}
        )
        return abs(contrast.value(answers))


def _chosen(quantities: Sequence[Quantity], name: str, question: str) -> Quantity:
    """Return the quantity of that name or option, or the first."""
    by_name = {own.option or own.of: own for own in quantities}
    if not by_name:
        raise InputError(
            f"The report gives no effects on {question}: it has no right answers, and no mean or few options."
        )
    if name and name not in by_name:
        raise InputError(
            f"Effects on {question} are measured on {listed(list(by_name), 'or')}, and not on {name}."
        )
    return by_name[name] if name else quantities[0]


def _signs(comparison: Comparison) -> np.ndarray:
    """Return 1 or -1 for each response, by the side of the comparison that it is on, or 0."""
    return np.append(comparison.signs, 0.0)[comparison.cell]


def _sources(design: Design, sign: np.ndarray) -> dict[str, Source]:
    units = {"person": design.person, "cluster": design.cluster, "item": design.item}
    units["pair"] = crossing(design.person, design.cluster)
    levels = {name: Source(unit, np.ones(len(sign))) for name, unit in units.items()}
    return levels | {f"{name}'s effect": Source(unit, sign) for name, unit in units.items()}


def _noise(variances: Mapping[str, float]) -> Noise:
    people, items = (sum(variances.get(name, 0) for name in names) for names in (OF_PEOPLE, OF_ITEMS))
    rest = sum(variances.values()) - people - items
    return Noise(answers=np.sqrt(rest), people=np.sqrt(people), items=np.sqrt(items))
