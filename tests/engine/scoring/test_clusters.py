"""Asking the same thing again is no new evidence."""

import numpy as np
import pandas as pd
import pytest

from models_engine.errors import InputError
from models_engine.scoring import Dataset, score


def tables(rescuers, times, clustered=True):
    """Everyone gives the same answer each time that they are asked about a rescuer. So do two models."""
    rng = np.random.default_rng(0)
    answers = rng.choice(["a", "b"], (30, rescuers), p=[0.6, 0.4])
    asked = [(rescuer, f"r{rescuer}-{time}", time) for rescuer in range(rescuers) for time in range(times)]
    responses = [
        (
            f"p{person:02}",
            item,
            answers[person, rescuer],
            "a",
            f"r{rescuer}" * clustered,
            f"{rescuer // 3}.{time}",
        )
        for person in range(30)
        for rescuer, item, time in asked
    ]
    predictions = [
        (model, item, "b" if rescuer < wrong else "a")
        for model, wrong in (("good", 1), ("poor", 3))
        for rescuer, item, _ in asked
    ]
    return (
        pd.DataFrame(responses, columns=["participant", "item", "answer", "truth", "cluster", "position"]),
        pd.DataFrame(predictions, columns=["model", "item", "answer"]),
    )


def report(*arguments):
    return score(Dataset.from_frames(*tables(*arguments)), resamples=250)


def test_repeats_within_a_cluster_leave_the_intervals_as_they_were():
    once, repeated, naive = report(6, 1), report(6, 8), report(6, 8, False)
    for key in ("accuracy", "agreement", "log_loss", "calibrated_log_loss", "accuracy_less_people"):
        first, second, third = (own.groups[0].models["good"][key] for own in (once, repeated, naive))
        assert (second.low, second.high) == pytest.approx((first.low, first.high))
        assert third.high - third.low < 0.7 * (first.high - first.low)
    assert "48 items come from 6 clusters" in repeated.groups[0].notes[-1]
    # Each trial asks about all three rescuers of a mission, which joins them.
    assert "16 trials come from only 2 clusters" in repeated.blocks[0].notes[0]


def test_a_few_clusters_say_nothing_of_others():
    (group,) = report(3, 8).groups
    assert group.models["good"]["agreement"].note == "for these items only"
    assert "says nothing of others" in group.notes[-1]


def test_an_item_in_two_clusters_is_refused():
    responses, predictions = tables(3, 1)
    responses.loc[4, "cluster"] = "elsewhere"
    with pytest.raises(InputError, match="another cluster"):
        Dataset.from_frames(responses, predictions)
