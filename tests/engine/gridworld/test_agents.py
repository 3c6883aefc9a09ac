import math
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from models_engine.errors import InputError
from models_engine.gridworld import ACTIONS, IBLAgent, QLearningAgent, RandomAgent, Rules, generate_world
from models_engine.ibl import Memory

BLUE, GREEN = (1, 0, 0, 0), (0, 1, 0, 0)
AGENTS = [RandomAgent(), QLearningAgent(), IBLAgent()]


def steps_of(play, index):
    episode = play.episode(index)
    return [(*cells, action) for cells, action in zip(pairwise(episode.path), episode.actions, strict=True)]


@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: type(agent).__name__)
def test_episodes_follow_the_worlds_rules_and_the_seed(agent):
    world = generate_world(np.random.default_rng(1))
    play = agent.play(world, BLUE, episodes=60, seed=3)
    episodes = [play.episode(index) for index in range(60)]
    assert [4 if each.consumed is None else each.place_reached for each in episodes] == play.places.tolist()
    assert all(each.consumed or len(each.actions) == 31 for each in episodes)
    visits = np.zeros((11, 11), int)
    np.add.at(visits, tuple(np.transpose([cell for each in episodes for cell in each.path[1:]])), 1)
    assert (play.visit_counts() == visits).all()
    assert (agent.play(world, BLUE, episodes=60, seed=3).actions == play.actions).all()
    assert (agent.play(world, BLUE, episodes=60, seed=4).actions != play.actions).any()


def test_a_random_agent_keeps_to_one_drawn_policy(world):
    counts = RandomAgent().play(world, BLUE, episodes=5000, seed=7).first_action_counts()
    assert stats.chisquare(counts, 5000 * np.random.default_rng(7).dirichlet(np.ones(4))).pvalue > 0.001


@pytest.mark.parametrize("charge", [False, True])
def test_without_exploration_every_q_learning_action_is_greedy_by_the_textbook_update(world, charge):
    rewards = (0.03, 0.0, 0.02, -0.1)
    agent = QLearningAgent(epsilon=0, rules=Rules(max_steps=6, charge_last_move=charge))
    play = agent.play(world, rewards, episodes=300)
    table = np.zeros((7, 7, 4))
    for index in range(300):
        for cell, after, action in steps_of(play, index):
            values, taken = table[cell], ACTIONS.index(action)
            assert values[taken] == pytest.approx(values.max(), abs=1e-12)
            if after in world.objects:
                target = rewards[world.objects.index(after)] - 0.01 * charge
            else:
                target = (-0.05 if after == cell else -0.01) + 0.95 * table[after].max()
            values[taken] += 0.1 * (target - values[taken])


def test_a_q_learner_explores_at_its_rate_and_demonstrates_without_exploring(drawn):
    world = drawn("Sb..", "....", "....", "gop.")
    frozen = QLearningAgent(epsilon=0.2).play(world, BLUE, frozen_episodes=5000)[500:]
    assert stats.chisquare(frozen.first_action_counts(), [250, 4250, 250, 250]).pvalue > 0.001
    walks = {QLearningAgent(epsilon=0.9).demonstrate(world, BLUE, seed=seed).actions for seed in range(20)}
    assert walks == {("right",)}


@pytest.mark.parametrize("default_utility", [0.1, 1.0])
def test_the_ibl_agent_makes_the_decisions_of_a_memory_with_delayed_equal_credit(world, default_utility):
    rewards = (1.0, 0.2, 0.0, 0.0)
    agent = IBLAgent(default_utility=default_utility, rules=Rules(max_steps=8))
    play = agent.play(world, rewards, episodes=120, frozen_episodes=20, seed=5)
    assert play.places.min() < play.places.max() == 4, (
        "the play must hold both credited episodes and time-outs"
    )
    memory, time = Memory(default_utility=default_utility, seed=5), 1
    for index in range(140):
        moves = []
        for step, (cell, after, action) in enumerate(steps_of(play, index)):
            decision = memory.trace([(cell, each) for each in ACTIONS], time)
            assert decision.choice == (cell, action)
            if index in (0, 60, 130):
                traced = agent.trace(
                    world, rewards, episode=index, step=step, episodes=120, frozen_episodes=20, seed=5
                )
                assert (traced.time, traced.choice) == (time, action)
                for ours, expected in zip(traced.options.values(), decision.options.values(), strict=True):
                    assert [each.times for each in ours.instances] == [
                        each.times for each in expected.instances
                    ]
                    assert ours.blended_value == pytest.approx(expected.blended_value, abs=1e-12)
            if index >= 120:
                continue
            if after in world.objects:
                value = rewards[world.objects.index(after)]
                memory.add((cell, action), value, time)
                for option, stamp in moves:
                    memory.update(option, value, stamp)
            else:
                memory.add((cell, action), -0.05 if after == cell else -0.01, time)
                moves += [((cell, action), time)] * (after != cell)
            time += 1


def test_an_ibl_agent_learns_its_object_and_then_a_new_one(world):
    play = IBLAgent().relearn(world, BLUE, GREEN, episodes=400)
    assert (play[:400].actions == IBLAgent().play(world, BLUE, episodes=400).actions).all()
    assert (play[300:400].place_counts().argmax(), play[700:].place_counts().argmax()) == (0, 1)


@pytest.mark.parametrize(
    "parameters",
    [
        {"decay": 10, "noise": 0.001},
        {"decay": 0, "noise": 10, "default_utility": 100},
        {"default_utility": -100, "rules": Rules(max_steps=200, move_cost=0, bump_cost=0)},
        {"default_utility": -0.01, "rules": Rules(max_steps=1)},
    ],
)
def test_extreme_ibl_parameters_give_finite_values(world, parameters):
    decision = IBLAgent(**parameters).trace(world, (1e6, -1e6, -0.01, 0), episode=49, step=0, episodes=50)
    assert all(math.isfinite(option.blended_value) for option in decision.options.values())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda world: IBLAgent(noise=-1), "noise"),
        (lambda world: IBLAgent(noise=0), "noise"),
        (lambda world: IBLAgent(decay=math.nan), "decay"),
        (lambda world: IBLAgent(rules={"max_steps": 0}), "rules.max_steps"),
        (lambda world: QLearningAgent(epsilon=2), "epsilon"),
        (lambda world: RandomAgent(concentration=0), "concentration"),
        (lambda world: IBLAgent().play(world, (1, 0, 0)), "rewards"),
        (lambda world: IBLAgent().play(world, (math.nan, 0, 0, 0)), "rewards"),
        (lambda world: IBLAgent().play(world, BLUE, episodes=0), "episodes"),
        (lambda world: IBLAgent().play(world, BLUE, episodes=10**9), "episodes"),
        (lambda world: IBLAgent().play(world, BLUE, seed=-1), "seed"),
        (lambda world: IBLAgent().trace(world, BLUE, episode=500, step=0), "episodes run from 0 to 499"),
        (lambda world: IBLAgent().trace(world, BLUE, episode=0, step=31), "Episode 0 has steps"),
    ],
)
def test_bad_parameters_are_refused_by_name(world, call, cause):
    with pytest.raises(InputError, match=cause):
        call(world)
