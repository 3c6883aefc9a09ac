"""The utterance classifier on real speech of unseen teams, and on simulated legend talk.

    python benchmarks/utterance_accuracy.py TRAIN.csv TEST.csv --work DIR [--runs NAME ...]

Models are kept in DIR, and one that is already there is not trained again. Where a run tunes its threshold,
its first seed does so by 3-fold validation within the training teams, and its other seeds use that threshold.
It exits with 1 if the `small` run's mean precision is under .81 or its mean F1 under .85.
"""

import argparse
import io
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from models_engine import usar
from models_engine.networks.model_cards import CARD, format_score
from models_engine.usar.simulator.files import simulated_speech, team_seeds
from models_engine.usar.utterances.examples import read_examples
from models_engine.usar.utterances.keywords import Keywords
from models_engine.usar.utterances.training import talk_scores

SMALL: dict[str, Any] = {"encoder": usar.SMALL_ENCODER}
# Simulated teams talk about markers far more often than the paper's did, so positives need fewer repeats.
WITH_SIMULATED = SMALL | {"simulated_teams": 24, "repeats": 4}
RUNS: dict[str, tuple[dict[str, Any], int]] = {
    # name: (settings, seeds)
    "tiny": ({"encoder": usar.TINY_ENCODER}, 3),
    "small": (SMALL | {"validation": "3-fold", "tune_threshold": True}, 3),
    "paper": ({"encoder": usar.PAPER_ENCODER, "pooling": "first"}, 1),
    "starter": (WITH_SIMULATED, 1),
    "small-with-simulated": (WITH_SIMULATED, 1),
    "small-map": (SMALL | {"label": "map_related"}, 1),
}
LEGEND_TEAMS = 30
MIN_PRECISION, MIN_F1 = 0.81, 0.85
MEASURES = ("precision", "recall", "f1", "recall_without_keyword")


def trained(name: str, arguments: argparse.Namespace) -> list[Path]:
    settings, seeds = RUNS[name]
    folders = [arguments.work / f"{name}-{seed}" for seed in range(seeds)]
    for seed, folder in enumerate(folders):
        if not (folder / CARD).exists():
            started = time.process_time()
            tables, test = [usar.Upload.at(arguments.train)], [usar.Upload.at(arguments.test)]
            options = usar.UtteranceOptions(seed=seed, **settings)
            if name == "starter":
                tables, test = [], []
            usar.train_utterances(tables, folder, options, test=test)
            print(f"{folder.name} took {time.process_time() - started:.0f} s of CPU", file=sys.stderr)
        threshold = usar.read_card(folder).parameters["threshold"]
        settings = settings | {"validation": "none", "tune_threshold": False, "threshold": threshold}
    return folders


@cache
def unseen_talk() -> tuple[list[str], list[str]]:
    """In the test phrasings: legend talk that has no keyword, and a sample of talk that is not about markers."""
    frame = pd.read_csv(io.BytesIO(simulated_speech(team_seeds("benchmark", 0, LEGEND_TEAMS), "test").read()))
    legend = frame.text[(frame.legend_talk == 1) & ~Keywords().detect(frame.text.tolist())]
    return legend.tolist(), frame.text[frame.marker_related == 0].sample(1000, random_state=0).tolist()


def report(folder: Path, test: Path) -> list[float]:
    card, classifier = usar.read_card(folder), usar.load_classifier(folder)
    scores = card.scores
    if card.data[-1].simulated:
        real = read_examples([usar.Upload.at(test)], card.parameters["label"])
        scores = talk_scores(real, classifier.detect(real.text.tolist()), classifier.topic)
    print(f"{folder.name}, threshold {classifier.threshold}")
    for model, measures in scores.items():
        print(
            f"  real speech, {model}:",
            ", ".join(f"{name} {format_score(each)}" for name, each in measures.items()),
        )
    values = [scores["bert"][name].value or 0.0 for name in MEASURES]
    if classifier.topic == "marker":
        legend, other = unseen_talk()
        values += [classifier.detect(legend).mean(), classifier.detect(other).mean()]
        print(
            f"  simulated speech: recall {values[-2]:.2f} on {len(legend)} of legend talk with no keyword, "
            f"false alarms {values[-1]:.3f}",
            flush=True,
        )
    return values


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--runs", nargs="+", choices=list(RUNS), default=list(RUNS))
    arguments, missed = parser.parse_args(), False
    for name in arguments.runs:
        means = np.mean([report(folder, arguments.test) for folder in trained(name, arguments)], axis=0)
        named = dict(zip((*MEASURES, "legend_recall", "false_alarms"), means, strict=False))
        print(f"Mean of {name}:", ", ".join(f"{key} {mean:.3f}" for key, mean in named.items()), flush=True)
        missed |= name == "small" and (named["precision"] < MIN_PRECISION or named["f1"] < MIN_F1)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
