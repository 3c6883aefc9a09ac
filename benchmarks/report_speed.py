"""Time and peak memory of the report for 200 and 2,000 simulated participants of the gridworld design.

    python benchmarks/report_speed.py

Each figure is the best of three runs in a process of its own, from the input to the report's JSON and HTML.
It exits with 1 if ten times the people take over 12 times as long, or if a run needs 1 GB.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from models_engine import scoring

SIZES = (200, 2000)
MODELS = ("ibl", "bayesian", "nearest", "chance")
SCALES = ("recursive_thinking", "false_belief", "perspective_taking")
CASES = {
    "shared": "frames, one script a condition",
    "own": "frames, one script a participant",
    "files": "the two CSV exports",
}
MAX_RATIO, MAX_MEGABYTES = 12, 1000


def design() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each script's items, and the four models' predictions for them."""
    # Imported here, so that the measured processes do not carry numba.
    from models_engine.catalog import observer_class
    from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
    from models_engine.questions import walk

    study = gridworld_trials(GridworldStudyParameters(), seed=0)
    items, predictions = [], []
    for script, training in enumerate(study.training):
        trials = [*training, *study.test]
        answers: dict[str, Any] = {
            model: walk(observer_class(model)(), [trial.showing() for trial in trials]) for model in MODELS
        }
        for step, trial in enumerate(trials):
            for index, question in enumerate(trial.questions):
                key = {"script": str(script), "item": trial.item_id(question)}
                items.append(
                    key
                    | trial.factors
                    | {"block": "training" if step < len(training) else "test", "question": question.key}
                    | {"truth": trial.truths[question.key], "position": str(step + 1)}
                    | {"options": json.dumps(list(answers["chance"][step][index]))}
                )
                for model in MODELS:
                    shares = answers[model][step][index] or {}
                    predictions += [
                        key | {"model": model, "answer": a, "probability": p} for a, p in shares.items()
                    ]
    return pd.DataFrame(items), pd.DataFrame(predictions)


def simulate(items: pd.DataFrame, predictions: pd.DataFrame, people: int) -> pd.DataFrame:
    """Participants who answer as `ibl` predicts, but for lapses at a rate of their own."""
    rng = np.random.default_rng(0)
    number = np.arange(people)
    scripts = (number % items["script"].nunique()).astype(str)
    who = pd.DataFrame({"participant": [f"p{each:05}" for each in number], "script": scripts})
    who["condition"] = "agent " + who["script"]
    drawn = who.assign(lapse=rng.uniform(0, 0.6, people)).merge(predictions[predictions["model"] == "ibl"])
    chance = (1 - drawn["lapse"]) * drawn["probability"] + drawn["lapse"] / 4
    race = rng.exponential(size=len(drawn)) / chance
    chosen = drawn.loc[race.groupby([drawn["participant"], drawn["item"]]).idxmin()]
    tasks = chosen[[*who, "item", "answer"]].merge(items).assign(role="task")
    asked = pd.DataFrame([{"block": name, "item": f"{name} {n}"} for name in SCALES for n in range(4)])
    scales = who.merge(asked, how="cross").assign(role="scale", truth="a")
    scales["answer"] = rng.choice(["a", "b"], len(scales), p=[0.7, 0.3])
    return pd.concat([tasks, scales], ignore_index=True).fillna("").assign(simulated="1", finished="1")


def write_inputs(folder: Path) -> None:
    items, predictions = design()
    for people in SIZES:
        responses = simulate(items, predictions, people)
        pd.to_pickle((responses, predictions), folder / f"shared-{people}")
        yoked = (
            responses[["participant", "script"]].drop_duplicates().merge(predictions).drop(columns="script")
        )
        responses.to_csv(folder / f"responses-{people}.csv", index=False)
        yoked.to_csv(folder / f"predictions-{people}.csv", index=False)
        # Jitter stands in for a walk of each person's own order: no two predictions are the same.
        jitter = yoked["probability"] * np.random.default_rng(1).uniform(0.9, 1.1, len(yoked))
        totals = jitter.groupby([yoked[column] for column in ("participant", "model", "item")]).transform(
            "sum"
        )
        own = yoked.assign(probability=jitter / totals).rename(columns={"participant": "script"})
        shared_strings = own.astype(dict.fromkeys(["script", "model", "item", "answer"], "category"))
        pd.to_pickle(
            (responses.assign(script=responses["participant"]), shared_strings), folder / f"own-{people}"
        )


def measure(folder: Path, case: str, people: int) -> tuple[float, float]:
    """Seconds, and peak megabytes."""

    def inputs() -> tuple[pd.DataFrame, pd.DataFrame]:
        if case != "files":
            responses, predictions = pd.read_pickle(folder / f"{case}-{people}")
            return responses, predictions.astype(dict.fromkeys(["script", "model", "item", "answer"], object))
        return (
            scoring.read_responses((folder / f"responses-{people}.csv").read_bytes(), "responses.csv"),
            scoring.read_predictions((folder / f"predictions-{people}.csv").read_bytes(), "predictions.csv"),
        )

    def once() -> float:
        start = time.perf_counter()
        report = scoring.score(scoring.Dataset.from_frames(*inputs()))
        json.dumps(report.to_json(), allow_nan=False)
        scoring.report_body(report, figure_url=lambda name, file_type: f"{name}.{file_type}")
        assert (report.participation.counted, len(report.groups)) == (people, 4)
        return time.perf_counter() - start

    seconds = min(once() for _ in range(3))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def main() -> int:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(write_inputs, Path(folder))
        found = {key: in_new_process(measure, Path(folder), *key) for key in product(CASES, SIZES)}
    print(f"{'Input':<34}{'200 people':>18}{'2,000 people':>18}{'ratio':>7}")
    passed = True
    for case, label in CASES.items():
        small, large = (found[case, people] for people in SIZES)
        cells = "".join(f"{seconds:8.2f} s {megabytes:4.0f} MB" for seconds, megabytes in (small, large))
        print(f"{label:<34}{cells}{large[0] / small[0]:7.1f}")
        passed &= large[0] / small[0] <= MAX_RATIO and large[1] < MAX_MEGABYTES
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
