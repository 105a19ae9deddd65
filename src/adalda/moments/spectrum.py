"""The principal components of the samples. They are blind to the labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.moments.standardized import Standardized
from adalda.threads import one_blas_thread

# Past these sizes the leading components are approximated.
_LARGEST_EXACT = 1500
_MOST_CELLS_COPIED = 20_000_000
_APPROXIMATE_RANK = 40


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Z diag(emphasis) Z' = U diag(values) U', with falling values.

    Attributes
    ----------
    values : ndarray of shape (r,)
    U : ndarray of shape (n, r)
    emphasis : ndarray of shape (p,)
    mean, median : float
        Of all the eigenvalues, also where only the leading ones were found.
    """

    values: NDArray
    U: NDArray
    emphasis: NDArray
    mean: float
    median: float

    @classmethod
    def of(cls, Z: Standardized, emphasis: NDArray, key: NDArray) -> Self:
        """`key` orders the features wherever their positions must not matter."""
        rank, trace = min(Z.dof, Z.n_usable), float(Z.squares @ emphasis)
        if min(_LARGEST_EXACT, Z.n_usable) >= Z.n:
            values, U = _eigenpairs(Z.gram(emphasis))
        elif Z.n_usable <= _LARGEST_EXACT and Z.n * Z.n_usable <= _MOST_CELLS_COPIED:
            usable = np.flatnonzero(Z.usable)
            values, U = components(Z.columns(usable) * np.sqrt(emphasis[usable]))
        else:
            values, U = components(_nystrom(Z, emphasis, key))
            rest = max(trace - values.sum(), 0) / max(rank - len(values), 1)
            padded = np.r_[values, np.full(max(rank - len(values), 0), rest)]
            return cls(values, U, emphasis, trace / rank, float(np.median(padded)))
        return cls(values, U, emphasis, trace / len(values), float(np.median(values)))

    def weights(self, Z: Standardized, dual: NDArray) -> NDArray:
        """Return the weights (c, p) whose scores are U diag(values) U' dual."""
        return Z.directions(dual) * self.emphasis


def components(E: NDArray) -> tuple[NDArray, NDArray]:
    """Return the positive eigenvalues of E E', and its eigenvectors."""
    if E.shape[0] <= E.shape[1]:
        return _eigenpairs(E @ E.T)
    values, V = _eigenpairs(E.T @ E)
    return values, E @ (V / np.sqrt(values))


def _eigenpairs(A: NDArray) -> tuple[NDArray, NDArray]:
    # Its threads meet at every row. They gain little, and on a busy machine lose tenfold.
    with one_blas_thread():
        values, vectors = np.linalg.eigh(A)
    kept = np.flatnonzero(values > 1e-9 * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]


def _nystrom(Z: Standardized, emphasis: NDArray, key: NDArray) -> NDArray:
    """Return E with E E' near Z diag(emphasis) Z' (Halko, Martinsson and Tropp, 2011, 5.4)."""
    probes = np.empty((_APPROXIMATE_RANK, len(key)))
    probes[:, np.argsort(key)] = np.random.default_rng(0).standard_normal(probes.shape)
    _, basis = components(Z.scores(probes * np.sqrt(emphasis)))
    images = Z.scores(Z.directions(basis) * emphasis)
    values, vectors = _eigenpairs(basis.T @ images)
    return images @ (vectors / np.sqrt(values))
