import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.gridworld import IBLAgent, generate_world
from models_engine.ibl import Memory
from models_engine.ibl.store import FEWEST_STAMPS, YOUNGEST, exponentials


def blend_by_the_equations(history, time, decay, temperature):
    strengths = {}
    for stamp, outcome in history:
        strengths[outcome] = strengths.get(outcome, 0) + (time - stamp) ** -decay
    weights = {outcome: strength ** (1 / temperature) for outcome, strength in strengths.items()}
    return sum(outcome * weight for outcome, weight in weights.items()) / sum(weights.values())


@given(
    history=st.lists(st.tuples(st.integers(0, 50), st.sampled_from([-1.0, 0.0, 0.3, 2.0])), min_size=1),
    time=st.sampled_from([51, 2**16 - 1, 2**16, 2**16 + 1, 2**31 - 1]),
    decay=st.floats(0, 2),
    temperature=st.floats(0.2, 3),
)
def test_a_blend_follows_the_equations_in_any_order_and_at_any_lag(history, time, decay, temperature):
    memory = Memory(decay=decay, noise=0, temperature=temperature)
    for stamp, outcome in history:
        memory.add("a", outcome, stamp)
    expected = blend_by_the_equations(history, time, decay, temperature)
    assert memory.blend("a", time) == pytest.approx(expected, abs=1e-12)


def test_nothing_is_lost_as_a_memory_grows_and_is_revised():
    rng = np.random.default_rng(0)
    memory = Memory(noise=0, temperature=0.5, default_utility=0.5)
    histories = {}
    for time in range(1, 4000):
        option = int(rng.integers(300)) if time % 2 else 0
        histories.setdefault(option, {0: 0.5})[time] = float(rng.integers(40))
        memory.add(option, histories[option][time], time)
        if time % 3 == 0:
            earlier = int(rng.choice(list(histories[option])[1:]))
            histories[option][earlier] = float(rng.integers(40))
            memory.update(option, histories[option][earlier], earlier)
    for option, history in histories.items():
        expected = blend_by_the_equations(history.items(), 4000, 0.5, 0.5)
        assert memory.blend(option, 4000) == pytest.approx(expected, abs=1e-9)


def test_the_default_utility_is_a_permanent_instance_at_time_0():
    memory = Memory(noise=0, temperature=1, default_utility=3)
    assert memory.blend("untried", 1) == 3
    memory.add("tried", 0, time=3)
    assert memory.blend("tried", 4) == pytest.approx(3 * 0.5 / (0.5 + 1))


def test_an_outcome_that_was_updated_away_is_not_retrieved():
    memory = Memory()
    memory.add("a", 100, time=1)
    memory.update("a", -1, time=1)
    assert memory.blend("a", 2) == -1
    assert [each.outcome for each in memory.trace(["a"], 2).options["a"].instances] == [-1]


def test_a_trace_is_the_choice_that_would_have_been_made():
    def memory():
        made = Memory(default_utility=0.5, seed=4)
        for time in range(1, 30):
            made.add("abc"[time % 3], time % 4 / 3, time)
        return made

    choosing, tracing = memory(), memory()
    decisions = [tracing.trace("abc", 30) for _ in range(200)]
    assert [each.choice for each in decisions] == [choosing.choose("abc", 30) for _ in range(200)]
    assert {each.choice for each in decisions} == set("abc")


def test_a_trace_is_a_table_with_a_row_per_instance():
    memory = Memory(noise=0, temperature=1)
    for time, (option, outcome) in enumerate([("a", 1), ("b", 0), ("a", 0), ("a", 1)]):
        memory.add(option, outcome, time)
    table = memory.trace("ab", 4).table()
    assert table[["option", "outcome", "times", "chosen"]].to_numpy().tolist() == [
        ["a", 0, (2,), True],
        ["a", 1, (0, 3), True],
        ["b", 0, (1,), False],
    ]


