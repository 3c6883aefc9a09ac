"""Simulated people who answer like a model, each with their own seed and parameters."""

import math
from dataclasses import dataclass

import numpy as np

from models_engine.catalog import observer_class
from models_engine.planning.contenders import Contender
from models_engine.planning.power.layout import Layout
from models_engine.progress import Progress, map_with_progress
from models_engine.questions import Observer
from models_engine.seeds import next_seed

KINDS_OF_PEOPLE = 48
LAPSE_CONCENTRATION = 10


@dataclass(frozen=True, eq=False)
class Population:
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


def simulate_population(
    truth: Contender,
    layout: Layout,
    *,
    lapse: float,
    spread: float,
    rng: np.random.Generator,
    progress: Progress | None = None,
    threads: int = 0,
) -> Population:
    """Nobody shares the contender's seed, or its simulation noise would pass for likeness to people."""
    model = observer_class(truth.model)
    kinds = 1 if model.varies_between_people == {} else KINDS_OF_PEOPLE
    each, settings = math.ceil(kinds / len(layout.scripts)), truth.settings

    def person() -> Observer:
        personal = {
            name: float(np.clip(settings[name] * rng.lognormal(0, spread), *ends))
            for name, ends in (model.varies_between_people or {}).items()
        }
        return truth.observer(seed=next_seed(rng) % 2**31, **personal, **model.rough_parameters)

    people = [(rows, person()) for rows in layout.scripts for _ in range(each)]
    threads = threads if model.is_thread_safe else 1
    shares = map_with_progress(
        lambda pair: pair[0].predicted_by(pair[1], layout.block), people, progress, threads
    )
    return Population(
        [np.array(shares[start : start + each]) for start in range(0, len(people), each)], layout, lapse
    )
