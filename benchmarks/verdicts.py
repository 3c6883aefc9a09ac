"""How often the report's verdict is wrong, or silent, and how often its intervals hold the true value.

    python -m benchmarks.verdicts [gridworld] [wrong] [nothing] [ties] [tally] [ceiling] [coverage] [--labs 1000]

Every lab is simulated. True values are those of endless people, and are found without the scoring code. For
the verdict on new items they are those of endless items too. It exits with 1 if a figure misses its limit.
"""

import argparse
import multiprocessing
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from benchmarks import simulated_labs as labs
from models_engine.scoring.measures.estimate import Outcome, as_measure
from models_engine.scoring.ranking import Contest, clear_after_holm
from models_engine.scoring.scales.nominal.blocks import block_contest
from models_engine.text_table import TextTable, print_tables

MAX_WRONG, MAX_FALSE, COVERAGE, MIN_POWER, OF_CEILING = 0.02, 0.065, (0.92, 0.98), 0.75, (0.9, 1.05)
TRAINING_TRIALS = 20
PEOPLE = 100
POWER_CASE = "follow a model, 30% lapses"


def follows(model: int) -> labs.Crowd:
    return [(1, itemgetter(model))]


def takes_best(model: int) -> labs.Crowd:
    return [(1, lambda shares: labs.best_answers(shares[model]))]


def mixed(share: float, model: int) -> labs.Crowd:
    return [(share, itemgetter(model)), (1 - share, itemgetter((model + 1) % 3))]


def abstaining(
    kind: Callable[..., labs.Population], errors: Sequence[float], shares: Sequence[float], seed: int
) -> labs.Population:
    return labs.with_abstainers(kind(errors, seed), shares, seed)


CROWDS: dict[str, tuple[Callable[[int], labs.Crowd], float]] = {
    **{f"follow a model, {lapse:.0%} lapses": (follows, lapse) for lapse in (0, 0.1, 0.2, 0.3, 0.4, 0.5)},
    **{f"take its best answer, {lapse:.0%} lapses": (takes_best, lapse) for lapse in (0, 0.3)},
    "80% follow one and 20% another, 10% lapses": (partial(mixed, 0.8), 0.1),
    "60% follow one and 40% another, 10% lapses": (partial(mixed, 0.6), 0.1),
}
POPULATIONS: dict[str, Callable[[int], labs.Population]] = {
    "choices, true and near": partial(labs.choices, (0, 0.35)),
    "choices, good and poor": partial(labs.choices, (0.5, 1.3)),
    "choices, tied": partial(labs.choices, (0.7, 0.7)),
    "choices, tied but unlike": labs.unlike_tie,
    "ratings, r .9 and .8": partial(labs.ratings, (0.5, 0.75)),
    "ratings, r .7 and .3": partial(labs.ratings, (1, 3)),
    "ratings, tied": partial(labs.ratings, (0.8, 0.8)),
    "weights, r .9 and .7": partial(labs.weights, (0.4, 0.8)),
    "weights, tied": partial(labs.weights, (0.6, 0.6)),
    "conditions, choices, one backwards": partial(labs.with_conditions, "choices", (0.6, 0.2), (1, -1)),
    "conditions, ratings, one backwards": partial(labs.with_conditions, "ratings", (0.6, 0.2), (1, -1)),
    "conditions, choices, tied": partial(labs.with_conditions, "choices", (0.6, 0.6), (1, 1)),
    "conditions, ratings, tied": partial(labs.with_conditions, "ratings", (0.6, 0.6), (1, 1)),
    "abstainer, choices": partial(abstaining, labs.choices, (0.7, 0), (1, 0.25)),
    "abstainer, ratings": partial(abstaining, labs.ratings, (0.8, 0), (1, 0.25)),
    "abstainers, choices, tied": partial(abstaining, labs.choices, (0.5, 0.5), (0.6, 0.6)),
    "abstainers, ratings, tied": partial(abstaining, labs.ratings, (0.5, 0.5), (0.6, 0.6)),
    "uneven base rates, true and near": partial(labs.uneven, (0, 0.5)),
    "uneven base rates, tied": partial(labs.uneven, (0.5, 0.5)),
    "uneven base rates, weights": partial(labs.uneven, (0.3, 0.8), as_weights=True),
    "designed, choices": partial(labs.choices, (0, 0.7), items=1),
    "designed, ratings": partial(labs.ratings, (0.25, 1), items=1),
    "designed, choices, tied": partial(labs.choices, (0.5, 0.5), items=1),
    "designed, ratings, tied": partial(labs.ratings, (0.5, 0.5), items=1),
}
GRIDWORLD = {"gridworld moves, ibl and bayesian": 0, "gridworld goals, ibl and bayesian": 1}
TIES = [name for name in POPULATIONS if "tied" in name]
# These tie over endless items, but their clusters have no twins with which to tie on a lab's own.
NO_TWINS = "choices, tied but unlike"
KNOWING_NOTHING = (
    "uneven base rates, true and near",
    "uneven base rates, weights",
    "designed, choices",
    "designed, ratings",
)
WITH_TRUE_MODEL = ("choices, true and near", "uneven base rates, true and near", "designed, choices")
TIED_CLUSTERS = (4, 6, 12, 20)
WRONG_CLUSTERS = (6, 12, 40)
SIZES = ((20, 10), (100, 10), (20, 30), (50, 60))
DESIGNED_SIZES = ((40, 6), (40, 8), (100, 8), (40, 12))
RATERS = (6, 12, 25, 50)
GROUPS_IN_TALLY = 4


