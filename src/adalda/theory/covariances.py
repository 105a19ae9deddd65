"""Structured covariances that multiply, solve and sample with no p x p matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, sparse
from scipy.signal import lfilter
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from adalda.checks import check_between, check_count

_LARGEST_DENSE_SPECTRUM = 200


class Covariance(ABC):
    """A positive definite p x p matrix Sigma, known by what it does."""

    p: int

    @abstractmethod
    def times(self, v: NDArray) -> NDArray:
        """Return Sigma v, for v of shape (p,)."""

    @abstractmethod
    def solve(self, v: NDArray) -> NDArray:
        """Return Sigma^-1 v, for v of shape (p,)."""

    @abstractmethod
    def sample(self, n: int, rng: Generator) -> NDArray:
        """Return n rows drawn from N(0, Sigma)."""

    def eigenvalue_range(self) -> tuple[float, float]:
        """Return the least and the greatest eigenvalue, to about four digits."""
        return 1 / self._top_eigenvalue(self.solve), self._top_eigenvalue(self.times)

    def _top_eigenvalue(self, product: Callable[[NDArray], NDArray]) -> float:
        if self.p <= _LARGEST_DENSE_SPECTRUM:
            return float(linalg.eigvalsh([product(unit) for unit in np.eye(self.p)])[-1])
        operator = LinearOperator((self.p, self.p), lambda v: product(v.ravel()), dtype=float)
        start = np.random.default_rng(0).standard_normal(self.p)
        return float(eigsh(operator, 1, which="LA", v0=start, tol=1e-4)[0][0])


class Identity(Covariance):
    """Independent features of unit variance."""

    def __init__(self, p: int) -> None:
        check_count("p", p)
        self.p = p

    def times(self, v: NDArray) -> NDArray:
        return np.array(v, dtype=float)

    solve = times

    def sample(self, n: int, rng: Generator) -> NDArray:
        return rng.standard_normal((n, self.p))


class Autoregressive(Covariance):
    """Sigma_ij = correlation ** |i - j|."""

    def __init__(self, p: int, correlation: float) -> None:
        check_count("p", p)
        check_between("correlation", correlation, -1, 1)
        self.p, self.correlation = p, correlation

    def times(self, v: NDArray) -> NDArray:
        decay = [1, -self.correlation]
        return lfilter([1.0], decay, v) + lfilter([1.0], decay, v[::-1])[::-1] - v

    def solve(self, v: NDArray) -> NDArray:
        rho = self.correlation
        innovations = np.concatenate([v[:1], (v[1:] - rho * v[:-1]) / (1 - rho**2)])
        return innovations - rho * np.append(innovations[1:], 0.0)

    def sample(self, n: int, rng: Generator) -> NDArray:
        gain = np.sqrt(1 - self.correlation**2)
        noise = rng.standard_normal((n, self.p))
        noise[:, 0] /= gain
        return lfilter([gain], [1, -self.correlation], noise, axis=1)


class Blocks(Covariance):
    """Unit variances, and one correlation inside each run of `size` features."""

    def __init__(self, p: int, correlation: float, size: int) -> None:
        check_count("p", p)
        check_count("size", size)
        check_between("correlation", correlation, -1 / max(min(size, p) - 1, 1), 1)
        self.p, self.correlation = p, correlation
        self._starts = np.arange(0, p, size)
        self._sizes = np.diff(self._starts, append=p)

    def times(self, v: NDArray) -> NDArray:
        return self._power(v, 1)

    def solve(self, v: NDArray) -> NDArray:
        return self._power(v, -1)

    def sample(self, n: int, rng: Generator) -> NDArray:
        return self._power(rng.standard_normal((n, self.p)), 0.5)

    def _power(self, v: NDArray, exponent: float) -> NDArray:
        # A block has one eigenvalue for its mean, and another for everything orthogonal to that.
        across = (1 - self.correlation) ** exponent
        along = (1 + (self._sizes - 1) * self.correlation) ** exponent
        means = np.add.reduceat(v, self._starts, axis=-1) / self._sizes
        return across * v + np.repeat((along - across) * means, self._sizes, axis=-1)


class Equicorrelated(Blocks):
    """Unit variances, and one correlation between every two features."""

    def __init__(self, p: int, correlation: float) -> None:
        super().__init__(p, correlation, size=p)


class Factors(Covariance):
    """Sigma = loadings @ loadings.T + diag(noise), with loadings of shape (p, n_factors)."""

    def __init__(self, loadings: ArrayLike, noise: ArrayLike) -> None:
        self.loadings = np.asarray(loadings, dtype=float)
        if self.loadings.ndim != 2 or not np.isfinite(self.loadings).all():
            raise ValueError("loadings must be a finite matrix with one row for each feature.")
        self.p = len(self.loadings)
        self.noise = _positive_vector("noise", noise, self.p)

    @classmethod
    def random(cls, p: int, correlation: float, n_factors: int = 5, seed: Any = 0) -> Self:
        """Draw unit-variance features that owe the share `correlation` of it to the factors."""
        check_count("p", p)
        check_count("n_factors", n_factors)
        check_between("correlation", correlation, 0, 1, from_low=True)
        loadings = np.random.default_rng(seed).standard_normal((p, n_factors))
        loadings *= np.sqrt(correlation) / np.linalg.norm(loadings, axis=1, keepdims=True)
        return cls(loadings, 1 - correlation)

    def times(self, v: NDArray) -> NDArray:
        return self.loadings @ (v @ self.loadings) + self.noise * v

    def solve(self, v: NDArray) -> NDArray:
        scaled = self.loadings / self.noise[:, None]
        capacitance = np.eye(scaled.shape[1]) + self.loadings.T @ scaled
        return v / self.noise - scaled @ np.linalg.solve(capacitance, v @ scaled)

    def sample(self, n: int, rng: Generator) -> NDArray:
        rows = rng.standard_normal((n, self.p))
        rows *= np.sqrt(self.noise)
        rows += rng.standard_normal((n, self.loadings.shape[1])) @ self.loadings.T
        return rows


class SparsePrecision(Covariance):
    """Sigma is the inverse of a sparse matrix, as in a Gaussian graphical model."""

    def __init__(self, precision: Any) -> None:
        self.precision = sparse.csc_matrix(precision, dtype=float)
        self.p = _check_symmetric("precision", self.precision)
        # Pivots on the diagonal make LU an LDL' factorisation, whose D shows definiteness.
        try:
            self._lu = splu(self.precision, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise ValueError("precision must be positive definite, but is singular.") from error
        pivots = self._lu.U.diagonal()
        if (pivots <= 0).any() or (self._lu.perm_r != self._lu.perm_c).any():
            raise ValueError("precision must be positive definite.")
        self._root = (self._lu.L @ sparse.diags(np.sqrt(pivots))).tocsr()[self._lu.perm_r]

    @classmethod
    def random(cls, p: int, correlation: float, reach: int = 10, seed: Any = 0) -> Self:
        """Link each feature to one of the `reach` before it, with this correlation.

        Each feature is `correlation` times its parent, of either sign, plus noise. So the graph
        is a tree, and the variances are 1.
        """
        check_count("p", p)
        check_count("reach", reach)
        check_between("correlation", correlation, -1, 1)
        rng = np.random.default_rng(seed)
        children = np.arange(1, p)
        parents = rng.integers(np.maximum(children - reach, 0), children)
        links = correlation * rng.choice([-1, 1], p - 1)
        residuals = sparse.identity(p) - sparse.csr_matrix((links, (children, parents)), (p, p))
        variances = np.append(1.0, 1 - links**2)
        return cls(residuals.T @ sparse.diags(1 / variances) @ residuals)

    def times(self, v: NDArray) -> NDArray:
        return self._lu.solve(np.asarray(v, dtype=float))

    def solve(self, v: NDArray) -> NDArray:
        return self.precision @ v

    def sample(self, n: int, rng: Generator) -> NDArray:
        return self._lu.solve(self._root @ rng.standard_normal((self.p, n))).T

    def __reduce__(self) -> tuple:
        return type(self), (self.precision,)  # SuperLU objects cannot be sent to workers.


class Dense(Covariance):
    """Any covariance, given as a matrix."""

    def __init__(self, covariance: ArrayLike) -> None:
        self.matrix = np.asarray(covariance, dtype=float)
        self.p = _check_symmetric("covariance", self.matrix)
        try:
            self._root = linalg.cholesky(self.matrix, lower=True)
            # Rounding can carry a singular matrix through the factorisation.
            definite = (np.diag(self._root) ** 2 > 1e-12 * np.diag(self.matrix)).all()
        except linalg.LinAlgError:
            definite = False
        if not definite:
            raise ValueError(
                "covariance must be positive definite. If it was estimated from fewer samples "
                "than features, shrink it toward its diagonal."
            )

    def times(self, v: NDArray) -> NDArray:
        return self.matrix @ v

    def solve(self, v: NDArray) -> NDArray:
        return linalg.cho_solve((self._root, True), v)

    def sample(self, n: int, rng: Generator) -> NDArray:
        return rng.standard_normal((n, self.p)) @ self._root.T


class Scaled(Covariance):
    """Another covariance, with feature j multiplied by scales[j]."""

    def __init__(self, covariance: Covariance, scales: ArrayLike) -> None:
        self.covariance, self.p = covariance, covariance.p
        self.scales = _positive_vector("scales", scales, self.p)

    def times(self, v: NDArray) -> NDArray:
        return self.scales * self.covariance.times(self.scales * v)

    def solve(self, v: NDArray) -> NDArray:
        return self.covariance.solve(v / self.scales) / self.scales

    def sample(self, n: int, rng: Generator) -> NDArray:
        rows = self.covariance.sample(n, rng)
        rows *= self.scales
        return rows


def as_covariance(covariance: Covariance | ArrayLike) -> Covariance:
    """Wrap a matrix, and pass a `Covariance` through."""
    return covariance if isinstance(covariance, Covariance) else Dense(covariance)


def _positive_vector(name: str, values: ArrayLike, p: int) -> NDArray:
    vector = np.asarray(values, dtype=float)
    if vector.shape not in [(), (p,)] or not (np.isfinite(vector) & (vector > 0)).all():
        raise ValueError(f"{name} must be one positive number, or one for each of {p} features.")
    return np.broadcast_to(vector, p)


def _check_symmetric(name: str, matrix: Any) -> int:
    """Return the order of a dense or sparse matrix that is square, finite and symmetric."""
    if matrix.ndim != 2 or not matrix.shape[0] == matrix.shape[1] > 0:
        raise ValueError(f"{name} must be a square matrix, not one of shape {matrix.shape}.")
    largest = abs(matrix).max()
    if not np.isfinite(largest) or abs(matrix - matrix.T).max() > 1e-8 * largest:
        raise ValueError(f"{name} must be finite and symmetric.")
    return matrix.shape[0]
