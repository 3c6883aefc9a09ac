import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.questions import Angle, Choice, Number, Option, Text

CHOICE = Choice(options=(Option(value="007", label="A"), Option(value="NA", label="B")))
AGE = Number(minimum=18, maximum=120, whole=True, decline=Option(value="not_said", label="No"))
FORMATS = [CHOICE, AGE, Number(minimum=-1, maximum=1), Angle(), Text(max_length=5)]


@pytest.mark.parametrize(
    ("answer_format", "typed", "stored"),
    [
        (CHOICE, "007", "007"),
        (AGE, " 34.0 ", "34"),
        (AGE, "not_said", "not_said"),
        (Number(minimum=-1, maximum=1), "-.5", "-0.5"),
        (Angle(), "360", "0"),
    ],
)
def test_an_answer_has_one_spelling(answer_format, typed, stored):
    assert answer_format.clean(typed) == stored


@pytest.mark.parametrize(
    ("answer_format", "typed", "cause"),
    [
        (CHOICE, "7", "one of 007, NA"),
        (AGE, "17", "from 18 to 120"),
        (AGE, "1e999", "from 18 to 120"),
        (AGE, "30.5", "whole number"),
        (AGE, "nan", "must be a number"),
        (AGE, "3_0", "must be a number"),
        (Angle(), "-1", "from 0 to 360"),
        (Text(max_length=5), "longer", "at most 5"),
    ],
)
def test_a_refusal_names_the_cause(answer_format, typed, cause):
    with pytest.raises(InputError, match=cause):
        answer_format.clean(typed)


@given(st.sampled_from(FORMATS), st.text(max_size=8) | st.floats().map(repr) | st.integers(0, 400).map(str))
def test_any_text_is_refused_or_settles_on_one_spelling(answer_format, typed):
    try:
        stored = answer_format.clean(typed)
    except InputError:
        return
    assert answer_format.clean(stored) == stored


@given(st.sampled_from(FORMATS), st.integers(0, 1000))
def test_a_guess_is_a_valid_answer(answer_format, seed):
    guess = answer_format.guess(np.random.default_rng(seed))
    assert answer_format.clean(guess) == guess


def test_an_angle_is_judged_the_short_way_round():
    assert Angle().error_deg("350", "10") == 20
    assert Angle().is_correct("347.5", "10")
    assert not Angle().is_correct("347", "10")


@pytest.mark.parametrize("value", [" a", "a\t"])
def test_an_option_that_would_not_survive_an_export_is_refused(value):
    with pytest.raises(InputError, match="spaces around it"):
        Option.read({"value": value, "label": "A"})


@pytest.mark.parametrize(
    ("values", "points"),
    [
        (["-1", "0", "2.5", "unsure"], {"-1": -1, "0": 0, "2.5": 2.5}),
        (["never", "5", "always"], {"never": 1, "5": 2, "always": 3}),
    ],
)
def test_a_scale_s_points_are_its_numbers_or_else_its_places(values, points):
    assert Choice(options=[{"value": value, "label": value} for value in values], scale=True).points == points
