"""Memory against values that PyIBL computed. A history's rows are (time, option, outcome)."""

import json
from pathlib import Path

import pytest

from models_engine.ibl import Memory

CASES = json.loads(Path(__file__).with_name("oracle.json").read_text(encoding="utf-8"))["cases"]
DELAYED = [case for case in CASES if "delayed_updates" in case]


def remember(case, history):
    memory = Memory(decay=case["decay"], noise=0.0, temperature=case["temperature"])
    for time, option, outcome in history:
        memory.add(option, outcome=outcome, time=time)
    return memory


def assert_matches(memory, case):
    decision = memory.trace(case["expected"], case["query_time"])
    for option, expected in case["expected"].items():
        blended = pytest.approx(expected["blended_value"], abs=1e-9, rel=0)
        assert memory.blend(option, time=case["query_time"]) == blended
        assert decision.options[option].blended_value == blended
        for ours, theirs in zip(decision.options[option].instances, expected["instances"], strict=True):
            assert {name: getattr(ours, name) for name in theirs} == pytest.approx(theirs, abs=1e-9, rel=0)


def test_the_oracle_is_whole():
    assert (len(CASES), len(DELAYED)) == (25, 2)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_activations_probabilities_and_blends_match_pyibl(case):
    assert_matches(remember(case, case["history"]), case)


@pytest.mark.parametrize("case", DELAYED, ids=lambda case: case["name"])
def test_delayed_updates_match_pyibl(case):
    memory = remember(case, case["provisional_history"])
    options = {time: option for time, option, _ in case["provisional_history"]}
    for time, outcome in case["delayed_updates"]:
        memory.update(options[time], outcome, time)
    assert_matches(memory, case)
