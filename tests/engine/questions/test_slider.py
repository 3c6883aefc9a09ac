"""The slider's points, and what a model or a table may say of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.questions.formats.slider import Slider


@pytest.mark.parametrize(
    ("typed", "stored"), [("-1", "-1"), ("0.333333", "0.333333"), ("0.3333333333", "0.333333"), ("-0", "0")]
)
def test_an_answer_is_stored_as_its_point(typed, stored):
    assert Slider(minimum=-1, maximum=1, steps=6).clean(typed) == stored


@pytest.mark.parametrize(
    ("typed", "nearest"), [("101", "100"), ("-1", "0"), ("50.2", "50"), ("1e999", "100")]
)
def test_what_is_no_point_is_refused_with_the_nearest(typed, nearest):
    with pytest.raises(InputError, match=f"such as {nearest}$"):
        Slider().clean(typed)


@pytest.mark.parametrize("settings", [{"minimum": 100}, {"maximum": float("nan")}, {"steps": 0}])
def test_a_line_with_no_length_is_refused(settings):
    with pytest.raises(InputError):
        Slider.read(settings)


@given(st.floats(-1e5, 1e5), st.floats(0.02, 1e5), st.integers(1, 1000), st.floats(-1e9, 1e9))
def test_simulated_answers_are_valid_and_near_the_prediction(low, length, steps, prediction):
    slider, rng = Slider(minimum=low, maximum=low + length, steps=steps), np.random.default_rng(0)
    followed, guessed = slider.sample(prediction, rng), slider.guess(rng)
    assert (slider.clean(followed), slider.clean(guessed)) == (followed, guessed)
    assert abs(float(followed) - np.clip(prediction, low, low + length)) <= length / steps / 2 + 1e-6
