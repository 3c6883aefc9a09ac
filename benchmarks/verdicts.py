"""How often the report's verdict is wrong, or silent, and how often its intervals hold the true value.

    python benchmarks/verdicts.py [wrong] [ties] [coverage] [--labs 1000]

Every lab is simulated. True values are those of endless people and items, found without the scoring code.
It exits with 1 if a figure misses its limit.
"""

import argparse
import multiprocessing
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from benchmarks import simulated_labs as labs
from models_engine.scoring.measures.estimate import as_measure
from models_engine.scoring.scales.nominal.blocks import block_contest
from models_engine.text_table import TextTable, print_tables

MAX_WRONG, MAX_FALSE, COVERAGE, MIN_POWER = 0.02, 0.065, (0.92, 0.98), 0.75
TRAINING_TRIALS = 20
PEOPLE = 100
POWER_CASE = "follow a model, 30% lapses"


def follows(model: int) -> labs.Crowd:
    return [(1, itemgetter(model))]


def takes_best(model: int) -> labs.Crowd:
    return [(1, lambda shares: labs.best_answers(shares[model]))]


def mixed(share: float, model: int) -> labs.Crowd:
    return [(share, itemgetter(model)), (1 - share, itemgetter((model + 1) % 3))]


CROWDS: dict[str, tuple[Callable[[int], labs.Crowd], float]] = {
    **{f"follow a model, {lapse:.0%} lapses": (follows, lapse) for lapse in (0, 0.1, 0.2, 0.3, 0.4, 0.5)},
    **{f"take its best answer, {lapse:.0%} lapses": (takes_best, lapse) for lapse in (0, 0.3)},
    "80% follow one and 20% another, 10% lapses": (partial(mixed, 0.8), 0.1),
    "60% follow one and 40% another, 10% lapses": (partial(mixed, 0.6), 0.1),
}
POPULATIONS: dict[str, Callable[[int], Any]] = {
    "choices, true and near": partial(labs.choices, (0, 0.35)),
    "choices, good and poor": partial(labs.choices, (0.5, 1.3)),
    "choices, tied": partial(labs.choices, (0.7, 0.7)),
    "choices, tied but unlike": labs.unlike_tie,
    "ratings, r .9 and .8": partial(labs.ratings, (0.5, 0.75)),
    "ratings, r .7 and .3": partial(labs.ratings, (1, 3)),
    "ratings, tied": partial(labs.ratings, (0.8, 0.8)),
    "weights, r .9 and .7": partial(labs.weights, (0.4, 0.8)),
    "weights, tied": partial(labs.weights, (0.6, 0.6)),
}
GRIDWORLD = {"gridworld moves, ibl and bayesian": 0, "gridworld goals, ibl and bayesian": 1}
TIES = [name for name in POPULATIONS if "tied" in name]
TIED_CLUSTERS = (1, 2, 4, 5, 6, 10, 20)
SIZES = ((20, 10), (100, 10), (20, 30), (50, 60))


@cache
def population_named(name: str, seed: int) -> Any:
    return POPULATIONS[name](seed)


def verdicts_of(case: str, designs: np.ndarray, count: int, seed: int) -> dict[str, float]:
    """Shares of verdicts, over labs that take each of the three models in turn as the one that people follow."""
    (crowd_of, lapse), rng = CROWDS[case], np.random.default_rng([seed, *case.encode()])
    blocks = {"training": designs[..., :TRAINING_TRIALS, :, :], "test": designs[..., TRAINING_TRIALS:, :, :]}

    @cache
    def losses(block: str, model: int) -> np.ndarray:
        """[model, question] over all the designs."""
        shares = np.moveaxis(blocks[block], (1, 4), (0, 1))
        people = (1 - lapse) * np.sum(
            [share * rule(shares) for share, rule in crowd_of(model)], axis=0
        ) + lapse / labs.OPTIONS
        return np.array([[labs.best_loss(*pair) for pair in zip(own, people, strict=True)] for own in shares])

    tally = Counter[str]()
    for lab, block in product(range(count), blocks):
        design, model = blocks[block][rng.integers(len(designs))], lab % 3
        questions = labs.gridworld_block(design, block == "test", crowd_of(model), lapse, PEOPLE, rng)
        whole, true = block_contest(questions, labs.BOOTSTRAP), losses(block, model)
        for contest, own in zip([whole, *questions], [true.sum(axis=1), *true.T], strict=True):
            verdict, right = contest.ranking().verdict, labs.GRIDWORLD_MODELS[own.argmin()]
            if contest is whole:
                tally["wrong first"] += verdict.closest != right
                tally[block] += verdict.clear and verdict.closest == right
            tally["wrong block" if contest is whole else "wrong group"] += (
                verdict.clear and verdict.closest != right
            )
    per_lab = {"wrong first": 2, "wrong block": 2, "wrong group": 4, "training": 1, "test": 1}
    return {key: tally[key] / (count * times) for key, times in per_lab.items()}


def false_winners(name: str, clusters: int, count: int, seed: int) -> float:
    population, rng = population_named(name, seed), np.random.default_rng([seed, clusters, *name.encode()])
    return float(np.mean([population.lab(40, clusters, rng).ranking().verdict.clear for _ in range(count)]))