@cache
def population_named(name: str, seed: int) -> Any:
    return POPULATIONS[name](seed)


def generator(seed: int, *names: object) -> np.random.Generator:
    return np.random.default_rng([seed, *repr(names).encode()])


def clearly_first(contest: Contest) -> list[str | None]:
    """The model that is called clearly closest, for new items and on these."""
    verdicts = (contest.ranking(these_items=these_items).verdict for these_items in (False, True))
    return [verdict.closest if verdict.clear else None for verdict in verdicts]


def closest_in_truth(population: labs.Population) -> str:
    best = min if isinstance(population, labs.ChoicePopulation) else max
    return best(population.truths, key=population.truths.__getitem__)


def verdicts_of(case: str, designs: np.ndarray, count: int, seed: int) -> dict[str, float]:
    """Shares of verdicts, over labs that take each of the three models in turn as the one that people follow."""
    (crowd_of, lapse), rng = CROWDS[case], np.random.default_rng([seed, *case.encode()])
    blocks = {"training": designs[..., :TRAINING_TRIALS, :, :], "test": designs[..., TRAINING_TRIALS:, :, :]}

    @cache
    def losses(block: str, model: int, design: int | None = None) -> np.ndarray:
        """[model, question] in one design, or over them all."""
        shares = np.moveaxis(blocks[block] if design is None else blocks[block][[design]], (1, 4), (0, 1))
        meant = np.sum([share * rule(shares) for share, rule in crowd_of(model)], axis=0)
        people = (1 - lapse) * meant + lapse / labs.OPTIONS
        return np.array([[labs.best_loss(*pair) for pair in zip(own, people, strict=True)] for own in shares])

    tally = Counter[str]()
    for lab, block in product(range(count), blocks):
        design, model = int(rng.integers(len(designs))), lab % 3
        questions = labs.gridworld_block(
            blocks[block][design], block == "test", crowd_of(model), lapse, PEOPLE, rng
        )
        whole = block_contest(questions, labs.BOOTSTRAP)
        for place, contest in enumerate([whole, *questions]):
            scopes = zip(("new", "these"), clearly_first(contest), (None, design), strict=True)
            for scope, named, of_design in scopes:
                true = losses(block, model, of_design)
                right = labs.GRIDWORLD_MODELS[(true[:, place - 1] if place else true.sum(axis=1)).argmin()]
                tally[f"wrong {scope}"] += named not in (None, right)
                tally[f"{block} {scope}"] += contest is whole and named == right
    return {key: times / (count * (6 if key.startswith("wrong") else 1)) for key, times in tally.items()}


