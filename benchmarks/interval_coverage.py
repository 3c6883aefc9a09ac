"""How often the report's 95% intervals hold the true value, in simulated studies.

    python benchmarks/interval_coverage.py [--studies 500]

A simulated person is right with probability logistic(0.6 + ability + ease), with ability ~ N(0, 0.6²) and
ease ~ N(0, 1.2²). A wrong answer is the item's lure 60% of the time. The model shares the items' ease and
lures. True values are those of endless people and items, worked out here without the scoring code.
"""

import argparse
from collections import Counter

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.special import expit

from models_engine.scoring.measures import agreement
from models_engine.scoring.measures.agreement import alpha
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.measures.estimate import Outcome, as_measure
from models_engine.scoring.scorer import DEFAULT_RESAMPLES

SKILL, MODEL_SKILL, ABILITY_SD, EASE_SD = 0.6, 0.4, 0.6, 1.2
WRONG = np.array([0.6, 0.2, 0.2])
DESIGNS = ((40, 30), (40, 6), (200, 6))
# Pairs of 200 people take ten times as long as the rest, and on 6 items the report withholds that measure.
MAX_PEOPLE_TO_PAIR = 100


def true_values() -> dict[str, float]:
    """By Gauss-Hermite quadrature over ability and ease."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    weights /= weights.sum()
    right = expit(SKILL + ABILITY_SD * nodes[:, None] + EASE_SD * nodes)  # [ability, ease]
    model = expit(MODEL_SKILL + EASE_SD * nodes)[None]
    crowd = weights @ right

    def kappa(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        observed = (first * weights) @ second.T + ((1 - first) * weights) @ (1 - second).T
        p, q = (first @ weights)[:, None], second @ weights
        expected = p * q + (1 - p) * (1 - q)
        return (observed - expected) / (1 - expected)

    def same_answer(first: np.ndarray, second: np.ndarray) -> float:
        return weights @ (first * second + (1 - first) * (1 - second) * (WRONG @ WRONG))

    return {
        "people's accuracy": weights @ crowd,
        "model's accuracy": weights @ model[0],
        "agreement": same_answer(crowd, model[0]),
        "error consistency, people": weights @ kappa(right, right) @ weights,
        "error consistency, model": weights @ kappa(right, model)[:, 0],
        # Truths are spread evenly over four options, so two answers match by chance a quarter of the time.
        "alpha": 1 - (1 - same_answer(crowd, crowd)) / 0.75,
    }


def one_study(rng: np.random.Generator, people: int, items: int, resamples: int) -> dict[str, Outcome]:
    """Alpha and error consistency are computed even under 10 items, where the report withholds them."""
    ease, truth = rng.normal(0, EASE_SD, items), rng.integers(4, size=items)
    skills = np.append(SKILL + rng.normal(0, ABILITY_SD, people), MODEL_SKILL)
    right = rng.random((people + 1, items)) < expit(skills[:, None] + ease)
    answers = (truth + ~right * rng.choice([1, 2, 3], right.shape, p=WRONG)) % 4
    person, item = np.divmod(np.arange(people * items), items)
    sample = Sample(
        person, item, np.ones(len(item), dtype=bool), Bootstrap(int(rng.integers(2**31)), resamples)
    )
    answer, correct, model_correct = answers[:-1].ravel(), right[:-1].ravel() * 1.0, right[-1][item] * 1.0
    return {
        "people's accuracy": sample.estimate(sample.mean_over_responses(correct)),
        "model's accuracy": sample.estimate(sample.mean_over_items(model_correct), of_items=True),
        "agreement": sample.estimate(sample.mean_over_responses((answer == answers[-1][item]) * 1.0)),
        "error consistency, people": agreement.between_people(sample, correct, min_items=0)
        if people <= MAX_PEOPLE_TO_PAIR
        else "not run",
        "error consistency, model": agreement.with_model(sample, correct, model_correct, min_items=0),
        "alpha": alpha(sample, answer, interval=False, min_items=0),
    }


def coverage(people: int, items: int, studies: int, resamples: int = DEFAULT_RESAMPLES) -> dict[str, float]:
    rng, truths = np.random.default_rng(0), true_values()
    held, given = Counter[str](), Counter[str]()
    for _ in track(range(studies), f"{people} x {items}", console=Console(stderr=True)):
        for name, outcome in one_study(rng, people, items, resamples).items():
            measure = as_measure(outcome)
            if measure.low is not None and measure.high is not None:
                given[name] += 1
                held[name] += bool(measure.low <= truths[name] <= measure.high)
    return {name: held[name] / given[name] for name in given}


def main() -> None:
    parser = argparse.ArgumentParser(description="Coverage of the report's 95% intervals.")
    parser.add_argument("--studies", type=int, default=500)
    studies = parser.parse_args().studies
    found = [coverage(people, items, studies) for people, items in DESIGNS]
    print(f"{'people x items':<28}{'true':>7}" + "".join(f"{f'{p} x {i}':>10}" for p, i in DESIGNS))
    for name, truth in true_values().items():
        shares = [f"{design[name]:.3f}" if name in design else "not run" for design in found]
        print(f"{name:<28}{truth:7.3f}" + "".join(f"{share:>10}" for share in shares))


if __name__ == "__main__":
    main()
