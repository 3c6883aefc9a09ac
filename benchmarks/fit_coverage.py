"""How often the intervals of a fit of declared parameters hold the true values, on simulated people.

python -m benchmarks.fit_coverage
"""

import numpy as np

from models_engine.fitting.declared.analysis import fit_observer
from models_engine.fitting.result import FitOptions
from tests.engine.planning.test_declared_fits import RANGES, TRUTH, study

STUDIES = 40


def main() -> None:
    for kind in ("choice", "rating", "weights"):
        held = []
        for seed in range(1, STUDIES + 1):
            predict, asked, given = study(kind, people=15, seed=seed)
            found = fit_observer(predict, RANGES, asked, given, FitOptions(seed=seed, resamples=100))[
                0
            ].parameters
            held += [found[name].low <= truth <= found[name].high for name, truth in TRUTH.items()]
        print(f"{kind}: {np.mean(held):.0%} of {len(held)} intervals", flush=True)


if __name__ == "__main__":
    main()
