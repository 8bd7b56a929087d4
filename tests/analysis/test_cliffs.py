import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from balance.analysis import cliffs


@given(st.lists(st.floats(-1e6, 1e6), min_size=1))
def test_the_monotone_fit_is_scipys(numbers):
    expected = optimize.isotonic_regression(numbers).x
    np.testing.assert_allclose(cliffs.isotonic(np.array(numbers)), expected, atol=1e-6)