def right_and_wrong(name: str, clusters: int, count: int, seed: int) -> np.ndarray:
    """[right or wrong, scope] the shares of labs that call such a model clearly closest."""
    population, rng, found = population_named(name, seed), generator(seed, name, clusters), np.zeros((2, 2))
    for _ in range(count):
        items = population.draw(clusters, rng)
        for scope, named in enumerate(clearly_first(items.answered_by(40, rng))):
            if named:
                found[int(named != closest_in_truth((population, items)[scope])), scope] += 1
    return found / count


def false_predictors(name: str, clusters: int, count: int, seed: int) -> list[float]:
    """For each model that knows nothing of the items, the share of labs in which, alone, it "predicts people"."""
    population, rng = (
        labs.knowing_nothing(population_named(name, seed), seed),
        generator(seed, name, clusters),
    )
    alone = (replace(population, models={model: own}) for model, own in population.models.items())
    return [
        np.mean([own.lab(40, clusters, rng).ranking().beats_line for _ in range(count)]).item()
        for own in alone
    ]


def tied_lab(name: str, clusters: int, these_items: bool, seed: int, rng: np.random.Generator) -> Contest:
    return population_named(name, seed).draw(clusters, rng, in_pairs=these_items).answered_by(40, rng)


def false_winners(name: str, clusters: int, count: int, seed: int, these_items: bool = False) -> float:
    rng = generator(seed, name, clusters, these_items)
    contests = (tied_lab(name, clusters, these_items, seed, rng) for _ in range(count))
    return float(np.mean([contest.ranking(these_items=these_items).verdict.clear for contest in contests]))


def false_tallies(name: str, count: int, seed: int, these_items: bool) -> float:
    """The share of reports whose opening tally says "clearly" in that scope."""
    rng, false = generator(seed, name, "tally", these_items), 0
    for _ in range(count):
        groups = [tied_lab(name, 10, these_items, seed, rng).judged() for _ in range(GROUPS_IN_TALLY)]
        rankings = [group.ranking_on_these_items if these_items else group.ranking for group in groups]
        false += any(clear_after_holm([ranking for ranking in rankings if ranking]))
    return false / count


def shares_of_ceiling(name: str, designs: np.ndarray, raters: int, count: int, seed: int) -> list[float]:
    """The true model's mean share, how often its interval holds 1, and how often it has one."""
    rng, shares = generator(seed, name, raters), []
    for _ in range(count):
        if name in POPULATIONS:
            clusters = 12 if name.startswith("designed") else 10
            groups, model = [population_named(name, seed).lab(raters, clusters, rng)], "a"
        else:
            design, is_test = designs[rng.integers(len(designs))], name.endswith("test")
            block = design[:, :, TRAINING_TRIALS:] if is_test else design[:, :, :TRAINING_TRIALS]
            groups, model = (
                labs.gridworld_block(block, is_test, follows(0), 0, raters * block.shape[1], rng),
                "ibl",
            )
        shares += [as_measure(group.over_everything(model)["share_of_ceiling"]) for group in groups]
    known = [(share.value, share.low, share.high) for share in shares if share.low is not None]
    value, low, high = np.array(known).T
    return [value.mean(), np.mean((low <= 1) & (high >= 1)), len(known) / len(shares)]


def coverage_of(population: Any, people: int, clusters: int, count: int, seed: int) -> list[float]:
    """Of the first model's score, the second's, their difference, and their difference on these items."""
    rng, (first, second) = np.random.default_rng([seed, people, clusters]), population.truths

    def holds(outcome: Outcome, true: float) -> float:
        """NaN where there is no interval, as for a model that happened to abstain on all the items."""
        measure = as_measure(outcome)
        return np.nan if measure.low is None or measure.high is None else measure.low <= true <= measure.high

    held: list[list[float]] = []
    while len(held) < count:
        items = population.draw(clusters, rng)
        lab = items.answered_by(people, rng)
        if len(lab.answered) == 2:
            scores = [holds(lab.score(model), true) for model, true in population.truths.items()]
            scopes = (population, lab.whole), (items, lab.whole.on_these_items)
            leads = [
                holds(lab.lead(first, second, on), of.truths[first] - of.truths[second]) for of, on in scopes
            ]
            held.append(scores + leads)
    return np.nanmean(held, axis=0).tolist()


