import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.tables import categories, flags, numbers, read_table


def column(*cells):
    return read_table("\n".join(["id;x", *(f"1;{cell}" for cell in cells)]).encode(), "file.csv")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0,25", "-1,5", ",5"], [0.25, -1.5, 0.5]),
        (["1e-3", "1,5E+2", "−2", "+3"], [0.001, 150, -2, 3]),
        (["１２．５", "－３"], [12.5, -3]),
        (["25%", "12,5 %"], [0.25, 0.125]),
        (["1,250", "0.5"], [1250, 0.5]),
        (["1,250", "0,5"], [1.25, 0.5]),
        (["1.250", "0,5"], [1250, 0.5]),
        (["1.250", "7"], [1.25, 7]),
        (["1,234.5", "1,234,567"], [1234.5, 1234567]),
        (["1.234,5", "1 234", "1'234"], [1234.5, 1234, 1234]),
        (["1.250", "1.234.567"], [1250, 1234567]),
        (["", "NA", "inf", "1e999", "1_0", "1.2.3"], [np.nan] * 6),
    ],
)
def test_numbers(cells, values):
    assert numbers(column(*cells), "x") == pytest.approx(values, nan_ok=True)


def test_an_ambiguous_number_is_refused_unless_it_cannot_be_thousands():
    with pytest.raises(InputError, match=r"file\.csv, row 3: the x '1,250' could mean 1250 or 1\.25"):
        numbers(column("7", "1,250"), "x")
    assert numbers(column("1,000"), "x", thousands=False) == [1]


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5), st.sampled_from(".,")
)
def test_any_float_comes_back_with_either_mark(values, mark):
    cells = [repr(value).replace(".", mark) for value in (0.5, *values)]
    assert numbers(column(*cells), "x").tolist() == [0.5, *values]


def test_flags():
    assert flags(column("1", "TRUE", "no", "0,0", ""), "x") == pytest.approx(
        [1, 1, 0, 0, np.nan], nan_ok=True
    )
    with pytest.raises(InputError, match=r"file\.csv, row 3: x must be 1 or 0 .* not '2'"):
        flags(column("1", "2"), "x")


def test_both_spellings_of_an_accent_are_one_value():
    assert list(categories(["café", "cafe\u0301 "]).categories) == ["café"]