@pytest.mark.parametrize("decay", [0, 10])
@pytest.mark.parametrize("temperature", [5e-324, 1e308])
def test_extreme_settings_give_a_value_between_the_outcomes(decay, temperature):
    memory = Memory(decay=decay, noise=10, temperature=temperature)
    memory.add("a", 1e100, 0)
    memory.add("a", -1e100, 2**31 - 2)
    assert all(-1e100 <= memory.blend("a", 2**31 - 1) <= 1e100 for _ in range(50))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"noise": -0.1}, "noise"),
        ({"noise": math.nan}, "noise"),
        ({"noise": 0}, "give a temperature"),
        ({"temperature": 0}, "temperature"),
        ({"decay": -1}, "decay"),
        ({"decay": 1e6}, "decay"),
        ({"default_utility": math.inf}, "default_utility"),
        ({"seed": -1}, "seed"),
        ({"seed": 2**64}, "seed"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, cause):
    with pytest.raises(InputError, match=cause):
        Memory(**settings)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda memory: memory.add("a", math.nan, 1), "An outcome must be a number"),
        (lambda memory: memory.add("a", "1", 1), "An outcome must be a number"),
        (lambda memory: memory.add("a", 1, -1), "A time must be a whole number"),
        (lambda memory: memory.add("a", 1, 1.5), "A time must be a whole number"),
        (lambda memory: memory.blend("a", math.inf), "A time must be a whole number"),
        (lambda memory: memory.blend("a", 5), "must be after 5"),
        (lambda memory: memory.blend("b", 6), "Nothing is known of 'b'"),
        (lambda memory: memory.choose([], 6), "at least one option"),
        (lambda memory: memory.choose("aa", 6), "no option twice"),
        (lambda memory: memory.update("a", 0, 4), "Nothing was added for 'a' at time 4"),
    ],
)
def test_a_bad_call_is_refused_and_changes_nothing(call, cause):
    memory = Memory()
    memory.add("a", 2, time=5)
    with pytest.raises(InputError, match=cause):
        call(memory)
    assert memory.blend("a", 6) == 2


@pytest.mark.parametrize("decay", [0, 1e-4, 0.05, 0.2, 0.5, 1, 2, 5, 10])
@pytest.mark.parametrize("longest", [502, 155_001, 4_000_001])
def test_the_exponentials_are_the_power_law_at_every_lag_that_is_folded(decay, longest):
    rates, weights, _ = exponentials(decay, longest)
    lags = np.geomspace(YOUNGEST, longest, 2000)
    assert np.exp(-np.outer(lags, rates)) @ weights == pytest.approx(lags**-decay, rel=1e-9, abs=0)


@pytest.mark.parametrize(("decay", "utility"), [(0.5, 0.1), (0.5, 1.0), (0, 1.0), (1.5, 2.0)])
def test_deep_in_a_long_play_each_activation_is_within_a_billionth_of_the_exact_sum(decay, utility):
    world, agent = generate_world(np.random.default_rng(1)), IBLAgent(decay=decay, default_utility=utility)
    for episode in (400, 1500, 2999):
        decision = agent.trace(world, (1, 0, 0, 0), episode=episode, step=0, episodes=3000)
        instances = [each for option in decision.options.values() for each in option.instances]
        assert max(len(each.times) for each in instances) > FEWEST_STAMPS
        for each in instances:
            exact = math.fsum((decision.time - stamp) ** -decay for stamp in each.times)
            assert each.base_level == pytest.approx(math.log(exact), rel=0, abs=1e-9)


def test_a_tally_counts_the_choices_that_choose_would_make():
    one, other = (Memory(default_utility=1, seed=3) for _ in range(2))
    for memory in (one, other):
        for time, option in enumerate("abcab", 1):
            memory.add(option, 0, time)
    for _ in range(2):
        chosen = [one.choose("abc", 6) for _ in range(50)]
        assert other.tally("abc", 6, 50) == [chosen.count(option) for option in "abc"]
    with pytest.raises(InputError, match="at least one choice"):
        other.tally("abc", 6, 0)
