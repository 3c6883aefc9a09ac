"""How many participants tell `ibl` from `bayesian`, and how often `plan` names a winner where there is none.

    python benchmarks/power.py needed   # with random and with chosen test grids
    python benchmarks/power.py null     # ibl against itself on another seed

Each design has a fresh seed. The grids are chosen with other seeds than the scored models or the people have.
"""

import argparse
import math
import statistics

from rich.console import Console

from models_engine.gridworld.grid_selection import ChoiceParameters, study_trials
from models_engine.planning.analysis import analyse_power
from models_engine.planning.layout import script_of
from models_engine.planning.result import Contender, Curve, PowerOptions
from models_engine.text_table import TextTable, print_tables

GRIDS = (6, 24)
KINDS = ("random", "chosen")
log = Console(stderr=True)


def curve(grids: int, kind: str, rival: str, seed: int, arguments: argparse.Namespace) -> Curve:
    parameters = ChoiceParameters.read({"test_grids_per_level": grids // 3, "test_grids": kind})
    trials = study_trials(parameters, seed, threads=arguments.threads)
    scripts = [script_of(training=training, test=trials.test) for training in trials.training]
    first, second = (Contender(label=model, model=model, seed=seed) for model in ("ibl", rival))
    options = PowerOptions(seed=seed, studies=arguments.studies)
    power = analyse_power(scripts, first, second, options, other_lengths=False, threads=arguments.threads)
    points = " ".join(f"{point.participants}:{point.power:.2f}" for point in power.designed.power)
    log.print(f"{grids} {kind} grids, seed {seed}: {points}", soft_wrap=True)
    return power.designed


def needed(seeds: range, arguments: argparse.Namespace) -> TextTable:
    def format_size(participants: float) -> str:
        return "not reached" if math.isinf(participants) else f"{participants:g}"

    rows = []
    for grids in GRIDS:
        for kind in KINDS:
            sizes = [curve(grids, kind, "bayesian", seed, arguments).needed or math.inf for seed in seeds]
            rows.append(
                (str(grids), kind, format_size(statistics.median(sizes)), ", ".join(map(format_size, sizes)))
            )
    return TextTable(
        "Participants for 80% power, ibl against bayesian",
        ("Test grids", "Kind", "Median", "By design"),
        tuple(rows),
        "Not reached: under 80% at 200 participants. Simulated people make these figures optimistic.",
    )


def null(seeds: range, arguments: argparse.Namespace) -> TextTable:
    rows = []
    for grids in GRIDS:
        curves = [curve(grids, "random", "ibl", seed, arguments) for seed in seeds]
        for points in zip(*(own.power for own in curves), strict=True):
            rates = [point.power for point in points]
            figures = (
                f"{statistics.fmean(rates):.1%}",
                f"{max(rates):.1%}",
                str(sum(rate > 0.05 for rate in rates)),
            )
            rows.append((str(grids), str(points[0].participants), *figures))
    header = ("Test grids", "Participants", "Mean over designs", "Worst design", "Designs above 5%")
    return TextTable("Studies that name a winner, ibl against ibl on another seed", header, tuple(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["needed", "null"])
    parser.add_argument("--designs", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--threads", type=int, default=0, help="default: one a core")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.designs)
    print_tables([{"needed": needed, "null": null}[arguments.what](seeds, arguments)], Console(width=120))


if __name__ == "__main__":
    main()