def coverages(name: str, designs: np.ndarray, count: int, seed: int) -> list[list[float]]:
    if name in GRIDWORLD:
        by_model = np.moveaxis(designs[..., :TRAINING_TRIALS, GRIDWORLD[name], :], 1, 0)
        ibl, bayesian, _ = by_model.reshape(3, -1, 1, labs.OPTIONS)
        population = labs.ChoicePopulation(people=ibl, models={"ibl": ibl, "bayesian": bayesian})
    else:
        population = population_named(name, seed)
    sizes = DESIGNED_SIZES if name.startswith("designed") else SIZES
    return [coverage_of(population, *size, count, seed) for size in sizes]


def _call(job: Callable[[], Any]) -> Any:
    with threadpool_limits(1):
        return job()


def in_parallel(title: str, jobs: Iterable[Callable[[], Any]]) -> list[Any]:
    jobs = list(jobs)
    with multiprocessing.get_context("spawn").Pool() as pool:
        return list(track(pool.imap(_call, jobs), title, len(jobs), console=Console(stderr=True)))


@dataclass
class Benchmark:
    """Each public method makes one table, and stars the figures that lie outside their limits."""

    count: int
    seed: int
    design_count: int
    only: str = ""
    figures: int = 0
    misses: int = 0

    def gridworld(self) -> TextTable:
        jobs = (partial(verdicts_of, case, self._designs, self.count, self.seed) for case in CROWDS)
        rows = tuple(
            (
                case,
                *(self._mark(own[f"wrong {scope}"], 0, MAX_WRONG) for scope in ("new", "these")),
                self._mark(
                    (own["training new"] + own["test new"]) / 2, MIN_POWER if case == POWER_CASE else 0, 1
                ),
                *(
                    f"{own[f'{block} {scope}']:.1%}"
                    for scope in ("new", "these")
                    for block in ("training", "test")
                ),
            )
            for case, own in zip(CROWDS, in_parallel("Gridworld", jobs), strict=True)
        )
        header = ("People", "Wrong: new items", "These items", "Right: blocks, new items", "Training", "Test")
        return TextTable(
            f"“Clearly” in the gridworld preset, with {PEOPLE} people",
            (*header, "Training, these", "Test, these"),
            rows,
        )

    def wrong(self) -> TextTable:
        def cell(found: np.ndarray) -> str:
            right, wrong = found
            return f"{self._marks(wrong, 0, MAX_WRONG)} ({right[0]:.0%}, {right[1]:.0%})"

        names = [name for name in POPULATIONS if name not in TIES]
        title = "The wrong model is clearly first, for new items and on these (in brackets, the right one)"
        return self._by_clusters(title, right_and_wrong, names, WRONG_CLUSTERS, cell)

    def nothing(self) -> TextTable:
        title = "A lone model “predicts people”, though it gives the base rates, or answers other items"
        cell = partial(self._marks, low=0, high=MAX_FALSE)
        return self._by_clusters(title, false_predictors, KNOWING_NOTHING, WRONG_CLUSTERS, cell)

    def ties(self) -> TextTable:
        title = "A false “clearly”, for new items and on these"
        return self._by_clusters(
            title, _false_winners, TIES, TIED_CLUSTERS, partial(self._marks, low=0, high=MAX_FALSE)
        )

    def tally(self) -> TextTable:
        names = self._chosen(name for name in TIES if name != NO_TWINS)
        jobs = (
            partial(false_tallies, name, self.count, self.seed, these)
            for name in names
            for these in (False, True)
        )
        found = np.reshape(in_parallel("Tallies", jobs), (-1, 2))
        rows = tuple((name, self._marks(row, 0, MAX_FALSE)) for name, row in zip(names, found, strict=True))
        title = f"A false “clearly” in the tally of {GROUPS_IN_TALLY} questions, each with 10 clusters"
        return TextTable(title, ("Models", "For new items, and on these"), rows)

    def ceiling(self) -> TextTable:
        names = [*WITH_TRUE_MODEL, "gridworld, training", "gridworld, test"]
        cases = product(names, RATERS)
        jobs = (
            partial(shares_of_ceiling, name, self._designs, raters, self.count, self.seed)
            for name, raters in cases
        )
        found = np.reshape(in_parallel("Ceiling", jobs), (len(names), len(RATERS), 3))
        rows = tuple(
            (
                name,
                *(
                    f"{self._mark(mean, *OF_CEILING)} ({holds:.1%}, {given:.0%})"
                    for mean, holds, given in row
                ),
            )
            for name, row in zip(names, found, strict=True)
        )
        title = "The true model's share of the ceiling (in brackets: its interval holds 1; it is given)"
        return TextTable(title, ("Raters", *map(str, RATERS)), rows)

    def coverage(self) -> TextTable:
        names = self._chosen([*POPULATIONS, *GRIDWORLD])
        jobs = (partial(coverages, name, self._designs, self.count, self.seed) for name in names)
        rows = tuple(
            (name, *(self._marks(shares, *COVERAGE) for shares in row))
            for name, row in zip(names, in_parallel("Coverage", jobs), strict=True)
        )
        sizes = (
            " or ".join(f"{people} × {clusters}" for people, clusters in pair)
            for pair in zip(SIZES, DESIGNED_SIZES, strict=True)
        )
        title = "Coverage of the first model's score, the second's, their difference, and that on these items"
        return TextTable(title, ("People × clusters, or designed items", *sizes), rows)

    @cached_property
    def _designs(self) -> np.ndarray:
        seeds = range(self.seed, self.seed + self.design_count)
        return np.array(in_parallel("Designs", (partial(labs.gridworld_design, seed) for seed in seeds)))

    def _by_clusters(
        self,
        title: str,
        measure: Callable[[str, int, int, int], Any],
        names: Sequence[str],
        sizes: Sequence[int],
        cell: Callable[[Any], str],
    ) -> TextTable:
        names = self._chosen(names)
        jobs = (partial(measure, name, size, self.count, self.seed) for name, size in product(names, sizes))
        found = iter(in_parallel("Labs", jobs))
        rows = tuple((name, *(cell(next(found)) for _ in sizes)) for name in names)
        return TextTable(title, ("40 people; clusters", *map(str, sizes)), rows)

    def _chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if re.search(self.only, name)]

    def _marks(self, shares: Iterable[float], low: float, high: float) -> str:
        return ", ".join(self._mark(share, low, high) for share in shares)

    def _mark(self, share: float, low: float, high: float) -> str:
        self.figures += 1
        self.misses += not low <= share <= high
        return f"{share:.1%}" if low <= share <= high else f"{share:.1%} *"


def _false_winners(name: str, clusters: int, count: int, seed: int) -> list[float]:
    scopes = (False,) if name == NO_TWINS else (False, True)
    # A rate of 5% lies near its limit, so it is measured on twice as many labs.
    return [false_winners(name, clusters, 2 * count, seed, these_items) for these_items in scopes]


def main(arguments: Sequence[str] | None = None) -> int:
    parts = ["gridworld", "wrong", "nothing", "ties", "tally", "ceiling", "coverage"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--labs", type=int, default=1000)
    parser.add_argument("--designs", type=int, default=60)
    parser.add_argument("--seed", type=int, default=31000)
    parser.add_argument(
        "--only", default="", help="a pattern for the kinds of lab, such as 'ratings|weights'"
    )
    given = parser.parse_args(arguments)
    benchmark = Benchmark(given.labs, given.seed, given.designs, given.only)
    for part in given.parts:
        print_tables([getattr(benchmark, part)()], Console(width=190))
        sys.stdout.flush()
    print(f"{benchmark.misses} of {benchmark.figures} figures, marked *, miss their limits.")
    return int(benchmark.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
