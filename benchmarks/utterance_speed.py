"""Classifying speech, against the transformers pipeline at its defaults with the same encoder and threads.

    python benchmarks/utterance_speed.py MODEL_DIR TEST.csv [--threads N]

Loading is not timed. The two take turns, so that a busy machine slows both. It exits with 1 under 4 times as fast.
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import torch
import transformers

from models_engine import usar
from models_engine.usar.utterances.network import ENCODER_FOLDER

MIN_RATIO = 4


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    texts = pd.read_csv(arguments.table, dtype=str, keep_default_na=False)["text"].tolist()
    ours = usar.load_classifier(arguments.model)
    peer = transformers.pipeline("text-classification", model=str(arguments.model / ENCODER_FOLDER))
    rivals: dict[str, Callable] = {"onlooker": ours.probabilities, "pipeline": peer}
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(arguments.rounds):
        for name, classify in rivals.items():
            classify(texts[:20])
            started = time.perf_counter()
            classify(texts)
            seconds[name].append(time.perf_counter() - started)
    for name, times in seconds.items():
        print(f"{name}: {min(times):.1f} s, {len(texts) / min(times):,.0f} utterances a second")
    ratio = min(seconds["pipeline"]) / min(seconds["onlooker"])
    print(f"{ratio:.1f} times as fast, on {len(texts):,} utterances of which {len(set(texts)):,} differ")
    return int(ratio < MIN_RATIO)


if __name__ == "__main__":
    sys.exit(main())
