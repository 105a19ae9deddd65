import numpy as np
import pytest
from scipy.stats import rankdata

from adalda.methods.ranks import midranks


@pytest.mark.parametrize("levels", [1, 3, 1000])
@pytest.mark.parametrize("order", ["C", "F"])
def test_against_scipy(levels, order):
    values = np.random.default_rng(0).integers(levels, size=(30, 7)).astype(float, order)
    values[:4, 2] = np.inf
    np.testing.assert_array_equal(midranks(values), rankdata(values, axis=0))
