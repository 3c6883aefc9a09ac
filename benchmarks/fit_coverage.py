"""How often the 95% intervals of a fit hold the true values, on simulated people.

    python -m benchmarks.fit_coverage

A logistic model of two parameters is fitted to 15 people on 12 scenarios. In half of the studies, each person and
each scenario leans one way, so that answers are not independent.
"""

import argparse

import numpy as np

from models_engine.fitting.analysis import Model, fit_model
from models_engine.fitting.result import FitOptions
from tests.engine.planning.test_fitting import RANGES, TRUTH, study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=40, help="for each row")
    parser.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()
    everything = []
    for kind in ("choice", "rating", "weights"):
        for differences in (0, 0.5):
            held = []
            for seed in range(arguments.first_seed, arguments.first_seed + arguments.studies):
                predict, asked, given = study(kind, people=15, seed=seed, differences=differences)
                fit, _ = fit_model(Model(predict, RANGES), asked, given, FitOptions(seed=seed, resamples=100))
                held += [
                    fit.parameters[name].low <= truth <= fit.parameters[name].high
                    for name, truth in TRUTH.items()
                ]
            how = "differ" if differences else "are alike"
            print(f"{kind}, where people and scenarios {how}: {sum(held)} of {len(held)}", flush=True)
            everything += held
    print(f"In all: {np.mean(everything):.1%} of {len(everything)} intervals")


if __name__ == "__main__":
    main()
