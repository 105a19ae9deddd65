import numpy as np
import pytest
from scipy.optimize import nnls

from adalda.methods.nonnegative import nonnegative_minimum


@pytest.mark.parametrize("size", [1, 3, 8, 15])
@pytest.mark.parametrize("shared", [0, 30])
def test_against_lawson_and_hanson(size, shared):
    random = np.random.default_rng(0)
    for _ in range(50):
        A = random.normal(size=(40, size)) + shared * random.normal(size=(40, 1))
        y = random.normal(size=40)
        np.testing.assert_allclose(nonnegative_minimum(A.T @ A, A.T @ y), nnls(A, y)[0], atol=1e-9)
