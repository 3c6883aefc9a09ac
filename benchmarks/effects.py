"""How often the report claims an effect that is not there, or misses one, beside a mixed model.

    python -m benchmarks.effects [effects] [lme4] [people] [items] [--labs 1000] [--rscript PATH]

Every lab is simulated. The part lme4 needs R with lme4 and lmerTest. It exits with 1 if a figure misses its limit.
"""

import argparse
import io
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from scipy.special import ndtr
from threadpoolctl import threadpool_limits

from benchmarks import simulated_labs as labs
from models_engine.scoring.comparisons import comparisons
from models_engine.scoring.inputs.factors import Factor
from models_engine.scoring.measures.contrast import Design, Tested
from models_engine.scoring.measures.followers import people_by_model
from models_engine.scoring.scales.scale import GroupMeasures
from models_engine.text_table import TextTable, print_tables

MAX_FALSE, COVERAGE, MAX_POWER_GAP = 0.065, (0.92, 0.98), 0.05
# The SDs of people's and items' levels, of their own effects, and of single answers.
PERSON, ITEM, PERSON_SLOPE, ITEM_SLOPE, NOISE = 0.7, 0.7, 0.4, 0.4, 1.0
# The effect, in standard errors. It gives about 65% power, where a loss would show most.
STANDARD_ERRORS = 2.4
LME4 = """
suppressMessages(library(lmerTest))
for (lab in split(labs <- read.csv(file("stdin")), labs$lab)) {
  fit <- suppressMessages(suppressWarnings(lmer(FORMULA, lab, control = lmerControl(calc.derivs = FALSE))))
  cat(coef(summary(fit))["x", "Pr(>|t|)"], "\\n")
}
"""


@dataclass(frozen=True)
class Crossing:
    """A kind of lab. Where a factor is within both people and items, it is counterbalanced over two lists."""

    within_people: bool
    within_items: bool
    people: int = 40
    items: int = 16
    answered: float = 1.0
    """The chance that a person answers an item."""
    is_binary: bool = False

    @property
    def name(self) -> str:
        people, items = ("within" if own else "between" for own in (self.within_people, self.within_items))
        return f"{people} people, {items} items"

    @property
    def formula(self) -> str:
        person, item = ("1 + x ||" if own else "1 |" for own in (self.within_people, self.within_items))
        return f"y ~ x + ({person} person) + ({item} item)"

    def lab(self, effect: float, rng: np.random.Generator) -> pd.DataFrame:
        person, item = np.divmod(np.arange(self.people * self.items), self.items)
        level = (person + item) % 2 if self.within_items else item % 2
        if not self.within_people:
            level = person % 2
        kept = rng.random(len(item)) < self.answered
        if not (self.within_people or self.within_items):
            kept &= item % 2 == level
        person, item, x = person[kept], item[kept], level[kept] - 0.5
        y = effect * x + rng.normal(0, NOISE, len(x))
        y += rng.normal(0, PERSON, self.people)[person] + x * rng.normal(0, PERSON_SLOPE, self.people)[person]
        y += rng.normal(0, ITEM, self.items)[item] + x * rng.normal(0, ITEM_SLOPE, self.items)[item]
        return pd.DataFrame(
            {"person": person, "item": item, "x": x, "y": (y > -0.8) * 1.0 if self.is_binary else y}
        )

    def true_effect(self, effect: float) -> float:
        if not self.is_binary:
            return effect
        spread = np.sqrt(NOISE**2 + PERSON**2 + ITEM**2 + (PERSON_SLOPE**2 + ITEM_SLOPE**2) / 4)
        return float(ndtr((0.8 + effect / 2) / spread) - ndtr((0.8 - effect / 2) / spread))

    @property
    def effect(self) -> float:
        """An effect of about STANDARD_ERRORS."""
        of_people = PERSON_SLOPE**2 if self.within_people else 4 * PERSON**2 + PERSON_SLOPE**2
        of_items = ITEM_SLOPE**2 if self.within_items else 4 * ITEM**2 + ITEM_SLOPE**2
        answers = (
            self.people * self.items * self.answered / (1 if self.within_people or self.within_items else 2)
        )
        return STANDARD_ERRORS * np.sqrt(
            of_people / self.people + of_items / self.items + 4 * NOISE**2 / answers
        )


CROSSINGS = [Crossing(*within) for within in product((True, False), repeat=2)]
LAYOUTS: dict[str, dict[str, Any]] = {
    "40 × 16": {},
    "40 × 16, right or wrong": {"is_binary": True},
    "60 × 40, a quarter answered": {"people": 60, "items": 40, "answered": 0.25},
    "200 × 12, a third answered": {"people": 200, "items": 12, "answered": 1 / 3},
    "12 × 8": {"people": 12, "items": 8},
}
AGAINST_LME4 = ("40 × 16", "60 × 40, a quarter answered")


def judged(lab: pd.DataFrame) -> Tested:
    """The report's test of the lab's one factor, for new people on new items."""
    factors = {"x": Factor(("a", "b"), (lab["x"].to_numpy() > 0).astype(int))}
    person, item, answers = (lab[column].to_numpy() for column in ("person", "item", "y"))
    contrast = next(comparisons(factors)).contrast(Design(person, item, item), factors, answers)
    assert contrast is not None
    found = contrast.on_new_items(answers)
    assert found is not None
    return found


def claims_and_coverage(
    crossing: Crossing, effect: float, count: int, rng: np.random.Generator
) -> tuple[float, float]:
    found = [judged(crossing.lab(effect, rng)) for _ in range(count)]
    truth = crossing.true_effect(effect)
    covered = [abs(own.value - truth) <= own.reach for own in found]
    return float(np.mean([own.p < 0.05 for own in found])), float(np.mean(covered))


