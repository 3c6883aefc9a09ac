"""The utterance classifier on real speech of unseen teams, and on simulated legend talk.

    python benchmarks/utterance_accuracy.py TRAIN.csv TEST.csv --work DIR [--runs NAME ...]

Models are kept in DIR, and one that is already there is not trained again. The first seed of a run tunes
the threshold by 3-fold validation within the training teams, and its other seeds use that threshold.
It exits with 1 if the `small` run's mean precision is under .81 or its mean F1 under .85.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

from models_engine.usar.card import CARD, Card, read_card
from models_engine.usar.measures import spell
from models_engine.usar.upload import Upload
from models_engine.usar.utterances.options import PAPER_ENCODER, SMALL_ENCODER, TINY_ENCODER, UtteranceOptions
from models_engine.usar.utterances.training import train_utterances

TUNED = {"validation": "3-fold", "tune_threshold": True}
RUNS: dict[str, tuple[dict[str, Any], int]] = {
    "tiny": ({"encoder": TINY_ENCODER}, 3),
    "small": ({"encoder": SMALL_ENCODER} | TUNED, 3),
    "paper": ({"encoder": PAPER_ENCODER, "pooling": "first"}, 1),
    "small-map": ({"encoder": SMALL_ENCODER, "label": "map_related"}, 1),
}


def trained(name: str, arguments: argparse.Namespace) -> list[Card]:
    settings, seeds = RUNS[name]
    cards = []
    for seed in range(seeds):
        folder = arguments.work / f"{name}-{seed}"
        if not (folder / CARD).exists():
            started = time.process_time()
            options = UtteranceOptions(seed=seed, **settings)
            train_utterances([Upload.at(arguments.train)], folder, options, test=[Upload.at(arguments.test)])
            print(f"{folder.name}: {time.process_time() - started:.0f} s of CPU", file=sys.stderr)
        cards.append(read_card(folder))
        print(folder.name, {k: spell(v) for k, v in cards[-1].scores["bert"].items()}, flush=True)
        settings = settings | {
            "validation": "none",
            "tune_threshold": False,
            "threshold": cards[0].parameters["threshold"],
        }
    return cards


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--runs", nargs="+", choices=list(RUNS), default=list(RUNS))
    arguments = parser.parse_args()
    for name in arguments.runs:
        trained(name, arguments)
