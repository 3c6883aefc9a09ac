"""Statistical tests. Seeds are fixed, and each bound would fail a right implementation 1 time in 1,000."""

import math
from collections import Counter

import numpy as np
from scipy import stats

from models_engine.ibl import Memory

DRAWS = 4000
HISTORIES = {
    "a": [(1, 1.0), (6, 0.0), (7, 1.0)],
    "b": [(2, 0.0), (3, 0.9), (8, 0.9), (4, 0.2)],
    "c": [(5, 0.65)],
    "d": [(9, 0.6), (0, 0.7)],
}


def remembering(seed=0):
    memory = Memory(noise=0.25, seed=seed)
    for option, history in HISTORIES.items():
        for time, outcome in history:
            memory.add(option, outcome, time)
    return memory


def blends_by_numpy(option, draws, rng):
    outcomes = sorted({outcome for _, outcome in HISTORIES[option]})
    base = np.log([sum((10 - t) ** -0.5 for t, x in HISTORIES[option] if x == each) for each in outcomes])
    weights = np.exp((base + rng.logistic(0, 0.25, (draws, len(base)))) / (0.25 * math.sqrt(2)))
    return weights @ outcomes / weights.sum(axis=1)


def test_noise_is_logistic_and_fresh_for_each_instance_option_and_evaluation():
    memory = remembering()
    decisions = [memory.trace("ab", 10) for _ in range(DRAWS)]
    noise = np.array(
        [
            [
                each.activation - each.base_level
                for option in decision.options.values()
                for each in option.instances
            ]
            for decision in decisions
        ]
    )
    assert stats.kstest(noise.ravel(), stats.logistic(scale=0.25).cdf).pvalue > 0.001
    assert stats.kstest(noise.ravel(), stats.norm(scale=noise.std()).cdf).pvalue < 0.001
    correlations = np.corrcoef(np.hstack([noise[1:], noise[:-1]]).T)
    assert np.abs(correlations - np.eye(10)).max() < 4.3 / math.sqrt(DRAWS)


def test_blends_are_distributed_as_the_equations_say():
    memory = remembering()
    ours = [memory.blend("b", 10) for _ in range(DRAWS)]
    assert stats.ks_2samp(ours, blends_by_numpy("b", 100_000, np.random.default_rng(0))).pvalue > 0.001


def test_each_option_is_chosen_as_often_as_its_blend_is_the_highest():
    rng = np.random.default_rng(0)
    winners = np.argmax([blends_by_numpy(option, 400_000, rng) for option in HISTORIES], axis=0)
    memory = remembering()
    chosen = Counter(memory.choose(HISTORIES, 10) for _ in range(DRAWS))
    expected = DRAWS * np.bincount(winners) / len(winners)
    assert stats.chisquare([chosen[option] for option in HISTORIES], expected).pvalue > 0.001


def test_skipping_hopeless_options_never_changes_the_winner():
    memory = remembering()
    for _ in range(300):
        decision = memory.trace(HISTORIES, 10)
        assert decision.choice == max(HISTORIES, key=lambda option: decision.options[option].blended_value)


def test_ties_are_broken_evenly():
    memory = Memory(default_utility=1)
    memory.add("worse", 0, 1)
    chosen = Counter(memory.choose(["a", "worse", "b", "c"], 2) for _ in range(DRAWS))
    assert set(chosen) == {"a", "b", "c"}
    assert stats.chisquare(list(chosen.values())).pvalue > 0.001


def test_a_seed_fixes_the_noise():
    assert remembering(1).blend("a", 10) == remembering(1).blend("a", 10) != remembering(2).blend("a", 10)
