"""Simulated people who answer like a model, each with their own seed and parameters."""

import math
from dataclasses import dataclass

import numpy as np

from models_engine.catalog import OBSERVERS
from models_engine.gridworld.progress import Progress, map_with_progress
from models_engine.gridworld.seeding import next_seed
from models_engine.planning.contenders import Contender
from models_engine.planning.power.layout import Layout

KINDS_OF_PEOPLE = 48
DRAWS = 15
LAPSE_CONCENTRATION = 10
# The default utility stays fixed: the IBL observer jumps as it passes 1, and would be another model.
VARIED: dict[str, dict[str, tuple[float, float]]] = {
    "ibl": {"decay": (0, 10), "noise": (0.001, 10)},
    "bayesian": {"beta": (0, 50), "distance_weight": (0, 10)},
}


@dataclass(frozen=True, eq=False)
class Crowd:
    shares: list[np.ndarray]
    """For each script, [kind of person, question, option]."""
    layout: Layout
    lapse: float

    def answers(
        self, script: int, people: int, questions: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """[person, question]: the option chosen. `questions` picks from the script's, and may repeat."""
        shares, options = self.shares[script], self.layout.scripts[script].options[questions]
        cumulative = shares[:, questions].cumsum(-1)[rng.integers(len(shares), size=people)]
        own_draws, lapse_draws = rng.random((2, people, len(questions)))
        meant = np.minimum((cumulative <= own_draws[..., None]).sum(-1), options - 1)
        if not self.lapse:
            return meant
        lapses = rng.beta(
            LAPSE_CONCENTRATION * self.lapse, LAPSE_CONCENTRATION * (1 - self.lapse), (people, 1)
        )
        return np.where(lapse_draws < lapses, (own_draws * options).astype(int), meant)


def gather(
    truth: Contender,
    layout: Layout,
    *,
    lapse: float,
    spread: float,
    rng: np.random.Generator,
    progress: Progress | None = None,
    threads: int = 0,
) -> Crowd:
    """Nobody shares the contender's seed, or its simulation noise would pass for likeness to people."""
    # The other built-in models have nothing to vary, and give every seed the same answers.
    kinds = KINDS_OF_PEOPLE if truth.model in VARIED or truth.model not in OBSERVERS else 1
    each, settings = math.ceil(kinds / len(layout.scripts)), truth.settings

    def person() -> dict[str, float]:
        varied = VARIED.get(truth.model, {}).items()
        own = {
            name: float(np.clip(settings[name] * rng.lognormal(0, spread), *ends)) for name, ends in varied
        }
        return {**own, "seed": next_seed(rng) % 2**31, "draws": DRAWS}

    people = [(rows, truth.observer(**person())) for rows in layout.scripts for _ in range(each)]  # type: ignore[arg-type]
    # Only the gridworld observers are known to be safe on threads.
    threads = threads if truth.model in VARIED else 1
    shares = map_with_progress(
        lambda own: own[0].predicted_by(own[1], layout.block), people, progress, threads
    )
    return Crowd(
        [np.array(shares[start : start + each]) for start in range(0, len(people), each)], layout, lapse
    )