def coverage_of(population: Any, people: int, clusters: int, count: int, seed: int) -> list[float]:
    """Of the first model's score, of the second's, and of their difference."""
    rng, (first, second) = np.random.default_rng([seed, people, clusters]), population.truths
    truths = [*population.truths.values(), population.truths[first] - population.truths[second]]
    held = []
    for _ in range(count):
        lab = population.lab(people, clusters, rng)
        outcomes = [
            lab.score(first, lab.whole.mask),
            lab.score(second, lab.whole.mask),
            lab.lead(first, second),
        ]
        ends = [(measure.low, measure.high) for measure in map(as_measure, outcomes)]
        held.append(
            [low is not None and low <= true <= high for (low, high), true in zip(ends, truths, strict=True)]
        )
    return np.mean(held, axis=0).tolist()


def coverages(name: str, designs: np.ndarray, count: int, seed: int) -> list[list[float]]:
    if name in GRIDWORLD:
        trials = np.moveaxis(designs[..., :TRAINING_TRIALS, GRIDWORLD[name], :], 1, 0).reshape(
            3, -1, 1, labs.OPTIONS
        )
        population = labs.ChoicePopulation(trials[0], {"ibl": trials[0], "bayesian": trials[1]})
    else:
        population = population_named(name, seed)
    return [coverage_of(population, *size, count, seed) for size in SIZES]


def _call(job: Callable[[], Any]) -> Any:
    with threadpool_limits(1):
        return job()


def in_parallel(title: str, jobs: Iterable[Callable[[], Any]]) -> list[Any]:
    jobs = list(jobs)
    with multiprocessing.get_context("spawn").Pool() as pool:
        return list(track(pool.imap(_call, jobs), title, len(jobs), console=Console(stderr=True)))


class Marker:
    """Spells shares, and stars those outside their limits."""

    def __init__(self) -> None:
        self.misses = 0

    def __call__(self, share: float, low: float = 0, high: float = 1) -> str:
        self.misses += not low <= share <= high
        return f"{share:.1%}" if low <= share <= high else f"{share:.1%} *"


def wrong_table(designs: np.ndarray, count: int, seed: int, mark: Marker) -> TextTable:
    found = in_parallel("Verdicts", (partial(verdicts_of, case, designs, count, seed) for case in CROWDS))
    rows = tuple(
        (
            case,
            mark(own["wrong first"]),
            *(mark(own[key], high=MAX_WRONG) for key in ("wrong block", "wrong group")),
            mark((own["training"] + own["test"]) / 2, low=MIN_POWER if case == POWER_CASE else 0),
            *(mark(own[block]) for block in ("training", "test")),
        )
        for case, own in zip(CROWDS, found, strict=True)
    )
    header = (
        "Wrong first",
        "Wrong and clear: blocks",
        "Groups",
        "Right and clear: blocks",
        "Training",
        "Test",
    )
    return TextTable(f"Preset gridworld, {PEOPLE} people", ("People", *header), rows)


def ties_table(count: int, seed: int, mark: Marker) -> TextTable:
    jobs = (partial(false_winners, *case, count, seed) for case in product(TIES, TIED_CLUSTERS))
    found = np.reshape(in_parallel("Ties", jobs), (len(TIES), -1))
    rows = tuple(
        (name, *(mark(own, high=MAX_FALSE) for own in row)) for name, row in zip(TIES, found, strict=True)
    )
    return TextTable("A false “clearly”, with 40 people", ("Clusters", *map(str, TIED_CLUSTERS)), rows)


def coverage_table(designs: np.ndarray, count: int, seed: int, mark: Marker) -> TextTable:
    names = [*POPULATIONS, *GRIDWORLD]
    found = in_parallel("Coverage", (partial(coverages, name, designs, count, seed) for name in names))
    rows = tuple(
        (name, *(", ".join(mark(share, *COVERAGE) for share in shares) for shares in row))
        for name, row in zip(names, found, strict=True)
    )
    header = ("People × clusters", *(f"{people} × {clusters}" for people, clusters in SIZES))
    return TextTable("Coverage of the first model's score, the second's, and their difference", header, rows)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["wrong", "ties", "coverage"])
    parser.add_argument("--labs", type=int, default=1000)
    parser.add_argument("--designs", type=int, default=60)
    parser.add_argument("--seed", type=int, default=8000)
    given, mark = parser.parse_args(arguments), Marker()
    seeds = range(given.seed, given.seed + given.designs) if set(given.parts) - {"ties"} else ()
    designs = np.array(in_parallel("Designs", (partial(labs.gridworld_design, seed) for seed in seeds)))
    tables: dict[str, Callable[..., TextTable]] = {
        "wrong": partial(wrong_table, designs),
        "ties": ties_table,
        "coverage": partial(coverage_table, designs),
    }
    for part in given.parts:
        print_tables([tables[part](given.labs, given.seed, mark)], Console(width=150))
    print(f"{mark.misses} figures, marked *, miss their limits.")
    return int(mark.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
