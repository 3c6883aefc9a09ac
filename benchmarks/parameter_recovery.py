"""Whether a fit finds the parameters of simulated participants.

    python benchmarks/parameter_recovery.py

Each cohort is 200 people in the default gridworld study. As with `onlooker simulate`, they sample from the
IBL observer itself, on a seed that the fit does not know; here they also lapse. One parameter at a time
leaves its default. A design's simulations hold no answers, so its cohorts share them.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from rich.console import Console

from models_engine.fitting import ibl
from models_engine.fitting.analysis import fit_model
from models_engine.fitting.cells import Answers, Cells, Participant
from models_engine.fitting.held_out import HeldOut
from models_engine.fitting.likelihood import Search
from models_engine.fitting.result import FitOptions, Parameter
from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
from models_engine.observers.ibl import IBLObserver
from models_engine.questions import Trial, walk
from models_engine.seeds import next_seed, stream
from models_engine.text_table import TextTable, print_tables

PEOPLE, LAPSE = 200, 0.05
DEFAULTS = {"decay": 0.5, "noise": 0.25, "default_utility": 1.0}
CHANGES = [
    {},
    *(
        {name: value}
        for name, values in {"decay": (0.2, 0.8), "noise": (0.1, 0.5), "default_utility": (0.5, 2.0)}.items()
        for value in values
    ),
]
log = Console(stderr=True)


def cohort(
    scripts: Sequence[Sequence[Trial]], truth: dict[str, float], rng: np.random.Generator
) -> list[Participant]:
    observer, people = IBLObserver(seed=next_seed(rng), **truth), []
    for number, script in enumerate(scripts):
        size, answers = PEOPLE // len(scripts), {}
        for trial, predictions in zip(
            script, walk(observer, [trial.showing() for trial in script]), strict=True
        ):
            for question, prediction in zip(trial.questions, predictions, strict=True):
                assert isinstance(prediction, dict)
                shares = (1 - LAPSE) * np.array(list(prediction.values())) + LAPSE / len(prediction)
                answers[trial.item_id(question)] = rng.choice(list(prediction), size, p=shares)
        people += [
            Participant(number, {item: own[person] for item, own in answers.items()})
            for person in range(size)
        ]
    return people


def is_close(name: str, found: float, truth: float) -> bool:
    if name == "default_utility":
        return abs(math.log(found / truth)) <= math.log(1.5)
    return abs(found - truth) <= {"decay": 0.15, "noise": 0.1}[name]


def row(name: str, truth: float, found: list[Parameter]) -> tuple[str, ...]:
    values = [own.value for own in found]
    tallies = (
        sum(is_close(name, own.value, truth) for own in found),
        sum(own.low - 1e-9 <= truth <= own.high + 1e-9 for own in found),
        sum(not own.identified for own in found),
    )
    spread = f"{np.median(values):.2f}", f"{min(values):.2f} to {max(values):.2f}"
    return name, f"{truth:g}", *spread, *(f"{tally} of {len(found)}" for tally in tallies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--designs", type=int, default=3)
    parser.add_argument("--cohorts", type=int, default=1, help="for each design and setting")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--threads", type=int, default=0, help="default: one a core")
    arguments = parser.parse_args()
    found, noise = defaultdict(list), []
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.designs):
        trials, options = (
            gridworld_trials(GridworldStudyParameters(pause="half"), seed),
            FitOptions(seed=seed),
        )
        scripts = [[*training, *trials.test] for training in trials.training]
        cells, rng = Cells(scripts), stream(seed, "cohorts")
        search = Search(
            ibl.ibl_surfaces(cells, options.plays, seed, lambda done, total: None, arguments.threads)
        )
        for change in CHANGES * arguments.cohorts:
            truth = DEFAULTS | change
            held_out = HeldOut.predict(search, Answers.of(cells, cohort(scripts, truth, rng)), PEOPLE, rng)
            fit = fit_model(search, ibl.AXES, held_out, options, lambda done, total: None)
            noise.append(fit.log_likelihood_sd)
            for name in change or DEFAULTS:
                found[name, truth[name]].append(fit.parameters[name])
            stated = (
                f"{name} {own.value:.2f} ({own.low:.2f} to {own.high:.2f})"
                for name, own in fit.parameters.items()
            )
            log.print(f"Design {seed}, {change or 'defaults'}: {', '.join(stated)}", soft_wrap=True)
    table = TextTable(
        f"Recovery from {PEOPLE} simulated participants",
        ("Parameter", "True", "Median", "Range", "Close enough", "Interval holds it", "Called unidentified"),
        tuple(row(*key, own) for key, own in sorted(found.items())),
        "Close enough: decay within 0.15, noise within 0.1, default utility within a factor of 1.5. "
        f"The log-likelihood's median SD between seeds is {np.median(noise):.1f}.",
    )
    print_tables([table], Console(width=120))


if __name__ == "__main__":
    main()
