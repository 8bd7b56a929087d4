from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance import InputError, seeds
from balance.params import Param, parse_values, show

GAP = Param("gap", 150.0, 0, 1000, "px")
PRESETS = {"easy": {"gap": 300.0}, "normal": {"gap": 150.0}, "hard": {"gap": 75.0}}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("50:400:25", list(range(50, 401, 25))),
        ("37.5:600:x2", [37.5, 75, 150, 300, 600]),
        ("0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("50:100:30", [50, 80]),
        ("300, 75,150,", [75, 150, 300]),
        ("75;150", [75, 150]),
        ("Easy,normal,HARD", [75, 150, 300]),
        ("hard,100", [75, 100]),
        (" 50 : 100 : X2 ", [50, 100]),
        ("1e2", [100]),
        ([3, 1.5], [1.5, 3]),
        (np.array([2, 1]), [1, 2]),
        (range(3), [0, 1, 2]),
        (7, [7]),
    ],
)
def test_values(text, values):
    assert list(parse_values(GAP, text, PRESETS)) == values


@given(st.integers(0, 5000), st.integers(1, 500), st.integers(0, 100))
def test_a_range_of_decimals_keeps_both_ends(low, step, count):
    exact = [float(Fraction(low + step * index, 100)) for index in range(count + 1)]
    assert list(parse_values(GAP, f"{exact[0]}:{exact[-1]}:{step / 100}", {})) == exact


@given(st.text("0123456789.:,x-e ;nai_", max_size=14))
def test_any_text_gives_values_in_bounds_or_a_refusal(text):
    try:
        values = parse_values(GAP, text, PRESETS)
    except InputError:
        return
    assert values
    assert all(0 <= value <= 1000 for value in values)


@given(st.floats(0, 1000))
def test_a_shown_value_reads_back_exactly(value):
    assert GAP.check(show(value)) == value


def test_whole_numbers_booleans_and_text_keep_their_type():
    assert parse_values(Param("n", 1), "2:8:x2", {}) == (2, 4, 8)
    assert parse_values(Param("on", True), "False,yes", {}) == (False, True)
    assert parse_values(Param("mode", "a"), "b, a:1", {}) == ("b", "a:1")
    with pytest.raises(InputError, match="whole numbers"):
        parse_values(Param("n", 1), "1:2:0.5", {})


@given(st.integers(0, seeds.MAX_SEED))
def test_a_sweeps_seeds_never_trained_or_chose_an_agent(seed):
    own, next_one = seeds.sweep_seeds(seed, 1000), seeds.sweep_seeds(seed + 1, 1000)
    assert 0 <= own.min() <= own.max() < seeds.TRAINING.start
    assert seeds.TRAINING.stop <= seeds.validation_seeds(10).min() < 2**32
    assert not set(own) & set(next_one)
