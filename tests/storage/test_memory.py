import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from adalda import AdaLDA, FactorAdaLDA
from benchmarks.measure import peak_bytes


def peak_of_fit(estimator, X, y):
    estimator().fit(X[:40, :300], y[:40])  # Compiling allocates too.
    return peak_bytes(lambda: estimator().fit(X, y))


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
@pytest.mark.parametrize("order", "CF")
def test_narrow_types_are_never_widened_whole(dtype, order):
    y = np.arange(400) % 2
    X = np.random.default_rng(0).integers(100, size=(400, 100_000), dtype=np.int16)
    X[y == 1, :10] += 40
    X = np.asarray(X, dtype, order)
    assert peak_of_fit(AdaLDA, X, y) < 4 * X.size / 3


@pytest.mark.parametrize("estimator", [AdaLDA, FactorAdaLDA])
def test_tall_sparse_data_is_never_made_dense(estimator):
    rng, n, p = np.random.default_rng(0), 6000, 30_000
    y, rows = np.arange(n) % 2, np.repeat(np.arange(n), 100)
    columns = rng.integers(p, size=len(rows))
    columns[::100] = 5 * y + rng.integers(8, size=n)
    X = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(n, p))
    assert peak_of_fit(estimator, X, y) < 8 * n * min(n, p) * 0.8


@pytest.mark.parametrize("estimator", [AdaLDA, FactorAdaLDA])
def test_a_job_too_large_for_memory_is_refused_before_it_starts(estimator):
    X = da.zeros((400, 10**10), chunks=(400, 10**8))
    with pytest.raises(MemoryError, match="fewer classes"):
        estimator().fit(X, np.arange(400) % 100)
