import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import linalg, sparse

from adalda import theory

P = 11
RNG = np.random.default_rng(0)
LOADINGS, NOISE, SCALES = RNG.normal(size=(P, 2)), RNG.uniform(0.5, 2, P), RNG.uniform(0.5, 2, P)
TOEPLITZ = linalg.toeplitz((-0.6) ** np.arange(P))
LINKS = np.triu(RNG.normal(size=(P, P)) * (RNG.random((P, P)) < 0.3), 1)
PRECISION = LINKS + LINKS.T + 4 * np.eye(P)


def equicorrelated(p, rho):
    return np.full((p, p), rho) + (1 - rho) * np.eye(p)


CASES = {
    "identity": (theory.Identity(P), np.eye(P)),
    "autoregressive": (theory.Autoregressive(P, -0.6), TOEPLITZ),
    "equicorrelated": (theory.Equicorrelated(P, -0.05), equicorrelated(P, -0.05)),
    "blocks": (
        theory.Blocks(P, 0.7, 4),
        linalg.block_diag(*[equicorrelated(size, 0.7) for size in (4, 4, 3)]),
    ),
    "factors": (theory.Factors(LOADINGS, NOISE), LOADINGS @ LOADINGS.T + np.diag(NOISE)),
    "precision": (theory.SparsePrecision(sparse.csr_array(PRECISION)), linalg.inv(PRECISION)),
    "dense": (theory.Dense(TOEPLITZ), TOEPLITZ),
    "scaled": (theory.Scaled(theory.Dense(TOEPLITZ), SCALES), TOEPLITZ * np.outer(SCALES, SCALES)),
}
each_case = pytest.mark.parametrize(("covariance", "matrix"), CASES.values(), ids=CASES)


@each_case
def test_products_match_the_written_out_matrix(covariance, matrix):
    covariance = pickle.loads(pickle.dumps(covariance))
    v = np.random.default_rng(1).normal(size=P)
    np.testing.assert_allclose(covariance.times(v), matrix @ v)
    np.testing.assert_allclose(covariance.solve(v), linalg.solve(matrix, v))
    np.testing.assert_allclose(covariance.eigenvalue_range(), linalg.eigvalsh(matrix)[[0, -1]])


@each_case
def test_samples_have_the_covariance(covariance, matrix):
    X = covariance.sample(50_000, np.random.default_rng(2))
    white = linalg.solve_triangular(linalg.cholesky(matrix, lower=True), X.T, lower=True)
    np.testing.assert_allclose(white @ white.T / len(X), np.eye(P), atol=0.025)


@pytest.mark.parametrize("name", theory.STRUCTURES)
def test_named_structures_have_unit_variances_and_the_right_spectrum(name):
    covariance = theory.sparse_model(300, covariance=name).covariance
    matrix = np.array([covariance.times(unit) for unit in np.eye(300)])
    np.testing.assert_allclose(np.diag(matrix), 1)
    extremes = linalg.eigvalsh(matrix)[[0, -1]]
    np.testing.assert_allclose(covariance.eigenvalue_range(), extremes, rtol=1e-3)


@pytest.mark.parametrize("name", theory.STRUCTURES)
def test_large_models_form_no_square_matrix(name):
    tracemalloc.start()
    model = theory.sparse_model(50_000, covariance=name)
    X, _ = model.sample(20)
    theory.disagreement(model, X[0], 0.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * X.nbytes


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: theory.Dense([[1, 2], [2, 1]]), "covariance must be positive definite"),
        (lambda: theory.Dense(np.cov(LOADINGS)), "covariance must be positive definite"),
        (lambda: theory.Dense([[1, 0.5], [0, 1]]), "covariance must be finite and symmetric"),
        (lambda: theory.Dense([[1, 0], [0, np.nan]]), "covariance must be finite"),
        (lambda: theory.Dense([1, 2]), "covariance must be a square"),
        (lambda: theory.SparsePrecision([[1, 2], [2, 1]]), "precision must be positive definite"),
        (lambda: theory.SparsePrecision([[1, 1], [1, 1]]), "precision must be positive definite"),
        (lambda: theory.SparsePrecision([[0, 1], [1, 0]]), "precision must be positive definite"),
        (lambda: theory.Autoregressive(5, 1.0), "correlation must be above -1 and below 1"),
        (lambda: theory.Equicorrelated(5, -0.25), "correlation must be above -0.25"),
        (lambda: theory.Factors(LOADINGS, 0.0), "noise must be one positive"),
        (lambda: theory.Identity(2.5), "p must be a whole number"),
    ],
)
def test_bad_parameters_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_import_is_light():
    code = "import sys, adalda.theory; print({'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
