"""How often a true model beats a slightly wrong rival when it is only sampled, as a language model often is.

python -m benchmarks.sampled_models --first-seed 5000 --contests 200

Simulated people answer from the true model's probabilities. The rival has the same logits with noise added. The
sampled model's replies go through the interview that a language model's do, and the report ranks each pair.
"""

import argparse
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from models_engine.llm.interview import Interview
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import Reply
from models_engine.questions import Choice, Option, Question
from models_engine.scoring import Dataset, score

ITEMS, PEOPLE, SPREAD, NOISE = 40, 40, 1.5, 0.5
VALUES = ("north", "east", "south", "west")
QUESTION = Question(
    key="way", prompt="Which way?", format=Choice(options=[Option(value=each, label=each) for each in VALUES])
)
DEFAULT_SAMPLES = LanguageParameters(model="true").samples


def sampled(truth: np.ndarray, samples: int, rng: np.random.Generator) -> list[float]:
    interview = Interview((), QUESTION, LanguageParameters(model="true", samples=samples), 0)
    replies = {}
    for wording in interview.wordings:
        texts = rng.choice(list(wording.marks), wording.samples, p=truth[list(wording.order)])
        replies[wording.digest] = {1: Reply(texts=tuple(texts.tolist()))}
    prediction = interview.answer(replies).prediction
    assert isinstance(prediction, dict)
    return list(prediction.values())


def contest(seed: int, samples: Sequence[int], noise: float = NOISE) -> dict[str, bool]:
    """Return whether the exact true model, and each sampled one, is ranked above the rival."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, SPREAD, (ITEMS, len(VALUES)))
    truth = softmax(logits, axis=1)
    models = {"exact": truth, "rival": softmax(logits + rng.normal(0, noise, logits.shape), axis=1)}
    responses = [
        {"participant": f"p{person}", "item": f"i{item}", "answer": answer}
        for item, shares in enumerate(truth)
        for person, answer in enumerate(rng.choice(VALUES, PEOPLE, p=shares).tolist())
    ]
    for count in samples:
        replying = np.random.default_rng([seed, count])
        models[f"{count} samples"] = np.array([sampled(shares, count, replying) for shares in truth])
    predictions = [
        {"model": model, "item": f"i{item}", "answer": answer, "probability": str(share)}
        for model, rows in models.items()
        for item, shares in enumerate(rows)
        for answer, share in zip(VALUES, shares, strict=True)
    ]
    report = score(Dataset.from_frames(pd.DataFrame(responses), pd.DataFrame(predictions)), resamples=100)
    order = [standing.model for standing in report.groups[0].standings]
    return {model: order.index(model) < order.index("rival") for model in models if model != "rival"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--contests", type=int, default=200)
    parser.add_argument("--noise", type=float, nargs="+", default=[NOISE], help="the SD of the rival's error")
    parser.add_argument("--samples", type=int, nargs="+", default=[8, 32, DEFAULT_SAMPLES])
    arguments = parser.parse_args()
    for noise in arguments.noise:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.contests)
        wins = pd.DataFrame(contest(seed, arguments.samples, noise) for seed in seeds).sum()
        print(
            f"Noise {noise:g}, wins of {arguments.contests}:",
            ", ".join(f"{name} {won}" for name, won in wins.items()),
        )
