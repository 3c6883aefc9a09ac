"""The gridworld observers on simulated studies, by how often each names the goal.

    python -m benchmarks.gridworld_observers [--seeds N]

Seeds count from 1,000. No preset shares a random stream with ToMnet's training.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from models_engine.catalog import observer_class
from models_engine.gridworld.study import GridworldStudyParameters, StudyTrials, gridworld_trials
from models_engine.gridworld.swap_study import FalseBeliefStudyParameters, false_belief_trials
from models_engine.questions import walk

MODELS = ("tomnet", "bayesian", "ibl", "ibl-paper", "halfway", "nearest")
RUNS: dict[str, tuple[str, dict[str, Any]]] = {model: (model, {}) for model in MODELS} | {
    f"ibl, {name}=false": ("ibl", {name: False}) for name in ("uses_walk", "plays_grids")
}


def accuracies(make: Callable[[int], StudyTrials], seeds: int, factor: str = "") -> None:
    """Print how often each model names the goal. A tie of k answers earns 1 / k."""
    hits: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(1000, 1000 + seeds):
        study = make(seed)
        trials = [*study.training[0], *study.test]
        for label, (model, parameters) in RUNS.items():
            predictions = walk(observer_class(model)(**parameters), [trial.showing() for trial in trials])
            for trial, of_trial in zip(trials, predictions, strict=True):
                goal = of_trial[-1]
                if isinstance(goal, dict):
                    best = [option for option, share in goal.items() if share == max(goal.values())]
                    part = f"{'training' if trial.reveal else 'test'} {trial.factors.get(factor, '')}".strip()
                    hits[label][part].append((trial.truths["goal"] in best) / len(best))
    for label, parts in hits.items():
        print(
            f"  {label:24}",
            "   ".join(f"{part} {np.mean(own):.2f}" for part, own in sorted(parts.items())),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=20)
    seeds = parser.parse_args().seeds
    for pause in ("half", "varied"):
        print(f"gridworld, pause={pause}")
        accuracies(
            partial(gridworld_trials, GridworldStudyParameters.read({"conditions": 1, "pause": pause})), seeds
        )
    print("false-belief")
    accuracies(partial(false_belief_trials, FalseBeliefStudyParameters()), seeds, "swap")


if __name__ == "__main__":
    main()
