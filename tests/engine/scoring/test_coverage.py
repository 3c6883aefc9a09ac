import pytest

from benchmarks.interval_coverage import coverage


@pytest.mark.slow
def test_intervals_hold_the_true_value_at_40_people_and_30_items():
    held = coverage(people=40, items=30, studies=500, resamples=500)
    for name in (
        "people's accuracy",
        "model's accuracy",
        "agreement",
        "error consistency, people",
        "error consistency, model",
    ):
        assert 0.90 <= held[name] <= 0.99, name
