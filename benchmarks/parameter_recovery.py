"""Whether a fit finds the parameters of simulated participants.

    python -m benchmarks.parameter_recovery [ibl] [bayesian] [btom]

Each cohort is 200 people who answer like the model itself, on a seed that the fit does not know. For ibl and
bayesian they take the gridworld study, and lapse on 5% of their answers. For btom they rate 24 food-truck walks,
with normal errors of one point. One parameter at a time leaves its usual value. The model's runs do not depend
on the answers, so a design's cohorts share them, and only its first fit takes the full time.
"""

import argparse
import math
import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from rich.console import Console

from models_engine.fitting.analysis import fit_model
from models_engine.fitting.answers import Answer
from models_engine.fitting.result import FitOptions, Parameter
from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
from models_engine.mazes.food_trucks import food_truck_trials
from models_engine.seeds import subseed
from models_engine.text_table import TextTable, print_tables
from tests.engine.planning.building import Design, scripts_of

PEOPLE, LAPSE, FOOD_TRUCK_WALKS = 200, 0.05, 24
TRUTHS: dict[str, dict[str, tuple[float, ...]]] = {
    "ibl": {"decay": (0.5, 0.2, 0.8), "noise": (0.25, 0.1, 0.5), "default_utility": (1.0, 0.5, 2.0, 3.0)},
    "bayesian": {"beta": (2.0, 0.7, 4.0)},
    "btom": {"desire_beta": (2.5, 1.0), "optimism": (4.0, 10.0)},
}
"""Each parameter's usual value, and then its others. A default utility of 3 is not among those that a fit tries."""
WITHIN = {"decay": 0.15, "noise": 0.1, "optimism": 2}
"""The other parameters must come within a factor of 1.5."""
log = Console(stderr=True)


def design_for(model: str, seed: int) -> Design:
    if model == "btom":
        return Design(model, [food_truck_trials(FOOD_TRUCK_WALKS, seed)[0]])
    return Design(model, scripts_of(gridworld_trials(GridworldStudyParameters(pause="half"), seed)))


def cohorts(
    model: str, design: Design, seed: int, repeats: int
) -> Iterator[tuple[dict[str, float], list[Answer]]]:
    """Yield the true values that each cohort tests, and its answers."""
    usual = {name: values[0] for name, values in TRUTHS[model].items()}
    changes = [{name: value} for name, values in TRUTHS[model].items() for value in values[1:]]
    for repeat in range(repeats):
        for tested in (usual, *changes):
            own_seed = subseed(seed, "cohort", tested, repeat)
            yield tested, design.people_like(usual | tested, PEOPLE, lapse=LAPSE, seed=own_seed)


def is_close(name: str, found: float, truth: float) -> bool:
    if name in WITHIN:
        return abs(found - truth) <= WITHIN[name]
    return abs(math.log(found / truth)) <= math.log(1.5) + 1e-9


def row(model: str, name: str, truth: float, found: list[Parameter]) -> tuple[str, ...]:
    tallies = (
        sum(is_close(name, own.value, truth) for own in found),
        sum(own.low - 1e-9 <= truth <= own.high + 1e-9 for own in found),
        sum(not own.identified for own in found),
    )
    estimates = ", ".join(f"{own.value:.2f}" for own in found)
    return model, name, f"{truth:g}", estimates, *(f"{tally} of {len(found)}" for tally in tallies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(TRUTHS), metavar="MODEL")
    parser.add_argument("--designs", type=int, default=3)
    parser.add_argument("--cohorts", type=int, default=1, help="for each design and setting")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--threads", type=int, default=0, help="for the plays of ibl; default: one a core")
    arguments = parser.parse_args()
    found, times = defaultdict(list), []
    for model in arguments.models:
        first_fits_s, all_fits_s = [], []
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.designs):
            design = design_for(model, seed)
            if design.model.plays_parameter:
                design.model = design.model._replace(threads=arguments.threads)
            for number, (tested, answers) in enumerate(cohorts(model, design, seed, arguments.cohorts)):
                started = time.process_time()
                fit, _ = fit_model(design.model, design.asked, answers, FitOptions(seed=seed))
                all_fits_s.append(time.process_time() - started)
                if number == 0:
                    first_fits_s.append(all_fits_s[-1])
                for name, truth in tested.items():
                    found[model, name, truth].append(fit.parameters[name])
                stated = ", ".join(
                    f"{name} {own.value:.2f} ({own.low:.2f} to {own.high:.2f})"
                    for name, own in fit.parameters.items()
                )
                log.print(
                    f"{model}, design {seed}, {tested}: {stated}; {all_fits_s[-1]:.1f} s", soft_wrap=True
                )
        times.append((model, f"{np.mean(first_fits_s):.1f}", f"{sum(all_fits_s):.0f}"))
    recovery = TextTable(
        f"Recovery from {PEOPLE} simulated participants",
        (
            "Model",
            "Parameter",
            "True",
            "Estimates",
            "Close enough",
            "Interval holds it",
            "Called unidentified",
        ),
        tuple(row(*key, own) for key, own in sorted(found.items())),
        "Close enough: decay within 0.15, noise within 0.1, optimism within 2, and the others within a factor of 1.5.",
    )
    speed = TextTable("Seconds of CPU time", ("Model", "One whole fit", "All fits"), tuple(times))
    print_tables([recovery, speed], Console(width=140))


if __name__ == "__main__":
    main()
