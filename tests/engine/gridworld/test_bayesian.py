"""The Bayesian observer against enumeration, which shares no code with it beyond a single step."""

import math
from functools import cache
from itertools import product

import numpy as np
import pytest

from models_engine.gridworld import ACTIONS, COLOURS, Episode, generate_world
from models_engine.gridworld.questions import GOAL, NEXT_ACTION
from models_engine.observers.bayesian import BayesianObserver


def joint_by_enumeration(world, counts, beta, distance_weight, length):
    """P(goal, actions) for every sequence of that length, or shorter if it ends on an object."""

    def fewest_steps(cell, target, visited):
        if cell in world.objects:
            return 0 if cell == target else math.inf
        onward = {world.step(cell, action) for action in ACTIONS} - visited - {cell}
        return 1 + min((fewest_steps(each, target, visited | {cell}) for each in onward), default=math.inf)

    distance = cache(lambda cell, target: fewest_steps(cell, target, frozenset()))
    priors = [
        (1 + count) * math.exp(-distance_weight * distance(world.start, target))
        for count, target in zip(counts, world.objects, strict=True)
    ]
    joint = {}
    for (goal, target), actions in product(enumerate(world.objects), product(ACTIONS, repeat=length)):
        probability, cell, taken = priors[goal] / sum(priors), world.start, ()
        while len(taken) < length and cell not in world.objects:
            weights = {each: math.exp(-beta * distance(world.step(cell, each), target)) for each in ACTIONS}
            action = actions[len(taken)]
            probability *= weights[action] / sum(weights.values())
            cell, taken = world.step(cell, action), (*taken, action)
        joint[goal, taken] = probability
    return joint


@pytest.mark.parametrize(
    ("seed", "beta", "distance_weight"), [(0, 2, 0.5), (1, 0.3, 0), (2, 5, 2), (3, 2, 0.5)]
)
def test_goals_and_next_actions_match_brute_force_on_tiny_grids(seed, beta, distance_weight):
    world = generate_world(np.random.default_rng(seed), size=6, max_obstacles=3)
    observer = BayesianObserver(beta=beta, distance_weight=distance_weight)
    counts = (2, 0, 1, 0)
    for target, count in zip(world.objects, counts, strict=True):
        actions = []
        while (cell := world.path(actions)[-1]) != target:
            actions.append(world.actions_towards(cell, target)[0])
        for _ in range(count):
            observer.observe(Episode(world=world, actions=actions))
    joint = joint_by_enumeration(world, counts, beta, distance_weight, length=4)
    assert sum(joint.values()) == pytest.approx(1)

    for seen in sorted({actions[:steps] for _, actions in joint for steps in range(len(actions))}):
        goals, next_actions = dict.fromkeys(COLOURS, 0), dict.fromkeys(ACTIONS, 0)
        fitting = {key: p for key, p in joint.items() if key[1][: len(seen)] == seen}
        for (goal, actions), probability in fitting.items():
            goals[COLOURS[goal]] += probability / sum(fitting.values())
            next_actions[actions[len(seen)]] += probability / sum(fitting.values())
        evidence = Episode(world=world, actions=seen)
        assert observer.predict(evidence, GOAL) == pytest.approx(goals, abs=1e-12)
        assert observer.predict(evidence, NEXT_ACTION) == pytest.approx(next_actions, abs=1e-12)


def test_a_long_unlikely_path_still_gives_probabilities(world):
    evidence = Episode(world=world, actions=("left",) * 1000)
    prediction = BayesianObserver(beta=50, distance_weight=10).predict(evidence, GOAL)
    assert sum(prediction.values()) == pytest.approx(1)
