import numpy as np
import pytest

from adalda import ADAM, LPD, LPDCV, AdaLDA, FactorAdaLDA


@pytest.fixture(params=[AdaLDA, ADAM, LPD, LPDCV, FactorAdaLDA])
def kind(request):
    return request.param


@pytest.fixture(params=[ADAM, FactorAdaLDA])
def gap_kind(request):
    return request.param


@pytest.fixture
def draw():
    """Classes that each shift five features of their own, over one shared factor."""

    def sample(n=80, p=200, classes=2, shift=1.5, gaps=0.0, seed=0):
        rng = np.random.default_rng(seed)
        y = np.arange(n) % classes
        X = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))
        for k in range(1, classes):
            X[y == k, 5 * k - 5 : 5 * k] += shift
        X[rng.random(X.shape) < gaps] = np.nan
        return X, y

    return sample
