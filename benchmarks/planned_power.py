"""The power that `plan` promises for a rating, against what the report then achieves.

    python -m benchmarks.planned_power [--labs 500] [--pilots 8] [--studies 200]

Everyone is simulated. They use a slider that stops at its ends, have a level and a range of their own, and now
and then answer at random, none of which `plan` is told. It sees only a pilot. It exits with 1 if the mean over
the pilots is over 7 points out.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from rich.console import Console
from threadpoolctl import threadpool_limits

from models_engine.planning.effect import EffectSimulation, find_comparison
from models_engine.planning.layout import Script, Shown, predictions_of
from models_engine.planning.means import MeansSimulation
from models_engine.planning.result import Contender, PowerOptions
from models_engine.planning.simulation import SIDES, Simulation
from models_engine.planning.template import Pilot, Template
from models_engine.questions import Question, Trial
from models_engine.questions.formats import Slider
from models_engine.scoring import DEFAULT_RESAMPLES, DEFAULT_SEED, Dataset
from models_engine.scoring.effects import effects
from models_engine.scoring.measures.bootstrap import Bootstrap
from models_engine.scoring.scales import SCALES
from models_engine.text_table import TextTable, print_tables

MAX_GAP = 0.07
QUESTION = Question(key="blame", prompt="How much?", format=Slider())
LAPSE = 0.03


@dataclass(frozen=True)
class World:
    """Items with true means, two models of them, and people who rate them."""

    items: int
    noise: float
    misfit: float = 0
    """The SD of people's means round the first model."""
    effect: float = 0
    """What the second of two conditions adds. It is between people."""
    seed: int = 0

    @cached_property
    def trials(self) -> list[Trial]:
        return [Trial(text=f"Story {number}", questions=(QUESTION,)) for number in range(self.items)]

    @cached_property
    def ids(self) -> np.ndarray:
        return np.array([trial.item_id(QUESTION) for trial in self.trials])

    @cached_property
    def values(self) -> np.ndarray:
        """[3, items] the first model, the second, and people's means."""
        first, other, misfit = np.random.default_rng(self.seed).normal(size=(3, self.items))
        return 50 + np.array([14 * first, 12 * first + 7 * other, 14 * first + self.misfit * misfit])

    @property
    def scripts(self) -> list[Script]:
        conditions = ("a", "b") if self.effect else ("a",)
        return [[Shown("task", trial, None, condition) for trial in self.trials] for condition in conditions]

    @property
    def contenders(self) -> list[Contender]:
        by_item = (dict(zip(self.ids.tolist(), own.tolist(), strict=True)) for own in self.values)
        return [Contender(label=side, model="", predictions={"": next(by_item)}) for side in SIDES]

    def responses(self, people: int, rng: np.random.Generator) -> pd.DataFrame:
        person, item = np.divmod(np.arange(people * self.items), self.items)
        level, span = rng.normal(0, 8, people), rng.normal(1, 0.25, people)
        answer = 50 + level[person] + span[person] * (self.values[2][item] - 50)
        answer += rng.normal(0, self.noise, len(item))
        condition = person % 2 if self.effect else np.zeros(len(item), int)
        if self.effect:
            answer += (condition - 0.5) * rng.normal(self.effect, 3, self.items)[item]
        answer = np.where(rng.random(len(item)) < LAPSE, rng.uniform(0, 100, len(item)), answer)
        table = {"participant": person, "item": self.ids[item], "answer": answer.clip(0, 100).round()}
        fixed = {"block": "task", "question": "blame", "format": "rating", "minimum": 0, "maximum": 100}
        return pd.DataFrame(table | fixed | {"condition": np.array(["a", "b"])[condition]}).astype(str)

    @cached_property
    def effect_in_answers(self) -> float:
        """The effect that is left after lapses and the slider's ends, from the same people with it and without."""
        gaps = []
        for world in (self, replace(self, effect=1e-9)):
            table = world.responses(2000, np.random.default_rng(0))
            means = table["answer"].astype(float).groupby(table["condition"]).mean()
            gaps.append(means["b"] - means["a"])
        return gaps[0] - gaps[1]

    def achieved(self, people: int, labs: int, rng: np.random.Generator) -> float:
        """The share of labs whose report names the first model, or claims the effect."""
        rows = [(own.label, *pair) for own in self.contenders for pair in own.predictions[""].items()]
        predictions = (
            None if self.effect else pd.DataFrame(rows, columns=["model", "item", "answer"]).astype(str)
        )
        hits = 0
        for _ in range(labs):
            (group,) = Dataset.from_frames(self.responses(people, rng), predictions).groups
            measures = SCALES["rating"].measures(
                group, group.sample(Bootstrap(DEFAULT_SEED, DEFAULT_RESAMPLES))
            )
            if self.effect:
                hits += effects(group, measures.whole, measures.quantities())[0].clear
            else:
                verdict = measures.ranking().verdict
                hits += verdict.clear and verdict.closest == SIDES[0]
        return hits / labs

    def planned(self, pilot: pd.DataFrame, people: int, studies: int, rng: np.random.Generator) -> float:
        """The power that `plan` gives for that many people."""
        scripts, pilots = self.scripts, [Pilot("imported", pilot)]
        simulation: Simulation
        if self.effect:
            template = Template(scripts, "task", "blame", {})
            comparison = find_comparison(template.group, "condition", ())
            assert comparison is not None
            simulation = EffectSimulation(
                template, comparison, PowerOptions(size=self.effect_in_answers), pilots
            )
        else:
            models = {own.label: [predictions_of(own, scripts[0], "task")] for own in self.contenders}
            template = Template(scripts, "task", "blame", models)
            simulation = MeansSimulation(template, PowerOptions(), pilots, is_null=False)
        verdicts = simulation.verdicts(people, self.items, studies, [False], rng)
        return min(of_truth.count([side]) / studies for of_truth, side in zip(verdicts, SIDES, strict=False))


CASES = {
    "Two models, 24 items": (World(24, noise=22), 16),
    "Two models, 60 items, means off the true model": (World(60, noise=25, misfit=4), 10),
    "An effect between people, 16 items": (World(16, noise=15, effect=7), 60),
}
PILOT_PEOPLE = 40


@threadpool_limits.wrap(1)
def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--labs", type=int, default=500)
    parser.add_argument("--pilots", type=int, default=8)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=55000)
    given = parser.parse_args(arguments)
    rows, misses = [], 0
    for number, (name, (kind, people)) in enumerate(CASES.items()):
        rng = np.random.default_rng([given.seed, number])
        world = replace(kind, seed=given.seed)
        achieved = world.achieved(people, given.labs, rng)
        pilots = (world.responses(PILOT_PEOPLE, rng) for _ in range(given.pilots))
        planned = [world.planned(pilot, people, given.studies, rng) for pilot in pilots]
        is_missed = abs(np.mean(planned) - achieved) > MAX_GAP
        misses += is_missed
        mean = f"{np.mean(planned):.0%}*" if is_missed else f"{np.mean(planned):.0%}"
        rows.append(
            (name, str(people), f"{achieved:.0%}", mean, ", ".join(f"{own:.0%}" for own in sorted(planned)))
        )
    header = "Design", "People", "The report", "Planned, mean", "From each pilot"
    print_tables([TextTable("Power", header, tuple(rows))], Console(width=170))
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
