"""Every kind of storage against plain NumPy, and every estimator on every kind."""

import anndata
import dask.array as da
import numpy as np
import pytest
import zarr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

from adalda import ADAM, LPDCV, AdaLDA, FactorAdaLDA
from adalda.moments import spectrum
from adalda.storage import local, store


def scrambled(X):
    """CSR whose entries are unsorted, and each split in two."""
    X = sparse.csr_array(X[:, ::-1])
    columns = np.repeat(X.shape[1] - 1 - X.indices, 2)
    return sparse.csr_array((np.repeat(X.data / 2, 2), columns, 2 * X.indptr), shape=X.shape)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def backed(X, folder):
    anndata.AnnData(X).write_h5ad(folder / "X.h5ad")
    return anndata.read_h5ad(folder / "X.h5ad", backed="r")


def of_unknown_size(X):
    X = da.from_array(X, chunks=(25, 40))
    return X[da.ones(len(X), dtype=bool, chunks=25)]


KINDS = {
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "scrambled": scrambled,
    "zarr": lambda X: zarr.array(X, chunks=(16, 32)),
    "dask rows": lambda X: da.from_array(X, chunks=(17, -1)),
    "dask columns": lambda X: da.from_array(X, chunks=(-1, 31)),
    "dask unknown": of_unknown_size,
}
IN_FILES = {
    "memory map": mapped,
    "anndata": lambda X, _: anndata.AnnData(sparse.csr_matrix(X)),
    "backed dense": backed,
    "backed csr": lambda X, folder: backed(sparse.csr_matrix(X), folder),
    "backed csc": lambda X, folder: backed(sparse.csc_matrix(X), folder),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(local, "_BLOCK_VALUES", 400)
    for name, size in ("_VALUES_AT_ONCE", 300), ("_VALUES_PER_TASK", 700), ("_VALUES_PER_SUM", 1):
        monkeypatch.setattr(f"adalda.storage.sparse.{name}", size)


def counts(seed, n=60, p=100, gaps=0.0):
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    rates = 1 + 3 * (np.arange(p) // 4 == y[:, None])
    X = rng.poisson(rates * rng.lognormal(0, 0.3, (n, 1))) * rng.uniform(0.9, 1.1, (n, p))
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**6), st.integers(13, 60), st.integers(1, 90), st.sampled_from([1, 2, 9]))
def test_operations_against_numpy(kind, seed, n, p, c):
    X, y = counts(seed, n, p, gaps=0.1)
    X[:3], y[5] = 1.0, -1
    rng, matrix = np.random.default_rng(seed), store(KINDS[kind](X))
    center, U, V = rng.normal(size=p), rng.normal(size=(n, c)), rng.normal(size=(c, p))
    Z = np.nan_to_num(X - center)
    means = np.array([np.nanmean(X[y == k], axis=0) for k in range(3)])
    found = matrix.class_statistics(y, 3)
    for actual, expected in [
        (found.counts, [(~np.isnan(X[y == k])).sum(axis=0) for k in range(3)]),
        (found.means, means),
        (found.squares, np.nansum((X - means[y])[y >= 0] ** 2, axis=0)),
        (matrix.overall_statistics().means, [np.nanmean(X, axis=0)]),
        (matrix.overall_statistics().squares, np.nansum((X - np.nanmean(X, axis=0)) ** 2, axis=0)),
        (matrix.transposed_product(U, center), U.T @ Z),
        (matrix.product(V, center), Z @ V.T),
        (matrix.gram(center, V[0]), Z * V[0] ** 2 @ Z.T),
        (matrix.columns(np.array([p - 1, 0])), X[:, [p - 1, 0]]),
        (matrix.seen(), ~np.isnan(X)),
        (matrix.transformed(lambda x, at: x * V[0][at]).columns(np.arange(p)), X * V[0]),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("kind", [*KINDS, *IN_FILES])
@pytest.mark.parametrize(("estimator", "gaps"), [(AdaLDA, 0), (ADAM, 0.1), (FactorAdaLDA, 0.1)])
def test_estimators_give_the_dense_answer(kind, estimator, gaps, tmp_path):
    X, y = counts(0, gaps=gaps)
    stored = KINDS[kind](X) if kind in KINDS else IN_FILES[kind](X, tmp_path)
    expected = estimator().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        estimator().fit(stored, y).predict_proba(stored), expected, atol=1e-6
    )


@pytest.mark.parametrize("estimator", [AdaLDA, LPDCV, FactorAdaLDA])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int64])
@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_narrow_types_give_the_float64_answer(estimator, dtype, wrap):
    X, y = counts(1)
    X = np.round(10 * X)
    model = estimator().fit(wrap(X.astype(dtype)), y)
    np.testing.assert_allclose(
        model.predict_proba(X), estimator().fit(X, y).predict_proba(X), atol=1e-4
    )


def test_transform_keeps_the_kind_of_storage():
    X, y = counts(2)
    model = AdaLDA().fit(X, y)
    np.testing.assert_array_equal(model.transform(da.from_array(X)).compute(), X[:, model.support_])
    cells = anndata.AnnData(X)
    np.testing.assert_array_equal(model.fit(cells, y).transform(cells).X, X[:, model.support_])


def test_the_callers_sparse_matrix_is_left_as_it_was():
    X, y = counts(2)
    given = scrambled(X)
    before = given.data.copy(), given.indices.copy()
    FactorAdaLDA().fit(given, y).predict(given)
    np.testing.assert_array_equal((given.data, given.indices), before)


def test_tall_data_needs_no_gram_matrix(monkeypatch):
    X, y = counts(3, n=900, p=400)
    expected = FactorAdaLDA().fit(X, y).predict_proba(X)
    monkeypatch.setattr(spectrum, "_LARGEST_EXACT", 100)
    monkeypatch.delattr("adalda.storage.Matrix.gram")
    found = FactorAdaLDA().fit(sparse.csr_array(X), y).predict_proba(X)
    assert np.abs(found - expected).mean() < 0.005


@pytest.mark.parametrize("kind", ["csr", "csc"])
def test_sparse_results_do_not_depend_on_the_number_of_threads(kind):
    X, y = counts(0, gaps=0.1)
    X[:4], X[:, -3:] = 0, 0

    def results(n_threads):
        with threadpool_limits(n_threads):
            matrix = store(KINDS[kind](X))
            return [
                *matrix.class_statistics(y, 3),
                matrix.product(np.ones((2, 100)), X[0]),
                matrix.transposed_product(np.ones((60, 2)), X[0]),
                matrix.transformed(lambda x, at: x * at).columns(np.arange(0, 100, 3)),
                matrix.map_sorted(lambda values, starts: values),
            ]

    for alone, together in zip(results(1), results(3), strict=True):
        np.testing.assert_array_equal(alone, together)


def test_a_large_sparse_transform_is_kept_in_single_precision(monkeypatch):
    X, y = counts(0)
    double = FactorAdaLDA(compress=True).fit(X := sparse.csr_array(X), y)
    monkeypatch.setattr("adalda.storage.sparse._MOST_IN_DOUBLE", X.nnz - 1)
    assert store(X).transformed(lambda values, _: values).source.dtype == np.float32
    single = FactorAdaLDA(compress=True).fit(X, y)
    np.testing.assert_allclose(single.predict_proba(X), double.predict_proba(X), atol=1e-5)
