"""The Bayesian observer's predictions at any rationality. They are exact at the nodes."""

import numpy as np

from models_engine.fitting.cells import OPTIONS, Cells
from models_engine.fitting.surface import Axis, Polynomial, Surface, grid
from models_engine.gridworld.episode import GridWalk
from models_engine.observers.bayesian import BayesianObserver, log_policies

BETA = Axis("beta", 0.1, 10.0)
AXES = (BETA,)
NODES = 19


def bayesian_surfaces(cells: Cells) -> list[Surface]:
    numbers: dict[GridWalk, int] = {}
    situations = [
        (numbers.setdefault(evidence, len(numbers)), 1 + observer.times_sought(evidence))
        for observer, evidence in cells.situations(BayesianObserver())
    ]
    evidence_of, priors = map(np.array, zip(*situations, strict=True))
    polynomial, nodes = Polynomial([NODES - 1], total=NODES - 1), grid([NODES])
    predicted = []
    for beta in map(BETA.value, nodes[:, 0]):
        conduct = np.array([_conduct(evidence, beta) for evidence in numbers])
        predicted.append(cells.probabilities(priors, conduct[evidence_of]))
    exact = np.tensordot(polynomial.least_squares(nodes), np.array(predicted), 1)
    return [Surface(AXES, polynomial, np.stack([exact, np.zeros_like(exact)], axis=1))]


def _conduct(evidence: GridWalk, beta: float) -> np.ndarray:
    """[place sought, 4 actions then 4 places], each row weighted as by an observer with no history."""
    posterior = BayesianObserver(beta=beta).forecast(evidence).places
    policies = np.exp(log_policies(evidence.world, evidence.position, beta))
    return posterior[:, None] * np.hstack([policies, np.eye(OPTIONS)])