def are_said_to_differ(measures: GroupMeasures) -> bool:
    models = [model for model in measures.order if model in measures.ranks]
    found = people_by_model(measures.whole, models, measures.losses(models))
    return bool(found and found.differ)


def two_kinds_of_people(population: labs.Population, rng: np.random.Generator) -> GroupMeasures:
    """A lab in which half the people follow each model."""
    drawn = population.draw(12, rng)
    one, other = (replace(drawn, people=own).answered_by(40, rng) for own in drawn.models.values())
    groups: list[Any] = [one.group, other.group]
    group = replace(groups[0], answer=np.where(groups[0].person % 2, groups[0].answer, groups[1].answer))
    return type(one)(group, one.whole)


class Benchmark:
    def __init__(self, count: int, seed: int, rscript: str, of_lme4: int) -> None:
        self.count, self.seed, self.rscript, self.of_lme4 = count, seed, rscript, of_lme4
        self.misses = 0

    def effects(self) -> TextTable:
        rows = []
        for layout, crossing, rng in self._kinds(LAYOUTS):
            false, covers_none = claims_and_coverage(crossing, 0, self.count, rng)
            power, covers = claims_and_coverage(crossing, crossing.effect, self.count, rng)
            coverages = (self._marked(own, *COVERAGE) for own in (covers_none, covers))
            rows.append(
                (layout, crossing.name, self._marked(false, 0, MAX_FALSE), *coverages, f"{power:.1%}")
            )
        header = "Lab", "Factor", "False claims", "Coverage, no effect", "Coverage, effect", "Power"
        return TextTable("Effects", header, tuple(rows))

    def lme4(self) -> TextTable:
        rows = []
        for layout, crossing, rng in self._kinds(AGAINST_LME4):
            sample = [crossing.lab(crossing.effect, rng).assign(lab=number) for number in range(self.of_lme4)]
            ours = np.array([judged(lab).p for lab in sample]) < 0.05
            command = [self.rscript, "-e", LME4.replace("FORMULA", crossing.formula)]
            table = pd.concat(sample).to_csv(index=False)
            printed = subprocess.run(command, input=table, text=True, capture_output=True, check=True).stdout
            theirs = np.loadtxt(io.StringIO(printed)) < 0.05
            gap = self._marked(ours.mean() - theirs.mean(), -MAX_POWER_GAP, MAX_POWER_GAP)
            shares = (f"{own.mean():.1%}" for own in (ours, theirs, ours == theirs))
            rows.append((layout, crossing.name, *shares, gap))
        return TextTable("Power", ("Lab", "Factor", "Report", "lme4", "Same verdict", "Gap"), tuple(rows))

    def people(self) -> TextTable:
        rows = []
        for number, kind in enumerate((labs.ratings, labs.choices)):
            rng = np.random.default_rng([self.seed, number])
            tied = kind((0.7, 0.7), self.seed)
            cells = []
            for population, clusters in ((tied, 4), (tied, 12), (replace(tied, people=tied.models["a"]), 12)):
                differ = [are_said_to_differ(population.lab(40, clusters, rng)) for _ in range(self.count)]
                cells.append(self._marked(float(np.mean(differ)), 0, MAX_FALSE))
            found = [are_said_to_differ(two_kinds_of_people(tied, rng)) for _ in range(self.count // 5)]
            rows.append((kind.__name__, *cells, f"{np.mean(found):.1%}"))
        header = "Answers", "Tied models, 12 items", "36 items", "All follow one", "Half follow each"
        return TextTable("People are said to differ", header, tuple(rows))

    def items(self) -> TextTable:
        rows = []
        kinds: list[Callable[..., labs.Population]] = [labs.ratings, labs.choices, labs.weights]
        for number, kind in enumerate(kinds):
            rng = np.random.default_rng([self.seed, number])
            population = kind((0, 0.7), self.seed)
            lone = replace(population, models={"a": population.models["a"]})
            cells = []
            for people in (10, 100):
                counts = [lone.lab(people, 8, rng).unexplained.count for _ in range(self.count // 2)]
                cells.append(self._marked(np.count_nonzero(counts) / len(counts), 0, MAX_FALSE))
            rows.append((kind.__name__, *cells))
        return TextTable(
            "The true model is said to miss some item", ("Answers", "10 people", "100"), tuple(rows)
        )

    def _kinds(self, layouts: Iterable[str]) -> Iterator[tuple[str, Crossing, np.random.Generator]]:
        for layout, (number, crossing) in product(layouts, enumerate(CROSSINGS)):
            rng = np.random.default_rng([self.seed, list(LAYOUTS).index(layout), number])
            yield layout, replace(crossing, **LAYOUTS[layout]), rng

    def _marked(self, share: float, low: float, high: float) -> str:
        is_missed = not low - 1e-9 <= share <= high + 1e-9
        self.misses += is_missed
        return f"{share:.1%}*" if is_missed else f"{share:.1%}"


@threadpool_limits.wrap(1)
def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["effects", "lme4", "people", "items"])
    parser.add_argument("--labs", type=int, default=1000)
    parser.add_argument("--lme4-labs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=52000)
    parser.add_argument("--rscript", default="Rscript")
    given = parser.parse_args(arguments)
    benchmark = Benchmark(given.labs, given.seed, given.rscript, given.lme4_labs)
    for part in given.parts:
        print_tables([getattr(benchmark, part)()], Console(width=150))
        sys.stdout.flush()
    print(f"{benchmark.misses} figures, marked *, miss their limits.")
    return int(benchmark.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
